# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck shell=bash
# Many context switches, with ftrace's record of them and the unwinder's of some stacks.
. ./lib.sh

insmod sampler.ko
put 1024 "$TRACING/buffer_size_kb"
put 1 "$TRACING/events/sched/sched_switch/enable"
insmod cpuflight.ko buffer_size=32M enable=0 || exit
# On arm64, code that has just been patched would be a gap.
crashtest settle
put 1 "$PARAMETERS/enable"
put 2600 /sys/module/sampler/parameters/run &
busy 1 1
wait
put 0 "$PARAMETERS/enable"
put 0 "$TRACING/tracing_on"

put 0 "$TRACING/options/context-info"
for cpu in 0 1; do
	cp "$TRACING/per_cpu/cpu$cpu/trace" /out/cpu$cpu.ftrace
done
cp /proc/samples /out
crashtest panic
