# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck shell=bash
# The scripts and the tool, with a clock that cannot be trusted, and a link that cannot be either.
. ./lib.sh

insmod cpuflight.ko buffer_size=64K
mkdir -p /var/lib/cpuflight
for older in $(seq 8); do
	touch "/var/lib/cpuflight/0000000$older-a.00000000-b"
done
date -s '2020-01-01 00:00:00' >/dev/null
sed 's|@PREFIX@||' keep-code | sh
step copies ls /var/lib/cpuflight
step boot cat /proc/sys/kernel/random/boot_id

# The running kernel stands in for a vmcore, and the clock stands still.
# shellcheck disable=SC2016 # that is the text to replace
sed 's|/proc/vmcore||; s|$(date [^)]*)|20200101000000|' save-trace.sh >/tmp/hook
mkdir /sysroot
sh /tmp/hook
step unmounted find /sysroot -type f
mount -t tmpfs none /sysroot
sh /tmp/hook
sh /tmp/hook
step mounted find /sysroot -type f -size +1

put 1 /proc/sys/fs/protected_symlinks
put precious /tmp/precious
mkdir -m 1777 /shared
ln -s /tmp/precious /shared/theirs
chown -h 1000 /shared/theirs
step theirs cpuflight save --code-only -o /shared/theirs
step precious cat /tmp/precious
ln -s /tmp/mine /shared/mine
touch /tmp/mine
step mine cpuflight save --code-only -o /shared/mine
step followed head -c 9 /tmp/mine
