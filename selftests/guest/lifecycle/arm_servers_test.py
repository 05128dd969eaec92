#!/usr/bin/env python3
# SPDX-License-Identifier: GPL-2.0-or-later
"""Arm machines record with no setting up: the sink, the ring's size, and the stock TRBE driver."""

import json

from harness import CHECKOUT, ktap, tool
from harness.guest import EINVAL, ENOMEM, ETR, NOTHING_LEFT, TRBE, GuestTest
from harness.perf import Perf

BY_TRBE, BY_ETR = "Arm ETE and TRBE", "Arm ETM and TMC-ETR"


class Findings(GuestTest):
    options = ["--dump", "none"]

    def findings(self, name):
        records = map(json.loads, self.step(f"{name}-findings").output.splitlines())
        return {record["check"]: record for record in records if "check" in record}


class Sinks:
    scenario, machine = "arm64-sinks", TRBE
    tool = tool.DIFFERENTIAL

    def assert_records(self, sink, hardware, log=""):
        self.said(sink)
        self.assertEqual(self.step(sink).ours, log)
        self.assertEqual(self.findings(sink)["hardware"]["text"], hardware)
        self.assertIn(("loop", 1000), [(record["type"], record.get("count")) for record in
                                       self.records("show", self.out / sink, "--cpu", 1)])

    def test_the_etr_can_be_chosen(self):
        self.assert_records("etr", BY_ETR)

    def test_an_unknown_sink_is_refused(self):
        self.assertIn(EINVAL, self.step("tpiu").output)
        self.assertIn("sink=tpiu: give auto", self.step("tpiu").ours)


class BothSinks(Sinks, Findings):
    hardware = "etr"

    def test_trbe_comes_first(self):
        self.assert_records("auto", BY_TRBE)
        self.assert_records("trbe", BY_TRBE)


class PageTableIsolation(Sinks, Findings):
    hardware, kernel = "etr", "6.12"
    options = [*Findings.options, "--append", "kpti=on"]
    reason = "TRBE does not work under page-table isolation"

    def test_the_etr_takes_over_and_says_why(self):
        self.assert_records("auto", f"{BY_ETR}, because {self.reason}",
                            f"cpuflight: recording by ETR, because {self.reason}")

    def test_but_not_if_trbe_is_asked_for(self):
        self.assertIn("Operation not supported", self.step("trbe").output)


class NoInterrupt(PageTableIsolation):
    hardware, kernel = "etr,no-interrupt,wrap-errata", "6.1"
    options = Findings.options
    reason = "an erratum of TRBE needs an interrupt that firmware does not describe"


class Sizes:
    scenario, machine = "arm64-sizes", ETR
    options = [*Findings.options, "--append", "cma=0"]

    def assert_has(self, name, size):
        self.assertEqual((self.said(name), self.step(name).ours), ("", ""))
        status = self.status(f"{name}-status")
        self.assertEqual((status["buffer_size"], status["spare_size"]), (str(size), str(size)))
        self.assertNotIn("shrunk_from", status)
        self.assertNotIn("rings", self.findings(name))

    def test_a_size_that_fits(self):
        self.assert_has("small", 1 << 20)

    def test_nothing_is_left_behind(self):
        self.assertEqual(self.said("default-after"), NOTHING_LEFT)
        # The funnel's own driver sets its hold time at the first use, whoever's that is.
        self.assertEqual(self.said("registers-after"),
                         self.said("registers-before").replace("funnel+0 300", "funnel+0 700"))
        self.assertLess(int(self.said("free-before")) - int(self.said("free-after")), 2048)


class NoCma(Sizes, Findings):
    def test_the_default_shrinks_and_says_so(self):
        self.said("default")
        self.assertRegex(self.step("default").ours,
                         r"\Acpuflight: each CPU has 2048K of ring, not 4096K.*cma=.*\Z")
        status = self.status("default-status")
        self.assertEqual((status["buffer_size"], status["shrunk_from"], status["cpu1"][:9]),
                         (str(2 << 20), str(4 << 20), "recording"))
        finding = self.findings("default")["rings"]
        self.assertEqual(finding["verdict"], "warning")
        self.assertRegex(finding["text"], "2048 KiB.*4096 KiB")

    def test_a_size_that_is_given_does_not(self):
        self.assert_load_refused("given", ENOMEM, "needs 8192K in one piece")

    def test_nor_one_that_the_sync_period_needs(self):
        self.assert_load_refused("long-period", ENOMEM, "needs 8192K in one piece")


class NoCmaBehindCatu(Sizes, Findings):
    hardware = "catu"

    def test_no_size_needs_a_block(self):
        self.assert_has("default", 4 << 20)
        self.assert_has("large", 24 << 20)

    def test_its_tables_are_counted(self):
        """For each page a segment and two entries of lists, and a table for each megabyte"""
        rings = 2 * 24 << 20
        status = self.status("large-status")
        for part in "memory_rings", "memory_spares":
            self.assertGreater(int(status[part]), rings + rings // 4096 * 40 + rings // 256)


class Service(Perf, GuestTest):
    scenario, machine, kernel = "arm64-service", TRBE, "6.12"
    # perf has no code for the vectors of page-table isolation.
    options = ["--dump", "none", "--append", "kpti=off",
               "--file", CHECKOUT / "dist/load", "--file", CHECKOUT / "dist/unload"]

    def assert_owner(self, name, driver):
        self.said(name)
        self.assertEqual(self.said(f"{name}-owner"), driver)

    def assert_perf_recorded(self, name):
        self.assertIn("read_zero", {to for _, to in self.branches(name)})

    def test_it_takes_trbe_from_the_stock_driver_without_a_word(self):
        self.assertEqual(self.said("booted"), "arm_trbe")
        self.assert_owner("start", "cpuflight")
        self.assertEqual((self.said("start"), self.step("start").ours), ("", ""))
        self.assert_recording("recording")

    def test_and_gives_it_back_as_it_was(self):
        self.assert_owner("stop", "arm_trbe")
        self.assertEqual(self.said("registers-after"), self.said("registers-before"))
        self.assert_perf_recorded("after")

    def test_also_if_the_module_does_not_load(self):
        self.assertEqual((self.step("refused").status, self.said("refused-owner")), (1, "arm_trbe"))

    def test_but_not_to_a_driver_that_is_blacklisted(self):
        self.assert_owner("blacklisted", "nobody")

    def test_a_session_of_perf_goes_on(self):
        self.assertEqual((self.out / "during.load").read_text(), "1\n")
        self.assert_perf_recorded("during")

    def test_udev_comes_later(self):
        self.assert_recording("still-recording")
        self.assert_owner("early-stop", "arm_trbe")

    def test_udev_comes_in_between(self):
        self.assertIn("the stock driver has TRBE", self.step("race").ours)
        self.assert_owner("race", "cpuflight")


class ServiceAcpi(Service):
    hardware = "acpi"


if __name__ == "__main__":
    ktap.main()
