# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck shell=bash
# CPU 1 is isolated, and polls for a minute. Meanwhile the rest of the machine uses cpuflight.
. ./lib.sh

insmod crashtest.ko
taskset -c 1 ./poller "${delay:?}" >/tmp/delays &
poller=$!
insmod cpuflight.ko buffer_size=1M enable=0
wait_for is_tickless $poller

keep_interrupts before-start
put 1 "$PARAMETERS/enable"
keep_interrupts start
crashtest intrude
SECONDS=0

cpuflight report --cpu 0 >/tmp/report
cpuflight status >/tmp/preflight
cp "$FILES/snapshot" /tmp/whole
cpuflight save --code-only -o /tmp/code
# A patch to the code, which arm64 makes without a word to the other CPUs
[ "$(uname -m)" = x86_64 ] || put 1 /proc/sys/kernel/sched_schedstats

sleep $((SECONDS < 60 ? 60 - SECONDS : 0))
keep_interrupts end
exec 3<"$FILES/cpu1/snapshot"
keep_interrupts after-end
cat <&3 >/tmp/own
kill $poller
wait $poller

step by-name cpuflight report --cpu 1 --format json
step status cat "$FILES/status"
cp /tmp/{before-start,start,end,after-end} /out
cp /tmp/{report,preflight,whole,code,own,delays} /out
