# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck shell=bash
# Tasks that wait for ever, while work overwrites their trace: an incident, a snapshot, a dump.
. ./lib.sh

# shellcheck disable=SC2086 # a list
insmod cpuflight.ko buffer_size=256K ${parameters:-} || exit
put 2 /proc/sys/kernel/hung_task_timeout_secs
crashtest "deadlock sleep leak"
busy 0 4 &
busy 1 4
wait
wait_for has_incident
cp "$FILES/incident" /out

keep_to 0
crashtest starve
sleep 1.1
cp "$FILES/snapshot" /out
put c /proc/sysrq-trigger
