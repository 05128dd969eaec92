# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck shell=bash
# The machine sleeps, which clears the counters. Then a program runs on each CPU, and a crash.
. ./lib.sh

insmod crashtest.ko
insmod cpuflight.ko buffer_size=1M counters=instructions
put deep /sys/power/mem_sleep
put mem /sys/power/state
for cpu in 0 1; do
	cp counted /tmp/after$cpu
	taskset -c $cpu /tmp/after$cpu 4000000
done
crashtest null
