#!/usr/bin/env python3
# SPDX-License-Identifier: GPL-2.0-or-later
"""What recent Intel processors run and write."""

import struct

from harness import capture, ktap
from harness.program import Program
from harness.pt import (PGD, PSB, PSBEND, fup, interrupt, pge, stop, sync, tip, tnt, tsc)
from harness.run import RunTest

VMCS = b"\x02\xc8\x77" + bytes(4)
BEGIN, ABORT = b"\x99\x21", b"\x99\x22"


class Instructions(RunTest):
    program = Program("""
        start:  nop
        erets:  .byte 0xf2, 0x0f, 0x01, 0xca
        never:  nop
        eretu:  .byte 0xf3, 0x0f, 0x01, 0xca
        nor:    nop
        jmpabs: .byte 0xd5, 0x00, 0xa1; .quad start
        rex2:   .byte 0xd5, 0x58, 0xb8; .quad 0xc3c3c3c3c3c3c3c3
        push2:  .byte 0x62, 0xf4, 0x7c, 0x18, 0xff, 0xf1
        rex2_jmp: .byte 0xd5, 0x10, 0xff, 0xe0
        before: nop
        unknown: .byte 0x0f, 0x04
        after:  jmp *%rax
        away:   call start - 0x1000
        back:   jz start
        last:   nop
        """)

    def test_freds_returns(self):
        p = self.program
        self.assertEqual(self.flow(sync(1, p.start) + tip(p.eretu) + PGD + pge(p.start)
                                   + stop(p.erets)), "start erets eretu start")

    def test_apx(self):
        p = self.program
        self.assertEqual(self.flow(sync(1, p.rex2) + tip(p.jmpabs) + tip(p.start) + stop(p.erets)),
                         "rex2 push2 rex2_jmp jmpabs start")

    def test_their_names(self):
        p = self.program
        shown = self.output("show", self.write(sync(1, p.jmpabs) + tip(p.start) + tip(p.eretu)
                                               + PGD), "--level", "insns", "--untrimmed")
        self.assertRegex(shown, rf"(?s) jmpabs \${p.start:#x} .* erets .* eretu ")

    def test_an_unknown_instruction_is_a_gap(self):
        p = self.program
        self.assertEqual(self.flow(sync(1, p.before) + tip(p.start) + stop(p.erets)),
                         "<unknown instruction> start")

    def test_the_mode_need_not_be_stated_again(self):
        p = self.program
        self.assertEqual(self.flow(sync(1) + pge(p.eretu) + PGD + sync(2) + pge(p.eretu)[2:] + PGD),
                         "eretu eretu")

    def test_the_flow_goes_on_after_missing_code(self):
        p = self.program
        self.assertEqual(self.flow(sync(1, p.away) + tnt("tn") + tip(p.back) + tnt("t")
                                   + stop(p.erets)), "away <no code> back start")

    def test_but_not_at_an_address_that_may_have_been_deferred(self):
        p = self.program
        self.assertEqual(self.flow(sync(1, p.away) + tnt("tntntt") + tip(p.back) + tnt("n")
                                   + stop(p.last)), "away <no code>")

    def test_packets_that_do_not_steer(self):
        p = self.program
        for name, packets in {
                "power": b"\x02\xc2" + bytes(8) + b"\x02\x22\0\0" + b"\x02\xe2" + fup(p.back)
                + b"\x02\xa2\0\1\0\0\0",
                "event": b"\x02\x53\0" + bytes([1]) * 8 + b"\x02\x13\x02\0",
                "trigger": b"\xd9\0\1",
                "PTWRITE": b"\x02\x12" + struct.pack("<I", 7),
                "VMCS": VMCS}.items():
            self.assertEqual(self.flow(sync(1, p.back) + packets + tnt("t") + stop(p.erets)),
                             "back start", name)

    def test_an_unknown_packet_is_a_gap(self):
        p = self.program
        self.assertEqual(self.flow(sync(1, p.back) + b"\x02\xfb" + tnt("t") + sync(2, p.start)
                                   + stop(p.erets)), "<bad packet> start")

    def test_a_branch_is_not_steered_from_behind_the_end_of_tracing(self):
        p = self.program
        self.assertEqual(self.flow(sync(1, p.back) + PGD + tnt("t") + pge(p.start) + stop(p.erets)),
                         "<code mismatch> start")

    def test_a_kvm_hosts_segments_are_like_any_other(self):
        p = self.program
        trace = (sync(1, p.back)[:-len(PSBEND)] + VMCS + PSBEND + tnt("t") + tip(p.back)) * 9
        result = self.run_tool("stat", self.write(trace + stop(p.back)), "--by", "function",
                               env={"DIFFERENTIAL_TALLY": "1"})
        self.assertEqual(trace.count(PSB), 9)
        self.assertRegex(result.stderr, r"\Acompared: (\d\d+|9) of \1\n\Z")


class Trees(RunTest):
    program = Program("""
        .globl a, b, c, asm_fred_entrypoint_kernel, fred_entry_from_kernel, exc_page_fault
        a:      call b
        fallback: call c
        in_a:   jmp a
        b:      nop
        in_b:   call c
        end_b:  wrmsr
        off:    ret
        c:      ret
        asm_fred_entrypoint_kernel: call fred_entry_from_kernel
        leave:  .byte 0xf2, 0x0f, 0x01, 0xca
        fred_entry_from_kernel: jmp exc_page_fault
        exc_page_fault: ret
        """)

    def with_smi(self):
        p = self.program
        return (sync(1000, p.a) + tsc(2000) + stop(p.in_b) + tsc(52000) + pge(p.in_b) + tip(p.end_b)
                + tip(p.fallback) + stop(p.fallback))

    def test_an_smi_is_firmwares_time_and_keeps_the_stack(self):
        self.assertEqual(self.calls(self.with_smi(), timing=capture.FINE, stop_time=53000),
                         ["a", "  b", "    firmware at b+0x1, for 50.0 us", "    c"])

    def test_an_smi_is_an_entry_of_its_own(self):
        rows = self.records("stat", self.write(self.with_smi(), timing=capture.FINE,
                                               stop_time=53000), "--by", "entry")
        self.assertIn("firmware", [row.get("cause") for row in rows], rows)

    def test_softwares_stop_is_still_a_pause(self):
        p = self.program
        self.assertIn("<paused>", self.flow(sync(1, p.end_b) + stop(p.off) + pge(p.off)
                                            + tip(p.in_a) + stop(p.in_a)))

    def test_an_abort_goes_back_to_where_the_transaction_began(self):
        p = self.program
        self.assertEqual(self.calls(sync(1, p.a) + BEGIN + fup(p.a) + ABORT
                                    + interrupt(p.in_b, p.fallback) + tip(p.in_a) + stop(p.in_a)),
                         ["a", "  b", "    transaction aborted at b+0x1 -> a+0x5", "  c"])

    def test_an_event_through_fred_is_named_by_its_handler(self):
        p = self.program
        lines = self.calls(sync(1, p.a) + interrupt(p.in_b, p.asm_fred_entrypoint_kernel)
                           + tip(p.leave) + tip(p.in_b) + tip(p.end_b) + stop(p.end_b))
        self.assertEqual(lines, ["a", "  b", "    page fault at b+0x1, returned", "    c"])


class Loops(RunTest):
    program = Program("""
        .globl main
        main:   nop
        inner:  jnz inner
        outer:  jmp main
        """)

    def test_a_run_of_a_loop_that_has_ended_does_not_count(self):
        p = self.program
        trace = sync(1, p.main) + tnt("t" * 120 + "n" + "t" * 360) + stop(p.inner)
        self.assertRegex(self.output("report", self.write(trace)), r"\b36[01] rounds")


if __name__ == "__main__":
    ktap.main()
