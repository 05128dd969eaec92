#!/usr/bin/env python3
# SPDX-License-Identifier: GPL-2.0-or-later
"""cpuflight collect, on a machine under load."""

import os

from harness import ktap, tool
from harness.guest import TRBE, GuestTest
from harness.tool import ToolTest


class Collect:
    scenario = "collect"
    options = ["--dump", "none"]
    tool = tool.DIFFERENTIAL

    def text(self, name):
        return (self.out / name).read_text()

    def test_all_three_are_delivered_though_the_command_fails_once(self):
        names = self.text("names").split()
        self.assertEqual(sorted(os.listdir(self.out / "sent")), names)
        reports = [self.records("report", self.out / "sent" / name) for name in names]
        self.assertEqual([(report[0]["cause"], report[0]["cpu"]) for report in reports],
                         [("request", 1), ("warn", 1), ("request", 1)])
        self.assertEqual(self.text("errors"), "cpuflight: the command failed with status 7; "
                                              "trying the incident again in 1 s\n")

    def test_recording_goes_on_and_the_incident_stays_while_a_command_fails_or_hangs(self):
        self.assertRegex(self.text("while-failing"), "state: running\nincident: kept\n")
        self.assertIn("it took longer than --timeout", self.text("slow-errors"))
        self.assert_recording("slow")
        self.assertEqual(self.state("slow")[1]["incident"], "kept")

    def test_it_is_one_thread_that_does_not_wake_when_idle(self):
        self.assertEqual(self.said("still-idle"), self.said("idle"))
        self.assertEqual(len(self.said("threads").split()), 1)

    def test_snapshots_make_way_for_an_incident_but_it_for_nothing(self):
        [kept] = (self.out / "kept").iterdir()
        self.assertRegex(kept.name, r"\Aincident-\d{8}T\d{6}\.\d{3}Z\.cpuflight\Z")
        report = self.records("report", kept)
        self.assertEqual((report[0]["cause"], report[0]["cpus"]), ("request", 2))
        self.assertRegex(self.text("kept-errors"), "no room for .*; trying the incident again")
        self.assertIn("incident: kept", self.said("full"))

    def test_a_command_that_is_down_keeps_nothing_from_the_directory(self):
        self.assertEqual(len(self.said("both").split()), 3)

    def test_it_needs_the_module(self):
        self.assertEqual(self.step("unloaded").status, 1)
        self.assertIn("cpuflight.ko is not loaded", self.step("unloaded").output)


class X86(Collect, GuestTest):
    pass


class Trbe(Collect, GuestTest):
    machine = TRBE


class Usage(ToolTest):
    def test_wrong_usage(self):
        for args, cause in [([], "give -o DIR, --exec COMMAND, or both"),
                            (["--exec", ""], "give a command"),
                            (["-o", "x", "--interval", "10"], "in s, min or h"),
                            (["-o", "x", "--interval", "5ms"], "a second or more"),
                            (["-o", "x", "--max-size", "100"], "in K, M, G or T"),
                            (["-o", "x", "--max-size", "1,5G"], "in K, M, G or T"),
                            (["-o", "x", "vmcore"], "unexpected argument")]:
            self.assert_refused(["collect", *args], cause, 2)

    def test_sizes_and_times_as_people_type_them(self):
        for size, time in ("500m", "5min"), ("2 GiB", "1 h"), ("1TB", "30S"):
            self.assert_refused(["collect", "--max-size", size, "--interval", time], "give -o", 2)


if __name__ == "__main__":
    ktap.main()
