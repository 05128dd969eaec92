#!/usr/bin/env python3
# SPDX-License-Identifier: GPL-2.0-or-later
"""Code that was kept before the trace gives the right flow or a gap, whatever has changed since."""

import re
import struct
import uuid

from harness import capture, ktap
from harness.capture import BREAKPOINT, NEW_INLINE, OLD_INLINE, PATCHED, UNDATED, History
from harness.program import BASE
from harness.pt import stop, sync
from harness.tool import ToolTest
from tool.decode.code_versions_test import END, NAMES, NOP2, ROUND, P

JUMP = P.code[:2]
BOOT = str(uuid.UUID(bytes=b"boot".ljust(16, b"\0")))
# One pass before the time 30, and one after
TRACE = sync(10, P.site) + ROUND + sync(20, P.site) + sync(40, P.site) + ROUND + stop(P.site)
ELSEWHERE = BASE + 0x1000


def flipped(history=None, time=30):
    """The site turns from a NOP to its jump, and the record has both."""
    return (history or History()).add(PATCHED, time, P.site, 2, OLD_INLINE | NEW_INLINE,
                                      NOP2.ljust(8, b"\0") + JUMP)


def noise(count):
    history = History()
    for _ in range(count):
        history.loaded(1, ELSEWHERE, 16)
    return history


def areas(*table):
    return capture.array(capture.AREAS, [struct.pack("<3Q", *area) for area in table])


class Kept(ToolTest):
    def code(self, history=None, name="code", site=NOP2, **system):
        return capture.write(self.tmp / name, [
            capture.system(**system), capture.Chunk(capture.NOTES, struct.pack("<I", 2)),
            *(history or History()).chunks(),
            capture.raw(capture.CODE, site + P.code[2:], first=BASE), END])

    def snapshot(self, history, *more, lost=0):
        return capture.write(self.tmp / "snapshot", [
            capture.system(), *capture.cpu(0, TRACE), history.chunks(lost)[0], *more, END])

    def ways(self, *args):
        shown = self.addresses(*args, "--untrimmed")
        words = [f"<{gap[1]}>" if (gap := re.search(r"gap \((.*)\)", line))
                 else "warning" if " " in line else NAMES[int(line, 16)]
                 for line in shown.splitlines()]
        return " ".join(word for word in words if word in ("old", "new", "warning") or "<" in word)

    def test_a_later_patch_with_its_bytes_is_followed(self):
        self.assertEqual(self.ways(self.snapshot(flipped()), "--code", self.code()), "old new")

    def test_any_other_later_change_is_a_gap(self):
        for history in (History().patched(30, P.site, NOP2), History().loaded(5, BASE, 16),
                        History().freed(30, P.site, NOP2)):
            self.assertEqual(self.ways(self.snapshot(history), "--code", self.code()),
                             "<code changed>")

    def test_so_it_is_under_an_earlier_breakpoint(self):
        def armed():
            return History().patched(3, P.site, NOP2[:1], BREAKPOINT)

        self.assertEqual(self.ways(self.snapshot(armed().loaded(5, BASE, 1)), "--code",
                                   self.code(armed())), "<code changed>")

    def test_code_that_is_newer_than_the_trace(self):
        self.assertEqual(self.ways(self.snapshot(History()), "--code",
                                   self.code(flipped(time=2 * 10**6), site=JUMP)), "old old")

    def test_what_changed_while_it_was_copied_is_a_gap(self):
        unsure = History()
        unsure.records.append(capture.change(UNDATED, P.site, 2).ljust(64, b"\0"))
        self.assertEqual(self.ways(self.snapshot(flipped()), "--code", self.code(unsure)),
                         "<code changed>")

    def test_changes_that_the_recording_has_forgotten_are_in_the_codes_log(self):
        self.assertEqual(self.ways(self.snapshot(flipped(), lost=3), "--code", self.code(noise(3))),
                         "old new")

    def test_changes_that_neither_has_cost_only_their_areas(self):
        code = self.code(noise(3), site=JUMP)
        for table, ways in [([(ELSEWHERE, ELSEWHERE + 16, 10)], "new new"),
                            ([(BASE, BASE + 2, 3), (ELSEWHERE, ELSEWHERE + 16, 10)], "new new"),
                            ([(BASE, BASE + 2, 4), (ELSEWHERE, ELSEWHERE + 16, 10)],
                             "<code changed>")]:
            self.assertEqual(self.ways(self.snapshot(noise(1), areas(*table), lost=9),
                                       "--code", code), ways)

    def test_a_capture_that_was_pieced_together_so_is_no_donor_to_trust(self):
        snapshot = self.snapshot(noise(1), areas((ELSEWHERE, ELSEWHERE + 16, 10)), lost=9)
        self.output("save", snapshot, "--code", self.code(), "-o", self.tmp / "saved")
        self.assertEqual(self.ways(self.tmp / "saved"), "old old")
        self.assertEqual(self.ways(snapshot, "--code", self.tmp / "saved").split()[0], "warning")

    def test_where_nothing_says_what_has_changed_all_is_a_gap(self):
        for lost, load, why in (9, b"load", "has lost its list"), (0, b"other", "loaded anew"):
            args = self.snapshot(noise(1), lost=lost), "--code", self.code(load=load)
            self.assertEqual(self.ways(*args), "warning warning <code changed>")
            self.assertIn(why, self.run_tool("report", *args).stderr)

    def test_a_directory_is_searched_by_boot_and_load(self):
        snapshot = self.snapshot(flipped())
        self.assert_refused(["report", snapshot], f"from another boot: give --code .*{BOOT}")
        self.code(name="unrelated", site=JUMP)
        self.assert_refused(["report", snapshot, "--code", self.tmp], f"begins with {BOOT}")
        self.code(noise(5), name=f"{BOOT}.a", load=b"other")
        self.code(name=f"{BOOT}.b")
        self.code(noise(5), name=f"{BOOT}.c", load=b"third")
        self.assertEqual(self.ways(snapshot, "--code", self.tmp), "old new")

    def test_code_only_of_a_capture_has_no_trace_and_no_log(self):
        whole = capture.write(self.tmp / "whole", [
            capture.system(), *capture.cpu(0, TRACE), *P.chunks(),
            capture.raw(capture.LOG, b"secret\n"), END])
        self.output("save", whole, "--code-only", "-o", self.tmp / "code")
        self.assertEqual({chunk.type for chunk in capture.read(self.tmp / "code")} &
                         {capture.STREAM, capture.TRACE, capture.CPU, capture.LOG}, set())
        self.assertEqual(self.ways(self.snapshot(History()), "--code", self.tmp / "code"),
                         "new new")
        self.assert_refused(["report", self.tmp / "code"], "it holds only code")
        self.assert_refused(["save", whole, "--code-only", "--cpu", 0, "-o", "x"], "no trace", 2)


if __name__ == "__main__":
    ktap.main()
