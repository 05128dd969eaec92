#!/usr/bin/env python3
# SPDX-License-Identifier: GPL-2.0-or-later
"""Style and static checks, on every file that git tracks or would."""

import re
import shlex
import subprocess
import unittest
from concurrent.futures import ThreadPoolExecutor

from harness import CHECKOUT, ktap
from lablib import cache, linux_source
from lablib.host import JOBS, run
from lablib.kernel import LINTED, Kernel
from lablib.machine import ARCHES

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
    parts = ["checkpatch.pl", "spelling.txt", "const_structs.checkpatch"]
    return linux_source.extracted([f"scripts/{part}" for part in parts]) / "scripts" / parts[0]


def remembered(inputs, check):
    """What check() has to complain of. It is not asked again about inputs that it has passed."""
    passed = cache.root() / "lint-passed" / cache.digest(inputs)
    problems = "" if passed.exists() else check()
    if not problems:
        passed.parent.mkdir(exist_ok=True)
        passed.touch()
    return problems


class Lint(unittest.TestCase):
    maxDiff = None

    def assert_clean(self, command, names, depends_on=None):
        """With depends_on, the verdict on a file rests on nothing but that, it and the command."""
        def check(some):
            result = subprocess.run([*command(some)], cwd=CHECKOUT, text=True,
                                    stdout=subprocess.PIPE, stderr=subprocess.STDOUT)
            return result.stdout or "failed" if result.returncode else ""

        def check_once(name):
            return remembered([*map(str, command(name)), CHECKOUT / name, *depends_on],
                              lambda: check(name))

        with ThreadPoolExecutor(JOBS) as pool:
            problems = "".join(pool.map(check if depends_on is None else check_once, names))
        if problems:
            self.fail(problems)

    def test_checkpatch(self):
        def exemptions(name):
            if name == "selftests/modules/crashtest/crashes.c":
                return ["--ignore", "AVOID_BUG"]
            if name.startswith("module/core/compat"):
                return ["--ignore", "MACRO_ARG_REUSE"]      # as in the kernel's own macros
            if name == "module/core/core.h":
                return ["--ignore", "COMPLEX_MACRO"]        # one declares a member
            if name in ("module/mem/mem.h", "module/events/events.h", "module/events/listener.c",
                        "module/events/sleepers.c"):
                return ["--ignore", "MACRO_ARG_REUSE"]      # as every for_each macro does
            if name == "selftests/standalone/kselftest_harness.h":
                return ["--ignore", f"{USER_SPACE_HABITS},COMPLEX_MACRO"]   # they begin functions
            if name == "tools/cpuflight/query.h":
                return ["--ignore", "COMPLEX_MACRO"]        # one is rows of a table
            if name == "module/hw/coresight/etm_filter.c":
                return ["--ignore", "MACRO_ARG_REUSE"]      # a constant, as a case and in its body
            in_kernel = re.match("module/|selftests/modules/", name)
            return [] if in_kernel else ["--ignore", USER_SPACE_HABITS]

        program = checkpatch()
        self.assert_clean(lambda name: [program, "--no-tree", "--strict", "--terse", "--show-types",
                                        *exemptions(name), "--file", name],
                          files("*.c", "*.h"), depends_on=[])

    def test_the_module_has_no_warning_from_w1_or_sparse(self):
        """The guests' modules are built with W=1, and with each warning an error."""
        sparse = run(["sparse", "--version"])
        for kernel in (Kernel(version, arch) for version in LINTED for arch in ARCHES):
            with self.subTest(kernel.release):
                self.assertIn("W=1", kernel.strictness)
                self.assertEqual(remembered([sparse, str(kernel.our_exports())], kernel.sparse), "")

    def test_clang_tidy(self):
        flags = shlex.split(run(["make", "-s", "-C", CHECKOUT, "print-tool-flags"]))
        shared = [CHECKOUT / name for name in files("tools/*.h", "include", ".clang-tidy")]
        self.assert_clean(lambda name: ["clang-tidy", "--quiet", name, "--", *flags],
                          files("tools/*.c", "selftests/unit/*.c", "selftests/programs/*.c",
                                "selftests/fuzz/*.c", "selftests/bench/*.c",
                                "selftests/differential/*.c", "selftests/standalone/*.c",
                                "selftests/values/*.c"),
                          depends_on=[run(["clang-tidy", "--version"]), cache.digest(shared)])

    def test_clang_tidy_on_the_kselftests(self):
        """Each of the harness's assertions ends in a loop with no body."""
        source = run(["make", "-s", "-C", CHECKOUT / "selftests", "print-source"]).strip()
        sibling = f"{source}/tools/testing/selftests/kselftest"
        shared = [CHECKOUT / name for name in files("selftests/cpuflight/*.h", ".clang-tidy")]
        self.assert_clean(lambda name: ["clang-tidy", "--quiet", name,
                                        "--checks=-bugprone-suspicious-semicolon", "--",
                                        "-D_GNU_SOURCE=", "-isystem", sibling],
                          files("selftests/cpuflight/*.c"),
                          depends_on=[run(["clang-tidy", "--version"]), cache.digest(shared)])

    def test_shellcheck(self):
        self.assert_clean(lambda names: ["shellcheck", "-x", "-P", "SCRIPTDIR:selftests/guest",
                                         *names],
                          [scripts((".sh", ".bash"), "(ba)?sh")])

    def test_flake8(self):
        self.assert_clean(lambda names: ["/usr/bin/flake8", *names], [scripts(".py", "python3")])

    def test_mypy(self):
        self.assert_clean(lambda names: ["/usr/bin/mypy", "--strict", "--scripts-are-modules",
                                         "--cache-dir=/dev/null", *names],
                          [["selftests/lab/lablib", "selftests/lab/run", "selftests/lab/prepare",
                            "selftests/runner", "selftests/run_tests",
                            "selftests/kselftest-source", "tools/python/cpuflight.py"]])


if __name__ == "__main__":
    ktap.main()
