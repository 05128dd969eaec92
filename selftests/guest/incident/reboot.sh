# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck shell=bash
# Reboot while CPU 1 loops, as $station says. The module is loaded if $load is set.
. ./lib.sh

keep_to 0
# The keyboard's driver may wait for the other CPU too, by a timer that is good to some 30 ms.
[ ! -e /sys/bus/serio/devices/serio0/driver ] || put serio0 /sys/bus/serio/drivers/atkbd/unbind
[ ! "${load:-}" ] || insmod cpuflight.ko buffer_size=512K
put 0 /lab/stage/status
sync
crashtest settle
crashtest "${station:?}"
put "about to reboot" /dev/kmsg
reboot -fn
