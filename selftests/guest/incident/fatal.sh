# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck shell=bash
# The $action on CPU 1, with the $settings in /proc/sys/kernel that make it end in a panic.
. ./lib.sh

leave_cpu0
insmod cpuflight.ko console_bytes=24K || exit
cpuflight save --code-only -o /out/code
for setting in ${settings:?}; do
	put "${setting#*:}" "/proc/sys/kernel/${setting%:*}"
done
crashtest "${action:?}"
sleep 60
