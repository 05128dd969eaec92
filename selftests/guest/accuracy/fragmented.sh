# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck shell=bash
# A ring of single pages needs several ToPA tables. Go round it, and crash.
. ./lib.sh

echo 0 >/proc/sys/vm/compaction_proactiveness
echo 0 >/proc/sys/vm/watermark_boost_factor
insmod crashtest.ko
crashtest fragment
insmod cpuflight.ko buffer_size=4100K cpus=1
step status cat "$FILES/status"
busy 1 24
on 1 panic
