#!/usr/bin/env python3
# SPDX-License-Identifier: GPL-2.0-or-later
"""The fuzz targets still build, and their seeds still get all the way through them."""

from harness import BUILD, capture, ktap, seeds
from harness.tool import ToolTest


class Seeds(ToolTest):
    def test_each_target(self):
        made_up = seeds.made_up()
        seeds.write(self.tmp, made_up)
        for target, inputs in made_up.items():
            with self.subTest(target):
                self.tool = BUILD / "sanitized/fuzzers" / target
                if not self.tool.exists() and target == "pt":
                    self.skipTest("built without libipt")
                result = self.run_tool(*(self.tmp / target).iterdir())
                self.assertEqual((result.returncode, result.stdout),
                                 (0, f"{len(inputs)} of {len(inputs)} got through\n"),
                                 result.stderr)

    def test_the_views_take_no_capture_without_cpus(self):
        self.tool = BUILD / "sanitized/fuzzers/etm"
        for choice in range(0, 256, 31):
            (self.tmp / str(choice)).write_bytes(
                bytes([choice]) + seeds.chunks([capture.system(), seeds.END]))
        result = self.run_tool(*self.tmp.iterdir())
        self.assertEqual((result.returncode, result.stdout), (0, "0 of 9 got through\n"),
                         result.stderr)


if __name__ == "__main__":
    ktap.main()
