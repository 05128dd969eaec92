# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck shell=bash
# Have 100 incidents, and read each, with less memory available than a copy would take.
. ./lib.sh

put 4 /proc/sys/kernel/printk
insmod cpuflight.ko buffer_size=1M history_size=32M
cpuflight save --code-only -o /out/code
use_up_memory

# BusyBox cannot be paged out. This shell would be, again and again.
FILES=$FILES PARAMETERS=$PARAMETERS sh <<'END'
for count in $(seq 100); do
	# With such watermarks, the kernel says that nothing at all is available.
	[ $count != 51 ] || echo 1000 >/proc/sys/vm/watermark_scale_factor
	echo 1 >$PARAMETERS/rearm
	echo request >/sys/module/crashtest/parameters/run
	until read -r -n 1 byte <$FILES/incident; do :; done
	cat $FILES/incident >/dev/null
done
END
step short cat "$FILES/status"
cp "$FILES/incident" /out/short

put 10 /proc/sys/vm/watermark_scale_factor
rm /full/*
wait_for status_has '^spare: ready'
step plenty state
cp "$FILES/incident" /out/plenty
step kills grep oom_kill /proc/vmstat
