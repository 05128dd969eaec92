# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck shell=bash disable=SC2154 # the test sets $branches
# The performance counters alone, under the stock driver and perf.
. ./lib.sh

keep_to 0
hold_perf_keys
held=$!

# count NAME EVENTS COMMAND...: on CPU 1
count() {
	step "$1" taskset -c 1 perf stat -x, -e "$2" "${@:3}"
}

# The other CPU is busy all the while.
taskset -c 0 ./counted 1000000000 &
count short "instructions:u,cycles:u,$branches:u" ./counted 1000000
count long "instructions:u,cycles:u,$branches:u" ./counted 4000000
kill $!
count absent cache-misses true
count crowded "$branches,$branches,$branches" ./counted 100000

[ ! -e /proc/sys/kernel/perf_user_access ] || put 1 /proc/sys/kernel/perf_user_access
step read taskset -c 1 ./counted 100000 read

perf record -q -e instructions:u -c 100003 -o /tmp/samples taskset -c 1 ./counted 1000000
step samples perf script -i /tmp/samples --comms counted -F ip,sym

if [ -e pmu-probe ]; then
	put 0 /proc/sys/kernel/nmi_watchdog
	step probe ./pmu-probe
fi

# The module only turns the trace on, and with it the instruction log.
grep ' __perf_event_read$' /proc/kallsyms >/out/kallsyms
insmod cpuflight.ko buffer_size=64K
step intervals perf stat -x, -e instructions:k -C 1 -I 10 taskset -c 1 sh -c \
	"ls -lR /sys/devices/system/cpu | wc >/dev/null; sleep 0.03; $READS"
rmmod cpuflight
kill $held
