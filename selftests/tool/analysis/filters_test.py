#!/usr/bin/env python3
# SPDX-License-Identifier: GPL-2.0-or-later
"""show's filters, the merged view, and stat."""

import re
import struct

from harness import capture, ktap
from harness.capture import switch, thread
from harness.kernel import TICK, Story, StoryTest, at
from harness.pt import OVF, PGD, cyc, fup, pge, tip, tsc

ONE, TWO = thread(7, b"one"), thread(8, b"two")
LOG_CLOCK = dict(log_clock=(1000, 12_000_000_000))


class Filters(StoryTest):
    def setUp(self):
        super().setUp()
        story = Story(1000, "main").call("a").leaf("b").time(2000).call("b").leaf("c").ret(2)
        story.time(3000).interrupt(TICK).leaf("c").iret().time(4000).call("a").leaf("b")
        self.path = self.write(*story.overflow("kthread").time(5000).leaf("a").cpu(**LOG_CLOCK))

    def test_function_gives_its_calls_and_their_callers(self):
        self.assert_shows(self.path, """
            main
              a
                b
                  c
              timer interrupt at main+0x4, returned
                c
            -- gap (overflow) --
            """, "--function", "c")

    def test_what_is_left_folds_and_depth_counts_from_the_function(self):
        self.assert_shows(self.path, """
            main
              a
                b (2 times)
              a
                b
            -- gap (overflow) --
            kthread
              a
            """, "--function", "[a]", "--depth", 2)

    def test_hide(self):
        self.assert_shows(self.path, """
            main
              timer interrupt at main+0x4, returned
            -- gap (overflow) --
            """, "--hide", "a", "--hide", "kthr*")

    def test_depth(self):
        self.assert_shows(self.path, "main\n-- gap (overflow) --\nkthread", "--depth", 1)

    def test_instructions_of_one_function(self):
        for option, glob in ("--function", "c"), ("--hide", "[!c]*"):
            self.assertEqual(self.addresses(self.path, option, glob),
                             f"{at('c'):x}\n{at('c', 'ret'):x}\n" * 2 + "CPU 0: gap (overflow)\n")

    def test_around_takes_a_time_however_it_is_copied(self):
        for time in ("12.000001", "[   12.000001]", " 12.000001 ", "12.000001s", "2000", "0x7d0",
                     "-3us", "-3.0 us", "-3\u00b5s"):
            self.assert_shows(self.path, "main\n  a\n    b\n      c", f"--around={time},500ns")

    def test_around_opens_interrupts(self):
        self.assert_shows(self.path, """
            main
              timer interrupt at main+0x4, returned
                c
              a
                b
            -- gap (overflow) --
            """, "--around", "3500,500ns")

    def test_around_a_time_with_no_step_or_in_a_gap(self):
        self.assert_shows(self.path, "main\n  a\n    b", "--around", "1500,1ns")
        result = self.run_tool("show", self.write(
            *Story(1000, "main").leaf("a").add(OVF + fup(at("main", "back"))).time(9000).leaf("b")
            .cpu()), "--around", "5000,1ns")
        self.assertEqual(result.returncode, 0)
        self.assertIn("gap (overflow)", result.stdout)
        self.assertIn("nothing in the history matches", result.stderr)

    def test_around_is_not_misled_by_a_synchronisation_point_with_no_time(self):
        for timeless in 149, 150, 151:
            story = Story(1000, "main").leaf("a").time(2000).leaf("b")
            for number in range(2, 300):
                story.time(None if number == timeless else 1000 * (number + 1)).leaf("c")
            self.assert_shows(self.write(*story.cpu()), "main\n  b", "--around", "2000,1ns")

    def test_history_counts_from_the_first_time_that_is_known(self):
        path = self.write(*Story(None, "main").leaf("a").time(2000).leaf("b").time(5000).leaf("c")
                          .cpu())
        self.assertIn("3.0 us of history", self.output("report", path))
        self.assert_refused(["show", path, "--around", "12,1ns"], "counter values 2000 to 5000")

    def test_pid_hides_no_gap(self):
        story = Story(1, "main").leaf("a").switch("kthread").ret().time(20).leaf("b")
        path = self.write(*story.overflow("kthread").leaf("c").cpu(who=TWO),
                          capture.array(capture.SWITCHES, [switch(10, ONE, 8)]))
        self.assert_shows(path, """
            -- one (7) --
            main
              a
              __schedule
            -- two (8) --
            -- gap (overflow) --
            """, "--pid", 7)

    def test_refusals(self):
        for args, cause, status in [
                (["--around", "99.5"], "covers only the log times 12.000000 to 12.000004", 1),
                (["--around", "12,1ns"], "counter values 1000 to 5000", 1),
                (["--around", "12.3.4"], "give a log time", 2),
                (["--around", "12.5,5"], "after the comma", 2),
                (["--around", "5", "--last", "1ms"], "give one", 2),
                (["--depth", "0"], "give a number from 1", 2),
                (["--depth", "1", "--level", "insns"], "only the level of calls", 2),
                (["--pid", "bash"], "give a number", 2),
                (["--function", "a,b"], "repeat the option", 2),
                (["--merge", "--format", "addresses"], "whose each one is", 2)]:
            self.assert_refused(["show", self.path, *args], cause, status)
        self.assert_refused(["show", self.write(*Story(1, "a").cpu()), "--around", "1.5"],
                            "does not relate its clock")
        self.assertIn("no such function",
                      self.run_tool("show", self.path, "--function", "z").stderr)


class Merge(StoryTest):
    def merged(self, first, second, *args):
        path = self.write(*first.cpu(0, **LOG_CLOCK), *second.cpu(1))
        return [re.sub(" +", " ", line.strip()) for line in
                self.output("show", path, "--merge", "--function", "[bc]", *args).splitlines()
                if re.search(r"\]", line)]

    def stamped(self, start, *steps):
        """Each step is a call that surely ran in the 10 ns from its time on."""
        story = Story(start, "a")
        for time, name in steps:
            story.time(time).leaf(name).go(at("a")).time(time + 10)
        return story.time(9000).go(at("a"))

    def test_order_and_the_logs_clock(self):
        self.assertEqual(self.merged(self.stamped(1, (2000, "b"), (4000, "b")),
                                     self.stamped(1, (3000, "c"))),
                         ["[ 12.000001000] CPU 0 b", "[ 12.000002000] CPU 1 c",
                          "[ 12.000003000] CPU 0 b"])

    def test_events_too_close_to_order(self):
        for time, mark in (2009, "~ "), (2010, ""):
            self.assertEqual(self.merged(self.stamped(1, (2000, "b")),
                                         self.stamped(1, (time, "c"))),
                             ["[ 12.000001000] CPU 0 b", f"[ 12.00000{time - 1000}] {mark}CPU 1 c"])

    def test_where_the_history_covers_every_cpu(self):
        short = Story(2500, "a").time(3000).leaf("c").go(at("a")).time(3500).go(at("a"))
        lines = self.merged(self.stamped(1, (2000, "b"), (4000, "b")), short)
        self.assertEqual([re.sub(r".*\] (== from here the history )?", "", line) for line in lines],
                         ["does not cover every CPU ==", "CPU 0 b", "covers every CPU ==",
                          "CPU 1 c", "does not cover every CPU ==", "CPU 0 b"])

    def test_a_threads_frames_stay_with_its_name(self):
        waking = Story(1, "a").time(1000).switch("b").time(5000).ret().leaf("c")
        path = self.write(*waking.cpu(0), *self.stamped(1, (3000, "c")).cpu(1),
                          capture.array(capture.SWITCHES,
                                        [capture.switch(1100, capture.thread(7, b"one"), 1)], id=0))
        lines = [(line["cpu"], line["type"], line.get("function"))
                 for line in self.records("show", path, "--merge") if "cpu" in line]
        self.assertLess(lines.index((0, "outer", "__schedule")), lines.index((1, "call", "c")))

    def test_it_has_the_same_lines_as_each_cpu_alone(self):
        path = self.write(*self.stamped(1, (20, "b"), (90, "c")).overflow("a").leaf("b").cpu(0),
                          *self.stamped(5, (30, "c")).cpu(1))
        for args in ["--level", "insns"], ["--level", "branches", "--last", 3]:
            def lines(*more):
                return sorted(((line["cpu"], line["type"], line.get("address"), line.get("time_ns"))
                               for line in self.records("show", path, *args, *more)
                               if "cpu" in line), key=lambda line: line[0])
            self.assertEqual(lines("--merge"), lines())


class Stat(StoryTest):
    def rows(self, path, by, *keys):
        return [tuple(row.get(key) for key in keys)
                for row in self.records("stat", path, "--by", by)]

    def test_by_function(self):
        path = self.write(*Story(1, "main").leaf("a", "a").call("b").leaf("a").overflow("c").cpu())
        self.assertEqual(self.rows(path, "function", "function", "instructions", "calls", "gaps"),
                         [("a", 6, 3, None), ("main", 6, 0, None), ("b", 2, 1, None),
                          (None, 14, 4, 1)])
        self.assertIn("in all, without what ran in 1 gap\n",
                      self.output("stat", path, "--by", "function"))

    def test_by_thread_and_context(self):
        story = Story(1, "kthread").interrupt(TICK).leaf("a").iret().switch("kthread").ret()
        path = self.write(*story.cpu(who=TWO), capture.array(capture.SWITCHES, [switch(9, ONE, 8)]))
        self.assertEqual(self.rows(path, "thread", "pid", "context", "instructions"),
                         [(7, "irq", 6), (7, "task", 4), (8, "task", 4), (None, None, 14)])

    def test_totals_are_those_of_show(self):
        story = Story(1, "main").call("a").go(at("a", "again")).add(b"\x1c").leaf("b", "b").ret()
        path = self.write(*story.cpu())
        self.assertEqual(self.rows(path, "thread", "instructions", "branches")[-1],
                         tuple(self.addresses(path, "--level", level).count("\n")
                               for level in ("insns", "branches")))

    def test_time_and_cycles_leave_out_user_mode(self):
        trace = (Story(1000, "a").add(cyc(100)).go(at("a")).time(1600).add(cyc(200))
                 .go(at("a", "iret")).add(cyc(5) + PGD + tsc(50_000) + cyc(4000) + pge(at("b")))
                 .add(cyc(30) + tip(at("b"))))
        trace.ip = at("b")
        path = self.write(*trace.time(50_300).cpu(pt=struct.pack("<Q", 2), timing=capture.CYCLES))
        self.assertEqual(self.rows(path, "function", "time_ns", "cycles")[-1], (900, 335))

    def test_usage(self):
        self.assert_refused(["stat", "x"], "give --by thread, function, entry,", 2)
        self.assert_refused(["stat", "x", "--by", "cpu"], "give thread, function, entry, ", 2)


if __name__ == "__main__":
    ktap.main()
