# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck shell=bash
# Loads that must fail: what they leave of the hardware, hardware that is on, and no memory.
. ./lib.sh

put on /sys/module/msr/parameters/allow_writes

for parameter in ${bad:?}; do
	refuse "$parameter" insmod cpuflight.ko "$parameter"
done

refuse already-on ./pt-probe hold insmod cpuflight.ko

mkdir /ballast
mount -t ramfs ramfs /ballast
dd if=/dev/zero of=/ballast/file bs=1M count=$(($(free_kb) / 1024 - 70)) 2>/dev/null
step before-no-memory free_kb
refuse no-memory insmod cpuflight.ko buffer_size=48M
step after-no-memory free_kb
umount /ballast

