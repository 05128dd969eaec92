# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck shell=bash
# Lists that are refused; then a module that comes late and again; a pause, a warning and an oops.
. ./lib.sh

leave_cpu0
refuse too-many insmod cpuflight.ko only=a,b,c,d,e
refuse no-name insmod cpuflight.ko only=a/b
refuse ourselves insmod cpuflight.ko only=cpuflight

insmod cpuflight.ko only=smash,crashtest
step preflight cpuflight status
rmmod cpuflight

insmod cpuflight.ko only=smash.ko,crashtest, trigger_on=panic,oops,warn || exit
step before cat "$FILES/status"
for round in 1 2; do
	[ $round = 1 ] || rmmod smash
	insmod smash.ko
	put 4 /sys/module/smash/parameters/request
	crashtest loop
done
step after cat "$FILES/status"

put 0 "$PARAMETERS/enable"
crashtest loop
put 1 "$PARAMETERS/enable"
crashtest "warn loop"
wait_for has_incident
crashtest errands
put 384 /sys/module/smash/parameters/request
