# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck shell=bash
# CPU 1 is isolated, and polls a counter of its own: while we count nothing, and while we count.
. ./lib.sh

# The kernel's own housekeeping may fall into one window, so there are two.
watch_interrupts() {
	for window in 0 1; do
		keep_interrupts "$1$window-start"
		read -rt 5 <>/tmp/silence
		keep_interrupts "$1$window-end"
	done
}

mkfifo /tmp/silence
insmod crashtest.ko
[ ! -e /proc/sys/kernel/perf_user_access ] || put 1 /proc/sys/kernel/perf_user_access
for events in none cycles,instructions; do
	insmod cpuflight.ko buffer_size=1M counters=$events || exit
	taskset -c 1 ./counted 10000 poll >"/tmp/polls-$events" &
	wait_for is_tickless $! counted
	watch_interrupts "irq-$events"
	crashtest intrude
	read -rt 1 <>/tmp/silence
	cpuflight save --cpu 1 -o /tmp/capture-$events
	kill $!
	wait $!
	rmmod cpuflight
done
cp /tmp/{irq,polls,capture}-* /out
sync
