#!/usr/bin/env python3
# SPDX-License-Identifier: GPL-2.0-or-later
"""What each version of the formats wrote must open, whole, for ever.

Version 1's fixtures come from one run of the demo's bug in the lab, with 64K rings: a copy of
the debugfs snapshot, the vmcore, and what save made of that. The vmcore is cut down to the
bytes that the tool reads and the code that ran, and lacks kallsyms. The digests are of
the lab's instruction log, not of the tool's output. The two Arm captures are of the same bug,
and are cut down to the code that ran. So is the kept code that goes with the console log, which is
of another crash, after a static key was turned on. The vmcore of version 2 is cut down likewise.
reset_test.py reads the fixture of reserved RAM.
"""

import hashlib

from harness import ktap
from harness.fixtures import Fixtures
from harness.tool import ToolTest

CRASH = "df7e0e3875304e51164ddbdd55f9d1aebb888cad610286108df590a7ff94cb8e"
SNAPSHOT = "1d00a66f90a76ab3812a5d8eec3f0a7530bb7d4e88d34dac243aa0b0c7210e93"
CONSOLE = "76bc32b6df62409d5399a1566271ab6977a9b6fe08628d079c1ba6122cac0687"
TAKEN = "67f913a987bfd1e93426014d6b3a6d708009e2069ab3eaec41e00fea59492e99"
INCIDENT = "63271812dd250bd01721a9596deb3bac10a5811c91fd591e8b76d2f9b75d49bb"
ARM = {"trbe": "551bfa89e38b8180e0678818f09b6b64e787c71cf7f36ad3e9e905f552e5fe62",
       "etr": "e66dd9f1349bfbb987108d870840327594fd907fa06b1b78e3c7b4ae45f1a8ee"}


class Version1(Fixtures, ToolTest):
    def digest(self, *args):
        return hashlib.sha256(self.addresses(*args, "--untrimmed").encode()).hexdigest()

    def assert_is_the_crash(self, capture):
        self.assertEqual(self.digest(capture), CRASH)
        report = self.output("report", "--log", capture)
        self.assertIn("Frozen by an oops on CPU 1 in sh (", report)
        self.assertRegex(report, r"return at smash_pad_label\S+ \[smash\] -> 0x0, not to .*\n"
                                 r".*interrupt to \w+ at 0x0\n\nWhere the bad return (.+\n)+"
                                 r"\nNo unusual call .*\n\nCPU 0 ")
        self.assertIn("] BUG: kernel NULL pointer dereference", report)

    def test_capture(self):
        self.assert_is_the_crash(self.fixture("capture"))

    def test_snapshot(self):
        self.assertEqual(self.digest(self.fixture("snapshot"), "--code", self.fixture("capture")),
                         SNAPSHOT)

    def test_console_log_and_kept_code(self):
        self.assertEqual(self.digest(self.fixture("console"), "--code", self.fixture("code")),
                         CONSOLE)

    def test_arm_captures(self):
        for name, digest in ARM.items():
            self.assertEqual(self.digest(self.fixture(name)), digest)
            self.assertRegex(self.output("report", self.fixture(name)),
                             r"smash_pad_label .*\n.*-> 0x0, not .*\n.*instruction abort at 0x0\n")

    def test_why_has_the_registers_that_the_kernel_printed(self):
        for name in "vmcore", "capture", *ARM:
            self.assertRegex(self.run_tool("why", self.fixture(name), "--certain").stdout,
                             r"1 byte written .*to 0xffff\w+ at smash_pad_label\+")

    def test_vmcore(self):
        result = self.run_tool("save", self.fixture("vmcore"), "-o", self.tmp / "saved")
        self.assertRegex(result.stderr, r"\Acpuflight: going on without the kernel's symbols.*\n\Z")
        self.assert_is_the_crash(self.tmp / "saved")


class Version2(Fixtures, ToolTest):
    """Of the anchor. It has an incident, more changes than the log holds, and then an oops."""

    def test_vmcore(self):
        for args, digest in ([], TAKEN), (["--incident"], INCIDENT):
            shown = self.run_tool("show", self.fixture("vmcore", 2), *args, "--cpu", 1,
                                  "--untrimmed", "--level", "insns", "--format", "addresses")
            self.assertEqual(hashlib.sha256(shown.stdout.encode()).hexdigest(), digest)


if __name__ == "__main__":
    ktap.main()
