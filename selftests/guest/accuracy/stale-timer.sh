# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck shell=bash
# A module goes with its timer pending. With USURPER=1, another takes its address.
. ./lib.sh

text_of() {
	cat "/sys/module/$1/sections/.text"
}

# A module's init sections are freed after a grace period. Until then they take up addresses.
load() {
	crashtest settle
	insmod "$1"
}

insmod cpuflight.ko buffer_size=1M || exit
load forgetful.ko
vacated=$(text_of forgetful)
rmmod forgetful

# The kernel takes its time to use an address again.
for _ in {1..10}; do
	[ "$USURPER" ] || break
	load usurper.ko
	[ "$(text_of usurper)" != "$vacated" ] || break
	rmmod usurper
done
crashtest expire
exit 1
