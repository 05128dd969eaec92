#!/usr/bin/env python3
# SPDX-License-Identifier: GPL-2.0-or-later
"""The manual and the manual pages build with no warning."""

import re
import subprocess
import tempfile
import unittest

from harness import CHECKOUT, ktap
from lablib.host import run
from lint.lint_test import files


class Manual(unittest.TestCase):
    def test_the_manual_builds(self):
        """Each warning is an error, and so is a broken reference or a page in no toctree."""
        with tempfile.TemporaryDirectory() as build:
            run(["make", "-C", CHECKOUT, "htmldocs", f"O={build}",
                 "SPHINXBUILD=/usr/bin/sphinx-build"])

    def test_the_readme_and_its_like_link_to_files_that_exist(self):
        for name in files("*.md"):
            page = CHECKOUT / name
            for target in re.findall(r"\]\((?!\w+:)([^)#]+)", page.read_text()):
                self.assertTrue((page.parent / target).exists(), f"{name}: {target}")

    def test_manual_pages_are_well_formed(self):
        for name in files("Documentation/man"):
            self.assertEqual(subprocess.run(["groff", "-man", "-ww", "-z", name], cwd=CHECKOUT,
                                            check=True, capture_output=True).stderr, b"")


if __name__ == "__main__":
    ktap.main()
