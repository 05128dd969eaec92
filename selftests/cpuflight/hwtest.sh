#!/bin/sh
# SPDX-License-Identifier: GPL-2.0-or-later
#
# Describes this machine, and runs the installed collection. Unlike run_kselftest.sh, it exits
# with 1 if a test fails. Any arguments are for that script.

cd "$(dirname "$0")" || exit

describe_machine() {
	"${CPUFLIGHT_TOOL:-cpuflight}" --version
	uname -srvm
	cat /sys/class/dmi/id/sys_vendor /sys/class/dmi/id/product_name
	grep -E '^(model|cpu family|stepping|microcode|CPU (implementer|part|variant|revision))' \
		/proc/cpuinfo | sort -u
	grep -owm 1 hypervisor /proc/cpuinfo
	grep . /sys/devices/system/cpu/online /sys/kernel/security/lockdown \
		/sys/bus/event_source/devices/intel_pt/caps/*
	ls /sys/bus/coresight/devices
}

# Passes the results on as they come. Each that the plan announces must be an "ok".
judge() {
	planned=none passed=0
	while IFS= read -r line; do
		printf '%s\n' "$line"
		case $line in
		1..*) planned=${line#1..} ;;
		"ok "*) passed=$((passed + 1)) ;;
		esac
	done
	[ "$passed" = "$planned" ]
}

describe_machine 2>/dev/null | sed 's/^/# /'
if [ $# = 0 ]; then
	set -- --collection cpuflight
fi
../run_kselftest.sh "$@" | judge
