# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck shell=bash
# KVM announces VMXON on CPU 1, where that ends tracing, and later VMXOFF.
. ./lib.sh

vmxon() {
	on 1 vmxon && wait_for status_has '^cpu1: not recording, it cannot trace'
}

vmxoff() {
	on 1 vmxoff && wait_for all_record
}

insmod cpuflight.ko buffer_size=256K
step vmxon vmxon
step report cpuflight report --format json
step on state
step vmxoff vmxoff
step off state

# It is reserved again too, if it was kept from coming online with us.
on 1 vmxon
put 0 /sys/devices/system/cpu/cpu1/online
put 1 /sys/devices/system/cpu/cpu1/online
step replugged state
vmxoff
step off-again state
