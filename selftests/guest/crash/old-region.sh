# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck shell=bash
# Load over reserved RAM as the first release has left it.
. ./lib.sh

xzcat v1-region.xz | ./physical "${spare:?}"
insmod cpuflight.ko buffer_size=64K reserved="2M@$spare"
step status cat "$FILES/status"
cp "$FILES/previous" /out
