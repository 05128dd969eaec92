# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck shell=bash
# A task that has been preempted holds up RCU.
. ./lib.sh

put 3 /sys/module/rcupdate/parameters/rcu_cpu_stall_timeout
insmod cpuflight.ko buffer_size=256K trigger_on=rcu_stall
step stall on 1 stall-preempted
step kept cat "$FILES/status"
cpuflight save --incident -o /out/incident
