#!/usr/bin/env python3
# SPDX-License-Identifier: GPL-2.0-or-later
"""The lab's Intel PT, judged by the Intel SDM and by software that we did not write."""

import re
import subprocess
from collections import Counter

from harness import BUILD, ktap
from harness.guest import GuestTest
from harness.insnlog import InsnLog, difference
from lablib import userland


class Model61(GuestTest):
    scenario = "model"
    options = ["--insn-log", "--dump", "none", "--append", "memmap=64K$0x8000000",
               "--file", BUILD / "programs/pt-probe", "--file", BUILD / "programs/branches"]

    def perf_script(self, name, *args):
        """Debian's perf, as the guest has it, but on the host, where it is quicker."""
        self.said(name)
        return subprocess.run([*userland.on_host(userland.root(), "perf"), "script", "-f",
                               "-i", self.out / f"{name}.data", *args],
                              check=True, capture_output=True, text=True).stdout

    def branches(self, name, *args):
        """How often a branch went from one function to another."""
        script = self.perf_script(name, "--itrace=be", "-F", "ip,sym,addr", *args)
        self.assertNotIn("instruction trace error", script)
        return Counter(re.findall(r"^ *\w+ (\S+) => +\w+ (\S+)", script, re.MULTILINE))

    def test_registers_behave_as_the_manual_says(self):
        answers = dict(map(str.split, self.said("probe").splitlines()))
        self.assertEqual(len(answers), 18)
        self.assertEqual([name for name, answer in answers.items() if answer != "yes"], [])

    def test_perf_counts_the_branches_of_a_program(self):
        (self.tmp / "out").symlink_to(self.out)
        for directory in "lib", "lib64", "usr":
            (self.tmp / directory).symlink_to(userland.root() / directory)
        (self.tmp / "lab").mkdir()
        (self.tmp / "lab/userland").symlink_to(userland.root())
        branches = self.branches("user", "--symfs", self.tmp)
        self.assertEqual([branches["main", "leaf"], branches["leaf", "main"],
                          branches["main", "main"]], [5000, 5000, 4999])

    def test_perf_counts_the_branches_of_the_kernel(self):
        branches = self.branches("kernel")
        self.assertEqual([branches["crashtest_loop", "crashtest_step_a"],
                          branches["crashtest_loop", "crashtest_step_b"]], [1000, 1000])

    def test_perf_decodes_the_instructions_in_the_log(self):
        decoded = self.perf_script("kernel", "--itrace=i1i", "-F", "ip").replace(" ", "")
        self.assertGreater(decoded.count("\n"), 100_000)
        self.assertIsNone(difference(decoded, InsnLog(self.out, 1).text(-1)))
        ktap.note(f"{decoded.count(chr(10))} instructions, no difference")


class Model612(Model61):
    kernel = "6.12"


if __name__ == "__main__":
    ktap.main()
