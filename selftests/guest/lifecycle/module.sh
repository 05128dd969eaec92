# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck shell=bash
# The module's life, short of a fatal crash, as the hardware's registers show it.
. ./lib.sh

insmod crashtest.ko
insmod smash.ko

refuse perf-first ./hold-pmu 1 insmod cpuflight.ko
refuse perf-task-first ./hold-pmu task insmod cpuflight.ko

step before-cycles free_kb
for _ in 1 2; do
	insmod cpuflight.ko buffer_size=8M && : <"$FILES/snapshot" && rmmod cpuflight
done
step after-cycles free_kb
step unloaded leftovers

insmod cpuflight.ko buffer_size=256K sync_period=8K
step loaded state

busy 1 2
put 0 "$PARAMETERS/enable"
step disabled trace_en
[ -e "$FILES/sink0" ] || cat "$FILES/cpu1/trace" >/out/raw
cat "$FILES/snapshot" >/out/snapshot
./hold-pmu 1 sh -c "echo 1 >$PARAMETERS/enable"
step still-disabled trace_en
put 1 "$PARAMETERS/enable"
step enabled trace_en

put 0 /sys/devices/system/cpu/cpu1/online
put 1 /sys/devices/system/cpu/cpu1/online
step online trace_en

put freezer /sys/power/pm_test
put 0 /sys/module/suspend/parameters/pm_test_delay
step suspend put mem /sys/power/state
step resumed state

put 0 /proc/sys/kernel/panic_on_oops
step oops on 1 null
wait_for all_record
step survived state
taskset -c 1 sh -c "echo 8 >/sys/module/smash/parameters/request"
put 0 "$PARAMETERS/enable"
cpuflight save -o /out/survived
rmmod cpuflight

put 0 /sys/devices/system/cpu/cpu1/online
insmod cpuflight.ko cpus=1 buffer_size=64K
put 1 /sys/devices/system/cpu/cpu1/online
step late-cpu trace_en
rmmod cpuflight

insmod cpuflight.ko enable=0
step loaded-disabled trace_en
put 1 "$PARAMETERS/enable"
mount -t securityfs securityfs /sys/kernel/security
put integrity /sys/kernel/security/lockdown
step integrity cpuflight save -o /dev/null
put confidentiality /sys/kernel/security/lockdown
step confidentiality cat "$FILES/snapshot"
