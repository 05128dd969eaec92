# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck shell=bash
# The model alone, under the stock drivers and perf.
. ./lib.sh

insmod /modules/spare/*coresight_trbe.ko

hold_perf_keys

step kernel taskset -c 0 perf record -m ,4M -o /tmp/kernel.data -e cs_etm//k --kcore -C 1 \
	taskset -c 1 sh -c "$READS"
chmod -R u+w /tmp/kernel.data
cp -r /tmp/kernel.data /out
kill $!
