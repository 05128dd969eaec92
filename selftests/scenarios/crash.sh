# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck shell=bash
# Crash on the last CPU, as crash=ACTION on the kernel's command line says.
. ./lib.sh

action=$(sed 's/.*crash=\([a-z]*\).*/\1/' /proc/cmdline)
insmod crashtest.ko
insmod cpuflight.ko
on $(($(nproc) - 1)) "$action"
