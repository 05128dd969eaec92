#!/usr/bin/env python3
# SPDX-License-Identifier: GPL-2.0-or-later
"""What the default report makes of ordinary bugs, whose causes lie well before the trouble."""

from harness import ktap, tool
from harness.guest import ETR, TRBE, ResumedTest


class Bugs:
    scenario, kernel = "test-modules", "6.12"
    tool = tool.DIFFERENTIAL

    def first_lead(self, bug):
        self.resume("bugs", f"bug={bug}", dump="qemu")
        self.output("save", self.vmcore, "-o", self.tmp / "saved")
        self.assertEqual(self.output("report", self.tmp / "saved"),
                         self.output("report", self.vmcore))
        lead = self.records("report", self.vmcore)[0]["leads"][0]
        return [lead.get(key) for key in ("function", "calls", "of", "cpu", "skipped_function")]

    def test_one_odd_call_among_200_on_another_cpu(self):
        self.assertEqual(self.first_lead("stale-request"),
                         ["bugs_complete", 1, 200, 0, "bugs_forget"])
        paths = self.records("stat", self.vmcore, "--by", "path", "--function", "bugs_complete")
        self.assertEqual([path["calls"] for path in paths], [1, 199, 200])

    def test_one_among_8_that_all_sleep(self):
        self.assertEqual(self.first_lead("unattached-queue"),
                         ["bugs_set_up", 1, 8, 1, "bugs_attach"])

    def test_the_error_behind_a_hang(self):
        self.assertEqual(self.first_lead("leaked-lock"), ["bugs_check_depth", 1, 65, 1, None])


class X86(Bugs, ResumedTest):
    pass


class Trbe(Bugs, ResumedTest):
    machine = TRBE


class Etr(Bugs, ResumedTest):
    machine, kernel = ETR, "6.1"


if __name__ == "__main__":
    ktap.main()
