# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck shell=bash
# A driver crashes in its $method: shutdown, suspend or resume.
. ./lib.sh

insmod cpuflight.ko buffer_size=512K
crashtest "trap-${method:?}"
[ "$method" != shutdown ] || reboot -fn
put 0 /sys/module/suspend/parameters/pm_test_delay
put devices /sys/power/pm_test
put freeze /sys/power/state
