# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck shell=bash
# While a program runs on each CPU, the machine sleeps, which clears the counters. Then a crash.
. ./lib.sh

mkfifo /tmp/silence
insmod crashtest.ko
insmod cpuflight.ko buffer_size=1M counters=cycles,instructions
for cpu in 0 1; do
	taskset -c $cpu ./counted 1000000000 &
done
sleep 0.2
put deep /sys/power/mem_sleep
# The host's files are out of this kernel's reach after that, so no program can start or end.
put mem /sys/power/state
read -rt 0.5 <>/tmp/silence
crashtest null
