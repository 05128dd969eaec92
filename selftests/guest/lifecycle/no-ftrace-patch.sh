# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck shell=bash
# With ftrace off, run code before and after it is patched. Then turn kprobes off too.
. ./lib.sh

grep -w crashtest_branch /proc/kallsyms >/out/kallsyms
put 0 /proc/sys/kernel/ftrace_enabled
insmod cpuflight.ko cpus=1
on 1 "branch flip settle branch"
put 0 "$PARAMETERS/enable"
cpuflight save --no-log -o /out/seen

put 0 /sys/kernel/debug/kprobes/enabled
step unseen cat "$FILES/status"
cpuflight save --no-log -o /out/unseen
