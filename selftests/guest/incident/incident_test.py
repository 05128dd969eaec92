#!/usr/bin/env python3
# SPDX-License-Identifier: GPL-2.0-or-later
"""Events that the kernel survives: the first is kept, the rest are counted."""

import json

from harness import ktap, tool
from harness.guest import ETR, TRBE, GuestTest


class Incidents(GuestTest):
    scenario = "incident"
    kernel = "6.12"
    tool = tool.PLAIN
    options = ["--timeout", "400", "--append",
               "mitigations=off slub_debug=FZ,crashtest kfence.sample_interval=100"]
    # The name of the file, and then its cause, its reason, and CPU 1's last functions
    kept = {
        "oops": ("oops", None, ["crashtest_null"]),
        "warn": ("warn", "__warn_printk", ["crashtest_warn", "__warn_printk"]),
        "corruption": ("corruption", "bad_page", ["bad_page"]),
        "slab": ("corruption", "slab_bug", ["slab_bug"]),
        "kfence": ("corruption", "kfence_report_error", ["kfence_report_error"]),
        "rcu_stall": ("rcu_stall", "rcu_stall_warning", []),
        "softlockup": ("softlockup", "watchdog_timer_fn", ["print_modules"]),
        "function": ("function", "crashtest_step_b", ["crashtest_step_a", "crashtest_step_b"]),
        "request": ("request", r"asked by \x1bcrashtest", ["crashtest_step_a"]),
        "nmi": ("request", "in an NMI", ["crashtest_nmi_requester"]),
    }

    def read(self, command, *args):
        result = self.run_tool(command, *args, "--format", "json")
        self.assertEqual(result.returncode, 0, result.stderr)
        return [json.loads(line) for line in result.stdout.splitlines()], result.stderr

    def assert_is(self, records, name):
        cause, reason, last = self.kept[name]
        self.assertEqual([records[0].get(key) for key in ("cause", "reason", "cpu")],
                         [cause, reason, 1])
        self.assertEqual([record["exact_end"] for record in records if record["type"] == "cpu"],
                         [True, True])
        functions = tool.functions(records, 1)
        self.assertEqual(functions[len(functions) - len(last):], last)
        ours = {"cpuflight_trigger", "cf_event_survivable", "hook_trigger_site"}
        self.assertFalse(ours & {*functions})

    def counts(self, name):
        tracing, status = self.state(name)
        return tracing, status["state"], status["incident"], int(status["triggers"])

    def test_each_kind_is_kept_up_to_its_cause(self):
        for name in self.kept:
            with self.subTest(name):
                self.assert_is(self.read("report", self.out / name, "--code", self.vmcore)[0], name)

    def test_the_hardware_is_on_after_a_storm(self):
        self.assertEqual(self.said("storm"), "11")

    def test_a_warning_is_kept_and_each_later_event_counts_once(self):
        self.assertEqual((self.out / "warn").read_bytes(), (self.out / "warn-later").read_bytes())
        self.assertEqual(self.counts("later"), ("11", "running", "kept", 3))

    def test_a_later_vmcore_has_the_incident_and_the_crash(self):
        self.assert_is(self.records("report", "--incident", self.vmcore), "oops")
        records, remarks = self.read("report", self.vmcore)
        self.assertEqual(tool.functions(records, 1)[-1], "panic")
        self.assertIn("also holds an earlier incident", remarks)


class IncidentsTrbe(Incidents):
    machine = TRBE
    kept = {name: value for name, value in Incidents.kept.items() if name != "nmi"}


class IncidentsEtr(Incidents):
    machine, kernel = ETR, "6.1"
    # Debian's 6.1 has no KFENCE.
    kept = {name: value for name, value in Incidents.kept.items() if name not in ("nmi", "kfence")}


if __name__ == "__main__":
    ktap.main()
