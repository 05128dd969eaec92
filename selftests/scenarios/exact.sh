# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck shell=bash
# Wrap both rings, take a snapshot, wrap them again, and crash.
. ./lib.sh

insmod crashtest.ko
grep -w -e asm_exc_page_fault -e crashtest_null /proc/kallsyms >/out/kallsyms
insmod cpuflight.ko buffer_size=3M

wrap() {
	busy 0 12 &
	busy 1 12
	wait $!
}

wrap
cp "$FILES/snapshot" /out/snapshot
wrap
on 1 null
