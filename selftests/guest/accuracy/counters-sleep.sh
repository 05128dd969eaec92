# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck shell=bash
# The machine sleeps, which clears the counters. Then a program runs on each CPU, and a crash.
. ./lib.sh

insmod crashtest.ko
insmod cpuflight.ko buffer_size=1M counters=instructions
# No program can be started afterwards, when the host's files are out of this kernel's reach.
./counted 1
for cpu in 0 1; do
	cp counted /tmp/after$cpu
	taskset -c $cpu /tmp/after$cpu 4000000 &
	until [ /proc/$!/exe -ef /tmp/after$cpu ]; do :; done
	sleep 0.01
	kill -STOP $!
	programs+=($!)
done
put deep /sys/power/mem_sleep
put mem /sys/power/state
kill -CONT "${programs[@]}"
wait "${programs[@]}"
crashtest null
