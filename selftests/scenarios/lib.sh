# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck shell=bash disable=SC2034 # the scenarios use these
# For the scripts that run in guests. The test programs judge what they leave in /out.

FILES=/sys/kernel/debug/cpuflight
PARAMETERS=/sys/module/cpuflight/parameters
TRACING=/sys/kernel/tracing

# step NAME COMMAND...: keep the command's status and output, and what the kernel logged
step() {
	local name=$1
	shift
	dmesg -c >/dev/null
	"$@" >"/out/$name.output" 2>&1
	echo $? >"/out/$name.status"
	dmesg -c >"/out/$name.log"
}

put() {
	echo "$1" >"$2"
}

crashtest() {
	put "$1" /sys/module/crashtest/parameters/run
}

# on CPU ACTION: a crashtest action, from a new process on that CPU
on() {
	taskset -c "$1" sh -c "echo $2 >/sys/module/crashtest/parameters/run"
}

# Each online CPU's TraceEn, straight from the hardware
trace_en() {
	local msr byte
	for msr in /dev/cpu/[0-9]*/msr; do
		byte=$(dd if="$msr" bs=8 count=1 skip=$((0x570)) iflag=skip_bytes 2>/dev/null |
			od -An -tu1 -N1)
		printf %d $((byte & 1))
	done
}

# busy CPU ROUNDS: system calls, page faults, forks and context switches
busy() {
	# shellcheck disable=SC2016 # for the inner shell
	taskset -c "$1" sh -c 'for round in $(seq $0); do
		ls -l /sys/class/mem /proc/self | cat /proc/self/stat - >/dev/null
	done' "$2"
}
