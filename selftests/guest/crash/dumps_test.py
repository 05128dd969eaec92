#!/usr/bin/env python3
# SPDX-License-Identifier: GPL-2.0-or-later
"""One crash, in every form that a dump comes in."""

import shutil
import subprocess

from harness import capture, ktap, tool
from harness.guest import GuestTest
from lablib import userland
from lablib.debian import Archive


class Dumps61(GuestTest):
    scenario = "crash"
    options, variables = ["--dump", "raw", "--memory", "640"], "crash=null"
    LAST = ["--cpu", "1", "--level", "insns", "--format", "addresses", "--last", "1000"]

    @classmethod
    def setUpClass(cls):
        super().setUpClass()
        cls.saved = cls().save(cls.vmcore)
        cls.last = cls().output("show", cls.vmcore, *cls.LAST)

    def save(self, source):
        """All that the tool takes from a dump."""
        result = self.run_tool("save", source, "-o", "-", text=False)
        self.assertEqual((result.returncode, result.stderr), (0, b""))
        return result.stdout

    def convert(self, *options):
        root = userland.root()
        if "-z" in options:  # Debian 12's makedumpfile has no zstd.
            archive = Archive("trixie")
            root = archive.unpack("makedumpfile", lambda: archive.closure(["makedumpfile"]))
        command = [*userland.on_host(root, "makedumpfile"), "--message-level", "4", *options,
                   self.vmcore]
        dump = self.tmp / "dump"
        if "-F" in options:
            with open(dump, "wb") as file:
                subprocess.run(command, check=True, stdout=file, stderr=subprocess.DEVNULL)
        else:
            subprocess.run([*command, dump], check=True, stdout=subprocess.DEVNULL)
        return dump

    def assert_same(self, *options):
        dump = self.convert(*options)
        self.assertTrue(self.save(dump) == self.saved, "it holds something else than the ELF dump")
        self.assert_truncation_is_noticed(dump)

    def assert_truncation_is_noticed(self, dump):
        """What is left ends as the whole does, or has a gap, or is refused."""
        size = dump.stat().st_size
        for length in size - 100, size * 99 // 100, size // 2, 20000, 100:
            with open(dump, "r+b") as file:
                file.truncate(length)
            result = self.run_tool("show", dump, *self.LAST)
            self.assertRegex(result.stderr, r"\Acpuflight: .*truncated")
            self.assertIn(result.returncode, (0,) if length == size - 100 else (0, 1))
            if "gap" not in result.stderr and not result.returncode:
                self.assertEqual(result.stdout, self.last)

    def test_elf(self):
        records = self.records("report", "--log", self.vmcore)
        self.assertEqual(tool.functions(records, 1)[-1], "crashtest_null")
        self.assertIn("crashtest", {record.get("module") for record in records})
        log = [record["text"] for record in records if record["type"] == "log"]
        [oops] = [line for line in self.console.splitlines() if "BUG: kernel NULL" in line]
        self.assertIn(oops, log)
        self.assert_truncation_is_noticed(shutil.copy(self.vmcore, self.tmp / "dump"))

    def test_the_rings_are_half_empty(self):
        (self.tmp / "saved").write_bytes(self.saved)
        self.assertLess(sum(chunk.count for chunk in capture.read(self.tmp / "saved")
                            if chunk.type == capture.TRACE and chunk.id == 0), 3 << 20)

    def test_filtered_elf(self):
        self.assert_same("-E", "-d", "31")

    def test_zlib(self):
        self.assert_same("-c", "-d", "31")

    def test_lzo(self):
        self.assert_same("-l", "-d", "31")

    def test_lzo_unfiltered(self):
        self.assert_same("-l", "-d", "0")

    def test_zstd(self):
        self.assert_same("-z", "-d", "31")

    def test_flattened(self):
        self.assert_same("-F", "-l", "-d", "31")

    def test_flattened_elf(self):
        self.assert_same("-F", "-E", "-d", "31")


class Dumps612(Dumps61):
    """With five levels of page tables."""

    kernel = "6.12"
    options = [*Dumps61.options, "--cpu-flags", "+la57"]


if __name__ == "__main__":
    ktap.main()
