# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck shell=bash
# Record a read of /proc/cmdline while its function is hooked in each of $ways.
. ./lib.sh

TARGET=cmdline_proc_show

# record NAME [WRAPPER...]: on arm64 either version of a patch may run for a grace period.
record() {
	insmod cpuflight.ko buffer_size=4M cpus=1 enable=0 || exit
	"${@:2}" taskset -c 1 sh -c "sleep 2; echo 1 >$PARAMETERS/enable; read -r _ </proc/cmdline
		echo 0 >$PARAMETERS/enable; cpuflight save --no-log -o /out/$1" || exit
	rmmod cpuflight
}

# with_event NAME DEFINITION
with_event() {
	echo "$2" >>"$TRACING/dynamic_events" && put 1 "$TRACING/events/hooked/enable" || exit
	record "$1"
	put 0 "$TRACING/events/hooked/enable"
	: >"$TRACING/dynamic_events"
}

for way in ${ways:?}; do
	case $way in
	plain) record "$way" ;;
	kretprobe) with_event "$way" "r:hooked/event $TARGET" ;;
	fprobe) with_event "$way" "f:hooked/event $TARGET%return" ;;
	fentry | fexit) record "$way" ./bpf-hook "$way" "$TARGET" ;;
	function_graph)
		put "$TARGET seq_read_iter seq_put*" "$TRACING/set_ftrace_filter"
		put function_graph "$TRACING/current_tracer"
		record "$way"
		put nop "$TRACING/current_tracer"
		;;
	livepatch)
		insmod cmdline_patch.ko
		wait_for grep -q 0 /sys/kernel/livepatch/cmdline_patch/transition
		record "$way"
		;;
	esac
done
cp /sys/devices/system/cpu/vulnerabilities/retbleed /out
