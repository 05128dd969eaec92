# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck shell=bash
# The kselftest collection under make hwtest's script, when a test fails, and when it is cut short.
. ./lib.sh
. ./kselftest-lib.sh

TESTS=$KSELFTEST/cpuflight

# after NAME: what that run has left
after() {
	step "$1-after" leftovers
	step "$1-machine" machine
}

# in_place_of PROGRAM: standard input is the script that stands in for it
in_place_of() {
	rm "$TESTS/$1"
	{ echo '#!/bin/sh'; cat; } >"$TESTS/$1"
	chmod +x "$TESTS/$1"
}

step passes "$TESTS/hwtest.sh" --test cpuflight:perf_test

cp "$TESTS/workload" /tmp/honest
in_place_of workload <<'END'
[ $# = 4 ] || exec /tmp/honest "$@"
exec /tmp/honest "$1" "$2" "${3%n}z" "$4"
END
step lied "$TESTS/hwtest.sh" --test cpuflight:trace_test.sh
after lied

# Its first "not ok" closes the pipe.
"$TESTS/trace_test.sh" | sed '/^not ok/q' >/out/closed
after closed

# It hangs with the module held, and a CPU offline.
mkfifo /tmp/hung /tmp/silence
in_place_of workload <<'END'
exec 3</sys/kernel/debug/cpuflight/status
echo 0 >/sys/devices/system/cpu/cpu1/online
echo >/tmp/hung
read -r _ </tmp/silence
END
"$TESTS/trace_test.sh" >/dev/null &
read -r _ </tmp/hung
step hung state
kill -TERM $!
step terminated wait $!
after terminated

in_place_of perf_test <<'END'
[ -n "$CPUFLIGHT_SUPERVISED" ] || exec ./supervised "$0"
echo "WARNING: made up by a test, at ffffffff81234567" >/dev/kmsg
END
step warned "$TESTS/hwtest.sh" --test cpuflight:perf_test
