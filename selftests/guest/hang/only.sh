# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck shell=bash
# Trace only crashtest, while ftrace logs two functions that it calls and other work goes on.
. ./lib.sh

leave_cpu0
put "complete wait_for_completion" "$TRACING/set_ftrace_filter"
put perf "$TRACING/trace_clock"
put function "$TRACING/current_tracer"
# shellcheck disable=SC2086 # a list
insmod cpuflight.ko only=crashtest ${parameters:-} || exit
step status cat "$FILES/status"

for ((round = 0; round < ${rounds:-0}; round++)); do
	crashtest "loop errands loop"
done
crashtest errands
busy 0 1 &
crashtest "loop serve"
wait
put 0 "$PARAMETERS/enable"
put 0 "$TRACING/tracing_on"
cp "$TRACING/trace" /out/ftrace
cpuflight save -o /out/capture
