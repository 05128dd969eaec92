# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck shell=bash
# The module's life, short of a fatal crash.
. ./lib.sh

insmod crashtest.ko
insmod smash.ko
put on /sys/module/msr/parameters/allow_writes

# What a load that failed, or an unload, must not leave behind
leftovers() {
	echo "tracing $(trace_en)"
	grep -c . "$TRACING/enabled_functions"
	ls -d "$FILES" /sys/module/cpuflight 2>/dev/null
	grep cpuflight /sys/devices/system/cpu/hotplug/states
	./hold-pt 0 true && ./hold-pt 1 true
}

refuse() {
	local name=$1
	shift
	step "$name" "$@"
	step "$name-after" leftovers
}

free_kb() {
	echo 3 >/proc/sys/vm/drop_caches
	awk '/^MemFree/ { free = $2 } /^ *count:/ { free += 4 * $2 } END { print free }' \
		/proc/meminfo /proc/zoneinfo
}

state() {
	echo "tracing $(trace_en)"
	cat "$FILES/status"
}

for bad in buffer_size=60K buffer_size=2G buffer_size=4X buffer_size=4MB buffer_size= \
	buffer_size=17179869185G buffer_size=200M sync_period=3K sync_period=1K sync_period=2M \
	timing=often cpus=9 cpus=one cpus=; do
	refuse "$bad" insmod cpuflight.ko "$bad"
done

refuse perf-first ./hold-pt 1 insmod cpuflight.ko
refuse perf-task-first ./hold-pt task insmod cpuflight.ko
refuse already-on ./pt-probe hold insmod cpuflight.ko
put 0 /proc/sys/kernel/ftrace_enabled
step no-ftrace insmod cpuflight.ko
put 1 /proc/sys/kernel/ftrace_enabled
step no-ftrace-after leftovers

mkdir /ballast
mount -t ramfs ramfs /ballast
dd if=/dev/zero of=/ballast/file bs=1M count=$(($(free_kb) / 1024 - 70)) 2>/dev/null
step before-no-memory free_kb
refuse no-memory insmod cpuflight.ko buffer_size=48M
step after-no-memory free_kb
umount /ballast

step before-cycles free_kb
for _ in 1 2 3 4 5; do
	insmod cpuflight.ko buffer_size=8M && : <"$FILES/snapshot" && rmmod cpuflight
done
step after-cycles free_kb
step unloaded leftovers
step tool-unloaded cpuflight report

step load insmod cpuflight.ko buffer_size=256k sync_period=8K
step loaded state
step modes stat -c '%a %n' "$FILES"/s* "$FILES"/cpu0/*
step perf-second ./hold-pt 1 true
step perf-task-second ./hold-pt task true
step ftrace-off put 0 /proc/sys/kernel/ftrace_enabled
step unload-while-open sh -c "rmmod cpuflight <$FILES/cpu0/trace"
step live cpuflight report --format json

step disable put 0 "$PARAMETERS/enable"
step disabled state
cp "$FILES/cpu1/trace" /out/trace-before
cat "$FILES/snapshot" >/out/snapshot
step perf-while-disabled ./hold-pt 1 true
step enable-while-perf ./hold-pt 1 sh -c "echo 1 >$PARAMETERS/enable"
step still-disabled state
cp "$FILES/cpu1/trace" /out/trace-after
step enable put 1 "$PARAMETERS/enable"
step enabled state

put 0 /sys/devices/system/cpu/cpu1/online
step offline state
step offline-report cpuflight report --cpu 1 --format json
put 1 /sys/devices/system/cpu/cpu1/online
step online state
step perf-after-hotplug ./hold-pt 1 true

put freezer /sys/power/pm_test
put 0 /sys/module/suspend/parameters/pm_test_delay
step suspend put mem /sys/power/state
step resumed state

put 0 /proc/sys/kernel/panic_on_oops
step oops on 1 null
sleep 1
step survived state
taskset -c 1 sh -c "echo 8 >/sys/module/smash/parameters/request"
put 0 "$PARAMETERS/enable"
cpuflight save -o /out/survived
rmmod cpuflight

put 0 /sys/devices/system/cpu/cpu1/online
insmod cpuflight.ko cpus=1 buffer_size=64K
put 1 /sys/devices/system/cpu/cpu1/online
step late-cpu state
step perf-on-other-cpu ./hold-pt 0 true
cp "$FILES/cpu1/snapshot" /tmp/one
step copied cpuflight report /tmp/one --format json
rmmod cpuflight
step copied-after-unload cpuflight report /tmp/one

insmod cpuflight.ko enable=0
step loaded-disabled state
put 1 "$PARAMETERS/enable"
mount -t securityfs securityfs /sys/kernel/security
put integrity /sys/kernel/security/lockdown
step integrity cpuflight save -o /dev/null
put confidentiality /sys/kernel/security/lockdown
step confidentiality cat "$FILES/snapshot"
