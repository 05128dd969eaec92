# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck shell=bash
# One $bug of an ordinary driver, with the object log or with defaults. Even a hang ends in a dump.
. ./lib.sh

leave_cpu0
insmod bugs.ko
insmod cpuflight.ko ${objects:+objects=1} || exit
put 1 /proc/sys/kernel/hung_task_panic
put 1 /proc/sys/kernel/hung_task_timeout_secs
put 1 /proc/sys/kernel/panic_on_warn
busy 0 1
put "${bug:?}" /sys/module/bugs/parameters/provoke
if [ -n "$packets" ]; then
	put "$packets" /sys/module/bugs/parameters/packets
	taskset -c 0 ./packets 100000 &
	./packets 100000
fi
