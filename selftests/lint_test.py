#!/usr/bin/env python3
# SPDX-License-Identifier: GPL-2.0-or-later
"""Style and static checks, on every file that git tracks or would."""

import re
import subprocess
import tempfile
import unittest
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from harness import CHECKOUT, ktap
from lablib import cache
from lablib.debian import Archive
from lablib.host import JOBS, run
from lablib.kernel import META_PACKAGES, Kernel

LAYERS = ["base", "capture", "source", "decode", "analysis", "view"]
# Outside the kernel, libraries have their own names and types, and its macros are not to hand.
USER_SPACE_HABITS = ("CAMELCASE,PREFER_KERNEL_TYPES,PREFER_DEFINED_ATTRIBUTE_MACRO,"
                     "MACRO_ARG_REUSE,LONG_LINE_STRING")


def files(*patterns):
    names = run(["git", "ls-files", "--cached", "--others", "--exclude-standard", *patterns],
                cwd=CHECKOUT).split()
    found = [name for name in names if (CHECKOUT / name).is_file()]
    assert found, patterns
    return found


def scripts(suffix, interpreter):
    return [name for name in files() if name.endswith(suffix)
            or re.match(rf"#!.*\b{interpreter}\n".encode(), (CHECKOUT / name).read_bytes())]


def checkpatch():
    """Debian has it only in the kernel's source."""
    source = Archive().unpack("linux-source", lambda: ["linux-source-6.12"])

    def extract(path):
        run(["tar", "-xf", *source.glob("usr/src/linux-source-*.tar.xz"), "-C", path,
             "--strip-components=2", "--wildcards", "*/scripts/checkpatch.pl",
             "*/scripts/spelling.txt", "*/scripts/const_structs.checkpatch"])

    return cache.entry("checkpatch", [source.name], extract) / "checkpatch.pl"


class Lint(unittest.TestCase):
    maxDiff = None

    def assert_clean(self, command, names):
        def check(some):
            result = subprocess.run([*command(some)], cwd=CHECKOUT, text=True,
                                    stdout=subprocess.PIPE, stderr=subprocess.STDOUT)
            return result.stdout or "failed" if result.returncode else ""

        with ThreadPoolExecutor(JOBS) as pool:
            problems = "".join(pool.map(check, names))
        if problems:
            self.fail(problems)

    def test_checkpatch(self):
        program = checkpatch()
        self.assert_clean(lambda name: [program, "--no-tree", "--strict", "--terse", "--show-types",
                                        *([] if re.match("module/|selftests/modules/", name)
                                          else ["--ignore", USER_SPACE_HABITS]), "--file", name],
                          files("*.c", "*.h"))

    def test_the_module_has_no_warning_from_w1_or_sparse(self):
        for version in META_PACKAGES:
            with self.subTest(version), tempfile.TemporaryDirectory() as directory:
                output = Kernel(version).build_our_modules(Path(directory), "W=1", "C=1")
                self.assertIn("CHECK", output)
                # sparse has things to say about the kernel's own headers too.
                self.assertEqual(re.findall(rf"^{directory}/.*(?:warning|error):.*", output,
                                            re.MULTILINE), [])

    def test_clang_tidy(self):
        flags = run(["make", "-s", "-C", CHECKOUT, "print-tool-flags"]).split()
        self.assert_clean(lambda name: ["clang-tidy", "--quiet", name, "--", *flags],
                          files("tools/*.c", "selftests/unit/*.c", "selftests/programs/*.c"))

    def test_shellcheck(self):
        self.assert_clean(lambda names: ["shellcheck", "-x", "-P", "SCRIPTDIR", *names],
                          [scripts(".sh", "(ba)?sh")])

    def test_flake8(self):
        self.assert_clean(lambda names: ["/usr/bin/flake8", *names], [scripts(".py", "python3")])

    def test_mypy(self):
        self.assert_clean(lambda names: ["/usr/bin/mypy", "--strict", "--scripts-are-modules",
                                         "--cache-dir=/dev/null", *names],
                          [["selftests/lab/lablib", "selftests/lab/run", "selftests/run_tests"]])

    def test_documentation_is_well_formed(self):
        self.assert_clean(lambda name: ["/usr/bin/rst2html", "--strict", name, "/dev/null"],
                          files("*.rst"))

    def test_a_layer_of_the_library_includes_only_earlier_ones(self):
        self.assertEqual([(name, layer) for name in files("tools/lib")
                          for layer in re.findall(r'include "(\w+)/', (CHECKOUT / name).read_text())
                          if LAYERS.index(layer) > LAYERS.index(name.split("/")[2])], [])


if __name__ == "__main__":
    ktap.main()
