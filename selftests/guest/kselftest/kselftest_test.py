#!/usr/bin/env python3
# SPDX-License-Identifier: GPL-2.0-or-later
"""The kselftest collection passes on each machine, skips where it must, can fail, and installs."""

import json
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
OWN_RINGS = "files_test.loaded.status_says_who_shares_a_ring"
NO_KVM = "kvm_test.sh.a guest is left out, and recording goes on"
COUNTING = {f"counters_test.counting.{name}" for name in (
    "a_thread_has_the_count_that_perf_gives", "names_are_taken_as_people_type_them",
    "no_free_counter_refuses_loading", "perf_has_the_counters_while_we_are_disabled",
    "a_cpu_that_comes_back_counts_again")}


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
        """A scenario's name says whether it runs the kernel's runner or our command."""
        kind = cls.scenario.partition("-")[0]
        build = {"kselftest": kselftest.archive, "selftest": kselftest.installation}[kind]
        cls.options = [*cls.options, "--file", cls.script("machine-lib"),
                       "--file", cls.script(f"{kind}-lib"),
                       "--file", build(MACHINES[cls.machine].arch)]
        super().setUpClass()


class X86(InGuest):
    scenario, hardware = "selftest", "pmu"
    skips = {OWN_RINGS, NO_KVM}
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
        self.assertEqual(self.step("whole").status, 0)

    def test_the_machine_is_left_as_it_was(self):
        self.assertEqual((self.said("whole-after"), self.said("machine")),
                         (NOTHING_LEFT, AS_IT_WAS))

    def test_the_kernel_never_complained(self):
        self.assertEqual(re.findall("WARNING:.*|BUG:.*|unchecked MSR.*|.*oom-killer.*"
                                    "|.*unknown reason.*", self.console), [])


class Trbe(X86):
    machine, hardware = TRBE, "vhe,pmu"
    options = [*InGuest.options, "--append", "mitigations=off"]
    skips = {OWN_RINGS}


class Etr(X86):
    machine, kernel = ETR, "6.1"
    skips = {NO_KVM}


class X86Linux61(X86):
    """With the kernel's own framework and runner, and with KVM but no counters"""

    scenario, kernel, hardware = "kselftest", "6.1", None
    options = [*InGuest.options, "--cpu-flags", "vendor=AuthenticAMD,+svm,+npt"]
    skips = {OWN_RINGS, *COUNTING}


class TrbeAtEl1(X86):
    scenario, machine = "kselftest", TRBE


class NoHardware(InGuest):
    scenario = "kselftest-no-hardware"
    options = [*InGuest.options, "--cpu-flags=-intel-pt"]

    def test_it_only_skips(self):
        self.assert_only_skips(self.said("whole"), NO_HARDWARE)
        self.assertNotIn("cpuflight: ", "\n".join(self.step("whole").log))

    def test_the_command_says_so(self):
        self.assertEqual(self.step("command").status, 3)
        self.assertIn(NO_HARDWARE, self.step("command").output)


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
    scenario = "selftest-failures"

    def assert_restored(self, name):
        self.assertEqual((self.said(f"{name}-after"), self.said(f"{name}-machine")),
                         (NOTHING_LEFT, AS_IT_WAS))

    def assert_fails(self, name, pattern):
        self.assertEqual(self.step(name).status, 1)
        self.assertRegex(self.step(name).output, pattern)

    def test_it_warns_first_describes_the_machine_and_keeps_the_results(self):
        notice, _, results = self.said("passes").partition("TAP version 13\n")
        self.assertIn("take one CPU offline", notice)
        self.assertRegex(results, r"(?s)\A# tool: cpuflight .*\n# kernel: Linux 6\.12.*"
                                  r"\n# machine: QEMU.*\n# intel_pt: topa_output=1\n.*\n# status: "
                                  r".*\nok 1 selftests: cpuflight: perf_test\n"
                                  r"# PASSED: 5 passed, 0 failed, 0 skipped\Z")
        self.assertEqual([file.read_text() for file in (self.out / "passes").iterdir()],
                         [f"TAP version 13\n{results}\n"])

    def test_json(self):
        records = [json.loads(line) for line in self.said("json").splitlines() if line[0] == "{"]
        self.assertIn({"type": "fact", "name": "intel_pt", "value": "topa_output=1"}, records)
        self.assertEqual([(record["type"], record["verdict"], record.get("reason"))
                          for record in records if "program" in record],
                         [*[("test", "pass", None)] * 5, ("program", "pass", None),
                          ("test", "skip", "KVM is not loaded"), ("program", "pass", None)])
        self.assertRegex(records[-1].pop("directory"), "^/var/tmp/cpuflight-selftest")
        self.assertEqual(records[-1], {"type": "selftest", "ok": True, "passed": 5, "failed": 0,
                                       "skipped": 1})

    def test_a_failure_leaves_a_capture_that_decodes_elsewhere(self):
        self.assertIn("read_null", self.output("show", self.out / "lied/trace_test-1.cpuflight",
                                               "--function", "read_null"))

    def test_a_program_that_stops_short_fails(self):
        self.assert_fails("short", "\nnot ok 1 selftests: cpuflight: perf_test")

    def test_nothing_but_skips_is_no_pass(self):
        self.assert_fails("all-skip", "(?s)SKIP ftrace is off.*every test has skipped")

    def test_refusals(self):
        self.assert_fails("no-root", r"\Acpuflight: .*needs root\n\Z")
        self.assert_fails("no-module", r"\Acpuflight: cpuflight.ko is not installed.*\n\Z")
        self.assert_fails("used-directory", r"the directory is not empty.*\n\Z")

    def test_a_wrong_path_fails(self):
        self.assertEqual(self.step("lied").status, 1)
        self.assertRegex(self.step("lied").output,
                         r"# ran (\w+)n, but decoded \1z\n# # kept .*\n# not ok 2 CPU 0")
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


class InUse(InGuest):
    """cpuflight selftest, where the module is recording"""

    scenario = "selftest-in-use"

    def assert_as_before(self, name):
        self.assertEqual(self.said(f"{name}-after"), self.said(f"{name}-before"))
        self.assertIn("buffer_size:512K", self.said(f"{name}-after"))

    def saved(self, name):
        [folder] = re.findall(r"before the tests is in /var/crash/(.*)", self.step(name).output)
        return self.out / "crash" / folder / "recording.cpuflight"

    def test_incidents_are_saved_and_the_parameters_come_back(self):
        self.assertIn("# PASSED: 5 passed", self.said("passes"))
        self.assert_as_before("passes")
        for number, text in (1, "first trouble"), (2, "second trouble"):
            self.assertIn(text, self.output("report", self.saved("passes"), f"--incident={number}"))

    def test_a_stopped_recording_is_saved_and_stays_stopped(self):
        self.assert_as_before("disabled")
        self.assertIn("enable:N", self.said("disabled-after"))
        self.assertIn("read_zero", self.output("show", self.saved("disabled")))

    def test_a_signal_puts_everything_back(self):
        for name, status in ("INT", 130), ("TERM", 143), ("HUP", 129):
            self.assertEqual(self.step(name).status, status)
            self.assertIn("Bail out! interrupted", (self.out / f"{name}.said").read_text())
            self.assert_as_before(name)

    def test_after_sigkill_the_test_still_tidies_up(self):
        """The scenario waits for that."""
        self.assertEqual(self.step("KILL").status, 137)

    def test_so_does_a_closed_pipe(self):
        self.assert_as_before("closed")

    def test_on_a_terminal_it_asks_first(self):
        self.assertRegex(self.step("declined").output,
                         r"(?s)offline.*incidents.*Go on\? \[y/N\] .*nothing was tested\n\Z")
        self.assert_as_before("declined")

    def test_only_one_runs_at_a_time(self):
        self.assertIn("another cpuflight selftest is running", self.step("second").output)

    def test_an_incident_that_cannot_be_saved_stays(self):
        for name, cause in ("full", "cannot be saved.*No space"), ("held", "cannot be unloaded"):
            self.assertEqual(self.step(name).status, 1)
            self.assertRegex(self.step(name).output, cause)
            self.assert_as_before(name)
        self.assertIn("incidents: 2", self.said("kept"))


class StockDriver(InGuest):
    scenario, machine = "selftest-stock-driver", TRBE

    def test_it_has_the_trace_buffers_before_and_after_but_not_between(self):
        self.assertIn("# PASSED: 5 passed", self.said("passes"))
        self.assertEqual([self.said("before"), self.said("after")], ["trbe0\ntrbe1"] * 2)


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

    def without_hardware(self, target, directory):
        if self.run_tool("status").returncode != 3:
            self.skipTest("this host has trace hardware, and the tests load no module on a host")
        with cache.lock("kselftest-x86"), cache.lock("tools-x86"):
            return run(["make", "-s", f"-j{JOBS}", "-C", directory, target], with_errors=True)

    def test_run_tests(self):
        self.assert_only_skips(self.without_hardware("run_tests", SELFTESTS), NO_HARDWARE)

    @unittest.skipIf(os.geteuid(), "make hwtest would ask for a password")
    def test_hwtest(self):
        self.assertIn(NO_HARDWARE, self.without_hardware("hwtest", CHECKOUT))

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
