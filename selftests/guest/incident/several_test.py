#!/usr/bin/env python3
# SPDX-License-Identifier: GPL-2.0-or-later
"""Several incidents with the default triggers: who gets room, storms, shortage, and panics."""

import json
import os
import re

from harness import ktap, tool
from harness.guest import ETR, TRBE, ResumedTest

WARNINGS = int(os.environ.get("WARNINGS", 100))


class Scenario(ResumedTest):
    scenario = "test-modules"
    tool = tool.DIFFERENTIAL
    timeout = 240 + WARNINGS // 20

    def listed(self, name):
        return [(record["cause"], record["count"])
                for record in map(json.loads, self.said(name).splitlines())]

    def assert_names(self, pattern, *source):
        """The report's first lines"""
        self.assertRegex("\n".join(self.output("report", *source).splitlines()[:15]), pattern)

    def assert_within_budget(self, name):
        status = self.status(name)
        self.assertLessEqual(int(status["memory_incidents"]), 3 * 2 * int(status["buffer_size"]))


class Several:
    def test_who_gets_room(self):
        self.resume("room", dump="qemu")
        kept = [("warn", 3), ("warn", 1), ("request", 1)]
        self.assertEqual(self.listed("full"), [*kept, ("warn", 1)])
        for name in "displaced", "muted":
            self.assertEqual(self.listed(name), [*kept, ("bug", 1)])
        self.assertEqual(self.listed("rearmed"), [*kept[1:], ("bug", 1)])
        self.assertEqual((self.out / "first").read_bytes(), (self.out / "first-later").read_bytes())
        self.assert_within_budget("status")

        for number, function in enumerate(["warn", "warn_on", "request", "atomic"], 1):
            self.assert_names(rf"crashtest_{function}\b", f"--incident={number}",
                              self.out / "running")
            if number > 1:
                self.assertEqual(
                    self.addresses(f"--incident={number}", self.out / "running", "--cpu", 1),
                    self.addresses(f"--incident={number - 1}", self.vmcore, "--cpu", 1))
        self.assertIn("only part of the trace",
                      self.output("report", "--incident=3", self.out / "running"))

    def test_two_warnings_and_an_oops_in_one_system_call(self):
        self.resume("pair", "second='warn loop warn-on null'", dump="qemu")
        self.assert_names(r"  at crashtest_warn\+", "--incident=1", self.vmcore)
        self.assert_names(r"  at crashtest_warn_on\+", "--incident=2", self.vmcore)
        self.assert_names(r"  at crashtest_null\+", self.vmcore)
        self.assertIn("crashtest_loop", self.output("show", "--incident=2", self.vmcore))
        self.assertNotIn("crashtest_null", self.output("show", "--incident=2", self.vmcore))

    def test_a_storm_and_then_a_lockup_with_the_collector(self):
        self.resume("storm", f"warnings={WARNINGS}", dump="none")
        self.assertEqual([cause for cause, _ in self.listed("list")], ["warn", "softlockup"])
        self.assertEqual(self.listed("list")[0][1], WARNINGS)
        self.assert_within_budget("status")
        self.assertEqual([(self.out / name).read_text() for name in ("ended", "errors")],
                         ["0\n", ""])

        saved = {file.name.split("-")[3]: file for file in (self.out / "kept").iterdir()}
        self.assertEqual(len((self.out / "names").read_text().split()), 3)
        for cause, function in ("warn", "warn"), ("softlockup", "hog"), ("bug", "atomic"):
            self.assert_names(rf"crashtest_{function}\b", saved[cause])
        self.assertRegex(self.output("report", "--log", saved["warn"]),
                         r"-- time 0 --\n.*cut here.*\n.* crashtest\n")

    def test_with_no_memory_each_keeps_its_own_cpu(self):
        self.resume("several-no-memory", dump="none")
        self.assertEqual((self.said("kills"), self.status("short")["memory_incidents"]),
                         ("oom_kill 0", "0"))
        for number, function in enumerate(["warn", "atomic", "request"], 1):
            source = self.out / str(number), "--code", self.out / "code"
            self.assert_names(rf"crashtest_{function}\b", *source)
            self.assertEqual(self.records("report", *source)[0].get("partial", False), number > 1)
        self.assert_recording("plenty")

    def assert_stall(self, action, words, function):
        self.resume("rcu-stall", f"stall={action}", dump="none")
        self.assertIn(words, " ".join(self.step("stall").log))
        self.assert_names(rf"(?s)an RCU stall.*\n\n(CPU 1|Task) .*{function}\b",
                          self.out / "incident")

    def test_a_cpu_holds_up_an_expedited_grace_period(self):
        if self.kernel.endswith("-rt"):
            self.skipTest("PREEMPT_RT has none after boot")
        self.assert_stall("stall-expedited", "expedited stalls", "crashtest_hog")
        self.assert_names("expedited stalls", self.out / "incident")

    def assert_is_the_crash(self, action, settings, cause, function):
        self.resume("fatal", f"action={action} settings='{settings}'", dump="qemu")
        for source in [self.vmcore], [self.out / "console.log", "--code", self.out / "code"]:
            self.assertEqual(self.records("report", *source)[0]["cause"], cause)
            self.assert_names(rf"{function}\b", *source)
        self.assertEqual(self.records("incidents", self.vmcore), [])

    def test_a_soft_lockup_that_panics(self):
        self.assert_is_the_crash("hog", "softlockup_panic:1 watchdog_thresh:1", "softlockup",
                                 "crashtest_hog")

    def test_warnings_that_panic(self):
        for action in "warn", "warn-on", "atomic":
            self.assert_is_the_crash(action, "panic_on_warn:1", action.partition("-")[0]
                                     .replace("atomic", "bug"),
                                     f"crashtest_{action.replace('-', '_')}")

    def test_a_hung_task_that_panics(self):
        self.resume("fatal", "action=sleep settings='hung_task_panic:1 hung_task_timeout_secs:1'",
                    dump="qemu")
        self.assert_names(r"(?s)a hung task.*\nTask sleeper .*crashtest_sleeper", self.vmcore)

    def test_a_repeat_that_panics_ends_at_its_cause(self):
        self.run_script(". ./lib.sh; insmod cpuflight.ko; on 1 warn-on; wait_for has_incident\n"
                        "put 1 /proc/sys/kernel/panic_on_warn; on 1 warn-on", dump="qemu")
        self.assert_names(r"(?s)a panic.*panic_on_warn.*  at crashtest_warn_on\+", self.vmcore)


class PreemptibleRcu:
    def test_a_task_holds_up_rcu(self):
        if self.kernel == "5.10":
            self.skipTest("it is built without CONFIG_PREEMPT_RCU, so no reader is ever preempted")
        self.assert_stall("stall-preempted", "Tasks blocked on", "crashtest_stall_preempted")


class X86(Several, PreemptibleRcu, Scenario):
    kernel = "6.12"


class Trbe(Several, Scenario):
    machine, kernel = TRBE, "6.12"


class Etr(Several, Scenario):
    machine = ETR


class Isolated:
    append = ["nohz_full=1 isolcpus=domain,managed_irq,1 irqaffinity=0 nowatchdog"]

    def counts(self, name):
        return {line: count for line, count
                in re.findall(r"^ *(\w+): +\d+ +(\d+) ", (self.out / name).read_text(), re.M)}

    def test_it_is_interrupted_only_if_it_is_accused(self):
        self.resume("spared", dump="none")
        self.assertEqual(self.counts("after"), self.counts("before"))
        for name, cause in ("incident", None), ("accused", "rcu_stall"):
            records = self.records("report", self.out / name, "--code", self.out / "code")
            self.assertEqual([record.get("stopped_by") for record in records
                              if record["type"] == "cpu" and record["cpu"] == 1], [cause])


class IsolatedX86(Isolated, Scenario):
    kernel = "6.12"


class IsolatedTrbe(Isolated, Scenario):
    machine = TRBE


if __name__ == "__main__":
    ktap.main()
