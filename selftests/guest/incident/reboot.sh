# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck shell=bash
# Reboot while CPU 1 loops, as $station says. The module is loaded if $load is set.
. ./lib.sh

keep_to 0
[ ! "${load:-}" ] || insmod cpuflight.ko buffer_size=512K
put 0 /lab/stage/status
sync
crashtest settle
crashtest "${station:?}"
put "about to reboot" /dev/kmsg
reboot -fn
