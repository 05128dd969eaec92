#!/usr/bin/env python3
# SPDX-License-Identifier: GPL-2.0-or-later
"""A nohz_full core that polls is left alone, and its ring has its every interrupt."""

import json
from collections import Counter

from harness import ktap, tool
from harness.guest import TRBE, GuestTest
from harness.interrupts import CALLS, CAUSES, ISOLATING, Interrupts
from lablib.clock import OWN_TSC_KHZ

# The test's own interrupt takes 30 ms.
NOTICED_MS = 25


class Isolated(Interrupts):
    scenario = "isolated"

    @classmethod
    def setUpClass(cls):
        cls.options = ["--dump", "none", "--append", ISOLATING]
        cls.variables = f"delay={NOTICED_MS * cls.khz}"
        super().setUpClass()

    def own(self, command, *args):
        return self.records(command, self.out / "own", "--code", self.out / "code", *args)

    def test_its_entries_are_those_that_the_kernel_counted(self):
        *rows, _ = self.own("stat", "--by", "entry")
        found = Counter()
        for row in rows:
            print("#", row["count"], row["cause"], row.get("function", ""), row.get("worst_ns"))
            found[row["cause"] if row["cause"] in CAUSES.values() else "other"] += row["count"]
        counted = self.between("start", "end")
        print("# /proc/interrupts:", dict(counted))
        # What came just as the trace began or ended may be in it. The calls then are ours.
        unsure = self.between("end", "after-end") - Counter({CALLS: 2})
        unsure += Counter({**self.between("before-start", "start"), CALLS: 0})
        self.assertEqual((counted - found, found - counted - unsure), ({}, {}))
        self.assertLessEqual({line["cause"] for line in self.own("show") if line["type"] == "gap"},
                             self.gaps)

    def test_the_intruder_is_named_and_timed(self):
        [row] = [row for row in self.own("stat", "--by", "entry")
                 if row.get("function") == "crashtest_intruder"]
        self.assertEqual((row["cause"], row["count"], row["timed"]), (CALLS, 1, 1))
        self.assertGreater(row["worst_ns"], 29e6)
        self.assertLess(row["time_ns"], -55e9)
        self.assertRegex(self.output("stat", self.out / "own", "--code", self.out / "code",
                                     "--by", "entry"),
                         r"\n  1 +1 +([\d.]+ m?s) +\1 +-[\d.]+ s  function call IPI: crashtest_int")

    def test_the_applications_own_counter_values_lead_to_it(self):
        [worst] = [row["worst_ns"] for row in self.own("stat", "--by", "entry")
                   if row.get("function") == "crashtest_intruder"]
        hits = []
        for line in (self.out / "delays").read_text().splitlines():
            before, after = map(int, line.split())
            ns = (after - before) * 10**6 // self.khz
            shown = self.run_tool("show", self.out / "own", "--code", self.out / "code", "--around",
                                  f"{(before + after) // 2},{ns // 2}ns").stdout
            if "crashtest_intruder" in shown:
                hits.append(ns)
                break
        self.assertGreater(hits[0], 0.99 * worst)

    def test_nothing_recurs(self):
        """The kernel has a few of its own, for the processes that come and go on CPU 0."""
        self.assertLess(self.between("start", "end").total(), 30)

    def test_only_its_own_snapshot_interrupts_it(self):
        self.assertEqual([row for row in self.own("stat", "--by", "entry")
                          if row.get("module") == "cpuflight"], [])
        self.assertGreaterEqual(self.between("end", "after-end")[CALLS], 2)
        self.assertIn("CPU 0", (self.out / "report").read_text())
        self.assertRegex(self.said("status"),
                         "cpu0: recording, timing=(medium|fine).*\ncpu1: .*=coarse")

        whole = self.records("report", self.out / "whole", "--code", self.out / "code")
        self.assertEqual([record.get("stopped_by") for record in whole if record["type"] == "cpu"],
                         ["snapshot", None])
        by_name = [json.loads(line) for line in self.said("by-name").splitlines()]
        self.assertEqual((by_name[1]["cpu"], by_name[1]["stopped_by"]), (1, "snapshot"))


class X86(Isolated, GuestTest):
    kernel, khz, tool = "6.12", OWN_TSC_KHZ, tool.DIFFERENTIAL
    gaps = set()


class Trbe(Isolated, GuestTest):
    machine, khz, tool = TRBE, 62_500, tool.DIFFERENTIAL
    # A tick may follow the scenario's patch at once.
    gaps = {"code changing"}


if __name__ == "__main__":
    ktap.main()
