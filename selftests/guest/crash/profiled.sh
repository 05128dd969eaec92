# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck shell=bash disable=SC2154 # the test sets these
# While perf samples both CPUs by NMI, have incidents on CPU 1, each with an NMI for CPU 0.
. ./lib.sh

leave_cpu0
put 4 /proc/sys/kernel/printk
put 1 /proc/sys/kernel/unknown_nmi_panic
# Or else perf would take fewer samples, since they are slow.
put 0 /proc/sys/kernel/perf_cpu_time_max_percent
hold_perf_keys
held=$!
insmod cpuflight.ko enable=0 buffer_size=64K history_size=64K

# With :S, a sample's period is the counter's real advance.
perf record -q -a -i -m 16M -e cycles:S -c "$period" -o /tmp/samples -- \
	sh -c 'touch /tmp/sampling; exec taskset -c 0 ./counted 100000000000' &
wait_for test -e /tmp/sampling
put 1 "$PARAMETERS/enable"
sleep 0.02

for ((count = 0; count < incidents; count++)); do
	put 1 "$PARAMETERS/rearm"
	crashtest request
	until has_incident; do :; done
	cat "$FILES/incident" >"/tmp/incident$count"
done
[ -z "$finally" ] || crashtest "$finally"

killall counted
wait $!
dmesg >/out/log
step after state
cpuflight save --no-log -o /out/code
kill $held
cp /tmp/incident* /tmp/samples /out
