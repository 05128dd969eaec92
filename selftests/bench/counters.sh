# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck shell=bash
# Context switches on CPU 1 with no counters, with one and with four.
. ./lib.sh

keep_to 0
put 0 /proc/sys/kernel/nmi_watchdog
load=0
for events in "" instructions cycles,instructions,r21,r22; do
	insmod cpuflight.ko enable=0 cpus=1 counters=$events || exit
	cat /proc/kallsyms >/tmp/kallsyms$load
	load=$((load + 1))
	put 1 "$PARAMETERS/enable"
	busy 1 2
	put 0 "$PARAMETERS/enable"
	rmmod cpuflight
done
cp /tmp/kallsyms? /out
sync
