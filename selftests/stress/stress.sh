# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck shell=bash disable=SC2317 # the operations are called by name
# Everything at once: so many $loads and unloads, $seconds of work, and on the debug kernel a $step
# between allocations that fail. With $spare, every load keeps its recording at that address.
. ./lib.sh

CPUS=$(nproc)
ROUND=30
DEBUG=/sys/kernel/debug
RESERVED=(${spare:+"reserved=8M@$spare"})
SETTINGS=("buffer_size=64K objects=1" "buffer_size=1M timing=coarse counters=cycles"
	"buffer_size=260K cpus=1 objects=1" "buffer_size=128K enable=0"
	"buffer_size=256K timing=cycles sync_period=2K" "buffer_size=128K only=storm,peek")
EVENTS=("oops,function:storm_target" "panic,oops,warn,rcu_stall,hung_task,message:stress*noise"
	"panic,oops,bug,corruption,message:noise" "panic,oops")

phase() {
	put "stress: $*" /dev/kmsg
}

# counted OPERATION: its name goes to one list or the other
counted() {
	if "$1" 2>>/tmp/errors; then echo "$1" >>/tmp/done; else echo "$1" >>/tmp/failed; fi
}

# repeat OPERATION...: all in turn, at least once, until finish()
repeat() {
	while :; do
		for operation; do
			counted "$operation"
		done
		[ ! -e /tmp/finish ] || break
	done &
}

finish() {
	touch /tmp/finish
	wait
	rm /tmp/finish
}

# Under the checkers a new process costs as much as a snapshot, so this makes none.
rest() {
	read -r -t "0.$((RANDOM % 9 + 1))" <>/tmp/silence
	true
}

# The operations. Each must succeed.

load() {
	# shellcheck disable=SC2086 # a list of parameters
	insmod cpuflight.ko ${SETTINGS[cycle % ${#SETTINGS[@]}]} history_size=64K \
		"trigger_on=$events" "${RESERVED[@]}"
}

# It is in use for as long as a file is open.
unload() {
	for _ in {1..100}; do
		rmmod cpuflight 2>/dev/null && return
		rest
	done
	false
}

# With the module coming and going, any of these may fail.
meddle() {
	put 1 "$PARAMETERS/rearm"
	cat "$FILES/status" "$FILES/cpu1/snapshot" >/dev/null
	put $((RANDOM % 4 > 0)) "$PARAMETERS/enable"
	((RANDOM % 4)) || put "$events" "$PARAMETERS/trigger_on"
	true
} 2>/dev/null

snapshot() {
	cat "$FILES/snapshot" >/tmp/snapshot
}

cpu_snapshot() {
	cat "$FILES/cpu$((RANDOM % CPUS))/snapshot" >/dev/null
}

raw_trace() {
	local traces=("$FILES"/*/trace)

	cat "${traces[RANDOM % ${#traces[@]}]}" >/dev/null
}

status_file() {
	grep -q ^state: "$FILES/status"
}

incident() {
	./await "$FILES/incident" >/tmp/incident
}

# Against the rearm, so there may be none.
incident_read() {
	cat "$FILES/incident" >/dev/null
}

# The last one may have been dropped by the time that it is marked.
later_incidents() {
	put "stress: noise" /dev/kmsg
	cat "$FILES"/incidents/{list,$((RANDOM % 3 + 2))} >/dev/null || return
	put "$(<"$PARAMETERS/last_incident")" "$PARAMETERS/saved" 2>/dev/null
	true
}

rearm() {
	put 1 "$PARAMETERS/rearm"
}

trigger_on() {
	put "${EVENTS[RANDOM % ${#EVENTS[@]}]}" "$PARAMETERS/trigger_on"
}

off_and_on() {
	put 0 "$PARAMETERS/enable" && put 1 "$PARAMETERS/enable"
}

hotplug() {
	local online=/sys/devices/system/cpu/cpu$((1 + RANDOM % (CPUS - 1)))/online

	put 0 "$online" && rest && put 1 "$online"
}

sleep_and_wake() {
	put mem /sys/power/state
}

# Without help, once the work has ended
all_recording() {
	for _ in {1..100}; do
		[[ $(trace_en) != *0* ]] &&
			[ "$(grep -c ': recording' "$FILES/status")" = "$CPUS" ] && return
		rest
	done
	state >&2
	false
}

# cycles FIRST END EVENTS. Company makes a cycle four times as dear, so one in ten has it.
cycles() {
	local events=$3 first_alone=$(($1 + ($2 - $1) / 10 + 2))

	repeat meddle rest rest
	repeat hotplug rest rest rest rest rest rest rest rest rest rest rest rest
	for ((cycle = $1; cycle < $2; cycle++)); do
		((cycle % 10)) || phase "cycle $cycle"
		((cycle != first_alone)) || finish
		counted load
		counted unload
	done
	finish
}

# round SECONDS NUMBER. A restart would mend a CPU that was left stopped, so every other has none.
round() {
	repeat snapshot status_file rest
	repeat cpu_snapshot raw_trace incident_read later_incidents rest
	repeat incident rearm
	repeat trigger_on rest
	repeat hotplug rest
	(($2 % 2)) || repeat off_and_on rest rest
	sleep "$1"
	finish
	counted all_recording
	cp /tmp/snapshot "/out/snapshot-$2"
	cp /tmp/incident "/out/incident-$2"

	# It keeps CPUs from coming and going.
	if ! (($2 % 2)); then
		repeat snapshot incident_read rearm
		counted sleep_and_wake
		finish
		counted all_recording
	fi
}

work() {
	put freezer /sys/power/pm_test
	put 0 /sys/module/suspend/parameters/pm_test_delay
	put 1 /sys/module/storm/parameters/request
	for ((left = $1, number = 0; left > 0; left -= ROUND, number++)); do
		phase "$left seconds to go"
		round $((left < ROUND ? left : ROUND)) $number
	done
}

# The range of a function of the kernel's, for a filter
bounds() {
	grep -A 1 " $1\$" /proc/kallsyms | sed 's/^/0x/; s/ .*//'
}

# As leftovers(), with one new process
nothing_left() {
	[[ $(</sys/module/peek/parameters/tracing) != *1* && -z $(<"$TRACING/enabled_functions") &&
		$(</sys/devices/system/cpu/hotplug/states) != *cpuflight* && ! -e $FILES ]] &&
		! compgen -G '/sys/bus/*/drivers/cpuflight' && ./hold-pmu task true
}

fail_each_allocation() {
	local outcome start end

	put N "$DEBUG/failslab/ignore-gfp-wait"
	put N "$DEBUG/fail_page_alloc/ignore-gfp-wait"
	put N "$DEBUG/fail_page_alloc/ignore-gfp-highmem"
	put 0 "$DEBUG/fail_page_alloc/min-order"
	# The loader warns, by design, if this of its own fails.
	{ read -r start && read -r end; } <<<"$(bounds jump_label_module_notify)"
	for kind in "$DEBUG"/fail{slab,_page_alloc}; do
		put 0 "$kind/verbose"
		put "$start" "$kind/reject-start"
		put "$end" "$kind/reject-end"
	done
	# The checkers' own records are not part of a load.
	for cache in /sys/kernel/slab/*; do
		[[ $cache = */kmemleak_* || $cache = */debug_objects_* ]] || put 1 "$cache/failslab"
	done
	put Y "$DEBUG/failslab/cache-filter"

	for ((n = 1; ; n += $1)); do
		phase "allocation $n"
		outcome=$(./fail-load $n cpuflight.ko \
			"buffer_size=64K history_size=64K objects=1 trigger_on=${EVENTS[1]} ${RESERVED[*]}") || exit
		if [ -e /sys/module/cpuflight ]; then
			[[ $(</sys/module/peek/parameters/tracing) != *0* ]] || outcome+=", not recording"
			rmmod cpuflight
		fi
		nothing_left || outcome+=", with leftovers"
		echo "$n $outcome" >>/tmp/faults
		[[ $outcome != unreached* && $outcome != broken* ]] || break
	done
	cp /tmp/faults /out
}

# leaks NAME: what kmemleak finds, and the pages taken by code that is no longer there
leaks() {
	# It reports an object that is 5 seconds old, and the same in two scans.
	sleep 5
	put scan "$DEBUG/kmemleak" && put scan "$DEBUG/kmemleak" &&
		cat "$DEBUG/kmemleak" >"/out/$1.objects"
	awk -v RS= -v 'ORS=\n\n' '/\n 0x/' "$DEBUG/page_owner_stacks/show_stacks" >"/out/$1.pages"
}

# An emulated CPU may be held up by the host for longer than this detector allows.
[ "$(uname -m)" != x86_64 ] || put 0 /proc/sys/kernel/nmi_watchdog
insmod peek.ko
insmod crashtest.ko
touch /tmp/failed /tmp/errors
mkfifo /tmp/silence
((${step:=0})) && fail_each_allocation "$step"

insmod storm.ko
phase cycles
all=${loads:?}
cycles 0 $((all - all / 5)) "${EVENTS[0]}"
# The module then hooks in another way.
put 0 /proc/sys/kernel/ftrace_enabled
cycles $((all - all / 5)) "$all" panic,oops
put 1 /proc/sys/kernel/ftrace_enabled
step after-cycles leftovers

phase work
insmod cpuflight.ko buffer_size=256K objects=1 counters=cycles,instructions "${RESERVED[@]}" || exit
cp /proc/iomem /out
work "${seconds:?}"
{ sort /tmp/done | uniq -c && cat /sys/module/storm/parameters/fired; } >/out/counts
cp /tmp/failed /tmp/errors /out

phase "the end"
put 0 /sys/module/storm/parameters/request
put function:crashtest_step_b "$PARAMETERS/trigger_on"
while has_incident; do rearm; done
all_recording && on 1 loop && incident
cp /tmp/incident /out/last
cpuflight save -o /out/code
# Loaded since, it may lie where cpuflight once was, and would lend its names to that code.
rmmod cpuflight storm
step after-work leftovers
cp /proc/sys/kernel/tainted /out

if [ -e checker_faults.ko ]; then
	leaks ours
	grep debug_locks: /proc/lockdep_stats >/out/lockdep
	phase checker_faults
	insmod cpuflight.ko buffer_size=256K trigger_on=corruption "${RESERVED[@]}"
	insmod checker_faults.ko && ./await "$FILES/incident" >/out/kasan
	rmmod checker_faults cpuflight
	leaks checker_faults
fi
