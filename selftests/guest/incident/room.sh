# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck shell=bash
# More events than there is room for, and a crash.
. ./lib.sh

list() {
	step "$1" cpuflight incidents --format json
}

leave_cpu0
insmod cpuflight.ko buffer_size=512K || exit
busy 0 3 && busy 1 3
for action in warn warn-on request underflow warn warn; do
	crashtest $action
	cat "$FILES/incidents/list" >/dev/null
	busy 0 3 && busy 1 3
done
list full
cp "$FILES/incident" /out/first
step status cat "$FILES/status"

# A new kind, and then the one that it has displaced
crashtest atomic
list displaced
crashtest underflow
list muted
cp "$FILES/incident" /out/first-later
cpuflight save -o /out/running

put 1 "$PARAMETERS/rearm"
list rearmed
crashtest panic
