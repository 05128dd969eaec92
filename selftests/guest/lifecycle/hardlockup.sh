# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck shell=bash
# CPU 1 finds CPU 0 locked up, which stays so until the incident is there.
. ./lib.sh

leave_cpu0
insmod cpuflight.ko buffer_size=1M trigger_on=hardlockup
# To free a module's init sections, the kernel waits for every CPU, a stuck one too.
crashtest settle
put 1 /proc/sys/kernel/watchdog_thresh
# A stall's report waits for CPU 0's backtrace, and would keep CPU 1 from its watch.
put 1 /sys/module/rcupdate/parameters/rcu_cpu_stall_suppress
crashtest masked
./await "$FILES/incident" >/dev/null
crashtest release
wait_for all_record
step released state
cpuflight save --incident -o /out/incident
