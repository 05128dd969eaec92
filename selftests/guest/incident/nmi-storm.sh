# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck shell=bash
# Have 1,000 incidents on CPU 1, each with an NMI for CPU 0, which has a storm of its own.
. ./lib.sh

leave_cpu0
put 4 /proc/sys/kernel/printk
put 1 /proc/sys/kernel/unknown_nmi_panic
insmod cpuflight.ko buffer_size=64K history_size=64K
crashtest nmi-storm
for ((count = 0; count < 1000; count++)); do
	put 1 "$PARAMETERS/rearm"
	crashtest request
	until has_incident; do :; done
done
crashtest release
step nmis grep NMI /proc/interrupts
step after state
