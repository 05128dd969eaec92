# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck shell=bash
# perf writes its address ranges only if they differ from those that it wrote last.
. ./lib.sh

hold_perf_keys

record() {
	step "$1" taskset -c 0 perf record -m ,4M -o "/tmp/$1.data" -e intel_pt/noretcomp/k \
		--filter "filter read_zero" --kcore -C 1 taskset -c 1 sh -c "$READS"
}

record before
insmod cpuflight.ko only=crashtest || exit
rmmod cpuflight
record after
chmod -R u+w /tmp/after.data
cp -r /tmp/after.data /out
kill $!
