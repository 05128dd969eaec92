# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck shell=bash
# perf records with $event before, between and after two loads, and while we are disabled.
. ./lib.sh

record() {
	# shellcheck disable=SC2086 # a list of words
	step "$1" taskset -c 0 perf record -m ",${aux:?}" -o "/tmp/$1.data" -e "${event:?}" \
		--kcore -C 1 taskset -c 1 $READS
	chmod -R u+w "/tmp/$1.data"
	mv "/tmp/$1.data" /out
}

# between NAME COMMAND...: the registers before the first, and after the last
between() {
	step "$1-before" cat /sys/module/peek/parameters/registers
	for command in "${@:2}"; do
		$command || exit
	done
	step "$1-after" cat /sys/module/peek/parameters/registers
}

# The stock driver must be out of the way for us, and there for perf.
stock() {
	[ ! -e /sys/bus/coresight/devices/ete0 ] || "$@"
}

with_perf() {
	stock insmod /modules/spare/*coresight_trbe.ko
	record "$1"
	stock rmmod coresight_trbe
}

insmod crashtest.ko
insmod peek.ko
hold_perf_keys
load="insmod cpuflight.ko buffer_size=64K"
with_perf before
between first "$load" "busy 1 1" "rmmod cpuflight"
with_perf between
between second "$load" "on 1 request" "put 0 $PARAMETERS/enable"
with_perf disabled
between third "put 1 $PARAMETERS/enable" "busy 1 1" "rmmod cpuflight"
with_perf after
kill $!
