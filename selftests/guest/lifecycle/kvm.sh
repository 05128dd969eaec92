# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck shell=bash
# Run KVM guests while recording, and crash while CPU 0 is in one.
. ./lib.sh

# On x86 KVM is a module, which may come and go before or after ours.
load_kvm() {
	for module in /modules/kvm/*.ko; do
		[ ! -e "$module" ] || insmod "$module"
	done
}

# has_run_a_guest PID: it has been charged guest time
has_run_a_guest() {
	(($(cut -d ' ' -f 43 "/proc/$1/stat")))
}

leave_cpu0
insmod crashtest.ko
insmod cpuflight.ko enable=0 buffer_size=8M timing=coarse
step without-kvm cat "$FILES/status"
load_kvm
step with-kvm cat "$FILES/status"
if [ -e /sys/module/kvm_amd ]; then
	step unload-kvm rmmod kvm_amd kvm
	step kvm-gone cat "$FILES/status"
	rmmod cpuflight
	load_kvm 2>/dev/null
	insmod cpuflight.ko enable=0 buffer_size=8M timing=coarse
fi

# A first guest flips static keys.
mkfifo /tmp/entering
taskset -c 0 ./run-guest 0 >/tmp/entering &
read -r </tmp/entering
wait_for has_run_a_guest $!

put 1 "$PARAMETERS/enable"
./run-guest 50 || exit
: <"$FILES/snapshot"
./run-guest 50 || exit
crashtest panic
