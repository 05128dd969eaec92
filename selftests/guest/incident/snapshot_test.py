#!/usr/bin/env python3
# SPDX-License-Identifier: GPL-2.0-or-later
"""A ring is copied while it records: little goes untraced, and nothing in the copy is torn."""

import re

from harness import capture, ktap, tool
from harness.guest import TRBE, GuestTest
from harness.insnlog import LINE, InsnLog, pauses, stretches

RING = 64 << 10
UNTRACED_LIMIT = 2000


class Copies:
    scenario = "snapshots"
    options = ["--insn-log", "--count-pauses", "--dump", "none"]
    tool = tool.PLAIN

    def assert_ran(self, name, cpu):
        """Each stretch is all that ran between two stops, but for the first, which is an end."""
        decoded = self.addresses(self.out / name, "--code", self.out / "code", "--cpu", cpu,
                                 "--untrimmed")
        self.assertLessEqual(set(re.findall(r"gap \((.*)\)", decoded)), {"paused"}, name)
        first, *rest = stretches(decoded)
        log = InsnLog(self.out, cpu)
        self.assertTrue(any(log.text(at, len(first) // LINE) == first
                            and all(log.text(at + 1 + step) == run for step, run in enumerate(rest))
                            for at in range(len(log.periods) - len(rest))), name)

    def test_both_cpus_at_work(self):
        for round in 30, 31, 32:
            for cpu in 0, 1:
                self.assert_ran(f"snapshot{round}", cpu)


class Snapshots(Copies, GuestTest):
    def test_little_goes_untraced(self):
        for cpu in 0, 1:
            first, second, unloaded, *_ = pauses(self.out, cpu)
            ktap.note(f"CPU {cpu}: {first} + {second} instructions")
            self.assertLessEqual(first + second, UNTRACED_LIMIT)
            self.assertGreater(unloaded, UNTRACED_LIMIT)

    def test_what_may_be_overwritten_is_left_out_and_too_much_means_a_pause(self):
        sizes = []
        for name in (f"snapshot{round}" for round in range(10, 24)):
            self.assert_ran(name, 1)
            sizes.append(sum(chunk.count for chunk in capture.read(self.out / name)
                             if chunk.type == capture.TRACE))
        ktap.note(f"bytes of trace: {sizes}")
        self.assertGreaterEqual(min(sizes), RING // 2)
        self.assertLess(min(sizes), RING * 7 // 8)
        self.assertIn(RING, sizes)


class SnapshotsTrbe(Snapshots):
    machine, kernel = TRBE, "6.12"


class Race(Copies, GuestTest):
    """The copy races with the other CPU's trace."""

    threads = True


class RaceTrbe(Race):
    machine, kernel = TRBE, "6.12"


if __name__ == "__main__":
    ktap.main()
