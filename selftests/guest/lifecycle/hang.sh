# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck shell=bash
# Wrap CPU 1's ring, and hang there.
. ./lib.sh

insmod cpuflight.ko buffer_size=128K
busy 1 1
leave_cpu0
put $$ /out/pid
sync
crashtest hang
