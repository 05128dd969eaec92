# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck shell=bash
# Events that the kernel survives, each kept in turn with the default triggers, and then a crash.
. ./lib.sh

# keep NAME ACTION: the incident that a crashtest action on CPU 1 brings
keep() {
	put 1 "$PARAMETERS/rearm"
	./await "$FILES/incident" >"/tmp/$1" &
	on 1 "$2"
	wait $!
	cp "/tmp/$1" /out
}

insmod crashtest.ko
put 0 /proc/sys/kernel/panic_on_oops
insmod cpuflight.ko buffer_size=256K
step defaults cat "$PARAMETERS/trigger_on"
put "$(<"$PARAMETERS/trigger_on"),function:crashtest_step_b,message:nvme*QID ? timeout" \
	"$PARAMETERS/trigger_on"

keep corruption corrupt
keep slab overrun
[ ! -e /sys/module/kfence ] || keep kfence reuse
keep bug atomic
keep underflow underflow
keep message complain
keep request request
[ "$(uname -m)" != x86_64 ] || keep nmi nmi-request
keep function loop
step storm trace_en

put 1 /proc/sys/kernel/watchdog_thresh
keep softlockup hog
put 10 /proc/sys/kernel/watchdog_thresh

put 3 /sys/module/rcupdate/parameters/rcu_cpu_stall_timeout
keep rcu_stall stall
put 21 /sys/module/rcupdate/parameters/rcu_cpu_stall_timeout

put 1 /proc/sys/kernel/hung_task_timeout_secs
keep hung_task sleep
put 0 /proc/sys/kernel/hung_task_timeout_secs

keep warn warn
on 1 request
on 1 warn
cp "$FILES/incident" /out/warn-later
step later state

on 1 null
wait_for has_incidents 3
taskset -c 1 sh -c 'echo c >/proc/sysrq-trigger'
