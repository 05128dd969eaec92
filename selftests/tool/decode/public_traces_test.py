#!/usr/bin/env python3
# SPDX-License-Identifier: GPL-2.0-or-later
"""Other people's traces, most of them from silicon, against their reference results.

CPUFLIGHT_TRACES names the folder of cases. Two cases need a program that is not in
it: CPUFLIGHT_TRACE_IMAGES names a folder with CASE/hello for each.
"""

import hashlib
import os
import re
import struct
from pathlib import Path

from harness import ktap
from harness.tool import ToolTest

PT_LOAD, PF_X = 1, 1


class Traces(ToolTest):
    def folder(self, variable, case):
        if not os.environ.get(variable):
            self.skipTest(f"{variable} is not set")
        return Path(os.environ[variable]) / case

    def decode(self, case, *args):
        """The reference, the addresses, and the causes of gaps."""
        folder = self.folder("CPUFLIGHT_TRACES", case)
        reference = dict(line.split(": ", 1)
                         for line in (folder / "case.txt").read_text().splitlines())
        if "cpu" in reference:
            args += ("--cpu-model", reference["cpu"].split()[0])
        self.output("import", "--pt", folder / "trace.pt", *args, "-o", self.tmp / case)
        result = self.run_tool("show", self.tmp / case, "--level", "insns", "--format", "addresses")
        self.assertEqual(result.returncode, 0, result.stderr)
        return reference, result.stdout, re.findall(r"gap \((.*)\)", result.stderr)

    def assert_reference_flow(self, case):
        elf = (self.folder("CPUFLIGHT_TRACE_IMAGES", case) / "hello").read_bytes()
        table, count = struct.unpack_from("<Q16xH", elf, 32)
        [(offset, address, size)] = [
            segment for kind, flags, *segment
            in struct.iter_unpack("<IIQQ8xQ16x", elf[table:table + 56 * count])
            if kind == PT_LOAD and flags & PF_X]
        (self.tmp / "text").write_bytes(elf[offset:offset + size])

        reference, addresses, gaps = self.decode(case, "--image", f"{self.tmp}/text@{address:x}")
        digest = hashlib.sha256(addresses.encode()).hexdigest()
        self.assertEqual((gaps, addresses.count("\n"), digest),
                         ([], int(reference["instructions"]), reference["sha256"]))

    def test_glibc_a(self):
        self.assert_reference_flow("pt-glibc-a")

    def test_glibc_c(self):
        self.assert_reference_flow("pt-glibc-c")

    def test_without_code_there_are_gaps_that_say_so_and_no_packet_error(self):
        for case in "pt-skylake-kernel", "pt-glibc-a", "pt-glibc-c":
            _, addresses, gaps = self.decode(case)
            # perf stopped and started the kernel's trace several times.
            self.assertEqual((addresses, set(gaps) - {"paused"}), ("", {"no code"}), case)

    def assert_arm_reference(self, case, cpus, gaps=()):
        """@cpus has the CPU for each trace ID of the reference, in its order."""
        folder = self.folder("CPUFLIGHT_TRACES", case)
        digests = re.findall(r"^sha256: (\w+)", (folder / "case.txt").read_text(), re.MULTILINE)
        self.output("import", "--opencsd", folder, "-o", self.tmp / case)
        for cpu, digest in zip(cpus, digests, strict=True):
            result = self.run_tool("show", self.tmp / case, "--cpu", cpu, "--level", "insns",
                                   "--format", "addresses")
            self.assertEqual((result.returncode, hashlib.sha256(result.stdout.encode()).hexdigest(),
                              set(re.findall(r"gap \((.*)\)", result.stderr))),
                             (0, digest, set(gaps)))

    def test_juno_kernel(self):
        self.assert_arm_reference("etm4-juno-kernel", [0, 1, 2, 3])

    def test_juno_uname(self):
        self.assert_arm_reference("etm4-juno-uname", [3], ["no code", "overflow"])

    def test_cc1(self):
        self.assert_arm_reference("etm4-cc1", [1])

    def test_ete(self):
        self.assert_arm_reference("ete-model-001-ack_test", [0])
        self.assert_arm_reference("ete-model-trace_file_cid_vmid", [0])

    def test_retpoline_hang(self):
        images = self.folder("CPUFLIGHT_TRACES", "pt-retpoline-hang").glob("text-*.bin")
        _, addresses, gaps = self.decode(
            "pt-retpoline-hang",
            *(arg for image in images for arg in ("--image", f"{image}@{image.stem[5:]}")))
        self.assertIn("code mismatch", gaps)
        self.assertNotIn("ffffffff8d601587", addresses)


if __name__ == "__main__":
    ktap.main()
