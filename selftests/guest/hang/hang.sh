# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck shell=bash
# Prepares the guest from which each hang starts.
. ./lib.sh

insmod crashtest.ko
grep crashtest /proc/kallsyms >/out/kallsyms
