# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck shell=bash
# The action $stall on CPU 1 holds up RCU.
. ./lib.sh

leave_cpu0
insmod cpuflight.ko || exit
RCU=/sys/module/rcupdate/parameters
if [ "${stall:?}" != stall-expedited ]; then
	put 3 $RCU/rcu_cpu_stall_timeout
elif [ -e $RCU/rcu_exp_cpu_stall_timeout ]; then
	put 2000 $RCU/rcu_exp_cpu_stall_timeout
else
	# Before Linux 5.19 both kinds have one timeout, which each reads as it begins. So shorten
	# it once the normal grace period has begun, and before the expedited one does.
	taskset -c 0 sh -c ": >/tmp/moved; sleep 0.3; echo 3 >$RCU/rcu_cpu_stall_timeout" &
	wait_for test -e /tmp/moved
fi
step stall crashtest "$stall"
cpuflight save --incident -o /out/incident
