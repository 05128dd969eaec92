#!/usr/bin/env python3
# SPDX-License-Identifier: GPL-2.0-or-later
"""Crashes with default settings and kdump loaded, and what the report makes of them."""

from harness import ktap, tool
from harness.guest import GuestTest
from harness.insnlog import InsnLog


class Crash:
    scenario = "crash"
    cpus = 2
    more = ""

    @classmethod
    def setUpClass(cls):
        cls.options = ["--insn-log", "--cpus", str(cls.cpus),
                       "--append", f"crash={cls.action} {cls.more}"]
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
                          or record.get("function") in ("oops_enter", "exc_page_fault")], [])


class Panic61(Crash, GuestTest):
    action = cause = "panic"

    def test_it_ends_in_panic(self):
        self.assertEqual(tool.functions(self.culprit, 1)[-2:], ["crashtest_panic", "panic"])


class Panic612(Panic61):
    kernel = "6.12"
    more = "pti=off"


class BadCall(Crash, GuestTest):
    """Here the kernel goes on from the oops to panic(), and we must not resume in between."""

    kernel = "6.12"
    action, cause = "call", "oops"
    more = "crash_kexec_post_notifiers"

    def test_it_ends_at_the_call(self):
        call, fault = self.culprit[-2:]
        self.assertEqual((call["branch"], call["from_function"], call["address"], fault["name"]),
                         ("indirect call", "crashtest_call", "0x0", "page fault"))


class Spinning(Crash, GuestTest):
    action, cause = "spin", "panic"
    cpus = 3

    def test_cpus_with_interrupts_off_are_caught_in_their_loop(self):
        for cpu in 0, 1:
            [summary] = [record for record in self.report
                         if record["type"] == "cpu" and record["cpu"] == cpu]
            self.assertEqual(summary["comm"], f"spinner/{cpu}")
            self.assertIn("crashtest_step_a", tool.functions(self.report, cpu))


if __name__ == "__main__":
    ktap.main()
