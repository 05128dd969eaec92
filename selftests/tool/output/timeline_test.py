#!/usr/bin/env python3
# SPDX-License-Identifier: GPL-2.0-or-later
"""Timelines in both formats: slices nest, on the right tracks, with gaps and the fault marked."""

import csv
import shutil
import subprocess
import unittest

from harness import capture, ktap, perfetto
from harness.exports import Exports
from harness.fixtures import Fixtures
from harness.kernel import TICK, Story, StoryTest, at
from harness.pt import OVF, fup

INIT = "CPU 0", "init (1)"
TRACE_PROCESSOR = shutil.which("trace_processor_shell")
SLICES = """SELECT process.name, track.name, slice.name, ts, ts + dur
            FROM slice JOIN track ON track_id = track.id
            LEFT JOIN process_track ON track_id = process_track.id LEFT JOIN process USING (upid)"""
COMPLAINTS = "SELECT name, value FROM stats WHERE severity != 'info' AND value"


class Timeline(Exports, Fixtures, StoryTest):
    def test_calls_and_interrupts(self):
        story = Story(100, "main", "a").leaf("b").interrupt(TICK).leaf("c").iret().ret().leaf("b")
        tracks, _ = self.timeline(self.write(*story.cpu()))
        self.assertEqual(tracks, {INIT: [(0, "main"), (1, "a"), (2, "b"), (2, "timer interrupt"),
                                         (3, "c"), (1, "b")]})

    def test_a_track_for_each_cpu_and_thread(self):
        first = Story(100, "a").switch("b").ret().leaf("c")
        switch = capture.switch(150, capture.thread(7, b'"\x1b\\'), 1)
        tracks, _ = self.timeline(self.write(
            *first.cpu(), capture.array(capture.SWITCHES, [switch]),
            *Story(100, "c").leaf("a").cpu(3, who=capture.thread(0, b"swapper/3"))))
        self.assertEqual({track: [name for _, name in slices if len(name) == 1]
                          for track, slices in tracks.items()},
                         {("CPU 0", '"\\x1b\\x5c (7)'): ["a"], INIT: ["b", "c"],
                          ("CPU 3", "swapper/3 (0)"): ["c", "a"]})

    def test_a_track_has_its_threads_latest_name(self):
        story = Story(100, "a").switch("b").ret().leaf("c")
        switch = capture.switch(150, capture.thread(1, b"earlier"), 1)
        tracks, _ = self.timeline(self.write(*story.cpu(),
                                             capture.array(capture.SWITCHES, [switch])))
        self.assertEqual([*tracks], [INIT])

    def test_many_calls_take_few_bytes_each(self):
        """They fill several compressed packets."""
        story = Story(100, "main").leaf("a")
        start = len(story.trace)
        story.leaf("b").leaf("a")
        source = self.write(*story.add(story.trace[start:] * 9_999).cpu())
        self.assertEqual(len(self.timeline(source)[0][INIT]), 20_002)
        packed = self.export(source, "perfetto").read_bytes()
        self.assertGreater(len([*perfetto.fields(packed)]), 2)
        self.assertLess(len(packed), 20_000)

    def test_no_slice_lasts_over_a_gap(self):
        story = Story(100, "a").call("b").leaf("c").add(OVF + fup(at("b"))).leaf("a")
        tracks, _ = self.timeline(self.write(*story.cpu()))
        self.assertEqual([name for depth, name in tracks[INIT] if not depth],
                         ["a", "-- gap (overflow) --", "b"])

    def test_times_are_the_trace_s(self):
        story = Story(1000, "a").time(3000).call("b").leaf("c").time(8000).ret().time(9000)
        _, events = self.timeline(self.write(*story.cpu(stop_time=9000)))
        begin, end = (event["ts"] for event in events if event["name"] == "b")
        self.assertTrue(2 <= begin <= 7 <= end <= 8, (begin, end))

    def test_only_the_last_keeps_the_stack(self):
        story = Story(1000, "a").leaf("c").call("b").time(2000).time(8000).leaf("main").time(9000)
        tracks, _ = self.timeline(self.write(*story.cpu(stop_time=9000)), "--last", "2us")
        self.assertEqual(tracks[INIT], [(0, "a"), (1, "b"), (2, "main")])

    def test_the_crashes_of_the_lab(self):
        for name in "capture", "trbe", "etr":
            tracks, events = self.timeline(self.fixture(name))
            [mark] = [event for event in events if event["ph"] == "i"]
            [slices] = [slices for slices in tracks.values() if slices[-1][1] == mark["name"]]
            self.assertEqual(mark["name"], "frozen here (oops)")
            self.assertIn("smash_pad_label [smash]", [name for _, name in slices[-8:]])
            self.assertRegex(slices[-2][1], "interrupt|instruction abort")


@unittest.skipUnless(TRACE_PROCESSOR, "Perfetto's trace_processor_shell is not in PATH")
class TraceProcessor(Exports, Fixtures, StoryTest):
    def query(self, path, sql):
        (self.tmp / "query").write_text(sql)
        table = subprocess.run([TRACE_PROCESSOR, "-q", self.tmp / "query", path], check=True,
                               capture_output=True, text=True).stdout
        return [tuple(row) for row in csv.reader(table.strip().splitlines())][1:]

    def test_it_finds_our_slices_and_no_fault(self):
        for name in "capture", "trbe", "etr":
            path = self.export(self.fixture(name), "perfetto")
            ours, begun = [], []
            for process, track, kind, time, label, _ in perfetto.events(path):
                if kind in ("begin", "mark"):
                    begun.append(time)
                if kind in ("end", "mark"):
                    ours.append((process or "[NULL]", track, label, str(begun.pop()), str(time)))
            self.assertCountEqual(ours, self.query(path, SLICES))
            self.assertEqual(self.query(path, COMPLAINTS), [])
            ktap.note(f"{name}: the same {len(ours)} slices")


if __name__ == "__main__":
    ktap.main()
