# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck shell=bash
# CPU 1 is isolated, and polls. CPU 0 has ten incidents, and then CPU 1 holds up RCU.
. ./lib.sh

taskset -c 1 ./poller 1000000000 >/dev/null &
poller=$!
insmod cpuflight.ko || exit
cpuflight save --code-only -o /out/code
put 1 /proc/sys/kernel/printk
wait_for is_tickless $poller
mkfifo /tmp/silence

keep_interrupts before
for ((count = 0; count < 10; count++)); do
	put 1 "$PARAMETERS/rearm"
	crashtest warn
	until has_incident; do read -rt 0.1 <>/tmp/silence; done
done
read -rt 1 <>/tmp/silence
keep_interrupts after
cp "$FILES/incident" /tmp/{before,after} /out
kill $poller

put 1 "$PARAMETERS/rearm"
put 2000 /sys/module/rcupdate/parameters/rcu_exp_cpu_stall_timeout
on 1 stall-expedited
cp "$FILES/incident" /out/accused
