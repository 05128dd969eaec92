#!/usr/bin/env python3
# SPDX-License-Identifier: GPL-2.0-or-later
"""Machines in a bad way: ftrace off, a CPU that does not answer, a hang, VMX, and many CPUs."""

import json
import re

from harness import ktap, tool
from harness.guest import EBUSY, ETR, TRBE, GuestTest, ResumedTest
from harness.insnlog import InsnLog, invented, stretches


def ends(records):
    return [(record["stopped_by"], record["exact_end"])
            for record in sorted(records[1:], key=lambda record: record["cpu"])
            if record["type"] == "cpu"]


class Degraded:
    scenario = "test-modules"
    tool = tool.DIFFERENTIAL
    kernel = "6.12"
    # x86 has an NMI with which to stop a CPU that does not answer.
    deaf_in_incident = ("request", True)

    def die_without_ftrace(self, death, **changes):
        self.resume("no-ftrace", f"DEATH={death}", insn_log=True, **changes)
        self.assertEqual([InsnLog(self.out, cpu).still_tracing for cpu in (0, 1)], [False, False])
        self.assertIn(f"crashtest_{death}", self.output("show", self.vmcore, "--cpu", 1))
        return self.records("report", self.vmcore)

    def test_without_ftrace_patches_are_followed_or_all_is_a_gap(self):
        self.resume("no-ftrace-patch", dump="none", insn_log=True)
        seen = self.addresses(self.out / "seen", "--untrimmed")
        self.assertIsNone(invented(seen, InsnLog(self.out, 1).text(0)))
        self.assertEqual(seen.count(f"{self.symbol('crashtest_branch'):x}\n"), 2)

        unseen = self.run_tool("show", self.out / "unseen", "--level", "insns",
                               "--format", "addresses")
        self.assertEqual((unseen.stdout, self.status("unseen")["patches"]), ("", "unseen"))
        self.assertIn("could not see patches", unseen.stderr)

    def test_a_panic_without_ftrace_and_loading_in_its_capture_kernel(self):
        records = self.die_without_ftrace("panic")
        self.assertEqual((records[0]["cause"], records[0]["cpu"], ends(records)),
                         ("panic", 1, [("panic", True)] * 2))
        self.assertRegex(" ".join(tool.functions(records, 1)[-3:]),
                         "crashtest_panic panic( vpanic)?$")

        self.assertRegex(self.step("load").ours, r"\Acpuflight: ftrace is off: .*reload\)\Z")
        tracing, status = self.state("loaded")
        self.assertEqual((tracing, status["state"], status["hooked_by"], status["patches"]),
                         ("11", "running", "notifiers", "seen"))
        self.assertIn(EBUSY, self.step("warn").output)
        self.assertIn("trigger_on=warn: ftrace is off", self.step("warn").ours)
        self.assertIn("cpuflight: not recording in a capture kernel",
                      (self.out / "capture.log").read_text())

    def test_an_oops_without_ftrace(self):
        records = self.die_without_ftrace("null", dump="qemu-zlib")
        self.assertEqual((records[0]["cause"], ends(records)), ("oops", [("oops", True)] * 2))
        self.assertEqual(tool.functions(records, 1)[-1], "crashtest_null")

    def test_a_cpu_that_does_not_answer_holds_up_nothing(self):
        self.resume("irqs-off", dump="none")
        for name, other in ("snapshot", ("unanswered", False)), ("incident", self.deaf_in_incident):
            records = self.records("report", self.out / name, "--code", self.out / "code")
            self.assertEqual(ends(records), [other, (records[0]["cause"], True)])
            self.assertIn("crashtest_masked", tool.functions(records, 0))
            self.assertTrue(tool.functions(records, 1), "CPU 0 has pushed out CPU 1's history")
            self.assert_recording(f"after-{name}")
        self.assertIn("cpu1: recording", (self.out / "meanwhile").read_text())

    def test_a_hypervisors_dump_of_a_hung_guest(self):
        self.resume("hang", dump="qemu", insn_log=True)
        self.assertIn("Not frozen", self.output("report", self.vmcore))
        log = InsnLog(self.out, 1)
        decoded = self.addresses(self.vmcore, "--cpu", 1)
        self.assertEqual(set(re.findall(r"gap \((.*)\)", decoded)) - {"stall"}, {"never stopped"})
        self.assertGreater(log.length(0), 2 * decoded.count("\n"), "the ring has not wrapped")
        self.assertIsNone(invented(decoded, log.text(0)))
        self.assertGreater(max(map(len, stretches(decoded))), 100_000)
        report = self.records("report", self.vmcore, "--cpu", 1)
        self.assertIn("crashtest_hang", tool.functions(report, 1))
        self.assertEqual(report[1]["pid"], int((self.out / "pid").read_text()))


class DegradedX86(Degraded, ResumedTest):
    def test_where_vmxon_ends_tracing(self):
        self.resume("vmx", dump="none")
        why = "it cannot trace while KVM has VMX turned on"
        self.assertEqual(self.step("vmxon").ours, f"cpuflight: cannot record CPU 1: {why}")
        self.assertEqual(self.step("report").ours, "")
        self.assertEqual(ends([json.loads(line) for line in self.said("report").splitlines()]),
                         [("snapshot", True), ("vmx", True)])
        for name in "on", "replugged":
            tracing, status = self.state(name)
            self.assertEqual((tracing, status["cpu1"]), ("10", f"not recording, {why}"))
            self.assertEqual(status["cause1"], "vmx")
        self.assert_recording("off")
        self.assert_recording("off-again")


class DegradedEtr(Degraded, ResumedTest):
    machine, kernel = ETR, "6.1"
    deaf_in_incident = ("unanswered", False)


class DegradedTrbe(DegradedEtr):
    machine, kernel = TRBE, "6.12"

    def test_a_hard_lockup_that_the_kernel_survives(self):
        self.resume("hardlockup", dump="none")
        records = self.records("report", self.out / "incident")
        self.assertEqual(ends(records), [("unanswered", False), ("hardlockup", True)])
        self.assertIn("crashtest_masked", tool.functions(records, 0))
        self.assert_recording("released")


class ManyCpus(GuestTest):
    """x86 only: on two cores, an arm64 kernel with so many does not get through its boot."""

    scenario = "many"
    tool = tool.DIFFERENTIAL
    options = ["--cpus", "64", "--dump", "qemu", "--append", "mitigations=off"]

    def test_all_record_and_resume(self):
        for name in "loaded", "resumed":
            self.assertEqual(self.state(name)[0], "1" * 64)

    def test_all_stop_for_each_cause(self):
        for args, cause, cpu in [((self.out / "snapshot", "--code", self.vmcore), "snapshot", None),
                                 (("--incident", self.vmcore), "request", 33),
                                 ((self.vmcore,), "oops", 63)]:
            report = self.run_tool("report", *args, "--format", "json").stdout
            records = [json.loads(line) for line in report.splitlines()]
            self.assertEqual(ends(records), [(cause, True)] * 64)
            self.assertIn(cpu, (None, records[0]["cpu"]))

    def test_the_report_is_one_page(self):
        report = self.run_tool("report", self.vmcore).stdout
        self.assertIn("crashtest_null", report)
        self.assertRegex(report, r"\n\d\d CPUs idle")
        self.assertLess(report.count("\n"), 120)


if __name__ == "__main__":
    ktap.main()
