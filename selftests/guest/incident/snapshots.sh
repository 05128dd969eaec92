# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck shell=bash
# Snapshots of CPUs at work: one with large rings, and many with the smallest.
. ./lib.sh

insmod crashtest.ko
insmod cpuflight.ko buffer_size=32M
busy 0 1 &
: <"$FILES/snapshot"
wait
rmmod cpuflight

# Each of these takes longer than the last to get to the copying.
leave_cpu0
insmod cpuflight.ko buffer_size=64K sync_period=2K timing=coarse
crashtest dawdle
for round in $(seq 10 23); do
	cat "$FILES/cpu1/snapshot" >"/tmp/snapshot$round"
done
crashtest hurry

busy 0 2 &
for round in 30 31 32; do
	cat "$FILES/snapshot" >"/tmp/snapshot$round"
done
wait
put 0 "$PARAMETERS/enable"
cpuflight save --no-log -o /tmp/code
cp /tmp/code /tmp/snapshot* /out
sync
