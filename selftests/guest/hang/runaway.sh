# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck shell=bash
# The $action on CPU 1, after so many $calls of the kernel in a row, with these $parameters.
. ./lib.sh

# It ticks, and so can see what CPU 1 does with interrupts off.
[[ ${action:?} != *masked ]] || taskset -c 0 ./poller 1000000000 &
leave_cpu0
# shellcheck disable=SC2086 # a list
insmod cpuflight.ko ${parameters:-} || exit
cpuflight save --code-only -o /out/code
put "${threshold:-1}" /proc/sys/kernel/watchdog_thresh
put "${panic:-0}" /proc/sys/kernel/softlockup_panic
put "${ms:-4500}" /sys/module/crashtest/parameters/runaway_ms

sleep 0.05
for ((call = 0; call < ${calls:-0}; call++)); do
	: </dev/null
done
crashtest "$action"

wait_for has_incident
cp "$FILES/incident" /out
cp "$FILES/snapshot" /out/later
step status cat "$FILES/status"
