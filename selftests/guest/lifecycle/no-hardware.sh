# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck shell=bash
. ./lib.sh

insmod crashtest.ko
step load insmod cpuflight.ko
step tool cpuflight report
step status cpuflight status
[ "$(cat /lab/stage/dump)" = none ] || crashtest panic
