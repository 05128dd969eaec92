#!/usr/bin/env python3
# SPDX-License-Identifier: GPL-2.0-or-later
"""export --format chrome: slices nest, on the right tracks, with gaps and the fault marked."""

from harness import capture, ktap
from harness.exports import Exports
from harness.fixtures import Fixtures
from harness.kernel import TICK, Story, StoryTest, at
from harness.pt import OVF, fup

INIT = "CPU 0", "init (1)"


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


if __name__ == "__main__":
    ktap.main()
