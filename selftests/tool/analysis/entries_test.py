#!/usr/bin/env python3
# SPDX-License-Identifier: GPL-2.0-or-later
"""stat --by entry, on spelt-out traces."""

from harness import capture, ktap
from harness.capture import COARSE, FINE, UNKNOWN_TIMING
from harness.program import Program
from harness.pt import OVF, PGD, fup, interrupt, pge, sync, tip, tnt, tsc
from harness.tool import ToolTest

P = Program("""
.globl entry_SYSCALL_64, __x64_sys_read, asm_sysvec_call_function, irq_work_single, job, other
.globl asm_sysvec_apic_timer_interrupt, asm_exc_page_fault, spell
entry_SYSCALL_64: call __x64_sys_read
called: sysretq
__x64_sys_read: nop
reading: ret
asm_sysvec_call_function: call irq_work_single
worked: iretq
irq_work_single: call *%rax
first:  call *%rax
second: ret
job:    ret
other:  ret
asm_sysvec_apic_timer_interrupt: iretq
asm_exc_page_fault: call spell
begun:  call spell
ended:  iretq
spell:  nop
bit:    jc one
zero:   jmp more
one:    nop
more:   jnz bit
done:   ret
after:  nop
""")


def read(start, end, middle=b""):
    return tsc(start) + pge(P.entry_SYSCALL_64) + middle + tsc(end) + tip(P.called) + PGD


def work(start, end, handler):
    return (tsc(start) + pge(P.asm_sysvec_call_function) + tip(handler) + tip(P.first) +
            tip(P.other) + tip(P.second) + tsc(end) + tip(P.worked) + PGD)


def fault(start, end):
    """Timed by marks alone"""
    def mark(time):
        return tnt("t".join("nt"[int(bit)] for bit in f"{time:064b}") + "n")

    return pge(P.asm_exc_page_fault) + mark(start) + tip(P.begun) + mark(end) + tip(P.ended) + PGD


class Entries(ToolTest):
    def write(self, trace, timing):
        chunks = capture.cpu(0, sync(1) + trace, timing=timing)
        system = capture.system(recorder=(P.spell, P.after - P.spell),
                                mark=(P.spell, P.zero, P.one))
        return capture.write(self.tmp / "capture", [system, *chunks, *P.chunks(),
                                                    capture.Chunk(capture.END, count=0)])

    def rows(self, trace, timing=FINE):
        *rows, self.total = self.records("stat", self.write(trace, timing), "--by", "entry",
                                         "--untrimmed")
        return [tuple(row.get(key) for key in ("cause", "function", "count", "timed", "total_ns",
                                               "worst_ns")) for row in rows]

    def test_with_no_ticks_user_mode_is_no_functions_time(self):
        path = self.write(fault(1000, 1040) + fault(900_000, 900_002), COARSE)
        *_, total = self.records("stat", path, "--by", "function", "--untrimmed")
        self.assertEqual(total["time_ns"], 42)

    def test_a_trace_of_unknown_timing_may_have_no_ticks(self):
        trace = work(10, 900_005, P.job).replace(tip(P.first), tsc(900_000) + tip(P.first))
        for timing, time in (FINE, 899_995), (UNKNOWN_TIMING, 5):
            *_, total = self.records("stat", self.write(trace, timing), "--by", "function",
                                     "--untrimmed")
            self.assertEqual(total["time_ns"], time)

    def test_each_cause_and_first_handler_has_a_row_and_the_longest_comes_first(self):
        self.assertEqual(self.rows(read(10, 13) + work(20, 50, P.job) + read(60, 67) +
                                   work(70, 71, P.other)),
                         [("function call IPI", "job", 1, 1, 30, 30),
                          ("system call", "__x64_sys_read", 2, 2, 10, 7),
                          ("function call IPI", "other", 1, 1, 1, 1)])
        self.assertEqual((self.total["count"], self.total["gaps"]), (4, 0))

    def test_an_interrupt_in_the_kernel_counts_too(self):
        timer = (tsc(20) + interrupt(P.reading, P.asm_sysvec_apic_timer_interrupt) + tsc(24) +
                 tip(P.reading))
        self.assertEqual(self.rows(read(10, 30, timer)),
                         [("system call", "__x64_sys_read", 1, 1, 20, 20),
                          ("timer interrupt", None, 1, 1, 4, 4)])

    def test_one_with_a_gap_is_not_timed(self):
        self.assertEqual([row[2:] for row in self.rows(read(10, 30, OVF + fup(P.reading)))],
                         [(1, 0, None, None)])
        self.assertEqual(self.total["gaps"], 1)

    def test_with_coarse_timing_only_marks_time_it(self):
        trace = fault(100, 140) + read(200, 210) + fault(5000, 5002)
        self.assertEqual(self.rows(trace, COARSE),
                         [("page fault", None, 2, 2, 42, 40),
                          ("system call", "__x64_sys_read", 1, 0, None, None)])
        self.assertRegex(self.output("stat", self.tmp / "capture", "--by", "entry", "--untrimmed"),
                         r"\n  0 +1 +- +- +system call: __x64_sys_read\n +3 +in all\n\Z")


if __name__ == "__main__":
    ktap.main()
