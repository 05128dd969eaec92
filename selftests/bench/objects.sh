# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck shell=bash
# Two kinds of work on CPU 1, each without the object log and with it: processes, and packets.
. ./lib.sh

keep_to 0
busy 1 2
for objects in 0 1; do
	insmod cpuflight.ko enable=0 cpus=1 objects=$objects || exit
	cat /proc/kallsyms >/tmp/kallsyms
	for work in "busy 1 10" "taskset -c 1 ./packets 3000"; do
		put 1 "$PARAMETERS/enable"
		$work
		put 0 "$PARAMETERS/enable"
	done
	rmmod cpuflight
done
cp /tmp/kallsyms /out
sync
