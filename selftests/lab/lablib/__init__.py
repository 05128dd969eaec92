# SPDX-License-Identifier: GPL-2.0-or-later
"""The lab: stock Debian kernels in QEMU, on our models of trace hardware."""
