# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck shell=bash
# The kernel's instructions for three kinds of work, by the lab's counters: without the module,
# and with its default settings.
. ./lib.sh

cat >/tmp/forks <<'END'
. ./lib.sh
busy 1 10
END
echo "./packets 3000" >/tmp/packets
echo "./ping-pong 3000" >/tmp/switches

measure() {
	for work in forks packets switches; do
		for run in 1 2 3; do
			perf stat -x, -e instructions:k,context-switches -C 1 -o "/out/$work-$1-$run" \
				taskset -c 1 bash /tmp/$work || exit
		done
	done
}

keep_to 0
hold_perf_keys
held=$!
measure without
insmod cpuflight.ko || exit
measure with
kill $held
sync
