# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck shell=bash
# One $bug of an ordinary driver, with default settings. Even a hang ends in a dump.
. ./lib.sh

leave_cpu0
insmod bugs.ko
insmod cpuflight.ko || exit
put 1 /proc/sys/kernel/hung_task_panic
put 1 /proc/sys/kernel/hung_task_timeout_secs
busy 0 1
put "${bug:?}" /sys/module/bugs/parameters/provoke
