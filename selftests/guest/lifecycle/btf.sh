# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck shell=bash
# What the kernel says of its own types
cat /sys/kernel/btf/vmlinux >/out/btf
