#!/usr/bin/env python3
# SPDX-License-Identifier: GPL-2.0-or-later
"""Onsets, blocked tasks and timeslices, from captures that are spelt out."""

import struct

from harness import capture, ktap
from harness.capture import END, HUNG_TASK, SNAPSHOT, Chunk, thread
from harness.program import Program
from harness.pt import stop, sync, tip, tnt
from harness.tool import ToolTest, functions

P = Program("""
.macro function name
.globl \\name
\\name:
.endm

function driver_run
        call driver_bound
after_bound: nop
spin:   jnz spin
        ret
function driver_bound
        ret
function schedule
        nop
in_schedule: ret
function driver_lock
        nop
in_lock: ret
""")
WHO, SECOND = thread(7, b"worker"), 10**9
ROUNDS = tnt("t" * 2400)
BLOCKED, MUTEX, RWSEM = 2, 1, 2
RUNNING, READERS, OWNER_GONE, MORE = (1 << bit for bit in range(4))
HAS_STATE, PREEMPTED = 2, 4


class Captures(ToolTest):
    def file(self, trigger, *chunks):
        return capture.write(self.tmp / "capture",
                             [capture.system(), trigger, *chunks, *P.chunks(), Chunk(END)])

    def assert_survives_save(self, file):
        self.output("save", file, "-o", self.tmp / "saved")
        self.assertEqual(self.output("report", self.tmp / "saved"), self.output("report", file))


class Onsets(Captures):
    def stall(self, times=(100, 200, 300, 400), ended=0, switches=()):
        piece = (ROUNDS[:9] + sync(times[0], P.driver_run) + tip(P.after_bound) + ROUNDS
                 + b"".join(sync(time, P.spin) + ROUNDS for time in times[1:]))
        ring = sync(SECOND, P.spin) + ROUNDS + stop(P.spin)
        return self.file(
            capture.trigger(SNAPSHOT, 0, SECOND + 9, WHO), *capture.cpu(0, ring, WHO, SECOND + 9),
            *[capture.array(capture.SWITCHES, switches)] * bool(switches),
            Chunk(capture.ONSET, struct.pack("<II4Q", 0, 0, 0, 250, 500, ended)),
            capture.raw(capture.ONSET_TRACE, piece))

    def test_the_report_has_the_way_in_and_the_length_of_the_gap(self):
        records = self.records("report", self.stall())
        kinds = [record["type"] for record in records]
        start, end = kinds.index("onset"), kinds.index("gap")
        self.assertTrue(records[start]["enters_loop"])
        self.assertEqual(functions(records[start:end], 0)[-1], "driver_bound")
        self.assertEqual((records[end]["cause"], records[end]["duration_ns"]),
                         ("stall", SECOND - 400))
        self.assert_survives_save(self.stall())

    def test_show_finds_a_call_in_it(self):
        self.assertRegex(self.output("show", self.stall(), "--function", "driver_bound"),
                         r"(?s)driver_bound.*gap \(stall\)")

    def assert_has_no_onset(self, file):
        for command in "report", "show":
            self.assertNotRegex(self.output(command, file), "driver_bound|stall")

    def test_that_of_a_stall_that_is_over_is_not_shown(self):
        self.assert_has_no_onset(self.stall(ended=600))
        self.assert_has_no_onset(self.stall(switches=[capture.switch(600, thread(8, b"old"), 7)]))

    def test_one_in_which_two_laps_meet_is_not_shown(self):
        self.assert_has_no_onset(self.stall(times=(10**8, 10**8 + 100, 300, 400)))


def sleeper(pid, owner=0, slept=2, lock=MUTEX, flags=0, alike=0, name=b""):
    frames = [] if flags & RUNNING else [P.in_schedule, P.in_lock]
    return thread(pid, b"task%d" % pid) + struct.pack(
        "<IIQIIQII64s32Q", 0 if flags & RUNNING else BLOCKED, 0, slept * SECOND, flags, alike,
        0x1000 * pid if lock else 0, lock, owner, name, *frames, *[0] * (32 - len(frames)))


class Tasks(Captures):
    def hang(self, *sleepers):
        return self.file(capture.event(HUNG_TASK, 0, SECOND, WHO, accused=thread(1, b"task1")),
                         *capture.cpu(0, sync(SECOND, P.spin) + stop(P.spin), WHO, SECOND),
                         capture.array(capture.SLEEPERS, sleepers))

    def of_type(self, kind, file):
        return [record for record in self.records("report", file) if record["type"] == kind]

    def test_a_cycle_is_a_deadlock_without_those_who_only_wait_for_it(self):
        file = self.hang(sleeper(3, 2), sleeper(2, 3), sleeper(1, 2), sleeper(4, 4))
        self.assertEqual([record["pids"] for record in self.of_type("deadlock", file)],
                         [[2, 3], [4]])
        self.assertEqual([(task["pid"], task["accused"]) for task in self.of_type("task", file)],
                         [(1, True), (2, True), (3, True), (4, False)])
        self.assert_survives_save(file)

    def test_a_chain_that_ends_is_no_deadlock(self):
        file = self.hang(sleeper(1, 2), sleeper(2, 7, lock=RWSEM),
                         sleeper(7, lock=0, flags=RUNNING), sleeper(3, flags=OWNER_GONE, slept=3),
                         sleeper(4, lock=RWSEM, flags=READERS, slept=9))
        self.assertEqual(self.of_type("deadlock", file), [])
        self.assertEqual([(task["pid"], task["state"], task.get("owner_pid", task.get("owner")))
                          for task in self.of_type("task", file)],
                         [(1, "blocked", 2), (2, "blocked", 7), (7, "running", None),
                          (4, "blocked", "readers"), (3, "blocked", "exited")])

    def test_a_stack_begins_outside_the_scheduler(self):
        self.assertEqual([frame["function"] for frame
                          in self.of_type("frame", self.hang(sleeper(1)))], ["driver_lock"])

    def test_those_that_are_left_out_are_counted(self):
        file = self.hang(*(sleeper(pid, alike=2) for pid in range(1, 10)), sleeper(10, flags=MORE))
        self.assertEqual(self.of_type("more_tasks", file),
                         [{"type": "more_tasks", "count": 4, "at_least": True}])

    def test_a_locks_name_stays_text(self):
        self.assertIn(r"the mutex a\x1b[2J", self.output("report",
                                                         self.hang(sleeper(1, name=b"a\x1b[2J"))))


def departure(time, pid, flags, state, next_pid):
    return (struct.pack("<Q", time) + thread(pid, b"task%d" % pid)
            + struct.pack("<4I", next_pid, flags | state << 16, 1, 1))


class Timeslices(Captures):
    def setUp(self):
        super().setUp()
        switches = [departure(1000, 1, HAS_STATE, 1, 2), departure(3000, 2, HAS_STATE, 2, 3),
                    departure(6000, 3, HAS_STATE | PREEMPTED, 2, 4),
                    departure(7000, 4, HAS_STATE, 0x402, 5), departure(9000, 5, 0, 0, 7)]
        self.capture = self.file(capture.trigger(SNAPSHOT, 0, SECOND, WHO),
                                 *capture.cpu(0, sync(SECOND, P.spin) + stop(P.spin), WHO, SECOND),
                                 capture.array(capture.SWITCHES, switches))

    def slices(self, *options):
        return [(record["pid"], record.get("state"),
                 "time_ns" in record and record["end_ns"] - record["time_ns"])
                for record in self.records("show", self.capture, "--level", "switches", *options)]

    def test_each_has_its_length_and_its_state_if_that_was_logged(self):
        self.assertEqual(self.slices(), [
            (1, "sleeping", False), (2, "blocked", 2000), (3, "preempted", 3000), (4, "idle", 1000),
            (5, None, 2000), (7, "running", SECOND - 9000)])

    def test_filters(self):
        self.assertEqual(self.slices("--pid", 3), [(3, "preempted", 3000)])
        self.assertEqual([pid for pid, *_ in self.slices("--last", 2)], [5, 7])
        self.assert_refused(["show", self.capture, "--level", "switches", "--function", "f"],
                            "has no functions", 2)

    def test_a_thread_that_is_only_in_the_log_is_said_to_have_run(self):
        self.assertRegex(self.run_tool("show", self.capture, "--pid", 2).stderr,
                         r"task2 \(2\) last ran on CPU 0, 999\.997 ms before the end")


if __name__ == "__main__":
    ktap.main()
