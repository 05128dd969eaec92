#!/usr/bin/env python3
# SPDX-License-Identifier: GPL-2.0-or-later
"""The views: calls, folding, threads, and the report."""

import re
import struct
import textwrap

from harness import capture, ktap
from harness.capture import thread
from harness.program import BASE, Program
from harness.pt import OVF, PGD, fup, interrupt, pge, stop, sync, tip, tnt, tsc
from harness.tool import ToolTest, functions

P = Program("""
.macro function name
.globl \\name
\\name:
.endm

function main
        call looper
1:      call indirect
2:      call tail
3:      call traced
4:      jmp main
.set after_looper, 1b; .set after_indirect, 2b; .set after_tail, 3b; .set after_traced, 4b

function looper
        call a
after_a: call b
after_b: jnz looper
        ret
function a
        ret
function b
        jmp __x86_return_thunk
function indirect
        call __x86_indirect_thunk_rax
after_thunk: ret
function tail
        jmp a
function traced
        call ftrace_caller
after_ftrace: ret
function ftrace_caller
        call b
after_tracer: ret
function __x86_indirect_thunk_rax
        call 1f
        int3
1:      mov %rax, (%rsp)
        jmp __x86_return_thunk
function __x86_return_thunk
        ret
function schedule
        call probe
after_probe: ret
function probe
        ret
function asm_sysvec_apic_timer_interrupt
        call a
after_tick: iretq
function asm_exc_page_fault
        nop
in_handler: nop
function entry_SYSCALL_64
        call a
after_syscall: sysretq
function ping
        jz 1f
        call pong
after_pong: call a
after_last: nop
1:      ret
function pong
        call ping
after_ping: ret
function hardened
        call bare
        ret
        int3
bare:   jmp *%r11
function die
        call a
after_line: jnz die
        call recorder
        ret
function recorder
        nop
""")
ROUND = tip(P.after_a) + tip(P.after_b)
TICK = P.asm_sysvec_apic_timer_interrupt
END = capture.Chunk(capture.END, count=0)


class ViewTest(ToolTest):
    def capture(self, trace, *chunks, **cpu):
        return capture.write(self.tmp / "capture", [
            capture.system(P.probe), *capture.cpu(0, trace, **cpu), *P.chunks(), *chunks, END])

    def assert_shows(self, path, expected, *args):
        lines = [line[14:] for line in self.output("show", path, *args).splitlines()[1:]]
        self.assertEqual("\n".join(line for line in lines if line != "-- init (1) --"),
                         textwrap.dedent(expected).strip("\n"))


class Calls(ViewTest):
    def test_loops_print_once_and_thunks_disappear(self):
        self.assert_shows(self.capture(
            sync(1, P.main) + (ROUND + tnt("t")) * 187 + ROUND + tnt("n") + tip(P.after_looper)
            + tip(P.b) + tip(P.after_thunk) + tip(P.after_indirect) + tip(P.after_tail)
            + tip(P.after_tracer) + tip(P.after_ftrace) + tip(P.after_traced) + stop(P.main)), """
            main
              looper
                loop, 188 times:
                  a
                  b
              indirect
                b
              tail
                a
              traced
                b
            """)

    def test_thunks_disappear_without_their_symbols_too(self):
        named = [(address, 1 if name == b"b" else 6, name) for address, _, name in P.functions
                 if name in (b"indirect", b"b")]
        self.assert_shows(capture.write(self.tmp / "capture", [
            capture.system(), *capture.cpu(0, sync(1, P.indirect) + tip(P.b) + tip(P.after_thunk)
                                           + tip(P.indirect) + stop(P.indirect)),
            P.chunks()[0], *capture.symbols(named), END]), "indirect\n  b")

    def test_a_nameless_thunk_disappears_though_it_is_interrupted(self):
        named = [(P.b, 1, b"b"), (P.hardened, 6, b"hardened"), (TICK, 7, b"tick"), (P.a, 1, b"a")]
        trace = (sync(1, P.hardened) + interrupt(P.bare, TICK) + tip(P.after_tick) + tip(P.bare)
                 + tip(P.a) + tip(P.hardened + 5) + stop(P.hardened + 5))
        records = self.records("show", capture.write(self.tmp / "capture", [
            capture.system(), *capture.cpu(0, trace), P.chunks()[0],
            *capture.symbols(sorted(named)), END]))
        self.assertEqual(functions(records, 0), ["hardened", "a"])

    def test_callers_from_before_the_trace_enclose_it(self):
        self.assert_shows(self.capture(
            sync(1, P.a) + ROUND + tnt("n") + tip(P.after_looper) + tip(P.a) + stop(P.a)), """
            main
              looper
                a
                b
              indirect
            """)

    def test_a_completed_interrupt_is_one_line_even_inside_a_thunk(self):
        thunk = getattr(P, "__x86_indirect_thunk_rax")
        self.assert_shows(self.capture(
            sync(1, P.indirect) + (interrupt(thunk, TICK) + tip(P.after_tick) + tip(thunk)) * 2
            + tip(P.a) + tip(P.after_thunk) + interrupt(P.after_thunk, TICK) + tip(P.after_tick)
            + stop(P.after_tick)), """
            indirect
              timer interrupt at __x86_indirect_thunk_rax, returned (2 times)
              a
              timer interrupt at indirect+0x5
                a
            """)

    def test_entries_from_user_mode(self):
        self.assert_shows(self.capture(
            sync(1) + (pge(P.entry_SYSCALL_64) + tip(P.after_syscall) + PGD) * 3
            + pge(TICK) + tip(P.after_tick) + PGD), """
            entry_SYSCALL_64 (3 times)
              a
            timer interrupt in user mode, returned
            """)

    def test_a_call_through_a_bad_pointer(self):
        self.assert_shows(self.capture(
            sync(1, P.indirect) + tip(0) + interrupt(0, P.asm_exc_page_fault)
            + stop(P.in_handler)), """
            indirect
              indirect call at indirect -> 0x0
              page fault at 0x0
            """)

    def test_a_return_to_other_than_the_caller(self):
        self.assert_shows(self.capture(
            sync(1, P.looper) + tip(P.after_tail) + stop(P.ftrace_caller)), """
            looper
              a
                return at a -> main+0xf, not to looper+0x5
            main
              traced
            """)

    def test_a_gap_is_never_folded_away_and_depth_restarts(self):
        self.assert_shows(self.capture(
            sync(1, P.looper) + interrupt(P.a, TICK) + tip(P.after_tick) + OVF + fup(P.looper)
            + tip(P.after_a) + stop(P.after_a)), """
            looper
              a
                timer interrupt at a
                  a
            -- gap (overflow) --
            looper
              a
            """)

    def test_code_that_was_replaced_lends_no_name(self):
        self.assert_shows(self.capture(
            sync(1, P.looper) + tip(P.after_a) + stop(P.after_a),
            capture.array(capture.CHANGES, [capture.change(9, P.a, 1)])), f"""
            looper
              call at looper -> {P.a:#x}
            -- gap (code changed) at {P.a:#x} --
            """)
        self.assert_shows(self.capture(
            sync(1, P.looper) + interrupt(P.a, TICK) + stop(TICK),
            capture.array(capture.CHANGES, [capture.change(9, P.a, 1)])), f"""
            call at looper -> {P.a:#x}
            timer interrupt at {P.a:#x}
            """, "--level", "branches")

    def test_last_counts_folded_lines_and_keeps_the_enclosing_stack(self):
        path = self.capture(sync(1, P.main) + (ROUND + tnt("t")) * 50 + tip(P.after_a)
                            + stop(P.after_a))
        self.assert_shows(path, """
            main
              looper
                ...
                a
            """, "--last", 1)

    def test_a_recursion_prints_one_round(self):
        path = self.capture(sync(1, P.ping) + tnt("n" * 85)
                            + interrupt(P.ping, P.asm_exc_page_fault) + stop(P.in_handler))
        for lines in 1, 2, 24, 1000:
            self.assert_shows(path, """
                ping
                  recursion through 2 calls, 85 times:
                    pong
                      ping
                        page fault at ping
                """, "--last", lines)
        self.assertEqual([(record["type"], record["depth"], record.get("calls"),
                           record.get("count")) for record in self.records("report", path)[-4:]],
                         [("recursion", 1, 2, 85), ("call", 2, None, 1), ("call", 3, None, 1),
                          ("interrupt", 4, None, 1)])

    def test_a_recursion_that_unwinds_keeps_each_call_under_its_caller(self):
        unwind = tip(P.after_ping) + tip(P.after_pong) + tip(P.after_last)
        path = self.capture(sync(1, P.ping) + tnt("n" * 40 + "t") + unwind * 2
                            + stop(P.after_last))
        self.assert_shows(path, """
            ping
              recursion through 2 calls, 38 times:
                pong
                  ping
                    pong
                      ping
                        pong
                          ping
                        a
                    a
            """, "--last", 3)

    def test_last_with_a_time(self):
        path = self.capture(sync(1000, P.looper) + tsc(5000) + tip(P.after_a) + tsc(6000)
                            + tip(P.after_b) + stop(P.after_b))
        self.assert_shows(path, "looper\n  ...\n  b", "--last", "1.5us")

    def test_what_ran_before_a_long_sleep_keeps_its_time(self):
        for wake in b"", b"\x02\x03\x18\x00":  # with and without a CBR packet
            records = self.records("show", self.capture(
                sync(1000, P.a) + tip(P.after_a) + tsc(9000) + wake
                + interrupt(getattr(P, "__x86_return_thunk"), TICK) + stop(TICK)))
            self.assertEqual([(record["function"], record["time_ns"]) for record in records[-2:]],
                             [("b", -8000), ("asm_sysvec_apic_timer_interrupt", 0)])

    def test_branches(self):
        self.assert_shows(self.capture(sync(1, P.looper) + ROUND + tnt("t") + stop(P.looper)), """
            call at looper -> a
            return at a -> looper+0x5
            call at looper+0x5 -> b
            jump at b -> __x86_return_thunk
            return at __x86_return_thunk -> looper+0xa
            conditional jump at looper+0xa -> looper
            """, "--level", "branches")

    def test_instructions(self):
        records = self.records("show", self.capture(sync(1, P.tail) + tip(P.a) + stop(P.a)),
                               "--level", "insns")
        self.assertEqual([(record["function"], record["text"]) for record in records[1:]],
                         [("tail", f"jmp {P.a:#x}"), ("a", "ret")])


class Threads(ViewTest):
    SWITCH = tip(P.after_probe) + tip(P.schedule)

    def switches(self, first=0):
        return capture.array(capture.SWITCHES, [capture.switch(10, thread(7, b"one"), 8),
                                                capture.switch(20, thread(8, b"two"), 1)],
                             first=first)

    def pids(self, trace, **switches):
        return [record.get("pid") for record in self.records(
            "show", self.capture(trace, self.switches(**switches))) if record["type"] == "thread"]

    def test_switches_between_two_timestamps(self):
        self.assertEqual(self.pids(sync(5, P.schedule) + self.SWITCH * 2 + stop(P.schedule)),
                         [7, 8, 1])

    def test_a_trace_that_begins_in_the_probe_or_later(self):
        self.assertEqual(self.pids(sync(9, P.probe) + self.SWITCH + stop(P.schedule)), [8])
        self.assertEqual(self.pids(sync(15, P.schedule) + self.SWITCH + stop(P.schedule)), [8, 1])

    def test_no_thread_is_named_for_a_time_whose_records_are_lost(self):
        self.assertEqual(self.pids(sync(5, P.schedule) + self.SWITCH + sync(15, P.schedule)
                                   + self.SWITCH + stop(P.schedule), first=3), [8, 1])

    def test_a_gap_that_may_hide_a_switch(self):
        self.assertEqual(self.pids(sync(5, P.a) + tip(P.a) + OVF + fup(P.schedule) + self.SWITCH
                                   + sync(25, P.schedule) + stop(P.probe)), [7, None, 1])

    def test_names_stay_text(self):
        name = b'\x1b[2J"\\\n\xff'
        path = capture.write(self.tmp / "capture", [
            capture.system(), capture.trigger(capture.OOPS, 0, 9, thread(5, name)),
            *capture.cpu(0, sync(1, P.looper) + tip(P.after_a) + stop(P.after_a),
                         who=thread(5, name)),
            P.chunks()[0], *capture.symbols([(BASE, len(P.code), name)]),
            capture.raw(capture.LOG, name), END])
        escaped = r'\x1b[2J"\x5c\x0a\xff'
        for args in ["report", "--log"], ["show"], ["show", "--level", "insns"]:
            text = self.output(*args, path)
            self.assertRegex(text, r"\A[ -~\n]*\Z")
            self.assertIn(escaped, text)
        records = self.records("report", path)
        self.assertEqual((records[0]["comm"], records[-1]["function"]), (escaped, escaped))


class Report(ViewTest):
    def machine(self, cpus):
        chunks = [capture.system(), capture.trigger(capture.PANIC, 2, 5000, thread(9, b"bad"))]
        for cpu, (function, pid) in enumerate(cpus):
            chunks += capture.cpu(cpu, sync(1000, function) + tsc(3500) + tip(function)
                                  + stop(function), thread(pid, b"t"), cause=capture.PANIC)
        return capture.write(self.tmp / "capture", [*chunks, *P.chunks(), END])

    def test_the_culprit_comes_first(self):
        report = self.output("report", self.machine([(P.a, 1)] * 4))
        self.assertEqual(re.findall(r"^CPU (\d+)", report, re.MULTILINE), ["2", "0", "1", "3"])

    def test_a_fault_is_found_behind_any_amount_of_printing(self):
        printing = (tip(P.after_line) + tnt("t")) * 400
        trace = (sync(1, P.indirect) + tip(P.b) + interrupt(P.b, P.die)
                 + (printing + sync(2, P.die)) * 150
                 + tip(P.after_line) + tnt("n") + stop(P.recorder + 1))
        self.assertGreater(len(trace), 512 << 10)
        path = capture.write(self.tmp / "capture", [
            capture.system(recorder=(P.recorder, 1)),
            capture.trigger(capture.OOPS, 0, 5000, thread(1, b"init")),
            *capture.cpu(0, trace, cause=capture.OOPS), *P.chunks(), END])
        self.assertEqual(functions(self.records("report", path), 0), ["indirect", "b"])

    def test_a_fault_is_found_behind_the_nmi_of_a_second_crash(self):
        trace = (sync(1, P.indirect) + tip(P.a) + interrupt(P.a, P.traced)
                 + interrupt(P.b, P.b) + stop(P.b))
        *stream, cpu = capture.cpu(0, trace, cause=capture.OOPS)
        cpu.payload += struct.pack("<Q", capture.ASKED)
        path = capture.write(self.tmp / "capture", [
            capture.system(recorder=(P.b, 2)),
            capture.trigger(capture.OOPS, 0, 5000, thread(1, b"init")), *stream, cpu, *P.chunks(),
            END])
        self.assertEqual(functions(self.records("report", path), 0), ["indirect", "a"])

    def test_many_cpus_are_grouped_with_the_odd_ones_first(self):
        cpus = [(P.a, 0)] * 40 + [(P.probe, 5)] * 23 + [(P.a, 0), (P.tail, 6)]
        report = self.output("report", self.machine(cpus))
        self.assertEqual(re.findall(r"^CPU \d+|^\d+ CPUs.*", report, re.MULTILINE),
                         ["CPU 2", "CPU 64", "23 CPUs in probe: 40-62",
                          "40 CPUs idle: 0-1,3-39,63"])
        self.assertLess(report.count("\n"), 25)

    def test_it_says_what_the_history_does_not_cover(self):
        start = 22 * 10**9
        path = self.capture(
            sync(start, P.a) + tsc(start + 15 * 10**6) + tip(P.a) + stop(P.a),
            capture.array(capture.SWITCHES, [capture.switch(15 * 10**6, thread(2, b"x"), 1)]),
            stop_time=start + 16 * 10**6)
        report = self.output("report", path)
        self.assertIn("15.000 ms of history, no gaps, exact end\n", report)
        self.assertIn("on this CPU for 22.000 s, of which 15.000 ms are recorded\n", report)

    def test_a_trace_that_breaks_off_has_no_exact_end(self):
        self.assertIn("1 gap (missing trace), no exact end",
                      self.output("report", self.capture(sync(1, P.looper) + ROUND)))


if __name__ == "__main__":
    ktap.main()
