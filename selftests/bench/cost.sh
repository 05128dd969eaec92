# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck shell=bash
# Record an idle machine for ten seconds. Then, with small rings and with large,
# take a snapshot and have an incident.
. ./lib.sh

mkfifo /tmp/silence
insmod cpuflight.ko enable=0
cat /proc/kallsyms >/tmp/kallsyms
put 1 "$PARAMETERS/enable"
read -rt 10 <>/tmp/silence
put 0 "$PARAMETERS/enable"
rmmod cpuflight

insmod crashtest.ko
for size in 4M 40M; do
	insmod cpuflight.ko buffer_size=$size || exit
	: <"$FILES/snapshot"
	rmmod cpuflight
	insmod cpuflight.ko buffer_size=$size || exit
	crashtest request
	wait_for status_has '^spare: ready'
	rmmod cpuflight
done
cp /tmp/kallsyms /out
sync
