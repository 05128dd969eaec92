#!/usr/bin/env python3
# SPDX-License-Identifier: GPL-2.0-or-later
"""run_tests, on made-up programs."""

import os
import re
import signal
import subprocess
import tempfile
import unittest
from pathlib import Path

from harness import SELFTESTS, ktap

HEAD = """#!/usr/bin/env python3
import os, signal, unittest
from harness import ktap

class Base(unittest.TestCase):
    def setUp(self):
        self.log(self.id().replace("__main__.", "").replace(".test_", "."))

    def log(self, text):
        with open("log", "a") as log:
            print(text, file=log)
"""
MIXED = """
class A(Base):
    def test_one(self): pass
    def test_two(self): pass

class B(Base):
    slow = True
    def test_one(self): self.skipTest("no reason")

class C(Base):
    def test_one(self): self.fail("on purpose")
"""


class Runner(unittest.TestCase):
    def setUp(self):
        self.tmp = Path(self.enterContext(tempfile.TemporaryDirectory()))
        subprocess.run(["git", "init", "-q", self.tmp], check=True)
        (self.tmp / ".gitignore").write_text("log\njournal\nstop\n")
        (self.tmp / "times").write_text("x_test.A 1\nx_test.B 30\nx_test.C 20\n")
        self.write(MIXED)

    def write(self, classes, name="x_test.py"):
        (self.tmp / name).write_text(f"{HEAD}{classes}\nktap.main()\n")
        (self.tmp / name).chmod(0o755)

    def run_tests(self, *args):
        """What it printed, and the tests that ran"""
        (self.tmp / "log").write_text("")
        result = subprocess.run([SELFTESTS / "run_tests", "--times=times", "--jobs=1", *args,
                                 *self.tmp.glob("*_test*")], cwd=self.tmp, text=True, timeout=120,
                                capture_output=True)
        return result, (self.tmp / "log").read_text().split()

    def test_each_runs_once_and_the_longest_first(self):
        result, ran = self.run_tests()
        self.assertEqual((result.returncode, ran), (1, ["B.one", "C.one", "A.one", "A.two"]))
        self.assertEqual(re.findall(r"^(.*ok \d \S+) # \d+ s$", result.stdout, re.MULTILINE),
                         ["ok 1 x_test.B", "not ok 2 x_test.C", "ok 3 x_test.A"])
        self.assertRegex(result.stdout, r"(?s)# x_test.C failed:.*on purpose.*"
                                        r"\n2 passed, 1 failed, 1 skipped\n\Z")

    def test_picking(self):
        for words, tests in [("quick", "C.one A.one A.two"), ("x_test.A.two", "A.two"),
                             ("*.[AB].o*", "B.one A.one"), ("x_test.A x_test.A.one", "A.one A.two"),
                             ("some/where/x_test.py", "B.one C.one A.one A.two")]:
            self.assertEqual(self.run_tests("--pick", words)[1], tests.split(), words)

    def test_wrong_usage_runs_nothing(self):
        for args, cause in [(["--pick", "x_test.A x_test.D"], "no test matches x_test.D"),
                            (["--pick", "x_test.A.three"], "no test matches"),
                            (["--pick", "y_test"], "no test matches"),
                            (["--shard", "0/2"], "give I/N"), (["--shard", "3/2"], "give I/N"),
                            (["--jobs", "0"], "give a number")]:
            result, ran = self.run_tests(*args)
            self.assertEqual((result.returncode, ran), (2, []))
            self.assertIn(cause, result.stderr)

    def test_shards_have_every_test_once_and_take_about_as_long(self):
        self.assertEqual([self.run_tests("--shard", f"{number}/2")[1] for number in (1, 2)],
                         [["B.one"], ["C.one", "A.one", "A.two"]])

    def test_a_program_that_dies_or_tests_nothing_fails(self):
        for text in ("import no_such_module", "",
                     "class A(Base):\n def test_1(self): pass\n def test_2(self): os._exit(3)"):
            self.write(text)
            result, _ = self.run_tests()
            self.assertEqual(result.returncode, 1)
            self.assertRegex(result.stdout, r"passed, 1 failed\n\Z")

    def test_on_two_cores_classes_with_threads_take_turns_and_the_others_give_way(self):
        self.write("import time\n" + "".join(f"""
class {name}(Base):
    threads = {name != "A"}
    def test_one(self):
        time.sleep(0.3)
        self.log(f"{name}.{{os.nice(0)}}")
""" for name in "ABC"))
        ran, level = self.run_tests("--jobs=2")[1], os.nice(0)
        self.assertEqual([word for word in ran if word[0] != "A"],
                         ["B.one", f"B.{level}", "C.one", f"C.{level}"])
        self.assertIn(f"A.{min(level + 10, 19)}", ran)

    def test_measuring_leaves_out_a_part_of_a_class(self):
        self.run_tests("--measure", "--pick", "x_test.B x_test.C.one")
        times = dict(map(str.split, (self.tmp / "times").read_text().splitlines()[1:]))
        self.assertEqual((times["x_test.A"], times["x_test.C"]), ("1", "20"))
        self.assertNotEqual(times["x_test.B"], "30")

    def interrupt(self):
        self.write(MIXED.replace("def test_one(self): pass", f"""def test_one(self):
        if os.path.exists("stop"):
            os.remove("stop")
            os.kill(os.getppid(), {signal.SIGTERM:d})
            signal.pause()"""))
        (self.tmp / "stop").touch()
        result, ran = self.run_tests("--journal=journal")
        self.assertEqual((result.returncode, ran), (130, ["B.one", "C.one", "A.one"]))

    def test_it_goes_on_after_an_interruption_and_a_failure_stands(self):
        self.interrupt()
        result, ran = self.run_tests("--journal=journal")
        self.assertEqual((result.returncode, ran), (1, ["A.one", "A.two"]))
        self.assertRegex(result.stdout, r"\n2 passed, 1 failed, 1 skipped\n\Z")
        self.assertEqual(len(self.run_tests("--journal=journal")[1]), 4)

    def test_it_begins_again_if_the_source_has_changed(self):
        self.interrupt()
        (self.tmp / "new.c").touch()
        self.assertEqual(len(self.run_tests("--journal=journal")[1]), 4)


if __name__ == "__main__":
    ktap.main()
