# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck shell=bash
# Prepares the guest from which every death of the crash matrix starts.
. ./lib.sh

# With real threads, periodic timestamps would take many times their real share of the trace.
insmod crashtest.ko
insmod cpuflight.ko enable=0 buffer_size=512K sync_period=2K timing=coarse objects=1 || exit
cat /proc/kallsyms >/tmp/kallsyms
cp /tmp/kallsyms /out
