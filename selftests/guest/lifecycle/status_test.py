#!/usr/bin/env python3
# SPDX-License-Identifier: GPL-2.0-or-later
"""cpuflight status finds what is amiss, and only that."""

import json

from harness import ktap, tool
from harness.guest import ETR, TRBE, GuestTest


class Anywhere:
    """What holds on each machine. The faults are those of its programs, which are Debian 12's."""

    scenario = "status"
    tool = tool.PLAIN
    faults, other_faults = set(), set()

    def records(self, name):
        return [json.loads(line) for line in self.step(name).output.splitlines()]

    def findings(self, name):
        *records, last = self.records(name)
        findings = [record for record in records if record["type"] == "finding"]
        verdicts = [finding["verdict"] for finding in findings]
        ready = "problem" not in verdicts
        self.assertEqual(last, {"type": "status", "ready": ready} | {
            f"{kind}s": verdicts.count(kind) for kind in ("problem", "warning", "unknown")})
        self.assertEqual(self.step(name).status, 0 if ready else 1)
        for finding in findings:
            self.assertEqual("remedy" in finding, finding["verdict"] != "ok", finding)
        return findings

    def checks(self, name, verdict):
        return {found["check"] for found in self.findings(name) if found["verdict"] == verdict}

    def assert_found(self, name, check, verdict, text, remedy=""):
        [found] = [found for found in self.findings(name)
                   if (found["check"], found["verdict"]) == (check, verdict)]
        self.assertIn(text, found["text"])
        self.assertIn(remedy, found.get("remedy", ""))
        return found

    def histories(self, name, kind="history"):
        return {record["cpu"]: record["history_ns"] for record in self.records(name)
                if record["type"] == kind and record.get("history_ns")}

    def test_ready(self):
        self.assertEqual([self.checks("ready", kind) for kind in ("problem", "warning", "unknown")],
                         [set(), self.faults, set()])
        self.assert_found("ready", "hardware", "ok", self.backend)
        self.assert_found("ready", "hooks", "ok", " oops_enter ")
        self.assert_found("ready", "kdump", "ok", "192 MiB")
        self.assertEqual(self.assert_found("ready", "cpus", "ok", "recording")["cpus"], [0, 1])
        self.assertEqual(set(self.histories("ready")), {0, 1})

    def test_text(self):
        text = self.said("text")
        self.assertRegex(text, r"\nok +cpus +CPUs 0-1: recording, timing=(medium|fine) sync_")
        self.assertRegex(text, r"\nok +history +from [\d.]+ .?s on CPU . to [\d.]+ .?s on CPU .\n")
        self.assertRegex(text, r"\nunknown +lockdown .*\n +-> mount -t securityfs")
        self.assertRegex(text, r"\n\nReady: 0 problems, \d warnings?, 1 unknown\Z")

    def test_not_loaded(self):
        self.assertEqual(self.checks("unloaded", "problem"), {"module"})
        self.assert_found("unloaded", "module", "problem", "not loaded", "modprobe cpuflight")
        self.assert_found("refused", "module", "problem", r"timing=\x1boften: give auto")

    def test_disabled(self):
        self.assertEqual(self.checks("disabled", "problem"), {"module"})
        self.assert_found("disabled", "module", "problem", "disabled", "parameters/enable")

    def test_the_history_is_the_reports(self):
        ours, reports = self.histories("disabled"), self.histories("report", "cpu")
        self.assertTrue(reports)
        for cpu, history in reports.items():
            # A report leaves out the last steps, which are the recorder's own.
            self.assertTrue(history <= ours[cpu] < history + 1e9, (history, ours[cpu]))

    def test_other_versions_of_the_programs(self):
        self.assertEqual(self.checks("other-versions", "warning"), self.other_faults)
        self.assert_found("other-versions", "kexec", "ok", "2.0.100")


class Status(Anywhere, GuestTest):
    kernel, backend = "6.12", "Intel PT"
    faults, other_faults = {"makedumpfile"}, {"crash"}
    options = ["--append", "mitigations=off"]

    def test_wrong_usage(self):
        self.assert_refused(["status", "vmcore"], "unexpected argument", status=2)
        self.assert_refused(["status", "--format", "addresses"], "text or json", status=2)

    def test_known_faults(self):
        self.assert_found("ready", "makedumpfile", "warning", "1.7.2 drops slab pages")
        self.assert_found("other-versions", "crash", "warning", "8.0.2 cannot open", "8.0.6")
        self.assert_found("warnings", "kexec", "unknown", "gives no version")

    def test_warnings_leave_it_ready(self):
        self.assertEqual(self.checks("warnings", "problem"), set())
        for check, text, remedy in [("trigger_on", "without oops,", "parameters/trigger_on"),
                                    ("panic_on_oops", "no vmcore", "kernel.panic_on_oops=1"),
                                    ("incident", "kept", "parameters/rearm"),
                                    ("kcore", "no /proc/kcore", "CONFIG_PROC_KCORE")]:
            self.assert_found("warnings", check, "warning", text, remedy)
        self.assertIn(([1], "not recording, offline"),
                      [(found.get("cpus"), found["text"]) for found in self.findings("warnings")])

    def test_the_history_needs_no_code(self):
        self.assertEqual(set(self.histories("warnings")), {0, 1})

    def test_the_files_are_out_of_reach(self):
        self.assert_found("not-root", "module", "problem", "cannot be told", "as root")
        self.assert_found("not-root", "kdump", "ok", "loaded")
        self.assert_found("no-debugfs", "module", "problem", "cannot be told", "mount -t debugfs")

    def test_many_cpus_are_grouped(self):
        vmx, perf, hung, left_out = [5, *range(40, 50)], [7], [61], [62, 63]
        groups = [found for found in self.findings("many") if found["check"] == "cpus"]
        self.assertEqual([(found["verdict"], found["cpus"]) for found in groups],
                         [("ok", sorted({*range(64)} - {*vmx, *perf, *hung, *left_out})),
                          ("problem", vmx), ("problem", perf), ("problem", hung),
                          ("warning", left_out)])
        self.assertIn("enable_virt_at_load=0", groups[1]["remedy"])
        self.assertIn("perf is using", groups[2]["text"])
        self.assertIn("lockup", groups[3]["remedy"])
        self.assertIn(" CPUs 0-4,6,8-39,50-60: recording", self.step("many-text").output)
        self.assert_found("none", "cpus", "problem", "no CPU is recording")

    def test_without_ftrace(self):
        self.assert_found("no-ftrace", "hooks", "warning", "ftrace was off", "ftrace_enabled=1")

    def test_guests(self):
        self.assert_found("ready", "guests", "ok", "none")
        self.assert_found("many", "guests", "warning", "get into the rings")

    def test_lockdown(self):
        self.assert_found("integrity", "lockdown", "ok", "integrity")
        self.assert_found("integrity", "history", "ok", "on CPU")
        self.assertEqual(self.checks("confidentiality", "problem"), set())
        self.assert_found("confidentiality", "lockdown", "warning", "only from a vmcore")
        self.assert_found("confidentiality", "history", "unknown", "not permitted", "lockdown")
        self.assert_found("unsigned", "module", "problem", "unsigned module loading is restricted")

    def test_no_kdump(self):
        self.assert_found("no-kdump", "kdump", "problem", "no capture kernel", "kexec -p")
        self.assert_found("no-crashkernel", "kdump", "problem", "no memory", "crashkernel=")


class StatusTrbe(Anywhere, GuestTest):
    machine, kernel, backend = TRBE, "6.12", "TRBE"
    faults, other_faults = {"makedumpfile"}, {"makedumpfile", "crash"}

    def test_known_faults(self):
        self.assert_found("ready", "makedumpfile", "warning", "1.7.2 refuses", "/proc/vmcore")
        self.assert_found("other-versions", "makedumpfile", "warning", "1.7.6 refuses")

    def test_the_stock_driver_is_in_the_way(self):
        self.assert_found("stock-driver", "module", "problem", "has TRBE", "rmmod coresight_trbe")


class StatusEtr(Anywhere, GuestTest):
    machine, backend = ETR, "TMC-ETR"
    faults = {"kexec"}

    def test_known_faults(self):
        self.assert_found("ready", "kexec", "warning", "2.0.25 makes an unreadable vmcore")

    def test_a_driver_for_hardware_that_is_not_there_is_not_blamed(self):
        self.assert_found("stock-driver", "module", "problem", "not loaded", "if that is refused")


if __name__ == "__main__":
    ktap.main()
