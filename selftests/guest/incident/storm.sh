# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck shell=bash
# So many $warnings from one place and then a lockup, with the package's collector running.
. ./lib.sh

has_files() {
	[ "$(compgen -G '/tmp/kept/incident-*' | wc -l)" = "$1" ]
}

leave_cpu0
put 1 /proc/sys/kernel/printk
put "${warnings:?}" /sys/module/crashtest/parameters/storm
insmod cpuflight.ko buffer_size=1M || exit
taskset -c 0 cpuflight collect --keep -o /tmp/kept >/tmp/names 2>/tmp/errors &
collector=$!

put 1 /proc/sys/kernel/watchdog_thresh
crashtest "storm hog"
put 0 /proc/sys/kernel/watchdog_thresh
wait_for has_files 2
step list cpuflight incidents --format json
step status cat "$FILES/status"

# It does not hold the module, and saves the warning only once. A last run saves what is left.
wait_for rmmod cpuflight
insmod cpuflight.ko buffer_size=1M || exit
crashtest warn
kill $collector
wait $collector
crashtest atomic
cpuflight collect --keep --once -o /tmp/kept >>/tmp/names 2>>/tmp/errors
echo $? >/out/ended
cp -r /tmp/kept /tmp/names /tmp/errors /out
