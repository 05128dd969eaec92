#!/usr/bin/env python3
# SPDX-License-Identifier: GPL-2.0-or-later
"""Which call was different: stat's callers and paths, the report's leads, and a module's story."""

import random
import struct

from harness import capture, ktap
from harness.capture import END, OOPS, SNAPSHOT, Chunk, thread
from harness.program import Program
from harness.pt import interrupt, stop, sync, tip, tnt
from harness.tool import ToolTest, functions

P = Program("""
.macro function name
.globl \\name
\\name:
.endm

function main
        call worker
main_back: jmp main
function worker
        call driver_poll
worker_back: ret
function driver_poll
        call driver_drop
poll_back: jz poll_end
        call warn
poll_end: ret
function driver_drop
round:  nop
        jnz round
test:   jz cleared
        call driver_clear
cleared: jnz drop_end
        call __schedule
drop_end: ret
function driver_clear
        call kfree
clear_end: ret
function kfree
        call slab_free
kfree_end: ret
function slab_free
        ret
function warn
        ret
function __schedule
        call probe
schedule_end: ret
function asm_exc_page_fault
        call recorder
function probe
        ret
function recorder
        nop
stopped: nop
""")
WHO, OTHER = thread(7, b"worker/0"), thread(8, b"other")
STEP = 10**6
CLEAR = tip(P.kfree_end) + tip(P.clear_end) + tip(P.cleared)


def begin(rounds=1, skips=False):
    return tnt("t" * (rounds - 1) + "n") + (tnt("t") if skips else tnt("n") + CLEAR)


def finish(warns=False):
    return (tip(P.poll_back) + (tnt("n") + tip(P.poll_end) if warns else tnt("t"))
            + tip(P.worker_back) + tip(P.main_back))


def poll(rounds=1, skips=False, warns=False):
    return begin(rounds, skips) + tnt("t") + finish(warns)


def switch(time, prev, next_pid, turns, next_turns):
    return struct.pack("<Q", time) + prev + struct.pack("<4I", next_pid, 0, turns, next_turns)


class Polls(ToolTest):
    def write(self, polls, cause=SNAPSHOT, switches=(), others=()):
        """Each comes a millisecond after the last. An oops is at the start of one more."""
        end = (len(polls) + 1) * STEP
        trace = b"".join(sync((number + 1) * STEP, P.main) + each
                         for number, each in enumerate(polls)) + sync(end, P.main)
        if cause == OOPS:
            trace += interrupt(P.round, P.asm_exc_page_fault) + stop(P.stopped)
        else:
            trace += stop(P.main)
        return capture.write(self.tmp / "capture", [
            capture.system(P.probe, recorder=(P.recorder, 2)), capture.trigger(cause, 0, end, WHO),
            *capture.cpu(0, trace, WHO, end, cause),
            *[capture.array(capture.SWITCHES, switches)] * bool(switches), *others, *P.chunks(),
            Chunk(END)])

    def rows(self, file, by, *args, keys=("function", "calls", "of")):
        return [tuple(row.get(key) for key in keys)
                for row in self.records("stat", file, "--by", by, *args)[:-1]]


class Paths(Polls):
    def test_the_count_of_a_loop_makes_no_other_path(self):
        choose = random.Random(1)
        file = self.write([poll(choose.randint(1, 40)) for _ in range(30)] + [poll(1)])
        self.assertEqual(self.rows(file, "path", "--function", "driver_drop"),
                         [("driver_drop", 31, 31)])

    def test_the_rarest_comes_first_with_its_branch_and_a_time_for_show(self):
        file = self.write([poll(3)] * 120 + [poll(2, skips=True)] + [poll()] * 79)
        text = self.output("stat", file, "--by", "path", "--function", "driver_drop")
        _, odd, common, total = text.splitlines()
        self.assertEqual(odd.split(None, 4), [
            "1", "200", "0", "-80000.000us",
            "driver_drop [driver]: skipped driver_clear [driver] at driver_drop+0x3 [driver]"])
        self.assertRegex(common, "199 +200 .*: the commonest path")
        self.assertEqual(total.split(), ["200", "in", "all"])
        self.assertEqual(functions(self.records("show", file, "--around", odd.split()[3]), 0),
                         ["main", "worker", "driver_poll", "driver_drop"])

    def test_a_module_ranks_its_functions(self):
        file = self.write([poll(warns=True)] * 3 + [poll()] * 20 + [poll(skips=True)])
        self.assertEqual(self.rows(file, "path", "--module", "driver",
                                   keys=("function", "calls", "called_function",
                                         "skipped_function")),
                         [("driver_drop", 1, None, "driver_clear"),
                          ("driver_poll", 3, "warn", None)])

    def test_a_call_that_sleeps_is_one_call(self):
        """Another thread makes a whole call meanwhile, and sleeps in the next."""
        sleep = begin() + tnt("n")
        wake = tip(P.schedule_end) + tip(P.drop_end) + finish()
        for turns, sleepers in (1, (True, 7, 1)), (2, (False, 8, 2)):
            # With a timeslice on another CPU between, we have not seen all of the call.
            switches = [switch(STEP + 1, WHO, 8, 1, 0), switch(STEP + 2, OTHER, 7, 1, turns)]
            file = self.write([sleep + wake + poll(skips=True) + sleep + wake, poll()],
                              switches=switches)
            self.assertCountEqual(self.rows(file, "path", "--function", "driver_drop",
                                            keys=("finished", "pid", "calls")),
                                  [(True, 7, 1), (True, 8, 1), sleepers])

    def test_callers(self):
        file = self.write([poll(warns=True)] + [poll()] * 4)
        self.assertEqual(self.rows(file, "caller", "--function", "kfree", "--function", "warn",
                                   keys=("function", "from_function", "calls", "time_ns")),
                         [("kfree", "driver_clear", 5, -STEP),
                          ("warn", "driver_poll", 1, -5 * STEP)])
        self.assertEqual(self.rows(file, "caller", "--function", "kfree", "--since", "-2ms"),
                         [("kfree", 2, 2)])

    def test_wrong_usage(self):
        file = self.write([poll()])
        for args, cause in [(["path"], "give --function or --module"),
                            (["entry", "--function", "f"], "an entry is counted whole"),
                            (["thread", "--last", "5"], "give a time"),
                            (["thread", "--depth", "2"], "--depth: give it with"),
                            (["thread", "--since", "2ms"], "such as -20us"),
                            (["thread", "--since", "0", "--around", "0"], "give one"),
                            (["path", "--module", "a,b"], "repeat the option")]:
            self.assert_refused(["stat", file, "--by", *args], cause, 2)
        self.assert_refused(["stat", file, "--by", "thread", "--since", "0", "--until", "-1ms"],
                            "--since is later than --until")
        self.assert_refused(["show", file, "--since", "+1s"], "--since: the history covers only")


class Filters(Polls):
    def calls(self, *args):
        file = self.write([poll(), poll(skips=True), poll(warns=True)])
        return dict(self.rows(file, "function", *args, keys=("function", "calls")))

    def test_stat_counts_what_show_would_list(self):
        self.assertEqual(self.calls("--function", "kfree"), {"kfree": 2})
        self.assertEqual(self.calls("--function", "driver_clear", "--depth", 2),
                         {"driver_clear": 2, "kfree": 2})
        for name in "driver", "driver.ko", "[driver]", "dri*":
            self.assertEqual(self.calls("--module", name, "--hide", "driver_clear"),
                             {"driver_poll": 3, "driver_drop": 3})
        self.assertNotIn("slab_free", self.calls("--hide", "kfree"))
        self.assertEqual(self.calls("--module", "vmlinux", "--function", "*r"), {"worker": 3})

    def test_windows_count_from_the_fault(self):
        for args, count in [(["--since", "-2ms"], 2), (["--until", "-2ms"], 2),
                            (["--last", "1ms"], 1), (["--since", "-2ms", "--until", "-2ms"], 1)]:
            self.assertEqual(self.calls("--function", "driver_poll", *args), {"driver_poll": count})
        shown = self.records("show", self.tmp / "capture", "--since", "-2ms", "--until", "-2ms")
        self.assertEqual(functions(shown, 0), ["main", "worker", "driver_poll", "driver_drop"])

    def test_threads_by_name(self):
        self.assertEqual(self.calls("--comm", "worker/*"), self.calls())
        for command in ["show"], ["stat", "--by", "function"], ["stat", "--by", "entry"]:
            result = self.run_tool(*command, self.tmp / "capture", "--comm", "other")
            self.assertNotIn("driver_poll", result.stdout)
            self.assertIn("nothing in the history matches", result.stderr)

    def test_a_modules_story_has_no_callers_and_one_level_of_the_rest(self):
        records = self.records("show", self.write([poll()] * 3), "--module", "driver")
        self.assertEqual([(record["depth"], record["function"], record["count"])
                          for record in records if "function" in record],
                         [(0, "driver_poll", 3), (1, "driver_drop", 1), (2, "driver_clear", 1),
                          (3, "kfree", 1)])
        self.assertIn("no such module", self.run_tool("show", self.tmp / "capture", "--module",
                                                      "drivr").stderr)


class Leads(Polls):
    def leads(self, polls, **options):
        heading = self.records("report", self.write(polls, OOPS, **options))[0]
        return heading, [(record["function"], record["calls"], record["of"],
                          record.get("skipped_function") or record.get("called_function"))
                         for record in heading["leads"]]

    def test_one_odd_call_among_200_and_among_8(self):
        for count in 200, 8:
            heading, leads = self.leads([poll(2), poll(skips=True)] + [poll()] * (count - 2))
            self.assertEqual(leads, [("driver_drop", 1, count, "driver_clear")])
            self.assertEqual([heading[f"compared_{key}"] for key in ("module", "calls", "all")],
                             ["driver", 3 * count + 1, True])
        self.assertRegex(self.output("report", self.tmp / "capture"),
                         r"Unusual calls in driver, of 25 in the trace. They are leads, not "
                         r"causes:\n +-7.000 ms  driver_drop \[driver\], 1 call of 8, on CPU 0 in "
                         r"worker/0 \(7\)\n +skipped driver_clear")

    def test_what_is_common_or_has_few_rivals_is_none(self):
        for polls in [poll(), poll(skips=True)] * 20, [poll()] * 3 + [poll(skips=True)]:
            self.assertEqual(self.leads(polls)[1], [])
        self.assertIn("No unusual call in driver", self.output("report", self.tmp / "capture"))

    def test_a_caller_that_only_follows_suit_is_no_second_lead(self):
        healthy = [poll()] * 20
        self.assertEqual(self.leads(healthy + [poll(skips=True, warns=True)])[1],
                         [("driver_drop", 1, 21, "driver_clear")])
        self.assertEqual(len(self.leads(healthy + [poll(skips=True), poll(warns=True)])[1]), 2)

    def test_it_says_how_far_it_looked(self):
        idle = [chunk for cpu in range(1, 64) for chunk in capture.cpu(cpu, sync(STEP), OTHER)]
        heading, leads = self.leads([poll(skips=True)] + [poll(6000)] * 400, others=idle)
        self.assertEqual((leads, heading["compared_all"]), ([], False))
        self.assertTrue(100 * STEP < heading["compared_ns"] < 400 * STEP, heading)

    def test_a_snapshot_has_none(self):
        self.assertNotIn("nusual", self.output("report", self.write([poll()] * 9)))


class Instructions(Polls):
    def test_operands_are_named(self):
        text = self.output("show", self.write([poll()]), "--level", "insns")
        self.assertIn("driver_clear [driver] -> kfree\n", text)
        self.assertIn("driver_drop+0x1 [driver] -> driver_drop [driver]\n", text)

    def test_the_one_that_faults_ends_the_list_but_not_that_of_addresses(self):
        file = self.write([poll()], OOPS)
        self.assertRegex(self.output("show", file, "--level", "insns", "--last", 1),
                         r" nop +driver_drop \[driver\] \(not completed\)\n\Z")
        self.assertEqual(self.records("show", file, "--level", "insns")[-1]["type"],
                         "faulting_insn")
        self.assertEqual(self.addresses(file, "--last", 2), f"{P.driver_poll:x}\n")
        self.assertNotIn("not completed",
                         self.output("show", file, "--level", "insns", "--untrimmed"))


if __name__ == "__main__":
    ktap.main()
