# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck shell=bash
# Change the kernel's code in every way from CPU 0, while CPU 1 runs it. Needs $ring.
. ./lib.sh

taskset -p 1 $$ >/dev/null
insmod cpuflight.ko buffer_size="${ring:?}" enable=0 || exit
cp "$FILES/status" /out
crashtest patrol
put 1 "$PARAMETERS/enable"

crashtest flurry
put function "$TRACING/current_tracer"
put 1 "$TRACING/events/kprobes/enable"
insmod smash.ko
taskset -c 1 ./bpf first
put 8 /sys/module/smash/parameters/request
crashtest flip
rmmod smash
taskset -c 1 ./seccomp 1 2
insmod forgetful.ko
put 0 "$TRACING/events/kprobes/enable"
put 0 /proc/sys/net/core/bpf_jit_kallsyms
taskset -c 1 ./bpf second
taskset -c 1 ./bpf third stay
put nop "$TRACING/current_tracer"
put "" "$TRACING/kprobe_events"

put 0 "$PARAMETERS/enable"
# On arm64 a patch is known to have taken effect only after an RCU grace period.
crashtest settle
crashtest panic
