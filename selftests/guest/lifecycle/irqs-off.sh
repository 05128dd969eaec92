# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck shell=bash
# CPU 0 has its interrupts off while a snapshot is taken, and again during an incident.
. ./lib.sh

leave_cpu0
insmod cpuflight.ko buffer_size=1M
# To free a module's init sections, the kernel waits for every CPU, a stuck one too.
crashtest settle
cpuflight save -o /tmp/code

# These return only once CPU 0 is let go, unless they give up on it.
crashtest masked
cp "$FILES/snapshot" /tmp/snapshot
status=$(<"$FILES/status")
crashtest release
put "$status" /out/meanwhile
wait_for all_record
step after-snapshot state

crashtest masked
crashtest request
./await "$FILES/incident" >/tmp/incident
crashtest release
wait_for all_record
step after-incident state

cp /tmp/{code,snapshot,incident} /out
