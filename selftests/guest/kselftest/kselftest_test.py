#!/usr/bin/env python3
# SPDX-License-Identifier: GPL-2.0-or-later
"""The kselftest collection passes on each machine, skips where it must, can fail, and installs."""

import os
import re
import shutil
import unittest

from harness import CHECKOUT, SELFTESTS, kselftest, ktap
from harness.guest import ETR, NOTHING_LEFT, TRBE, GuestTest
from harness.kselftest import COLLECTION, PROGRAMS
from harness.tool import PLAIN, ToolTest
from lablib import cache
from lablib.host import JOBS, run
from lablib.machine import MACHINES

NO_HARDWARE = "this machine shows neither Intel PT nor Arm CoreSight"
AS_IT_WAS = "0-1\n1"


class Verdicts:
    def assert_only_skips(self, output, reason):
        programs = kselftest.parse(output)
        self.assertEqual(sorted(programs), PROGRAMS, output)
        for program in programs.values():
            self.assertEqual((program.verdict.ok, program.verdict.skipped, program.results),
                             (True, "", []), program.verdict.output)
            self.assertIn(f"\n# 1..0 # SKIP {reason}", program.verdict.output)

    def assert_ran_to_its_end(self, program):
        self.assertEqual((program.verdict.ok, program.verdict.skipped, len(program.results)),
                         (True, None, program.planned), program.verdict.output)
        self.assertTrue(program.results)


class InGuest(Verdicts, GuestTest):
    kernel = "6.12"
    options = ["--dump", "none"]

    @classmethod
    def setUpClass(cls):
        cls.options = [*cls.options, "--file", cls.script("kselftest-lib"),
                       "--file", kselftest.archive(MACHINES[cls.machine].arch)]
        super().setUpClass()


class X86(InGuest):
    scenario = "kselftest"
    skips = {"files_test.loaded.status_says_who_shares_a_ring"}
    relayed = ()

    def run(self, result=None):
        super().run(result)
        for test in self.relayed:
            test.run(result)

    def test_every_program_ran_to_its_end(self):
        programs = kselftest.parse(self.step("whole").output)
        results = {f"{name}.{result.name}": result
                   for name, program in programs.items() for result in program.results}
        self.relayed = [kselftest.Relayed(f"{type(self).__name__}.{name}", result,
                                          must_skip=name in self.skips)
                        for name, result in results.items()]

        self.assertEqual(sorted(programs), PROGRAMS, self.step("whole").output)
        for program in programs.values():
            self.assert_ran_to_its_end(program)

    def test_the_machine_is_left_as_it_was(self):
        self.assertEqual((self.said("whole-after"), self.said("machine")),
                         (NOTHING_LEFT, AS_IT_WAS))

    def test_the_kernel_never_complained(self):
        self.assertEqual(re.findall("WARNING:.*|BUG:.*|unchecked MSR.*|.*oom-killer.*"
                                    "|.*unknown reason.*", self.console), [])


class Trbe(X86):
    machine, hardware = TRBE, "vhe"
    options = [*InGuest.options, "--append", "mitigations=off"]


class Etr(X86):
    machine, kernel = ETR, "6.1"
    skips = set()


class X86Linux61(X86):
    kernel = "6.1"


class TrbeAtEl1(X86):
    machine = TRBE


class NoHardware(InGuest):
    scenario = "kselftest-no-hardware"
    options = [*InGuest.options, "--cpu-flags=-intel-pt"]

    def test_it_only_skips(self):
        self.assert_only_skips(self.said("whole"), NO_HARDWARE)
        self.assertNotIn("cpuflight: ", "\n".join(self.step("whole").log))


class NoHardwareArm64(NoHardware):
    machine, hardware, kernel = ETR, "no-trace", "6.1"
    options = InGuest.options


class Skips(InGuest):
    scenario = "kselftest-skips"

    def test_without_root(self):
        self.assert_only_skips(self.said("no-root"), "this needs root")

    def test_without_the_module(self):
        self.assert_only_skips(self.said("no-module"), "modprobe does not find cpuflight")

    def test_no_cpu_goes_offline_where_a_cpuset_would_lose_it(self):
        results = kselftest.parse(self.said("cpusets"))["hotplug_test"].results
        self.assertEqual([result.skipped for result in results],
                         ["the cpusets of cgroup v1 would lose the CPU for good"] * 2)
        self.assertNotRegex("\n".join(self.step("cpusets").log), "offline")

    def test_a_recorder_in_use_is_left_alone(self):
        self.assert_only_skips(self.said("in-use"), "cpuflight.ko is in use")
        self.assert_recording("in-use-after")
        self.assertEqual(self.state("in-use-after"), self.state("in-use-before"))


class Modprobe(InGuest):
    scenario = "kselftest-modprobe"

    def assert_passes(self, name):
        program = kselftest.parse(self.said(name))["perf_test"]
        self.assert_ran_to_its_end(program)
        self.assertEqual({(result.ok, result.skipped) for result in program.results},
                         {(True, None)})

    def test_busybox(self):
        self.assert_passes("busybox")

    def test_kmod_and_the_machines_own_options_are_ignored(self):
        self.assert_passes("kmod")
        self.assertEqual(self.said("after"), NOTHING_LEFT)


class Failures(InGuest):
    scenario = "kselftest-failures"

    def assert_restored(self, name):
        self.assertEqual((self.said(f"{name}-after"), self.said(f"{name}-machine")),
                         (NOTHING_LEFT, AS_IT_WAS))

    def test_hwtest_describes_the_machine(self):
        self.assertRegex(self.said("passes"),
                         r"(?s)\A# cpuflight .*\n# Linux 6\.12.*\n# QEMU\n.*caps/topa_output:1\n"
                         r".*\nok 1 selftests: cpuflight: perf_test\Z")

    def test_a_wrong_path_fails(self):
        self.assertEqual(self.step("lied").status, 1)
        self.assertRegex(self.step("lied").output,
                         r"# ran (\w+)n, but decoded \1z\n# not ok 2 CPU 0")
        self.assert_restored("lied")

    def test_a_closed_pipe_leaves_nothing(self):
        self.assertRegex((self.out / "closed").read_text(), r"\nnot ok 2 CPU 0.*\n\Z")
        self.assert_restored("closed")

    def test_a_signal_leaves_nothing(self):
        self.assertEqual(self.state("hung")[1]["cpu1"], "not recording, offline")
        self.assertEqual(self.step("terminated").status, 1)
        self.assert_restored("terminated")

    def test_a_kernel_warning_fails_and_is_shown_without_addresses(self):
        self.assertEqual(self.step("warned").status, 1)
        self.assertIn(f"# kernel: WARNING: made up by a test, at {'x' * 16}\n",
                      self.step("warned").output)


class OnTheHost(Verdicts, ToolTest):
    slow = True
    tool = PLAIN

    def make(self, *args, directory=SELFTESTS):
        return run(["make", "-s", f"-j{JOBS}", "-C", directory, *args])

    def assert_installed(self, directory):
        self.assertEqual(sorted((directory / "kselftest-list.txt").read_text().split()),
                         [f"cpuflight:{name}" for name in PROGRAMS])
        self.assertLessEqual({*PROGRAMS, "config", "settings", "lib.sh", "load", "supervised",
                              "workload"},
                             {file.name for file in (directory / "cpuflight").iterdir()})

    def assert_target_skips(self, target, directory):
        if self.run_tool("status").returncode != 3:
            self.skipTest("this host has trace hardware, and the tests load no module on a host")
        with cache.lock("kselftest-x86"), cache.lock("tools-x86"):
            self.assert_only_skips(self.make(target, directory=directory), NO_HARDWARE)

    def test_run_tests(self):
        self.assert_target_skips("run_tests", SELFTESTS)

    @unittest.skipIf(os.geteuid(), "make hwtest would ask for a password")
    def test_hwtest(self):
        self.assert_target_skips("hwtest", CHECKOUT)

    def test_install(self):
        self.make("install", f"O={self.tmp}/build", f"INSTALL_PATH={self.tmp}/installed")
        self.assert_installed(self.tmp / "installed")

    def test_in_a_kernel_tree(self):
        source = run([SELFTESTS / "kselftest-source", "Makefile", "scripts", "tools/include",
                      "tools/testing/selftests"]).strip()
        tree = shutil.copytree(source, self.tmp / "linux", symlinks=True)
        shutil.copytree(COLLECTION, tree / "tools/testing/selftests/cpuflight")
        self.make("TARGETS=cpuflight", "install", f"O={self.tmp}/objects",
                  f"INSTALL_PATH={self.tmp}/installed", directory=tree / "tools/testing/selftests")
        self.assert_installed(self.tmp / "installed")

        # Such a tree also serves in place of Debian's package.
        (tree / "tools/testing/selftests/run_kselftest.sh").write_text("the user's own")
        self.make("install", f"KERNEL_SOURCE={tree}", f"O={self.tmp}/build",
                  f"INSTALL_PATH={self.tmp}/again")
        self.assertEqual((self.tmp / "again/run_kselftest.sh").read_text(), "the user's own")


if __name__ == "__main__":
    ktap.main()
