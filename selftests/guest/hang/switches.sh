# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck shell=bash
# Record switches and wakeups with ftrace too.
. ./lib.sh

leave_cpu0
for event in switch waking wakeup_new; do
	put 1 "$TRACING/events/sched/sched_$event/enable"
done
insmod cpuflight.ko buffer_size=16M || exit
crashtest serve
busy 0 1 &
busy 1 1
wait
put 0 "$PARAMETERS/enable"
put 0 "$TRACING/tracing_on"
cp "$TRACING/trace" /out/ftrace
cpuflight save -o /out/capture
