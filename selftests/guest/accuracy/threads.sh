# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck shell=bash
# Record context switches with ftrace too, under each kind of timing.
. ./lib.sh

insmod crashtest.ko
put 1 "$TRACING/events/sched/sched_switch/enable"

for timing in coarse fine cycles; do
	: >"$TRACING/trace"
	put 1 "$TRACING/tracing_on"
	insmod cpuflight.ko buffer_size=8M timing=$timing cpus=1
	busy 1 3
	on 1 loop
	put 0 "$PARAMETERS/enable"
	put 0 "$TRACING/tracing_on"
	cp "$TRACING/per_cpu/cpu1/trace" /out/$timing.ftrace
	cpuflight save --no-log -o /out/$timing
	rmmod cpuflight
done
