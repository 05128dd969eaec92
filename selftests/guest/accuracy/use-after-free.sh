# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck shell=bash
# CPU 0 frees what CPU 1 is about to use.
. ./lib.sh

taskset -p 1 $$ >/dev/null
insmod cpuflight.ko buffer_size=4M objects=1 || exit
insmod session.ko
sleep 0.1
put "story: closing" /dev/kmsg
put 1 /sys/module/session/parameters/close
exit 1
