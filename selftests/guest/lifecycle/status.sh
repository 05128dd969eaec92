# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck shell=bash
# cpuflight status, as one thing after another goes wrong.
. ./lib.sh

STATUS="cpuflight status --format json"

# shellcheck disable=SC2086 # a command
check() {
	step "$1" $STATUS
}

# stand_in PROGRAM OUTPUT
stand_in() {
	printf '#!/bin/sh\nprintf "%s"\n' "$2" >"/bin/$1"
	chmod +x "/bin/$1"
}

insmod crashtest.ko
check unloaded
step refused sh -c "insmod cpuflight.ko timing=$'\033'often 2>/dev/null; $STATUS"
# In a shared ring, neither CPU may push out the other's history.
insmod cpuflight.ko buffer_size="$([ "$(uname -m)" = aarch64 ] && echo 2M || echo 256K)"
busy 0 1
busy 1 1
step text cpuflight status
mount -t securityfs securityfs /sys/kernel/security
check ready
put 0 "$PARAMETERS/enable"
check disabled
step report cpuflight report --format json

stand_in kexec 'kexec-tools 2.0.100\n'
stand_in makedumpfile 'makedumpfile: version 1.7.6 (released on 31 Oct 2024)\n'
stand_in crash '\ncrash 8.0.2\nCopyright (C) 2002-2022\n\nGNU gdb (GDB) 10.2\n'
put 1 "$PARAMETERS/enable"
check other-versions

if [ "$(uname -m)" = aarch64 ]; then
	rmmod cpuflight
	insmod /modules/spare/*coresight_trbe.ko
	check stock-driver
	exit
fi

stand_in kexec ''

put panic,function:oops_exit "$PARAMETERS/trigger_on"
put 0 /proc/sys/kernel/panic_on_oops
put 0 /sys/devices/system/cpu/cpu1/online
on 0 request
./await "$FILES/incident" >/dev/null
mount --bind /dev/null /proc/kcore
check warnings
umount /proc/kcore

put 0 "$PARAMETERS/enable"
put 1 "$PARAMETERS/enable"

mkdir -p /etc
echo nobody:x:65534:65534::/:/bin/sh >/etc/passwd
step not-root su nobody -c "$STATUS"

stopped() {
	printf 'cpu%s: not recording, %s\ncause%s: %s\n' "$1" "$3" "$1" "$2"
}

# What the module says of more CPUs, and of other hardware, than the lab has
{
	grep -v '^cpu\|^cause\|^guests' "$FILES/status"
	echo 'guests: not kept out'
	for cpu in {0..63}; do
		case $cpu in
		5 | 4?) stopped "$cpu" vmx "it cannot trace while KVM has VMX turned on" ;;
		7) stopped "$cpu" error "perf is using the trace hardware (stop it first)" ;;
		61) stopped "$cpu" unresponsive "it does not answer" ;;
		6[23]) stopped "$cpu" excluded "not in the cpus parameter" ;;
		*) echo "cpu$cpu: recording, timing=fine sync_period=4096 segments=$cpu" ;;
		esac
	done
} >/tmp/many
mount --bind /tmp/many "$FILES/status"
check many
step many-text cpuflight status
{ grep -v '^cpu\|^cause' /tmp/many && stopped 0 offline offline; } >/tmp/none
cat /tmp/none >/tmp/many
check none
umount "$FILES/status"

umount /sys/kernel/debug
check no-debugfs
mount -t debugfs debugfs /sys/kernel/debug

rmmod cpuflight
put 0 /proc/sys/kernel/ftrace_enabled
insmod cpuflight.ko buffer_size=256K
check no-ftrace

put integrity /sys/kernel/security/lockdown
check integrity
put confidentiality /sys/kernel/security/lockdown
check confidentiality

/lab/userland/sbin/kexec -s -p -u
check no-kdump
put 0 /sys/kernel/kexec_crash_size
check no-crashkernel
rmmod cpuflight
step unsigned sh -c "insmod cpuflight.ko 2>/dev/null; $STATUS"
