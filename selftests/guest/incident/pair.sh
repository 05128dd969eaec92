# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck shell=bash
# An event that the kernel survives, by the actions $first on CPU 1. Then a crash, by $second.
. ./lib.sh

leave_cpu0
put 0 /proc/sys/kernel/panic_on_oops
# shellcheck disable=SC2086 # a list of parameters
insmod cpuflight.ko buffer_size=512K ${parameters:-} || exit
step loaded cat "$FILES/status"
busy 0 1

if [ "${first:-}" ]; then
	(crashtest "$first")
fi
if [ "${patience:-}" ]; then
	wait_for has_incident
	wait_for status_has '^spare: ready'
	step between state
	busy 0 1
fi
put 1 /proc/sys/kernel/panic_on_oops
crashtest "${second:?}"
