#!/usr/bin/env python3
# SPDX-License-Identifier: GPL-2.0-or-later
"""A file cut at any length gives part of what the whole gives. fuzz/cut.c does the checking."""

import random
import subprocess

from harness import BUILD, capture, dump, ktap
from harness.program import Program
from harness.tool import ToolTest

P = Program(".globl main, leaf\nmain: call leaf\nnop\nleaf: ret\n")


class Truncation(ToolTest):
    def kernel(self):
        """Its ring has wrapped. The trace is never decoded, and compresses well."""
        generator = random.Random(1)
        trace = b"".join(bytes([generator.randrange(1, 256)]) * 64 for _ in range(128))
        return dump.Kernel(P, [trace], ring_pages=2, head=1000,
                           changes=[capture.change(time, P.leaf, 1) for time in (1, 2)])

    def assert_cuts(self, data, least):
        """At least so many of the lengths must be readable."""
        (self.tmp / "cut").write_bytes(data)
        self.tool = BUILD / "cut"
        with open(self.tmp / "warnings", "w+") as warnings:
            result = self.run_tool(self.tmp / "cut", stderr=warnings,
                                   env={"TMPDIR": str(self.tmp)})
        last = subprocess.check_output(["tail", "-n3", self.tmp / "warnings"], text=True)
        self.assertEqual(result.returncode, 0, f"at {(self.tmp / 'cut').stat().st_size}: {last}")
        self.assertGreaterEqual(int(result.stdout), least)

    def test_capture(self):
        (self.tmp / "vmcore").write_bytes(self.kernel().elf())
        self.output("save", self.tmp / "vmcore", "-o", self.tmp / "saved")
        chunks = capture.read(self.tmp / "saved")
        after_cpu = [chunk.type for chunk in chunks].index(capture.CPU) + 1
        self.assert_cuts(capture.pack(chunks), sum(len(each.pack()) for each in chunks[after_cpu:]))

    def test_elf(self):
        kernel = self.kernel()
        self.assert_cuts(kernel.elf(), len(kernel.ram) - kernel.at["code"])

    def test_kdump(self):
        self.assert_cuts(self.kernel().kdump(), 400)

    def test_flattened(self):
        self.assert_cuts(dump.flatten(self.kernel().kdump(), 1000), 400)


if __name__ == "__main__":
    ktap.main()
