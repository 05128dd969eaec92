# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck shell=bash
# Stop and start a small ring so often that some stops come just at its end.
. ./lib.sh

insmod crashtest.ko
insmod cpuflight.ko buffer_size=64K cpus=1
taskset -p 2 $$ >/dev/null
for _ in {1..100}; do
	put 0 "$PARAMETERS/enable"
	put 1 "$PARAMETERS/enable"
done
crashtest loop
put 0 "$PARAMETERS/enable"
cpuflight save --no-log -o /out/capture
put 1 "$PARAMETERS/enable"
step status cat "$FILES/status"
