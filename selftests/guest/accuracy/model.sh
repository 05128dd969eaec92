# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck shell=bash
# The model alone, under a probe of ours and under the stock driver and perf.
. ./lib.sh

insmod crashtest.ko
step probe ./pt-probe
cp branches /out

hold_perf_keys

record() {
	local name=$1
	shift
	step "$name" taskset -c 0 perf record -m ,16M -o "/tmp/$name.data" "$@"
	chmod -R u+w "/tmp/$name.data"
	cp -r "/tmp/$name.data" /out
}

record user -e intel_pt//u --per-thread /out/branches
record filtered -e intel_pt/noretcomp/k --filter "filter read_zero" --kcore -C 1 \
	taskset -c 1 sh -c "$READS"
record stopped -e intel_pt/noretcomp/k --filter "filter read_zero tracestop vfs_write" --kcore \
	-C 1 taskset -c 1 sh -c "$READS"
record kernel -e intel_pt/noretcomp/k --kcore -C 1 \
	taskset -c 1 sh -c 'echo loop >/sys/module/crashtest/parameters/run'
kill $!
