#!/usr/bin/env python3
# SPDX-License-Identifier: GPL-2.0-or-later
"""What the default report makes of ordinary bugs, whose causes lie well before the trouble."""

import os
import re

from harness import ktap, tool
from harness.guest import ETR, TRBE, ResumedTest


class Bugs:
    scenario, kernel = "test-modules", "6.12"
    tool = tool.DIFFERENTIAL

    def report(self, variables):
        """From the dump, whose capture must say the same"""
        self.resume("bugs", variables, dump="qemu")
        self.output("save", self.vmcore, "-o", self.tmp / "saved")
        self.text = self.output("report", self.vmcore)
        self.assertEqual(self.output("report", self.tmp / "saved"), self.text)
        return self.records("report", self.vmcore)

    def first_lead(self, bug):
        lead = self.report(f"bug={bug}")[0]["leads"][0]
        return [lead.get(key) for key in ("function", "calls", "of", "cpu", "skipped_function")]

    def object_of(self, bug):
        """Its state and the offset, and for each event the driver's two innermost functions"""
        found, *events = [record for record in self.report(f"bug={bug} objects=1")
                          if record["type"].startswith("object")]
        stacks = [[site["function"].split(".")[0] for site in event.get("stack", [])
                   if site.get("module") == "bugs"] for event in events]
        return (found["state"], int(found["address"], 16) - int(found["start"], 16),
                [" ".join([event["kind"], *stack[:2]]) for event, stack in zip(events, stacks)])

    def test_one_odd_call_among_200_on_another_cpu(self):
        self.assertEqual(self.first_lead("stale-request"),
                         ["bugs_complete", 1, 200, 0, "bugs_forget"])
        paths = self.records("stat", self.vmcore, "--by", "path", "--function", "bugs_complete")
        self.assertEqual([path["calls"] for path in paths], [1, 199, 200])

    def test_one_among_8_that_all_sleep(self):
        self.assertEqual(self.first_lead("unattached-queue"),
                         ["bugs_set_up", 1, 8, 1, "bugs_attach"])

    def test_the_error_behind_a_hang(self):
        self.assertEqual(self.first_lead("leaked-lock"), ["bugs_check_depth", 1, 65, 1, None])

    def test_a_reference_that_is_dropped_twice(self):
        self.assertEqual(self.first_lead("extra-put")[:3], ["bugs_receive", 1, 100])

    def test_a_free_among_10000_on_another_cpu_and_a_reused_slot(self):
        state, offset, events = self.object_of("reused-peer")
        self.assertEqual((state, offset, events[-1]),
                         ("allocated", 8, "alloc bugs_new_label bugs_housekeep"))
        self.assertIn("free bugs_peer_drop bugs_reset_peer", events)
        self.assertRegex(self.text, "freed +on CPU 0 .* bugs_reset_peer > bugs_peer_drop > kfree")

        address = re.search(r"freed and reused \(\w+, (\w+), 2048 bytes", self.text)[1]
        self.assertRegex(self.output("object", self.vmcore, "--address", address),
                         r"\n +bugs_peer_drop.*\n +bugs_reset_peer.*(\n {16}.*)+worker_thread")

    def test_a_call_through_a_freed_object(self):
        state, offset, events = self.object_of("freed-callback")
        self.assertEqual((state, offset, events[-1]),
                         ("freed", 16, "free bugs_peer_drop bugs_reset_peer"))

    def test_a_double_free(self):
        self.assertEqual(self.object_of("double-free")[2], [
            "alloc bugs_peer_new bugs_double_free", "free bugs_peer_drop bugs_reset_peer",
            "free bugs_peer_drop bugs_double_free"])
        self.assertIn("An object was freed twice", self.text)

    def test_a_free_through_rcu(self):
        self.assertRegex(", ".join(self.object_of("rcu-peer")[2]),
                         "^alloc bugs_peer_new bugs_rcu_peer, rcu_free bugs_retire_peer, free")

    def test_a_freed_page(self):
        self.assertEqual(self.object_of("freed-page"), ("maybe_freed", 8, [
            "page_alloc bugs_freed_page bugs_provoke", "page_free bugs_unmap_ring"]))

    def test_a_live_object_in_a_slot_that_the_driver_has_freed_before(self):
        self.assertEqual(self.object_of("half-set-up"),
                         ("allocated", 8, ["alloc bugs_peer_new bugs_half_set_up"]))
        self.assertNotIn("freed", self.text)

        if self.machine == "x86":
            self.assertRegex(self.output("show", self.tmp / "saved", "--level", "insns", "--cpu", 1,
                                         "--last", 1000), r"(?s)-> jiffies.*-> hint \[bugs\]")

        # What the kernel printed, and of a CPU that was asked to stop, nothing but addresses
        own, *other = sorted((record for record in self.records(
            "report", self.tmp / "saved", "--registers") if record["type"] == "registers"),
            key=lambda record: not record["at_fault"])
        printed = re.findall(r"(?i)\b(r[a-d]x|r[sd]i|x\d+) ?: ([0-9a-f]{16})", self.console)[:6]
        self.assertEqual([own[name.lower()] for name, _ in printed],
                         [hex(int(value, 16)) for _, value in printed])
        self.assertEqual((len(printed), own["cpu"]), (6, 1))
        self.assertEqual({value[:6] for record in other for value in record.values()
                          if str(value).startswith("0x")} - {"0xffff"}, set())

    def test_no_crash_under_network_load_is_blamed_on_a_free(self):
        for count in range(int(os.environ.get("CRASHES", 2))):
            self.resume("bugs", f"bug=tap objects=1 packets={500 + 37 * count}", dump="qemu")
            text = self.output("report", self.vmcore)
            self.assertRegex(text, "read from offset 0 of an object in use")
            self.assertNotIn("freed", text)


class X86(Bugs, ResumedTest):
    pass


class Trbe(Bugs, ResumedTest):
    machine = TRBE


class Etr(Bugs, ResumedTest):
    machine, kernel = ETR, "6.1"


if __name__ == "__main__":
    ktap.main()
