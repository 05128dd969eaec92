# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck shell=bash
# Change the kernel's code while it is being traced, and again before it is copied.
. ./lib.sh

insmod crashtest.ko
insmod cpuflight.ko buffer_size=16M

crashtest branch
crashtest flip
crashtest branch
./seccomp 1 2 3
insmod smash.ko
put 8 /sys/module/smash/parameters/request

put 0 "$PARAMETERS/enable"
cp "$FILES/snapshot" /out/snapshot
rmmod smash
put 1 "$TRACING/events/syscalls/sys_enter_write/enable"
step save cpuflight save /out/snapshot -o /out/capture
