# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck shell=bash disable=SC2034 # the scenarios use these
# For the scripts that run in guests. The test programs judge what they leave in /out.

FILES=/sys/kernel/debug/cpuflight
PARAMETERS=/sys/module/cpuflight/parameters
TRACING=/sys/kernel/tracing
READS="dd if=/dev/zero of=/dev/null bs=1 count=100 status=none"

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

# on CPU ACTION...: crashtest actions, from one new process on that CPU. To start another
# between them might take a CPU that the first has left with interrupts off.
on() {
	taskset -c "$1" sh -c "$(printf 'echo %s >/sys/module/crashtest/parameters/run\n' "${@:2}")"
}

# keep_to CPU: from now on this shell needs no other CPU, not even to read its programs.
keep_to() {
	taskset -p $((1 << $1)) $$ >/dev/null
	for mask in /proc/irq/*/smp_affinity; do
		put $((1 << $1)) "$mask" 2>/dev/null
	done
}

leave_cpu0() {
	keep_to 1
}

# wait_for COMMAND...: until it succeeds. After two minutes the script fails.
wait_for() {
	local end=$((SECONDS + 120))

	until "$@"; do
		((SECONDS < end)) || { echo "waited in vain for: $*" >/dev/console && exit 1; }
		sleep 0.05
	done
}

# status_has PATTERN
status_has() {
	grep -q "$1" "$FILES/status"
}

all_record() {
	status_has '^state: running' && ! status_has 'not recording'
}

# With no new process, which might wait for memory or for a CPU that is stuck
has_incident() {
	read -r -n 1 <"$FILES/incident"
}

# has_incidents N
has_incidents() {
	status_has "^incidents: $1$"
}

# A counter held open keeps perf's own static keys still, and so the code as it is copied.
# It lasts until $! is killed.
hold_perf_keys() {
	mkfifo /tmp/held
	perf stat -e dummy -o /dev/null sh -c 'echo >/tmp/held; exec sleep 1d' &
	read -r </tmp/held
}

# Whether each online CPU's trace is on, straight from the hardware
trace_en() {
	[ -e /sys/module/peek ] || insmod peek.ko
	cat /sys/module/peek/parameters/tracing
}

# What a load that failed, or an unload, must not leave behind
leftovers() {
	echo "tracing $(trace_en)"
	grep -c . "$TRACING/enabled_functions"
	ls -d "$FILES" /sys/module/cpuflight /sys/bus/*/drivers/cpuflight 2>/dev/null
	grep cpuflight /sys/devices/system/cpu/hotplug/states
	./hold-pmu 0 ./hold-pmu 1 true
}

# refuse NAME COMMAND...: a step that must fail to load the module, and what it leaves
refuse() {
	local name=$1
	shift
	step "$name" "$@"
	step "$name-after" leftovers
}

free_kb() {
	echo 3 >/proc/sys/vm/drop_caches
	awk '/^MemFree/ { free = $2 } /^ *count:/ { free += 4 * $2 } END { print free }' \
		/proc/meminfo /proc/zoneinfo
}

# The kernel cannot use CMA for itself.
available() {
	awk '/^MemAvailable/ { kb += $2 } /^CmaFree/ { kb -= $2 } END { print kb }' /proc/meminfo
}

# Until the files in /full are removed
use_up_memory() {
	mkdir /full
	mount -t tmpfs -o size=100% none /full
	echo 3 >/proc/sys/vm/drop_caches
	until (($(available) < 12000)); do
		fallocate -l $(($(available) / 2))K "/full/$RANDOM"
	done
}

state() {
	echo "tracing $(trace_en)"
	cat "$FILES/status"
}

# busy CPU ROUNDS: system calls, page faults, forks and context switches
busy() {
	# shellcheck disable=SC2016 # for the inner shell
	taskset -c "$1" sh -c 'for round in $(seq $0); do
		ls -l /sys/class/mem /proc/self | cat /proc/self/stat - >/dev/null
	done' "$2"
}

# load_spares GROUP PARAMETER...: the lab's stock modules of that group. The last takes those.
load_spares() {
	local modules=("/modules/$1"/*) module
	for module in "${modules[@]::${#modules[@]}-1}"; do
		insmod "$module" 2>/dev/null
	done
	insmod "${modules[-1]}" "${@:2}"
}

# keep_interrupts NAME: in /tmp, with no new process, which might interrupt an isolated core
keep_interrupts() {
	local lines
	mapfile lines </proc/interrupts
	printf %s "${lines[@]}" >"/tmp/$1"
}

# is_tickless PID [PROGRAM]: the poller or that program runs, and CPU 1 has stopped its tick
is_tickless() {
	[ "$(readlink "/proc/$1/exe")" = "$PWD/${2:-poller}" ] &&
		sed -n '/^cpu: 1/,$p' /proc/timer_list | grep -q 'tick_stopped *: 1'
}
