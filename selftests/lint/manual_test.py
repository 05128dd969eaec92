#!/usr/bin/env python3
# SPDX-License-Identifier: GPL-2.0-or-later
"""The manual and the manual pages build with no warning."""

import subprocess
import unittest

from harness import CHECKOUT, ktap
from lint.lint_test import files


class Manual(unittest.TestCase):
    def test_documentation_is_well_formed(self):
        for name in files("*.rst"):
            subprocess.run(["/usr/bin/rst2html", "--strict", name, "/dev/null"], cwd=CHECKOUT,
                           check=True)

    def test_manual_pages_are_well_formed(self):
        for name in files("Documentation/man"):
            self.assertEqual(subprocess.run(["groff", "-man", "-ww", "-z", name], cwd=CHECKOUT,
                                            check=True, capture_output=True).stderr, b"")


if __name__ == "__main__":
    ktap.main()
