#!/usr/bin/env python3
# SPDX-License-Identifier: GPL-2.0-or-later
"""The short form of make stress, on the stock kernels."""

import json
import re

from harness import ktap, tool
from harness.guest import ETR, TRBE, GuestTest

REPORT = re.compile(r"BUG|WARNING|ODEBUG|Oops|Call [Tt]race|INFO: (?!NMI handler)|NMI received"
                    r"|kmemleak: (?!Kernel memory leak detector init)"
                    r"|cpuflight: (?!.*taint|ftrace is off|reserved RAM holds no recording"
                    r"|kept an incident|dropped the incident)")
# A machine check, a bad page, an oops, a warning and a soft lockup
TAINTS = sum(1 << bit for bit in (4, 5, 7, 9, 14))
CAUSES = {"request", "function", "message"}
OPERATIONS = ("snapshot cpu_snapshot raw_trace status_file incident incident_read rearm trigger_on "
              "later_incidents off_and_on hotplug sleep_and_wake meddle all_recording "
              "trigger-in-task trigger-in-interrupt").split()


def reports(log):
    return [line for line in log.splitlines() if REPORT.search(line)]


class Stress(GuestTest):
    scenario, hardware = "stress", "pmu"
    tool = tool.PLAIN
    cycles, seconds, cpus = 2, 5, 2
    more_options = ["--timeout", "400"]
    command_line = "mitigations=off"
    threads = True

    @classmethod
    def setUpClass(cls):
        cls.options = ["--dump", "none", "--cpus", str(cls.cpus), *cls.more_options, "--append",
                       cls.command_line]
        cls.variables = f"loads={cls.cycles} seconds={cls.seconds}"
        super().setUpClass()

    def read(self, name):
        return (self.out / name).read_text()

    def log(self, start, end):
        """The console between two of the scenario's phases."""
        self.assertIn(f"stress: {start}", self.console)
        return self.console.partition(f"stress: {start}")[2].partition(f"stress: {end}")[0]

    def report(self, name):
        result = self.run_tool("report", self.out / name, "--code", self.out / "code",
                               "--format", "json")
        self.assertEqual((result.returncode, result.stderr), (0, ""), name)
        return [json.loads(line) for line in result.stdout.splitlines()]

    def test_the_kernel_reports_nothing(self):
        self.assertEqual(reports(self.log("cycles", "checker_faults")), [])
        self.assertEqual(int(self.read("tainted")) & TAINTS, 0)

    def test_the_work_was_done(self):
        counts = {name: int(count)
                  for count, name in map(str.split, self.read("counts").splitlines())}
        ktap.note(", ".join(f"{name} {count}" for name, count in counts.items() if name != "rest"))
        self.assertEqual((self.read("failed"), self.read("errors")), ("", ""))
        self.assertNotIn(": line ", self.console.partition("stress: checker_faults")[0])
        self.assertEqual((counts["load"], counts["unload"]), (self.cycles, self.cycles))
        for name in OPERATIONS + ["trigger-in-nmi"] * (self.machine == "x86"):
            self.assertGreaterEqual(counts.get(name, 0), max(1, self.seconds // 60), name)

    def test_nothing_is_left(self):
        for name in "after-cycles", "after-work":
            self.assertEqual(self.said(name), f"tracing {'0' * self.cpus}\n0")

    def test_what_was_read_meanwhile_decodes(self):
        for kind, causes in [("snapshot", {"snapshot", *CAUSES}), ("incident", CAUSES)]:
            names = [file.name for file in self.out.glob(f"{kind}-*")]
            self.assertTrue(names)
            for name in names:
                self.assertIn(self.report(name)[0]["cause"], causes, name)

    def test_it_still_records(self):
        records = self.report("last")
        self.assertEqual(tool.functions(records, 1)[-2:], ["crashtest_step_a", "crashtest_step_b"])
        self.assertEqual(records[0]["cpus"], self.cpus)


class StressTrbe(Stress):
    machine, kernel = TRBE, "6.12"


class StressEtr(Stress):
    machine = ETR


if __name__ == "__main__":
    ktap.main()
