# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck shell=bash
# The action $stall on CPU 1 holds up RCU.
. ./lib.sh

leave_cpu0
insmod cpuflight.ko || exit
if [ "${stall:?}" = stall-expedited ]; then
	put 2000 /sys/module/rcupdate/parameters/rcu_exp_cpu_stall_timeout
else
	put 3 /sys/module/rcupdate/parameters/rcu_cpu_stall_timeout
fi
step stall crashtest "$stall"
cpuflight save --incident -o /out/incident
