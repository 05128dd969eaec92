# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck shell=bash
# A panic with no kdump, but with netconsole and pstore. The next boot reads pstore.
. ./lib.sh

load_pstore() {
	load_spares pstore mem_address="${spare:?}" mem_size=0x100000 record_size=0x20000
}

if [ -e /out/code ]; then
	load_pstore
	mount -t pstore pstore /sys/fs/pstore
	cat /sys/fs/pstore/dmesg-* >/out/pstore
	exit
fi

insmod crashtest.ko
# Or CPU 0 may hold the queue's lock for longer than netconsole waits, which then gives up for good.
load_spares network napi_tx=0
ip link set eth0 up
load_spares netconsole netconsole=+@10.0.0.1/eth0,@10.0.0.2/

refuse too-much insmod cpuflight.ko console_bytes=1M
insmod cpuflight.ko buffer_size=1M enable=0
put 16k "$PARAMETERS/console_bytes"
step armed cat "$FILES/status" "$PARAMETERS/console_bytes"
cpuflight save --code-only -o /tmp/code
cp /tmp/code /out

# Its dumper comes after any that cpuflight could have. There are more changes than are printed.
load_pstore
# To record names, ftrace would patch the code that wakes a thread too, and that may run.
put 0 "$TRACING/options/record-cmd"
put 1 "$TRACING/events/regmap/enable"
put 0 "$TRACING/events/regmap/enable"
sync
put 1 "$PARAMETERS/enable"
# In an interrupt, so that no emulated tick comes after the fault and fills the few bytes.
on 1 loop irq
