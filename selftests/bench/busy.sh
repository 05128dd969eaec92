# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck shell=bash
# The same work on CPU 1 without onsets and with them, after one run that fills the caches.
. ./lib.sh

keep_to 0
busy 1 2
for onset in 0 1; do
	insmod cpuflight.ko enable=0 cpus=1 onset=$onset || exit
	cat /proc/kallsyms >/tmp/kallsyms
	put 1 "$PARAMETERS/enable"
	busy 1 10
	put 0 "$PARAMETERS/enable"
	rmmod cpuflight
done
cp /tmp/kallsyms /out
sync
