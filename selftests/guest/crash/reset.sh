# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck shell=bash
# Three boots. The first vanishes, the second hangs and is reset, and the third has kdump.
. ./lib.sh

at=${spare:?}

# Only the recordings that end in a death are in the instruction log. If the lab is slow to reset
# a guest that hangs, an incident would divide one of them.
load() {
	insmod cpuflight.ko buffer_size=512K reserved="16M@$at" enable=0 trigger_on=panic,oops
}

# The packaged unit's script, with what it keeps outliving this boot
run_unit() {
	mkdir -p /out/code /var/lib/cpuflight
	sed 's|@PREFIX@||' keep-code | sh
	cp /var/lib/cpuflight/* /out/code
	[ ! -d /var/crash ] || cp /var/crash/* /out/saved
}

# record ACTION: with code that has changed since it was kept
record() {
	[ ! -e /sys/module/peek ] || rmmod peek
	run_unit
	put 1 "$TRACING/events/kmem/kfree/enable"
	insmod peek.ko
	sync
	put 1 "$PARAMETERS/enable"
	taskset -c 1 sh -c "read -r _ </sys/module/peek/parameters/tracing
		echo $1 >/sys/module/crashtest/parameters/run"
}

# take NAME: what the boot before has left
take() {
	load
	step "$1" cat "$FILES/status"
	cp "$FILES/previous" "/out/$1"
}

# spoil NAME OFFSET SIZE: the same again, but for what firmware has done to it
spoil() {
	rmmod cpuflight
	./physical "$at" </tmp/as-reset
	head -c "$3" /dev/urandom | ./physical $((at + $2))
	take "$1"
}

insmod crashtest.ko
if [ ! -e /out/first ]; then
	ram=$(sed -n 's/-.*: Kernel code//p' /proc/iomem | tr -d ' ')
	refuse in-use insmod cpuflight.ko reserved="1M@0x$ram"
	refuse no-ram insmod cpuflight.ko reserved=16M@0x7000000000
	refuse misspelt insmod cpuflight.ko reserved=16M
	take first
	step nothing cpuflight report "$FILES/previous"
	record vanish
elif [ ! -e /out/vanished ]; then
	refuse too-small insmod cpuflight.ko buffer_size=8M reserved="16M@$at"
	take vanished
	mkdir -p /var/lib/cpuflight
	cp /out/code/* /var/lib/cpuflight
	for older in $(seq 9); do
		touch -d "2000-01-0$older 00:00" "/var/lib/cpuflight/0000000$older-a.00000000-b"
	done
	step by-boot-id cpuflight report "$FILES/previous" --format json
	# A console that has a thread needs a CPU that still runs, and a message from it to wake.
	if printer=$(grep -ls ^pr/ /proc/[0-9]*/comm); then
		taskset -p 1 "${printer//[^0-9]/}"
		taskset -c 0 bash -c 'while sleep 1; do echo "<15>awake" >/dev/kmsg; done' &
	fi
	record wedge
else
	./physical "$at" $((2 << 20)) >/tmp/as-reset
	take wedged
	rmmod cpuflight
	take orderly
	spoil head 64 8
	spoil ring $((900 * 1024)) $((600 * 1024))
	put 1 "$PARAMETERS/enable"
	on 1 null
fi
