# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck shell=bash
# On a variant of Intel PT: wrap a ring of size $ring for each of $timings, and let perf record.
. ./lib.sh

insmod crashtest.ko
if [ "${refusals:-}" ]; then
	refuse odd-size insmod cpuflight.ko buffer_size=192K
	refuse too-large insmod cpuflight.ko buffer_size=8M
	refuse no-mtc insmod cpuflight.ko timing=fine
	step single-topa ./pt-probe single-topa
fi

hold_perf_keys

for timing in ${timings:?}; do
	insmod cpuflight.ko buffer_size="${ring:?}" cpus=1 timing="$timing"
	step "$timing" cat "$FILES/status"
	busy 1 2
	put 0 "$PARAMETERS/enable"
	cp "$FILES/cpu1/trace" "/out/$timing.pt"
	cpuflight save --no-log -o "/out/$timing"
	rmmod cpuflight
done

step kernel taskset -c 0 perf record -m ",${aux:?}" -o /tmp/kernel.data --kcore -C 1 \
	-e "intel_pt/noretcomp${terms:-}/k" \
	taskset -c 1 sh -c 'echo loop >/sys/module/crashtest/parameters/run'
chmod -R u+w /tmp/kernel.data
cp -r /tmp/kernel.data /out
kill $!
