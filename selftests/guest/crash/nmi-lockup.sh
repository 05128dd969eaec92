# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck shell=bash
# CPU 0 finds itself locked up, by an NMI of its PMU, and stays so until the incident is there.
. ./lib.sh

leave_cpu0
insmod cpuflight.ko buffer_size=1M counters="${counters-}"
# To free a module's init sections, the kernel waits for every CPU, a stuck one too.
crashtest settle
put 1 /proc/sys/kernel/watchdog_thresh
put 1 /sys/module/rcupdate/parameters/rcu_cpu_stall_suppress
crashtest masked
./await "$FILES/incident" >/dev/null
crashtest release
# Linux 5.10 prints an NMI's lines only now.
wait_for sh -c 'dmesg | grep -q "hard LOCKUP"'
wait_for all_record
step released state
cpuflight save --incident -o /out/incident
