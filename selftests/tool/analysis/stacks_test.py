#!/usr/bin/env python3
# SPDX-License-Identifier: GPL-2.0-or-later
"""Threads' stacks across switches and CPUs, contexts, and the loop that a CPU is stuck in."""

import re

from harness import capture, ktap
from harness.capture import switch, thread
from harness.kernel import FUNCTIONS, TICK, Story, StoryTest, at
from harness.pt import tnt

ONE, TWO, IDLE = thread(7, b"one"), thread(8, b"two"), thread(0, b"idle")


def switches(cpu, *records):
    return capture.array(capture.SWITCHES, records, id=cpu)


class Turns(StoryTest):
    def migration(self, turns):
        """Thread 7 sleeps on CPU 0, two calls deep, and wakes on CPU 1."""
        return self.write(
            *Story(1, "main").call("a", "b").switch().cpu(0, who=IDLE),
            switches(0, switch(10, ONE, 0, 5, 1)),
            *Story(15, "kthread").switch("b").ret().leaf("c").cpu(1, who=ONE),
            switches(1, switch(20, TWO, 7, 1, turns)))

    def test_a_stack_follows_its_thread_to_another_cpu(self):
        self.assert_shows(self.migration(5), """
            -- two (8) --
            kthread
              __schedule
            -- one (7) --
            main
              a
                b
                  __schedule
                  c
            """, "--cpu", 1)

    def test_the_report_has_it_too(self):
        self.assertEqual([record["function"] for record in
                          self.records("report", self.migration(5), "--cpu", 1)
                          if record["type"] == "outer" and record["pid"] == 7],
                         ["main", "a", "b", "__schedule"])

    def test_a_turn_that_went_unrecorded_is_not_bridged(self):
        self.assert_shows(self.migration(6), """
            -- one (7) --
            b
              __schedule
              c
            """, "--cpu", 1, "--pid", 7)

    def test_a_stack_is_built_up_over_many_turns(self):
        story, records = Story(1, "main").call("a"), []
        for turn in range(1, 9):
            story.call("b").switch("kthread").ret().time(100 * turn + 50)
            story.switch("b").ret().time(100 * turn + 90)
            records += [switch(100 * turn, ONE, 8, turn, turn - 1),
                        switch(100 * turn + 70, TWO, 7, turn, turn)]
        path = self.write(*story.leaf("c").cpu(who=ONE), switches(0, *records))
        self.assertEqual([record["function"] for record in
                          self.records("show", path, "--function", "c")[1:]],
                         ["main", "a", *"b" * 8, "c"])

    def test_a_synchronisation_point_inside_the_tracepoint_loses_no_stack(self):
        story = Story(1, "main").call("a").switch("kthread").ret().call("__schedule", "c")
        story.time(190).leaf("probe").ret().stack = [at("main", "back"), at("a", "back")]
        path = self.write(
            *story.ret().call("b").time(250).switch().cpu(0, who=IDLE),
            switches(0, switch(100, ONE, 8, 1, 0), switch(200, TWO, 7, 1, 1),
                     switch(300, ONE, 0, 2, 0)),
            *Story(350, "kthread").switch("b").ret().leaf("c").cpu(1, who=ONE),
            switches(1, switch(400, TWO, 7, 2, 2)))
        self.assertEqual([record["function"] for record in
                          self.records("show", path, "--cpu", 1, "--function", "c")[1:]],
                         ["main", "a", "b", "c"])

    def test_a_synchronisation_point_with_no_time_loses_no_stack(self):
        for timeless in range(2, 30):
            story = Story(1, "main").call("a").switch("kthread").ret()
            for number in range(2, 30):
                story.time(None if number == timeless else 100 * number).leaf("b")
            path = self.write(
                *story.cpu(0, who=IDLE), switches(0, switch(10, ONE, 0, 1, 0)),
                *Story(15, "kthread").switch("a").ret().leaf("c").cpu(1, who=ONE),
                switches(1, switch(20, TWO, 7, 1, 1)))
            self.assertEqual([record["function"] for record in
                              self.records("show", path, "--cpu", 1, "--function", "c")[1:]],
                             ["main", "a", "c"], timeless)

    def test_a_gap_may_hide_a_switch_though_the_next_point_has_no_time(self):
        story = Story(1, "main").leaf("a").overflow("kthread")
        path = self.write(*story.leaf("b").time(None).leaf("a").time(90).leaf("c").cpu(who=TWO),
                          switches(0, switch(10, ONE, 8)))
        self.assertEqual([(record["function"], record.get("pid")) for record in
                          self.records("show", path) if record["type"] == "call"],
                         [("a", 7), ("b", None), ("a", None), ("c", 8)])

    def test_each_cpu_has_its_own_idle_thread(self):
        path = self.write(
            *Story(1, "a").switch("kthread").cpu(0, who=ONE), switches(0, switch(5, IDLE, 7, 1, 0)),
            *Story(8, "kthread").switch("b").ret().cpu(1, who=IDLE),
            switches(1, switch(9, TWO, 0, 1, 1)))
        self.assert_shows(path, "-- idle (0) --\n__schedule", "--cpu", 1, "--pid", 0)


class Endings(StoryTest):
    """The history ends where the recorder was called, or as soon after as the stack goes back."""

    def stopped(self, story, *chunks):
        story.leaf("own_work").call("own_stop").go(at("own_stop", "ret"))
        return self.write(*story.cpu(who=ONE), *chunks)

    def test_the_recorder_is_left_out(self):
        self.assert_shows(self.stopped(Story(1, "main").leaf("a").call("own_entry")), """
            -- one (7) --
            main
              a
            """)

    def test_however_long_it_has_worked(self):
        story = Story(1, "main").leaf("a").call("own_entry")
        for time in range(2, 200):
            story.go(at("own_entry", "again")).add(tnt("t") * 4096 + tnt("n"))
            story.go(at("own_entry")).time(time)
        self.assertGreater(len(story.trace), 512 << 10)
        self.assert_shows(self.stopped(story), """
            -- one (7) --
            main
              a
            """)

    def test_if_it_has_slept_what_ran_meanwhile_is_kept(self):
        story = Story(1, "main").call("own_entry", "a").switch("kthread").ret().leaf("c")
        story.switch("main", "own_entry", "a").ret(2)
        records = switch(10, ONE, 8, 1, 0), switch(20, TWO, 7, 1, 1)
        self.assert_shows(self.stopped(story, switches(0, *records)), """
            -- one (7) --
            main
              own_entry
                a
                  __schedule
            -- two (8) --
            kthread
              __schedule
              c
              __schedule
            -- one (7) --
            main
              own_entry
                a
                  __schedule
            """)

    def test_a_gap_on_the_way_in_is_the_end(self):
        for function in "ftrace_caller", "own_entry":
            story = Story(1, "main").call("a").leaf("b").overflow(function)
            self.assertRegex(self.output("show", self.stopped(story)),
                             r" b\n.*gap \(overflow\).*\n\Z")


class Detours(StoryTest):
    def test_an_exception_that_returns_to_a_fixup(self):
        story = Story(1, "main").call("a").interrupt("asm_exc_page_fault")
        story.stack[-1] = at("b", "back")
        self.assert_shows(self.write(*story.iret().ret().leaf("c").cpu()), """
            main
              a
                page fault at a, returned
              c
            """)

    def test_a_call_that_a_breakpoints_handler_makes(self):
        story = Story(1, "main").call("a").go(at("a", "ret")).interrupt("asm_exc_int3")
        story.stack[-1:] = at("a", "ret") + 5, at("b")
        self.assertEqual([(record["function"], record["depth"]) for record in
                          self.records("show", self.write(*story.iret().ret().leaf("c").cpu()))
                          if record["type"] in ("call", "stray")], [("a", 1), ("b", 2), ("c", 2)])

    def test_a_tracer_that_takes_over_a_return(self):
        for leaves_by_return in True, False:
            story = Story(1, "main").call("a")
            story.stack.append(at("return_to_handler"))
            story.ret().leaf("b")
            story.ret() if leaves_by_return else story.go(story.stack.pop())
            self.assert_shows(self.write(*story.leaf("c").cpu()), "main\n  a\n    b\n  c")


class Contexts(StoryTest):
    def contexts(self, story, *chunks):
        records = self.records("show", self.write(*story.cpu(), *chunks), "--level", "insns")
        return " ".join(f"{record['function']}:{record.get('context')}" for record in records
                        if record["type"] == "insn" and record["function"] in "abc"
                        and not record["offset"])

    def test_they_nest(self):
        story = Story(1, "kthread").call("a").interrupt(TICK).leaf("b").call("handle_softirqs", "c")
        story.interrupt("asm_exc_nmi").leaf("b").iret().interrupt("asm_exc_page_fault").leaf("b")
        self.assertEqual(self.contexts(story.iret().ret(2).iret().ret()),
                         "b:irq b:nmi b:softirq c:softirq a:task")

    def test_a_function_that_the_compiler_has_renamed(self):
        story = Story(1, "kthread").call("handle_softirqs.isra.0").leaf("b").ret().leaf("c")
        self.assertEqual(self.contexts(story), "b:softirq c:task")

    def test_where_the_trace_begins_the_returns_tell(self):
        story = Story(1, "kthread", "a", TICK, "handle_softirqs", "c").ret(2).leaf("b").iret()
        self.assertEqual(self.contexts(story.leaf("b").ret().leaf("main")),
                         "c:softirq b:irq b:task")

    def test_a_thread_that_is_preempted_in_an_interrupt_is_a_task(self):
        story = Story(1, "kthread").interrupt(TICK).leaf("a").switch(TICK).leaf("b").ret().leaf("c")
        self.assertEqual(self.contexts(story, switches(0, switch(5, ONE, 1))),
                         "a:irq b:task c:task")

    def test_none_is_claimed_without_evidence(self):
        story = Story(1, "kthread").leaf("a").overflow("b")
        self.assertEqual(self.contexts(story.leaf("c")), "a:task b:None c:None")


class Loops(StoryTest):
    def spin(self, story, rounds):
        return story.go(at(story.name, "again")).add(tnt("t" * rounds))

    def loop_line(self, story):
        found = re.search(r"in an? .*loop.*", self.output("report", self.write(*story.cpu())))
        return found and found[0]

    def test_a_loop_that_calls_nothing(self):
        story = self.spin(Story(1, "main").call("a"), 500)
        self.assertEqual(self.loop_line(story),
                         "in a loop from a+0x9 to a+0x9, for 500 rounds or more")
        self.assertEqual(self.loop_line(story.interrupt(TICK).call("b")),
                         "in a loop from a+0x9 to a+0x9, for 500 rounds or more")

    def test_a_loop_that_is_over_or_short_is_not_named(self):
        over = self.spin(Story(1, "main").call("a"), 500).add(tnt("n"))
        self.assertIsNone(self.loop_line(over.call("b")))
        self.assertIsNone(self.loop_line(self.spin(Story(1, "main").call("a"), 20)))

    def test_a_loop_that_leaves_no_trace(self):
        story = Story(1, "main").call("a").go(at("a", "spin")).interrupt(TICK)
        self.assertEqual(self.loop_line(story), "in an endless loop from a+0xd to a+0xf")

    def test_64_cpus_in_many_places_take_one_page(self):
        stories = [self.spin(Story(1, "a"), 200) if cpu % 2 else
                   Story(1, name := FUNCTIONS[cpu // 2 % len(FUNCTIONS)]).go(at(name))
                   for cpu in range(64)]
        report = self.output("report", self.write(*(chunk for cpu, story in enumerate(stories)
                                                    for chunk in story.cpu(cpu))))
        groups = re.findall(r"^(\d+) CPUs? (.*?):", report, re.MULTILINE)
        self.assertEqual((len(groups), groups[0][1], groups[-1]),
                         (8, "in other places", ("32", "looping in a")))
        self.assertEqual(sum(int(count) for count, _ in groups) + report.count("\nCPU "), 64)


if __name__ == "__main__":
    ktap.main()
