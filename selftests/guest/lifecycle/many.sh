# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck shell=bash
# A snapshot, an incident and a crash, on a machine with many CPUs.
. ./lib.sh

insmod crashtest.ko
insmod cpuflight.ko buffer_size=256K
step loaded state
cp "$FILES/snapshot" /out
on 33 request
./await "$FILES/incident" >/out/incident
step resumed state
sync
on 63 null
