# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck shell=bash
# Start another kernel while recording. It runs this script again.
# With $station, CPU 1 loops meanwhile.
. ./lib.sh

if [ -e /out/before.status ]; then
	step after trace_en
	step again insmod cpuflight.ko
	exit 0
fi

keep_to 0
load-kernel -l --reuse-cmdline
insmod cpuflight.ko
step before trace_en
if [ "${station:-}" ]; then
	insmod crashtest.ko
	crashtest "settle $station"
fi
kexec -e
