# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck shell=bash
# CPU 1 has an event, as $station says, and then loops for good. All else happens on CPU 0.
. ./lib.sh

keep_to 0
insmod cpuflight.ko buffer_size=512K
# To free a module's init sections, the kernel waits for every CPU, a stuck one too.
crashtest settle
cpuflight save --code-only -o /out/code

crashtest "${station:?}"
wait_for has_incident
cp "$FILES/incident" /tmp/incident
step status cat "$FILES/status"
crashtest loop
exec 3<"$FILES/snapshot"
cat <&3 >/tmp/snapshot
step disable put 0 "$PARAMETERS/enable"
step status-again cat "$FILES/status"

crashtest release
wait_for put 1 "$PARAMETERS/enable"
wait_for all_record
step released state
cp /tmp/{incident,snapshot} /out
