# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck shell=bash
# A machine on which loading must fail.
. ./lib.sh

step load insmod cpuflight.ko
step left ls -d "$FILES" /sys/module/cpuflight /sys/bus/*/drivers/cpuflight
step tool cpuflight report
step status cpuflight status
