# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck shell=bash
# Change the kernel's code in several ways while it is being traced, on one CPU.
. ./lib.sh

# On arm64 a patch is known to have taken effect only after an RCU grace period.
settle() {
	[ "$(uname -m)" = x86_64 ] || sleep 0.5
}

insmod crashtest.ko
grep -w crashtest_branch /proc/kallsyms >/out/kallsyms
put do_sys_openat2 "$TRACING/set_ftrace_filter"
put "p:probe vfs_read+$([ "$(uname -m)" = x86_64 ] && echo 5 || echo 12)" "$TRACING/kprobe_events"
insmod cpuflight.ko buffer_size=16M

crashtest branch
crashtest flip
settle
crashtest branch

put function "$TRACING/current_tracer"
put 1 "$TRACING/events/kprobes/enable"
busy 0 1
put 0 "$TRACING/events/kprobes/enable"
put nop "$TRACING/current_tracer"

./seccomp 1 2 3
sleep 0.5
./seccomp

insmod smash.ko
put 8 /sys/module/smash/parameters/request
rmmod smash

put 0 "$PARAMETERS/enable"
cp "$FILES/snapshot" /out/snapshot
# The code is copied later than the trace, and has changed again.
put 1 "$TRACING/events/syscalls/sys_enter_write/enable"
step save cpuflight save /out/snapshot -o /out/capture
