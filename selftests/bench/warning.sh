# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck shell=bash
# With the default triggers, repeat a warning whose incident is kept.
. ./lib.sh

leave_cpu0
insmod crashtest.ko
insmod cpuflight.ko
put 8 /sys/module/crashtest/parameters/storm
crashtest warn
wait_for status_has '^spare: ready'
cat /proc/kallsyms >/out/kallsyms
crashtest storm
put 0 "$PARAMETERS/enable"
sync
