# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck shell=bash
# Fill the rings, of size $ring, with $rounds of several kinds of work at once. Then crash.
. ./lib.sh

insmod crashtest.ko
insmod cpuflight.ko buffer_size="${ring:?}" objects="${objects:-0}"

files() {
	mkdir "/tmp/$1"
	for name in $(seq 30); do
		head -c $((300 * name)) /dev/urandom >"/tmp/$1/$name"
	done
	rm -r "/tmp/$1"
}

work() {
	taskset -p $((1 << $1)) $BASHPID >/dev/null
	for _ in $(seq "${rounds:?}"); do
		busy "$1" 2
		files "$1"
		dd if=/dev/zero bs=64 count=300 status=none | cat >/dev/null
		cat /proc/meminfo /proc/vmstat /proc/interrupts /proc/self/smaps >/dev/null
		ls -lR /sys/devices/system/cpu >/dev/null
		sleep 0.01
	done
}

for cpu in $(seq 0 $(($(nproc) - 1))); do
	work "$cpu" &
done
wait
on 1 null
