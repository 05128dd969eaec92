#!/usr/bin/env python3
# SPDX-License-Identifier: GPL-2.0-or-later
"""Every test holds our decoders equal to the references, which would be so too if nothing were
compared. These show what is."""

import re
import subprocess

from tool.decode import etm_test
from harness import capture, etm, ktap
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


def libipt_version():
    return subprocess.check_output(["dpkg-query", "-Wf", "${Version}", "libipt2"], text=True)


if __name__ == "__main__":
    ktap.main()
