# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck shell=bash
# perf counts a kernel thread and a program, and samples another, while we count too. Then a crash.
. ./lib.sh

insmod crashtest.ko
insmod laborer.ko
step absent insmod cpuflight.ko counters=cycles,cache-misses
hold_perf_keys
insmod cpuflight.ko buffer_size="${ring:-2M}" counters=cycles,instructions
step status cat "$FILES/status"

laborer=$(pidof laborer)
step kernel perf stat -x, -e instructions -p "$laborer" -- \
	sh -c 'echo 50 >/sys/module/laborer/parameters/work'

# It waits for perf. Then a snapshot cuts one of its timeslices in two, and it moves to CPU 1.
cp counted /tmp/moving
taskset -c 0 sh -c 'kill -STOP $$; exec /tmp/moving 8000000' &
wait_for grep -q stopped /proc/$!/status
step user perf stat -x, -e instructions -p $! -- sh -c "kill -CONT $!; sleep 0.2
	: <$FILES/snapshot; taskset -p 2 $! >/dev/null; while [ -e /proc/$!/exe ]; do sleep 0.2; done"

perf record -q -e instructions:u -c 100003 -o /tmp/samples ./counted 1000000
step samples perf script -i /tmp/samples --comms counted -F ip,sym
crashtest null
