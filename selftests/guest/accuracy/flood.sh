# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck shell=bash
# Make more changes to the kernel's code than the module keeps.
. ./lib.sh

insmod crashtest.ko
grep -w crashtest_branch /proc/kallsyms >/out/kallsyms
put 'acpi_*' "$TRACING/set_ftrace_filter"
insmod cpuflight.ko buffer_size=32M history_size=64K
crashtest branch
crashtest flip
put function "$TRACING/current_tracer"
crashtest branch
put 0 "$PARAMETERS/enable"
cpuflight save -o /out/flood
