#!/usr/bin/env python3
# SPDX-License-Identifier: GPL-2.0-or-later
"""The KUnit suites in modules/kunit/ pass in the debug kernel, and offend none of its checkers."""

import re

from harness import SELFTESTS, ktap
from harness.guest import GuestTest
from stress import stress_test

CASES = [name for file in (SELFTESTS / "modules/kunit").glob("*.c")
         for name in re.findall(r"KUNIT_CASE\((\w+)\)", file.read_text())]


class Suites(GuestTest):
    scenario, kernel = "kunit", "debug"
    options = ["--dump", "none", "--cpus", "1", "--memory", "1024", "--append", "kunit.enable=1"]

    def test_each_case_passes(self):
        results = (self.out / "results").read_text()
        passed = re.findall(r"^ +ok \d+ (test_\w+)$", results, re.MULTILINE)
        self.assertTrue(CASES)
        self.assertCountEqual(passed, CASES, results)
        ktap.note(f"{len(passed)} cases")

    def test_the_kernel_reports_nothing(self):
        self.assertEqual(stress_test.reports(self.console.partition("KTAP version")[2]), [])
        self.assertIn("KTAP version", self.console)


if __name__ == "__main__":
    ktap.main()
