#!/usr/bin/env python3
# SPDX-License-Identifier: GPL-2.0-or-later
"""Of a CPU's log in a dump, only the records that no writer can have touched are believed."""

import struct

from harness import capture, ktap
from harness.dump import Kernel
from harness.program import Program
from harness.pt import stop, sync
from harness.tool import ToolTest

P = Program(".globl main\nmain: nop\nend: nop\n")
SLOTS = 8


def record(number):
    return capture.switch(10 + number, capture.thread(100 + number, b"thread"), 1)


class Logs(ToolTest):
    def saved(self, written, head, rest=b""):
        """The numbers of the records that save keeps, and its warnings. Each slot has the newest
        record that was begun in it. With no @head, the description is an old module's."""
        kernel = Kernel(P, [sync(100, P.main) + stop(P.end)])
        slots = [bytes(len(record(0)))] * SLOTS
        for number in range(min(max(written, head or 0), 100)):
            slots[number % SLOTS] = record(number)
        kernel.replace_logs([kernel.table("slots", slots) + struct.pack("<Q", written)
                             + (b"" if head is None else struct.pack("<Q", head)) + rest])
        (self.tmp / "dump").write_bytes(kernel.elf())
        result = self.run_tool("save", self.tmp / "dump", "-o", self.tmp / "saved")
        self.assertEqual(result.returncode, 0, result.stderr)

        [chunk] = [each for each in capture.read(self.tmp / "saved")
                   if each.type == capture.SWITCHES]
        self.assertEqual(chunk.first + chunk.count, 1 if result.stderr else written)
        return [*range(chunk.first, chunk.first + chunk.count)], result.stderr

    def test_without_a_head_one_record_may_be_half_written(self):
        for head in None, 0:
            self.assertEqual(self.saved(20, head), ([*range(13, 20)], ""))

    def test_each_record_that_has_been_begun_costs_an_old_one(self):
        for head, first in (15, 13), (20, 13), (21, 13), (22, 14), (27, 19), (28, 20), (40, 20):
            with self.subTest(head):
                self.assertEqual(self.saved(20, head), ([*range(first, 20)], ""))

    def test_a_log_that_has_not_wrapped_loses_only_what_the_head_has_reached(self):
        for head, first in (5, 0), (8, 0), (9, 1):
            with self.subTest(head):
                self.assertEqual(self.saved(3, head), ([*range(first, 3)], ""))

    def test_kinds_that_we_do_not_know_are_ignored(self):
        self.assertEqual(self.saved(20, 22, bytes(7 * 32) + b"\xff" * 32), ([*range(14, 20)], ""))

    def test_a_head_that_makes_no_sense_is_damage(self):
        numbers, warnings = self.saved(20, 1 << 63)
        self.assertEqual(numbers, [])
        self.assertRegex(warnings, "context switches of CPU 0: damaged")


if __name__ == "__main__":
    ktap.main()
