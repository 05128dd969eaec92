#!/usr/bin/env python3
# SPDX-License-Identifier: GPL-2.0-or-later
"""What recent Arm processors run and write."""

from harness import ktap
from harness.etm import (A_SYNC, IDR, IRQ, MARKER, address, atoms, enter, exception, position,
                         source, sync, timestamp)
from harness.program import ARM64, Program
from harness.run import RunTest

RETURN_STACK = 1 << 12


class Arm64(RunTest):
    is_arm64 = True
    program = Program("""
        .arch armv8.5-a
        .globl a, b, c, vectors
        a:      bl b
        in_a:   b a
        b:      nop
        in_b:   bl c
        end_b:  ret
        c:      ret
        retaasppc: .inst 0x5500001f
        never:  nop
        retaasppcr: .inst 0xd65f0be1
        nor:    nop
        cbgt:   .inst 0x74010040
        skipped: nop
        first:  cbz x0, a
        second: cbz x0, a
        third:  cbz x0, end_b
        unknown: .inst 0x76000000
        atomics: casal x0, x1, [x2]
                ldaddal w0, w1, [x2]
                sb
                adrp x0, a
                tbz x0, #3, atomics
                retaa
        .balign 2048
        vectors: .skip 0x280
        irq:    eret
        """, ARM64)

    def test_the_returns_of_pauth_lr(self):
        p = self.program
        self.assertEqual(self.flow(sync(1, p.retaasppc) + atoms("e") + address(p.retaasppcr)
                                   + atoms("e") + address(p.c) + atoms("e")),
                         "retaasppc retaasppcr c")

    def test_compare_and_branch(self):
        p = self.program
        self.assertEqual(self.flow(sync(1, p.cbgt) + atoms("en")), "cbgt first")
        self.assertEqual(self.flow(sync(1, p.cbgt) + atoms("nn")), "cbgt skipped first")

    def test_an_unknown_instruction_among_the_branches_is_a_gap(self):
        self.assertEqual(self.flow(sync(1, self.program.unknown) + atoms("n")),
                         "<unknown instruction>")

    def test_a_source_address_passes_branches_that_were_not_taken(self):
        p = self.program
        self.assertEqual(self.flow(sync(1, p.first) + source(p.third) + atoms("e"), is_ete=True),
                         "first second third end_b")

    def test_instrumentation_does_not_steer(self):
        p = self.program
        self.assertEqual(self.flow(sync(1, p.first) + atoms("n") + b"\x09\x01" + b"\xf7" * 8
                                   + atoms("n"), is_ete=True), "first second")

    def test_a_timestamp_counts_at_its_marker(self):
        p = self.program
        trace = (A_SYNC + position(p.first) + MARKER + timestamp(1000) + atoms("n") + MARKER
                 + atoms("n") + timestamp(5000) + atoms("n"))
        records = self.records("show", self.write(trace, is_ete=True,
                                                  idr=[IDR[0] | 1 << 23, *IDR[1:]]),
                               "--level", "insns", "--untrimmed")
        self.assertEqual([record["time_ns"] - records[-1]["time_ns"] for record in records
                          if record["type"] == "insn"], [-4000, 0, 0])

    def test_the_return_stack(self):
        p = self.program
        for decoder in "fast", "opencsd":
            self.assertEqual(self.flow(sync(1, p.a) + atoms("eeeee"), "--decoder", decoder,
                                       config=0x801 | RETURN_STACK), "a b in_b c end_b in_a")

    def test_an_atom_before_the_trace_info(self):
        p = self.program
        self.assertEqual(self.flow(sync(1, p.first) + atoms("n") + A_SYNC[:-2] + atoms("n")
                                   + A_SYNC[-2:] + position(p.third) + atoms("n")),
                         "first second third")

    def test_an_irq_that_passes_through_el2(self):
        p = self.program
        rest = atoms("e") + position(p.in_b) + atoms("ee")
        direct = self.calls(sync(1, p.a) + atoms("e") + exception(IRQ, p.in_b, p.irq) + rest)
        self.assertEqual(direct, ["a", "  b", "    IRQ at b+0x4, returned", "    c"])
        self.assertEqual(self.calls(sync(1, p.a) + atoms("e") + exception(IRQ, p.in_b)
                                    + enter(p.irq) + rest), direct)

    def test_the_disassembly(self):
        p = self.program
        records = self.records("show", self.write(sync(1, p.atomics) + atoms("ne")), "--level",
                               "insns", "--untrimmed")
        self.assertEqual([record["text"] for record in records if record["type"] == "insn"],
                         ["casal x0, x1, [x2]", "ldaddal w0, w1, [x2]", "sb", f"adrp x0, #{p.a:#x}",
                          f"tbz w0, #0x3, #{p.atomics:#x}", "retaa"])


if __name__ == "__main__":
    ktap.main()
