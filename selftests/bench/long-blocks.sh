# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck shell=bash
# Fill the rings, of size $ring, with code that seldom branches: the cipher and the hash of the
# random number generator. Then crash.
. ./lib.sh

insmod crashtest.ko
insmod cpuflight.ko buffer_size="${ring:?}"

work() {
	taskset -p $((1 << $1)) $BASHPID >/dev/null
	for _ in $(seq "${rounds:?}"); do
		dd if=/dev/urandom of=/dev/urandom bs=64k count=32 status=none
	done
}

for cpu in $(seq 0 $(($(nproc) - 1))); do
	work "$cpu" &
done
wait
on 1 null
