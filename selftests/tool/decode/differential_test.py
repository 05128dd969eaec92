#!/usr/bin/env python3
# SPDX-License-Identifier: GPL-2.0-or-later
"""Every test holds our decoders equal to the references, which would be so too if nothing were
compared. These show what is, and that threads change no result."""

import os
import random
import re
import resource
import subprocess
import unittest

from tool.decode import pt_test
from tool.decode import etm_test
from harness import capture, etm, ktap, pt
from harness.fixtures import Fixtures
from harness.program import ARM64, Program
from harness.tool import ToolTest

END = capture.Chunk(capture.END, count=0)
# Each atom is one step on, whichever it is, and the two differ in what is shown.
LADDER = Program("start:\n" + "cbz x0, .+8\nnop\n" * 400, ARM64)


class Decoders(Fixtures, ToolTest):
    def shown(self, source, decoder="fast"):
        result = self.run_tool("show", source, "--level", "branches", "--decoder", decoder,
                               env={"DIFFERENTIAL_TALLY": "1"})
        taken, offered = re.fullmatch(r"compared: (\d+) of (\d+)\n", result.stderr).groups()
        return result.stdout, int(taken), int(offered)

    def x86(self, trace):
        return capture.write(self.tmp / "capture", [
            capture.system(), *capture.cpu(0, trace), *pt_test.P.chunks(), END])

    def arm64(self, trace, program=etm_test.P):
        return capture.write(self.tmp / "capture", [
            capture.system(arch=capture.ARM64), *etm.stream(trace, capture.STOPPED),
            capture.Chunk(capture.CPU, etm.cpu_record()), *program.chunks(), END])


class Compared(Decoders):
    def test_a_kernel_is_and_the_reference_can_be_asked_for(self):
        for name, reference in ("capture", "libipt"), ("trbe", "opencsd"), ("etr", "opencsd"):
            source = self.fixture(name)
            text, taken, offered = self.shown(source)
            self.assertGreater(taken, 0.9 * offered)
            self.assertEqual(self.shown(source, reference), (text, 0, 0))

    def test_stretches_tell_what_their_blocks_do(self):
        """The reference gives only blocks."""
        source = self.fixture("capture")
        # Later versions read further ahead, and so are less sure of the order across CPUs.
        merged = [("show", "--untrimmed", "--merge")] * libipt_version().startswith("2.0.")
        for command in [("show", "--format", "json"), ("show", "--untrimmed"), *merged,
                        ("stat", "--by", "thread"), ("stat", "--by", "function"), ("report",)]:
            fast, reference = (self.run_tool(*command, source, "--decoder", decoder)
                               for decoder in ("fast", "libipt"))
            self.assertGreater(fast.stdout.count("\n"), 2, fast.stderr)
            self.assertTrue(fast.stdout == reference.stdout, command)

    def test_each_packet_of_atoms_is(self):
        for first in range(0xc0, 0x100, 16):
            trace = etm.sync(1, LADDER.start) + bytes(range(first, first + 16))
            text, taken, offered = self.shown(self.arm64(trace, LADDER))
            self.assertEqual((taken, "gap" in text), (offered, False))
            self.assertGreater(taken, 0)


@unittest.skipIf(len(os.sched_getaffinity(0)) < 2, "there is only one processor")
class Threads(Decoders):
    def traces(self):
        """Segments of uneven length, so that threads overtake each other, and some for the
        references"""
        generator = random.Random(7)
        for write, sync, test, overflow in ((self.x86, pt.sync, pt_test, pt.OVF),
                                            (self.arm64, etm.sync, etm_test, etm.OVERFLOW)):
            yield write(b"".join(
                sync(time, test.P.start) + test.ROUND * generator.choice((1, 10, 100))
                + overflow * (generator.random() < 0.2) for time in range(1, 200)))

    def test_the_output_is_that_of_one(self):
        one = {min(os.sched_getaffinity(0))}
        for source in self.traces():
            for command in ("show", "--level", "branches"), ("stat", "--by", "thread"):
                alone = self.output(*command, source,
                                    preexec_fn=lambda: os.sched_setaffinity(0, one))
                self.assertGreater(alone.count("\n"), 1)
                self.assertTrue(self.output(*command, source) == alone)

    def test_a_failure_in_any_of_them_is_the_commands(self):
        for source in self.traces():
            size = len(self.output("show", source, "--level", "insns"))
            for share in 0.5, 0.6, 0.7, 0.8:
                with open(self.tmp / "output", "w") as output:
                    self.assert_refused(["show", source, "--level", "insns"], "File too large",
                                        stdout=output, restore_signals=False,
                                        preexec_fn=lambda: limit_files(int(size * share)))


def libipt_version():
    return subprocess.check_output(["dpkg-query", "-Wf", "${Version}", "libipt2"], text=True)


def limit_files(size):
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, size))


if __name__ == "__main__":
    ktap.main()
