#!/bin/sh
# SPDX-License-Identifier: GPL-2.0-or-later
#
# kdump runs this before it writes the vmcore, and goes on if it fails.

# Where the initramfs has the dump's file system: /sysroot if that is the root,
# and otherwise its usual mount point under /kdumproot.
target=/sysroot
file=$target/var/crash/cpuflight.$(date +%Y%m%d%H%M%S)

# If it is not mounted, the capture would take the memory in which the vmcore is to be written.
mount -o remount,rw "$target" || exit 0
mkdir -p "${file%/*}" || exit

# A capture kernel's clock may say the same each time.
while [ -e "$file" ]; do
	file=$file+
done
TMPDIR=${file%/*} timeout 300 cpuflight save /proc/vmcore -o "$file" && sync
