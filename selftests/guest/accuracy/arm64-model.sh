# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck shell=bash
# The model alone, under the stock drivers and perf.
. ./lib.sh

insmod /modules/spare/*coresight_trbe.ko

hold_perf_keys

record() {
	step "$1" taskset -c 0 perf record -m ,4M -o "/tmp/$1.data" -e cs_etm//k "${@:2}" --kcore \
		-C 1 taskset -c 1 sh -c "$READS"
	chmod -R u+w "/tmp/$1.data"
	cp -r "/tmp/$1.data" /out
}

record kernel
record filtered --filter "filter read_zero"
kill $!
