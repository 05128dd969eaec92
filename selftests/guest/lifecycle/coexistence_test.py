#!/usr/bin/env python3
# SPDX-License-Identifier: GPL-2.0-or-later
"""What we leave to others: the trace registers for perf, and the files that are not ours."""

from harness import CHECKOUT, ktap
from harness.guest import ETR, TRBE, GuestTest
from harness.perf import Perf


class X86(Perf, GuestTest):
    scenario, kernel = "sharing", "6.12"
    options = ["--dump", "none"]
    variables = "event=intel_pt/noretcomp/k aux=16M"

    def test_the_registers_are_left_as_they_were_found(self):
        for name in "first", "second", "third":
            self.assertEqual(self.said(f"{name}-after"), self.said(f"{name}-before"), name)

    def test_perf_records_before_between_and_after(self):
        for name in "before", "between", "disabled", "after":
            self.assertIn("read_zero", {to for _, to in self.branches(name)}, name)


class Trbe(X86):
    machine, variables = TRBE, "event=cs_etm//k aux=16M"
    # perf has no code for the vectors of page-table isolation.
    options = [*X86.options, "--append", "kpti=off"]


class Etr(Trbe):
    machine, variables = ETR, "event=cs_etm//k aux=4M"


class Packaged(GuestTest):
    scenario = "packaged"
    options = ["--dump", "none", "--file", CHECKOUT / "dist/keep-code",
               "--file", CHECKOUT / "dist/dracut/save-trace.sh"]

    def test_a_clock_that_is_behind_does_not_cost_the_newest_code(self):
        self.assertEqual(len(self.said("copies").split()), 8)
        self.assertIn(self.said("boot"), self.said("copies"))

    def test_the_dracut_hook_never_writes_to_the_capture_kernels_memory(self):
        self.assertEqual(self.said("unmounted"), "")

    def test_nor_over_an_earlier_crash(self):
        self.assertEqual(len(self.said("mounted").split()), 2)

    def test_a_link_is_followed_only_if_the_kernel_would_follow_it(self):
        self.assertIn("Permission denied", self.step("theirs").output)
        self.assertEqual((self.step("theirs").status, self.said("precious"), self.said("followed")),
                         (1, "precious", "cpuflight"))


if __name__ == "__main__":
    ktap.main()
