#!/usr/bin/env python3
# SPDX-License-Identifier: GPL-2.0-or-later
"""The demo and resets on the newest kernel. Its modules are built with every warning an error."""

from guest.crash import demo_test
from guest.crash import reset_test
from harness import ktap, tool
from harness.tool import ToolTest


class X86(demo_test.Demo, ToolTest):
    machine, kernel, tool = "x86", "newest", tool.PLAIN
    useless, guilty = demo_test.DemoX86.useless, demo_test.DemoX86.guilty


class Trbe(demo_test.DemoTrbe):
    kernel, tool = "newest", tool.PLAIN


class Etr(demo_test.DemoEtr):
    kernel, tool = "newest", tool.PLAIN


class Reserved(reset_test.X86):
    """It must do without firmware's map of memory."""

    kernel, tool = "newest", tool.PLAIN


if __name__ == "__main__":
    ktap.main()
