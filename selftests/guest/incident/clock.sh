# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck shell=bash
# A module is loaded, the machine sleeps and its clock restarts, and then that module crashes.
. ./lib.sh

insmod cpuflight.ko buffer_size=512K
sleep 60
insmod smash.ko
put deep /sys/power/mem_sleep
# The host's files are out of this kernel's reach after that.
put mem /sys/power/state
put 384 /sys/module/smash/parameters/request
