# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck shell=bash
# The machine sleeps, which clears the counters. Then a program runs on each CPU, and a crash.
. ./lib.sh

insmod crashtest.ko
insmod cpuflight.ko buffer_size=1M counters=instructions
# The host's files are out of this kernel's reach afterwards, unless they have been read.
cp counted /tmp/after0
cp counted /tmp/after1
taskset -c 0 ./counted 1
put deep /sys/power/mem_sleep
put mem /sys/power/state
for cpu in 0 1; do
	taskset -c $cpu /tmp/after$cpu 4000000
done
crashtest null
