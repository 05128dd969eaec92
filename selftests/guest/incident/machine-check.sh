# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck shell=bash
# The lab raises a fatal machine check, while both CPUs loop.
. ./lib.sh

insmod cpuflight.ko buffer_size=512K
keep_to 0
crashtest bystanders
put "lab: machine check" /dev/kmsg
crashtest loiter
