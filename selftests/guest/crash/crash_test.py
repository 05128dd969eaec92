#!/usr/bin/env python3
# SPDX-License-Identifier: GPL-2.0-or-later
"""Crashes that need more than the matrix gives them, and what the report makes of them."""

import re
import subprocess

from harness import ktap, tool
from harness.guest import ETR, TRBE, GuestTest
from harness.insnlog import InsnLog, stretches


class Crash:
    scenario = "crash"
    cpus = 2
    more = []

    @classmethod
    def setUpClass(cls):
        cls.options = ["--insn-log", "--cpus", str(cls.cpus), *cls.more]
        cls.variables = f"crash='{cls.action}'"
        super().setUpClass()

    def setUp(self):
        super().setUp()
        self.report = self.records("report", self.vmcore)
        self.culprit = [record for record in self.report[2:] if record["cpu"] == self.cpus - 1]

    def test_every_cpu_froze(self):
        self.assertEqual((self.report[0]["cause"], self.report[0]["cpu"]),
                         (self.cause, self.cpus - 1))
        self.assertEqual([(record["stopped_by"], record["exact_end"]) for record in self.report
                          if record["type"] == "cpu"], [(self.cause, True)] * self.cpus)
        self.assertFalse(any(InsnLog(self.out, cpu).still_tracing for cpu in range(self.cpus)))

    def test_the_report_leaves_out_the_handlers_and_the_recorder(self):
        self.assertEqual([record for record in self.report
                          if record.get("module") == "cpuflight" or record.get("name") == "NMI"
                          or record.get("function") in ("oops_enter", "exc_page_fault",
                                                        "el1_abort")], [])


class Panic612(Crash, GuestTest):
    """The matrix has page-table isolation on."""

    kernel = "6.12"
    action = cause = "panic"
    more = ["--append", "pti=off"]

    def test_it_ends_in_panic(self):
        self.assertEqual(tool.functions(self.culprit, 1)[-2:], ["crashtest_panic", "panic"])


class PanicTrbe16K(Panic612):
    """With pages of 16K."""

    machine, kernel = TRBE, "6.12-16k"
    more = []


class Spinning(Crash, GuestTest):
    action, cause = "spinners panic", "panic"
    cpus = 3

    def test_cpus_with_interrupts_off_are_caught_in_their_loop(self):
        for cpu in 0, 1:
            [summary] = [record for record in self.report
                         if record["type"] == "cpu" and record["cpu"] == cpu]
            self.assertEqual(summary["comm"], f"spinner/{cpu}")
            self.assertIn("crashtest_step_a", tool.functions(self.report, cpu))


class MaskedTrbe(GuestTest):
    """arm64 has no NMI for us to send, so CPU 0 spins on, into the capture kernel."""

    scenario, machine = "crash", TRBE
    tool = tool.PLAIN
    variables = "crash='spinners panic' ring=1M"

    def test_it_is_decoded_and_has_no_exact_end(self):
        report = self.records("report", self.vmcore)
        self.assertEqual([(record["comm"], record["stopped_by"], record["exact_end"])
                          for record in report if record["type"] == "cpu"],
                         [("sh", "panic", True), ("spinner/0", "unanswered", False)])
        self.assertIn("crashtest_step_a", tool.functions(report, 0))
        self.assertRegex(self.output("report", self.vmcore),
                         r"CPU 0 .*no exact end\n(  on this.*\n)?  it did not answer")

    def test_no_path_is_spliced_from_two_laps(self):
        calls = {record.get("function"): record["address"][2:] + "\n"
                 for record in self.records("report", self.vmcore) if record["type"] == "call"}
        text = self.output("show", self.vmcore, "--cpu", 0, "--level", "branches",
                           "--format", "addresses", stderr=subprocess.STDOUT)
        # Now and then two seams have no timestamp between them, and only the code shows them.
        self.assertIn([gap for gap in re.findall(r"gap \((.*)\)", text) if gap != "never stopped"],
                      ([], ["code mismatch"], ["no code"], ["bad packet"]))

        # The first and the last of a stretch are cut short.
        runs = [[part.count(calls["crashtest_step_a"])
                 for part in stretch.split(calls["crashtest_step_b"])[1:-1]]
                for stretch in stretches(text)]
        steps = [(b - a) % 1000 for run in runs for a, b in zip(run, run[1:])]
        self.assertEqual(steps.count(1), len(steps))
        self.assertGreater(len(steps), 100)
        ktap.note(f"{len(steps)} rounds in order, in {len(runs)} stretches")

    def test_the_crashing_cpu_keeps_its_history(self):
        self.assertEqual(tool.functions(self.records("show", self.vmcore, "--last", 5), 1)[-2:],
                         ["crashtest_panic", "panic"])


class MaskedEtr(MaskedTrbe):
    machine = ETR


class StuckInAnNmi(MaskedTrbe):
    machine = "x86"
    options, variables = ["--append", "mitigations=off"], "crash='in-nmi panic' ring=1M"


if __name__ == "__main__":
    ktap.main()
