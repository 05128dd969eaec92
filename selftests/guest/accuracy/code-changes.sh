# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck shell=bash
# Prepares the guest in which the kernel's code is to change, and its threads to switch.
. ./lib.sh

insmod crashtest.ko
put crashtest_step_a "$TRACING/set_ftrace_filter"
put "p:probe crashtest_probed+$([ "$(uname -m)" = x86_64 ] && echo 5 || echo 12)" \
	"$TRACING/kprobe_events"
taskset -p 1 $$ >/dev/null
