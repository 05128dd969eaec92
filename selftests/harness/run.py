# SPDX-License-Identifier: GPL-2.0-or-later
"""A test of what is shown for a run of a program, whose trace the test spells out."""

import re

from . import capture, etm
from .tool import ToolTest


class RunTest(ToolTest):
    """The class names the `program`, and `is_arm64` if it is."""

    is_arm64 = False

    def write(self, trace, *chunks, **cpu):
        machine = ([capture.system(arch=capture.ARM64), *etm.stream(trace),
                    capture.Chunk(capture.CPU, etm.cpu_record(**cpu))] if self.is_arm64
                   else [capture.system(), *capture.cpu(0, trace, **cpu)])
        return capture.write(self.tmp / "capture", [
            *machine, *self.program.chunks(), *chunks, capture.Chunk(capture.END, count=0)])

    def flow(self, trace, *args, **cpu):
        """The labels of the instructions that have one, and the gaps"""
        names = {value: name for name, value in vars(self.program).items()
                 if isinstance(value, int) and not name.startswith("_")}
        shown = self.addresses(self.write(trace, **cpu), "--untrimmed", *args)
        return " ".join(filter(None, (
            f"<{gap[1]}>" if (gap := re.search(r"gap \((.*)\)", line)) else names.get(int(line, 16))
            for line in shown.splitlines())))

    def calls(self, trace, *args, **cpu):
        """The lines of the tree, without their times, and but for those of threads"""
        shown = self.output("show", self.write(trace, **cpu), "--untrimmed", *args)
        return [line[14:] for line in shown.splitlines()[1:] if "-- init" not in line]
