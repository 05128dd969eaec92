# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck shell=bash
# Load with ftrace off, and die as $DEATH says.
. ./lib.sh

put 0 /proc/sys/kernel/ftrace_enabled
step load insmod cpuflight.ko buffer_size=1M trigger_on=
step warn put warn "$PARAMETERS/trigger_on"
put "Kernel panic - not syncing: says who?" /dev/kmsg
step loaded state

cat >/out/in-capture-kernel <<'END'
dmesg -c >/dev/null
insmod /lab/stage/home/cpuflight.ko
dmesg >/out/capture.log
END
sync
on 1 "$DEATH"
