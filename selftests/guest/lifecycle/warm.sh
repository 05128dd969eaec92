# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck shell=bash
# Two boots. The first panics while it records, and the second must record too.
. ./lib.sh

insmod crashtest.ko
if [ ! -e /out/first.status ]; then
	step first insmod cpuflight.ko buffer_size=256K
	sync
	on 1 panic
fi
step second insmod cpuflight.ko buffer_size=256K
on 1 loop
put 0 "$PARAMETERS/enable"
cpuflight save --no-log -o /out/capture
