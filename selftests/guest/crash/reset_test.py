#!/usr/bin/env python3
# SPDX-License-Identifier: GPL-2.0-or-later
"""A recording in reserved RAM outlives a reset, and still reaches kdump."""

import hashlib
import json

from harness import CHECKOUT, SELFTESTS, capture, ktap, tool
from harness.guest import EBUSY, EINVAL, ENOMEM, ETR, TRBE, GuestTest, spare_ram
from harness.insnlog import LINE, InsnLog, invented, stretches

# Instructions. A ring that was never stopped may lose its last sync_period, and a tight loop
# has some dozens to a byte.
MOST_LOST = 100_000
FIRST_RELEASES_TRACE = "1fe1bb9154f394fed2ec0c77cb5282f06dfe609f033acaac5d8105892fe48021"


class Resets:
    scenario = "reset"
    tool = tool.DIFFERENTIAL

    @classmethod
    def setUpClass(cls):
        cls.options = ["--resets", "2", "--insn-log", *spare_ram(cls.machine),
                       "--file", CHECKOUT / "dist/keep-code"]
        super().setUpClass()

    def previous(self, name):
        return self.status(name)["previous"]

    def assert_tells_the_end(self, name, function, period):
        args = self.out / name, "--code", self.out / "code"
        records = self.records("report", *args)
        self.assertEqual((self.previous(name), records[0]["cause"], "cpu" in records[0]),
                         ("kept", "reset", False))
        self.assertIn(function, tool.functions(records, 1))
        self.assertIn("Not frozen: the machine was reset", self.output("report", *args))

        # If the console has been slow to tell the lab of a hang, the stall has left an onset.
        onset, _, decoded = self.addresses(*args, "--cpu", 1).rpartition("CPU 1: gap (stall)\n")
        log = InsnLog(self.out, 1)
        if onset:
            self.assertIsNone(invented(onset, log.beginning(period, 20_000_000)))
        logged = log.text(period, 20_000_000)
        self.assertIsNone(invented(decoded, logged))
        end = "".join(stretches(decoded)[-1:])
        lost = (len(logged) - logged.rindex(end) - len(end)) // LINE
        print(f"# {name}: {decoded.count(chr(10))} instructions, and the last {lost} are lost")
        self.assertLess(lost, MOST_LOST)

    def test_a_triple_fault(self):
        self.assert_tells_the_end("vanished", "crashtest_vanish", 0)

    def test_a_hang(self):
        self.assert_tells_the_end("wedged", "crashtest_wedge", 1)

    def test_the_code_is_found_by_the_boots_id(self):
        self.assertEqual([json.loads(line) for line in self.said("by-boot-id").splitlines()],
                         self.records("report", self.out / "vanished", "--code", self.out / "code"))

    def test_the_unit_saves_it_and_keeps_the_newest_code(self):
        self.assertEqual(self.records("report", self.out / "saved"),
                         self.records("report", self.out / "vanished", "--code", self.out / "code"))
        names = {file.name[:8] for file in (self.out / "code").iterdir()}
        self.assertEqual((len(names), {name for name in names if name.startswith("0000000")}),
                         (8, {f"{number:08}" for number in range(4, 10)}))

    def test_a_later_patch_is_followed_and_a_later_module_is_a_gap(self):
        shown = self.output("show", self.out / "vanished", "--code", self.out / "code")
        self.assertTrue(any(f"trace_event_raw_event_{event}" in shown
                            for event in ("kfree", "kmem_free")))
        self.assertTrue("gap (code changed)" in shown)

    def test_a_bad_range_is_refused(self):
        self.assert_load_refused("in-use", EBUSY, "the kernel uses that RAM")
        self.assert_load_refused("no-ram", EINVAL, "does not say that all of it is RAM")
        self.assert_load_refused("misspelt", EINVAL, "give SIZE@ADDRESS")

    def test_a_failed_load_leaves_the_recording(self):
        self.assertIn(ENOMEM, self.step("too-small").output)
        self.assertIn("reserved RAM is full", self.step("too-small").ours)
        self.assertEqual(self.previous("vanished"), "kept")

    def test_what_is_no_recording_is_not_offered(self):
        for name, state in ("first", "lost"), ("orderly", "none"), ("head", "lost"):
            self.assertEqual((self.previous(name), (self.out / name).read_bytes()), (state, b""))
        self.assertIn("the boot before has left no recording", self.step("nothing").output)

    def test_a_ring_that_was_scrambled_is_dropped(self):
        self.assertEqual(self.previous("ring"), "damaged")
        self.assertEqual({(chunk.first, chunk.payload) for chunk in capture.read(self.out / "ring")
                          if chunk.type == capture.TRACE and chunk.id == self.spoilt}, {(1, b"")})

    def test_kdump_has_it_all_the_same(self):
        records = self.records("report", self.vmcore)
        self.assertEqual((records[0]["cause"], records[1]["exact_end"]), ("oops", True))
        self.assertIn("crashtest_null", tool.functions(records, 1))
        self.output("save", self.vmcore, "-o", self.tmp / "saved")
        self.assertEqual(self.records("report", self.tmp / "saved"), records)


class X86(Resets, GuestTest):
    kernel, spoilt = "6.12", 1


class Trbe(Resets, GuestTest):
    machine, spoilt = TRBE, 1


class Etr(Resets, GuestTest):
    machine, spoilt = ETR, 0


class Catu(Etr):
    """It lets the addresses of reserved RAM through as they are."""

    hardware = "catu"


class FirstRelease(GuestTest):
    """The fixture is the range after enable=0. The digest is of cpu1/trace at that time."""

    scenario, kernel = "old-region", "6.12"
    options = ["--dump", "none", *spare_ram("x86"), "--file", SELFTESTS / "fixtures/v1-region.xz"]

    def test_its_reserved_ram_is_read(self):
        trace = b"".join(chunk.payload for chunk in capture.read(self.out / "previous")
                         if chunk.type == capture.TRACE and chunk.id == 1)
        self.assertEqual((self.status("status")["previous"], hashlib.sha256(trace).hexdigest()),
                         ("kept", FIRST_RELEASES_TRACE))


if __name__ == "__main__":
    ktap.main()
