# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck shell=bash
# Three kinds of event, with no memory for a copy of any.
. ./lib.sh

leave_cpu0
insmod cpuflight.ko buffer_size=2M || exit
cpuflight save --code-only -o /out/code
busy 0 10 && busy 1 10
use_up_memory
put 1000 /proc/sys/vm/watermark_scale_factor

count=0
for action in warn atomic request; do
	crashtest $action
	wait_for has_incidents $((++count))
done
step short cat "$FILES/status"
cp "$FILES"/incidents/{1,2,3} /out

put 10 /proc/sys/vm/watermark_scale_factor
rm /full/*
wait_for status_has '^spare: ready'
step plenty state
step kills grep oom_kill /proc/vmstat
