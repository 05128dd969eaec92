#!/usr/bin/env python3
# SPDX-License-Identifier: GPL-2.0-or-later
"""Sources as they come, and outputs that spare what is there."""

import bz2
import gzip
import lzma
import os
import struct
import subprocess

from harness import capture, dump, ktap
from harness.fixtures import Fixtures
from harness.program import Program
from harness.pt import stop, sync, tip
from harness.tool import ToolTest

P = Program(".globl main, leaf\nmain: call leaf\nback: nop\nleaf: ret\n")
TRACE = sync(100, P.main) + tip(P.back) + stop(P.back)
PACKERS = {"gz": gzip.compress, "xz": lzma.compress, "bz2": bz2.compress,
           "zst": lambda data: subprocess.check_output("zstd", input=data)}


class Files(Fixtures, ToolTest):
    def setUp(self):
        super().setUp()
        self.kernel = dump.Kernel(P, [TRACE])
        self.vmcore = self.file("vmcore", self.kernel.kdump())
        self.report = self.output("report", self.vmcore, "--log")

    def file(self, name, data):
        (self.tmp / name).parent.mkdir(exist_ok=True)
        (self.tmp / name).write_bytes(data)
        return self.tmp / name


class Sources(Files):
    def forms(self):
        saved = self.run_tool("save", self.vmcore, "-o", "-", text=False).stdout
        return [*self.kernel.forms().values(), saved]

    def test_standard_input_as_a_pipe_and_as_a_file(self):
        for data in *self.forms(), gzip.compress(self.kernel.elf()):
            self.assertEqual(self.output("report", "-", "--log", input=data, text=False).decode(),
                             self.report)
            with open(self.file("input", data)) as file:
                self.assertEqual(self.output("report", "-", "--log", stdin=file), self.report)

    def test_compressed(self):
        for pack in PACKERS.values():
            for data in self.forms():
                self.assertEqual(self.output("report", self.file("any", pack(data)), "--log",
                                             env={"TMPDIR": str(self.tmp)}), self.report)
        self.assertEqual(sorted(os.listdir(self.tmp)), ["any", "vmcore"])

    def test_compressed_and_cut_short(self):
        self.kernel.allocate(os.urandom(2**20))
        for pack in PACKERS["gz"], PACKERS["xz"], PACKERS["zst"]:
            result = self.run_tool("report", self.file("cut", pack(self.kernel.elf())[:-999]),
                                   "--log")
            self.assertEqual(result.stdout, self.report, result.stderr)
            self.assertIn("its compression is damaged", result.stderr)

    def test_no_room_to_unpack(self):
        self.assert_refused(["report", self.file("packed", gzip.compress(self.kernel.elf()))],
                            "TMPDIR", env={"TMPDIR": "/nonexistent"})

    def test_a_crashs_directory(self):
        for number, names in enumerate([
                ("dump.202612290800", "dmesg.202612290800"), ("dump-incomplete", "dmesg.1"),
                ("vmcore", "vmcore-dmesg.txt", "kexec-dmesg.log", "vmcore-incomplete"),
                ("vmcore.flat", "vmcore.dmesg")]):
            for name in names:
                self.file(f"{number}/{name}", self.kernel.kdump() if name == names[0] else b"text")
            self.assertEqual(self.output("report", self.tmp / str(number), "--log"), self.report)

    def test_a_directory_with_no_dump_or_with_two(self):
        self.assert_refused(["report", self.file("none/notes", b"").parent], "holds no vmcore")
        self.file("dump.1", b"")
        self.assert_refused(["report", self.tmp], "both dump.1 and vmcore")

    def without_table(self, level):
        """The dump ends before that table of the anchor's address, which is moved to its end."""
        kernel = dump.Kernel(P, [TRACE])
        slot = kernel.slot(dump.DATA, 21 + 9 * level)
        [entry] = struct.unpack_from("<Q", kernel.ram, slot)
        table = (entry & -dump.PAGE) - dump.START
        moved = kernel.allocate(kernel.ram[table:table + dump.PAGE])
        kernel.ram[table:table + dump.PAGE] = bytes(dump.PAGE)
        struct.pack_into("<Q", kernel.ram, slot, moved | entry % dump.PAGE)
        return kernel

    def test_a_dump_that_has_lost_its_upper_page_tables(self):
        for level in 1, 2:
            kernel = self.without_table(level)
            for data in kernel.elf()[:-9], kernel.kdump()[:-9]:
                result = self.run_tool("save", self.file("cut", data), "-o", self.tmp / "saved")
                self.assertEqual(result.returncode, 0, result.stderr)
                self.assertIn("last line", self.output("report", self.tmp / "saved", "--log"))
                self.assertEqual(
                    [chunk.count for chunk in capture.read(self.tmp / "saved")
                     if chunk.type == capture.TRACE], [len(TRACE)])

    def test_a_table_is_not_guessed(self):
        kernel = self.without_table(1)
        table = kernel.slot(dump.DATA) & -dump.PAGE
        kernel.ram[-dump.PAGE:-dump.PAGE] = kernel.ram[table:table + dump.PAGE]
        struct.pack_into("<Q", kernel.ram, kernel.slot(dump.DATA, 30),
                         dump.START + len(kernel.ram) - dump.PAGE | 3)
        result = self.run_tool("report", self.file("cut", kernel.elf()[:-9]))
        self.assertIn("this truncated dump has lost it", result.stderr)


class Words(Files):
    def test_a_choice_in_any_case(self):
        self.assertEqual(self.output("show", self.vmcore, "--format", "JSON", "--level", "Calls"),
                         self.output("show", self.vmcore, "--format", "json"))

    def test_sizes(self):
        for size in "4M", "4MB", "4MiB", "4 mb", "1.5M", ".5G":
            self.assert_refused(["collect", "--max-size", size], "give -o DIR", status=2)
        for size in "4", "4MM", "1,5M", "-1M", "0M", "1e3M":
            self.assert_refused(["collect", "--max-size", size], "--max-size", status=2)

    def test_a_filter_that_matches_nothing_says_how_far_the_history_goes(self):
        for options in ("--hide", "*", "--pid", 9999), ("--pid", 9999, "--format", "json"), \
                ("--around=-3us,1ns", "--level", "insns"):
            result = self.run_tool("show", self.fixture("capture"), *options)
            self.assertEqual(result.returncode, 0)
            self.assertRegex(result.stderr, r"\A.*nothing in the history matches; it goes back "
                                            r"[\d.]+ .?s\b.*\n\Z")

    def test_no_line_of_the_log_is_cut(self):
        line = "long " * 1000 + "end"
        source = capture.write(self.tmp / "capture", [
            capture.system(), *capture.cpu(0, TRACE), *P.chunks(),
            capture.raw(capture.LOG, line.encode() + b"\0!\n"),
            capture.Chunk(capture.END, count=0)])
        self.assertIn(line + r"\x00!", self.output("report", source, "--log"))
        self.assertEqual(self.records("report", source, "--log")[-1]["text"], line + r"\x00!")


class Outputs(Files):
    def test_no_dump_is_replaced(self):
        for data in *self.kernel.forms().values(), lzma.compress(self.kernel.elf()):
            other = self.file("other", data)
            for command in ["save"], ["export", "--format", "chrome"]:
                self.assert_refused([*command, self.vmcore, "-o", other], "never replaced")
            self.assertEqual(other.read_bytes(), data)

    def test_no_dump_is_written_through_a_descriptor(self):
        other = self.file("other", self.kernel.elf())
        with open(other, "r+b") as file:
            self.assert_refused(["save", self.vmcore, "-o", f"/dev/fd/{file.fileno()}"],
                                "never replaced", pass_fds=[file.fileno()])
        self.assertEqual(other.read_bytes(), self.kernel.elf())

    def test_standard_input_is_not_replaced(self):
        self.output("save", self.vmcore, "-o", self.tmp / "saved")
        with open(self.tmp / "saved") as file:
            self.assert_refused(["save", "-", "-o", self.tmp / "saved"], "an input", stdin=file)

    def test_a_descriptor_is_written_where_it_stands(self):
        for name in "/dev/stdout", "/dev/fd/{}":
            log = self.file("log", b"so far\n")
            with open(log, "a") as file:
                self.output("save", self.vmcore, "-o", name.format(file.fileno()),
                            pass_fds=[file.fileno()],
                            stdout=subprocess.PIPE if "fd" in name else file)
            self.assertTrue(log.read_bytes().startswith(b"so far\n" + capture.HEADER))

    def test_a_link_that_leads_nowhere_yet_stays(self):
        (self.tmp / "link").symlink_to("target")
        self.output("save", self.vmcore, "-o", self.tmp / "link")
        self.assertTrue((self.tmp / "link").is_symlink())
        self.assertEqual(self.output("report", self.tmp / "target", "--log"), self.report)

    def test_a_file_that_may_not_be_written_stays(self):
        kept = self.file("kept", b"precious")
        kept.chmod(0o400)
        without_override = ["--bounding-set=-dac_override"] * (os.getuid() == 0)
        result = subprocess.run(["setpriv", *without_override, self.tool, "save", self.vmcore, "-o",
                                 kept], capture_output=True, text=True)
        self.assertIn("kept: Permission denied", result.stderr)
        self.assertEqual(kept.read_bytes(), b"precious")


if __name__ == "__main__":
    ktap.main()
