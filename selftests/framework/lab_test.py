#!/usr/bin/env python3
# SPDX-License-Identifier: GPL-2.0-or-later
"""selftests/lab/run: other people's modules, and the guest's own clock."""

import os
import re
import signal
import subprocess
import textwrap
import time

from harness import CHECKOUT, SELFTESTS, ktap, tool
from harness.guest import TRBE
from harness.tool import ToolTest

LAB_FAILED = 125
LICENSE = '#include <linux/module.h>\nMODULE_LICENSE("GPL");\n'


class Lab(ToolTest):
    tool = tool.PLAIN

    def write(self, files):
        for name, text in files.items():
            (self.tmp / name).parent.mkdir(parents=True, exist_ok=True)
            (self.tmp / name).write_text(text)

    def command(self, script, *options):
        self.write({"script": script})
        return [SELFTESTS / "lab/run", *options, "--out", self.tmp / "out", self.tmp / "script"]

    def lab(self, script, *options):
        return subprocess.run(self.command(script, *options), cwd=self.tmp, text=True,
                              stderr=subprocess.PIPE)

    def assert_ends(self, result, status, text=""):
        self.assertEqual(result.returncode, status, result.stderr)
        self.assertIn(text, result.stderr)


class Usage(Lab):
    def test_a_directory_that_is_no_modules(self):
        self.write({"empty/a.c": ""})
        for name in "empty", "empty/a.c", "absent":
            self.assert_ends(self.lab("", "--module", name), 2, f"{name}: not a directory with a")

    def test_a_variable_with_no_name(self):
        for text in "ring", "=1", "a b=1":
            self.assert_ends(self.lab("", "--set", text), 2, "give NAME=VALUE")


class Modules(Lab):
    slow = True

    def test_the_manuals_example(self):
        manual = (CHECKOUT / "Documentation/guides/your-driver.rst").read_text()
        source, commands, report = (textwrap.dedent(block).strip() for block in
                                    re.findall(r"::\n((?:\n|    .*\n)+)", manual))
        self.write({"ring/ring.c": source, "ring/Kbuild": "obj-m := ring.o\n"})
        for name in "selftests", "build":
            (self.tmp / name).symlink_to(CHECKOUT / name)
        shown = subprocess.run(["bash", "-ec", commands], cwd=self.tmp, check=True, text=True,
                               stdout=subprocess.PIPE).stdout

        def calls(text):
            return re.findall(r"(ring_\w+).*?(ring\.c:\d+)?$", text, re.MULTILINE)

        self.assertGreater(len(calls(report)), 2)
        self.assertEqual(calls(shown)[-len(calls(report)):], calls(report))

    def test_several_as_their_authors_keep_them(self):
        self.write({
            "include/answer.h": "#define ANSWER 42\nint answer(void);\n",
            "my base/Makefile": "obj-m := base.o\nbase-y := src/a.o\n"
                                "ccflags-y := -I$(src)/../include\n",
            "my base/src/a.c": LICENSE + (
                '#include "answer.h"\nstatic int unused;\n'
                "int answer(void) { return ANSWER; }\nEXPORT_SYMBOL(answer);\n"),
            "my base/src/a.o": "of a build for another kernel",
            "my base/base.ko": "likewise",
            "user/Kbuild": "obj-m := user.o\n",
            "user/user.c": LICENSE + """
                #include <linux/cpuflight.h>
                #include <linux/crc7.h>
                #include "../include/answer.h"
                int init_module(void)
                {
                    pr_info("%d\\n", crc7_be(0, "a", 1));
                    pr_info("the answer is %d\\n", answer());
                    cpuflight_trigger("by the user");
                    return 0;
                }"""})
        script = ("! grep -E '^(base|user) ' /proc/modules || exit 1\n"
                  "for name in cpuflight crc7 base user; do insmod $name.ko || exit 2; done\n")
        options = ["--machine", TRBE, "--kernel", "6.12", "--dump", "none",
                   "--module", "my base", "--module", "user"]
        before = {file: file.stat().st_mtime_ns for file in self.tmp.glob("*/**/*")}
        self.assert_ends(self.lab(script, *options), 0, "my base/src/a.c:4:12: warning")
        self.assertIn("the answer is 42", (self.tmp / "out/console.log").read_text())
        self.assertEqual({file: file.stat().st_mtime_ns for file in self.tmp.glob("*/**/*")
                          if self.tmp / "out" not in file.parents}, before)

        self.write({"include/answer.h": "#define ANSWER 43\nint answer(void);\n"})
        self.assert_ends(self.lab(script, *options), 0)
        self.assertIn("the answer is 43", (self.tmp / "out/console.log").read_text())

    def test_one_that_does_not_build(self):
        self.write({"bad/Kbuild": "obj-m := bad.o\n", "bad/bad.c": "nonsense\n", "none/Kbuild": ""})
        self.assert_ends(self.lab("", "--module", "bad"), LAB_FAILED, "bad/bad.c:1:1: error")
        self.assert_ends(self.lab("", "--module", "none"), LAB_FAILED, "no module was built")


class Clock(Lab):
    slow = True
    # Both CPUs work, and use the host's files. How long that takes is left in /out/took.
    WORK = """
        work() { for i in {1..150}; do cat /lab/stage/script >/out/copy$1; done; }
        start=$EPOCHREALTIME
        work 0 & work 1; wait
        echo "$start $EPOCHREALTIME" >/out/took"""

    def seconds(self, stall, *options):
        (self.tmp / "out/copy1").unlink(missing_ok=True)
        with subprocess.Popen(self.command(self.WORK, *options), process_group=0) as lab:
            while lab.poll() is None and not (self.tmp / "out/copy1").exists():
                time.sleep(0.01)
            if stall:
                os.killpg(lab.pid, signal.SIGSTOP)
                time.sleep(stall)
                os.killpg(lab.pid, signal.SIGCONT)
        self.assertEqual(lab.returncode, 0)
        start, end = map(float, (self.tmp / "out/took").read_text().split())
        return end - start

    def test_a_host_that_stalls_goes_unnoticed(self):
        for machine in "x86", TRBE:
            calm, stalled = (self.seconds(stall, "--machine", machine) for stall in (0, 3))
            ktap.note(f"{machine}: {calm:.3f} s, and {stalled:.3f} s")
            self.assertAlmostEqual(calm, stalled, delta=0.2)

    def test_the_timeout_counts_only_what_the_guest_runs(self):
        self.seconds(0)     # It has then booted.
        self.assertLess(self.seconds(16, "--timeout=15"), 15)
        self.assert_ends(self.lab("while :; do :; done", "--timeout=3"), LAB_FAILED, "still ran")

    def test_with_threads_it_is_noticed(self):
        self.assertGreater(self.seconds(3, "--threads"), 3)

    def test_idle_time_is_skipped_and_variables_arrive_as_they_are(self):
        self.assert_ends(self.lab('sleep 1000; echo "$SECONDS $text" >/out/said', "--timeout=300",
                                  "--set", "text=it's  $a=b"), 0)
        self.assertRegex((self.tmp / "out/said").read_text(), r"\A100[01] it's  \$a=b\n\Z")


if __name__ == "__main__":
    ktap.main()
