#!/usr/bin/env python3
# SPDX-License-Identifier: GPL-2.0-or-later
"""The demo, resets and the object log on the newest kernel, with every warning an error."""

from guest.accuracy import object_log_test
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


class Objects(object_log_test.X86):
    """Its allocator may have new ways round the tracepoints."""

    kernel = "newest"


class ObjectsTrbe(object_log_test.Trbe):
    kernel = "newest"


if __name__ == "__main__":
    ktap.main()
