# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck shell=bash
# Have 100 incidents, and read each, with less memory available than a copy would take.
. ./lib.sh

# The kernel cannot use CMA for itself.
available() {
	awk '/^MemAvailable/ { kb += $2 } /^CmaFree/ { kb -= $2 } END { print kb }' /proc/meminfo
}

put 4 /proc/sys/kernel/printk
insmod cpuflight.ko buffer_size=1M history_size=32M
cpuflight save --code-only -o /out/code
mkdir /full
mount -t tmpfs -o size=100% none /full
echo 3 >/proc/sys/vm/drop_caches
until (($(available) < 12000)); do
	fallocate -l $(($(available) / 2))K "/full/$RANDOM"
done

for ((count = 0; count < 100; count++)); do
	# With such watermarks, the kernel says that nothing at all is available.
	((count != 50)) || put 1000 /proc/sys/vm/watermark_scale_factor
	put 1 "$PARAMETERS/rearm"
	crashtest request
	until has_incident; do :; done
	cat "$FILES/incident" >/dev/null
done
step short cat "$FILES/status"
cp "$FILES/incident" /out/short

put 10 /proc/sys/vm/watermark_scale_factor
rm /full/*
wait_for status_has '^spare: ready'
step plenty state
cp "$FILES/incident" /out/plenty
step kills grep oom_kill /proc/vmstat
