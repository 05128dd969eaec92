#!/usr/bin/env python3
# SPDX-License-Identifier: GPL-2.0-or-later
"""Intel PT decoding: a program, the packets of a run of it, and what must be shown."""

import os
import random
import re
import struct
from unittest import mock

from harness import capture, ktap
from harness.program import BASE, Program
from harness.pt import (MODE_64, OVF, PGD, PSB, fup, interrupt, long_tnt, mtc, pge, stop, sync, tip,
                        tnt, tsc)
from harness.tool import NOISE, ToolTest

P = Program("""
start:  nop
test:   jz skip
call:   call leaf
skip:   jmp start
leaf:   ret
handler: nop
iret:   iretq
exit:   mov %rdi, %cr3
swap:   swapgs
sysret: sysretq
spin:   pause
again:  jmp spin
trap:   int3
far:    jmp *%rax
launch: vmlaunch
failed: nop
choice: jz choice
via:    jmp *%rax
""")
NAMES = {value: name for name, value in vars(P).items()
         if isinstance(value, int) and not name.startswith("_")}
ROUND = tnt("n") + tip(P.skip)
ROUND_FLOW = "start test call leaf skip"
PIP = b"\x02\x43" + bytes(5) + b"\x01"


class Decode(ToolTest):
    def flow(self, trace, *chunks, **cpu):
        path = capture.write(self.tmp / "capture", [
            capture.system(), *capture.cpu(0, trace, **cpu), *P.chunks(), *chunks,
            capture.Chunk(capture.END, count=0)])
        return " ".join(f"<{gap[1]}>" if (gap := re.search(r"gap \((.*)\)", line))
                        else NAMES[int(line, 16)] for line in self.addresses(path).splitlines())

    def changed(self, time, address, size=1, lost=0):
        return capture.array(capture.CHANGES, [capture.change(time, address, size)], first=lost)

    def test_branches(self):
        self.assertEqual(self.flow(sync(1, P.start) + ROUND + tnt("t") + stop(P.test)),
                         f"{ROUND_FLOW} start test skip start")

    def test_an_interrupted_instruction_is_shown_when_it_runs(self):
        self.assertEqual(self.flow(sync(1, P.start) + interrupt(P.test, P.handler) + tip(P.test)
                                   + tnt("t") + stop(P.start)), "start handler iret test skip")

    def test_sync_points_lose_and_repeat_nothing(self):
        self.assertEqual(self.flow(sync(1, P.start) + sync(2, P.test) + tnt("n") + sync(3, P.leaf)
                                   + tip(P.skip) + stop(P.start)), ROUND_FLOW)

    def test_kernel_exit_after_a_switch_of_page_tables(self):
        self.assertEqual(self.flow(sync(1) + (pge(P.exit) + PIP + PGD) * 2),
                         "exit swap sysret exit swap sysret")

    def test_a_vm_entry_is_no_kernel_exit_path(self):
        self.assertEqual(self.flow(sync(1, P.launch) + PIP + PGD), "launch")

    def test_a_sync_point_with_nothing_after_it(self):
        self.assertEqual(self.flow(sync(1) + sync(2, P.start) + stop(P.test)), "start")

    def test_fup_in_the_psb_before_tracing_is_enabled(self):
        self.assertEqual(self.flow(sync(1, P.trap) + pge(P.start) + stop(P.test)), "start")

    def test_a_pause_is_a_gap(self):
        self.assertEqual(self.flow((sync(1) + pge(P.start) + stop(P.test)) * 2),
                         "start <paused> start")

    def test_overflow(self):
        self.assertEqual(self.flow(sync(1, P.start) + ROUND + OVF + fup(P.start) + stop(P.test)),
                         "start test call leaf <overflow> start")

    def test_overflow_as_the_last_packet(self):
        self.assertEqual(self.flow(sync(1, P.start) + ROUND + OVF),
                         "start test call leaf <overflow>")

    def test_overflow_just_before_a_sync_point(self):
        for resumed in b"", tsc(2), fup(P.handler):
            self.assertEqual(self.flow(sync(1, P.start) + ROUND + OVF + resumed + sync(2, P.handler)
                                       + stop(P.iret)), "start test call leaf <overflow> handler")

    def test_overflow_inside_a_psb(self):
        self.assertEqual(self.flow(sync(1, P.start) + ROUND + PSB + MODE_64 + OVF
                                   + fup(P.handler) + stop(P.iret)),
                         "start test call leaf <overflow> handler")

    def test_deferred_tips(self):
        self.assertEqual(self.flow(sync(1, P.choice) + long_tnt("ntnt") + tip(P.choice) * 2
                                   + stop(P.choice)), "choice via choice choice via choice")

    def test_an_overflow_takes_a_deferred_tip(self):
        for resumed in fup(P.handler), pge(P.handler), sync(2, P.handler):
            self.assertEqual(self.flow(sync(1, P.choice) + tnt("ntnt") + tip(P.choice) + OVF
                                       + resumed + stop(P.iret)),
                             "choice via choice choice via <overflow> handler")

    @mock.patch.dict(os.environ, NOISE)
    def test_a_branch_whose_tip_is_lost_has_no_target(self):
        """libipt leaves out the branch itself."""
        for end in b"", OVF:
            self.flow(sync(1, P.choice) + tnt("nnn") + tip(P.choice) + end)
            self.assertEqual([int(record["address"], 16) for record in self.records(
                "show", self.tmp / "capture", "--level", "branches", "--untrimmed")
                if record["type"] == "branch" and "address" in record], [P.choice])

    def test_an_overflow_takes_the_tip_of_an_interrupt(self):
        self.assertEqual(self.flow(sync(1, P.start) + tnt("t") + fup(P.skip) + OVF + fup(P.handler)
                                   + stop(P.iret)), "start test <overflow> handler")

    def test_an_overflow_takes_the_mode(self):
        for start in PSB, sync(1), sync(1) + MODE_64, PSB + OVF:
            self.assertEqual(self.flow(start + OVF + fup(P.start) + ROUND + stop(P.start)),
                             f"<overflow> {ROUND_FLOW}")

    def test_decoding_resumes_at_an_overflow_after_missing_code(self):
        self.assertEqual(self.flow(sync(1, P.start) + OVF + fup(P.far) + tip(BASE + 0x1000)
                                   + tnt("t") + OVF + fup(P.handler) + stop(P.iret)),
                         "<overflow> far <no code> <overflow> handler")

    def test_a_timestamp_may_overtake_a_long_tnt_and_its_deferred_tips(self):
        """Before the change at 20, 46 branches and their TIPs were waiting to be sent."""
        for before in range(1, 200, 11):
            trace = (sync(10, P.choice) + long_tnt("t" * before) + tsc(30) + long_tnt("n" * 46)
                     + tip(P.choice) * 45 + tip(P.handler) + stop(P.iret))
            self.assertRegex(self.flow(trace, self.changed(20, P.handler)), "via <code changed>$")

    def test_nothing_is_assumed_beyond_the_last_packet(self):
        self.assertEqual(self.flow(sync(1, P.start) + ROUND),
                         "start test call leaf <missing trace>")

    def test_a_path_that_misses_the_next_sync_point_is_not_shown(self):
        self.assertEqual(self.flow(sync(1, P.start) + ROUND + sync(2, P.handler) + stop(P.iret)),
                         "<code mismatch> handler")

    def test_what_an_interrupt_has_confirmed_survives_a_mismatch(self):
        self.assertEqual(self.flow(sync(1, P.start) + interrupt(P.test, P.start) + tip(P.leaf)
                                   + interrupt(P.leaf, P.handler) + stop(P.iret)),
                         "start <code mismatch> handler")

    def test_a_loop_that_consumes_no_trace(self):
        self.assertEqual(self.flow(sync(1, P.spin) + tnt("t") + sync(2, P.start) + stop(P.test)),
                         "<code mismatch> start")

    def test_a_breakpoint_that_did_not_trap(self):
        self.assertEqual(self.flow(sync(1, P.trap) + tip(P.start) + stop(P.test)),
                         "<code mismatch>")

    def test_decoding_resumes_at_an_interrupt_after_missing_code(self):
        self.assertEqual(self.flow(sync(1, P.far) + tip(BASE + 0x1000) + tnt("tnt") + tip(P.start)
                                   + interrupt(BASE + 0x1004, P.handler) + stop(P.iret)),
                         "far <no code> handler")

    def test_a_fault_at_a_bad_address_is_no_gap(self):
        self.assertEqual(self.flow(sync(1, P.far) + tip(0) + interrupt(0, P.handler)
                                   + stop(P.iret)), "far handler")

    def test_bad_packet(self):
        self.assertEqual(self.flow(sync(1, P.start) + ROUND + b"\x02\xff" + ROUND
                                   + sync(2, P.start) + stop(P.test)), "<bad packet> start")

    def test_a_page_of_trace_that_the_dump_left_out(self):
        self.assertEqual(self.flow(sync(1, P.start) + ROUND + bytes(4096) + ROUND
                                   + sync(2, P.start) + stop(P.test)),
                         "start test call leaf <missing trace> start")

    def test_no_sync_point(self):
        self.assertEqual(self.flow(ROUND * 3), "<no sync point>")

    def test_a_ring_that_was_never_stopped(self):
        def lap(first):
            """Segment n has n short rounds and then a long one."""
            return b"".join((sync(1000 * n, P.start) + tnt("t" * n) + ROUND).ljust(120, b"\0")
                            + tsc(1000 * n + 500) for n in range(first, first + 8))

        for seam in range(60, 1024, 129):
            ring, torn, cut = lap(9)[:seam] + lap(1)[seam:], seam // 128, seam * 7 % 1024
            self.assertEqual(self.flow(ring[cut:] + ring[:cut], state=capture.RUNNING),
                             "".join("start test skip " * n + f"{ROUND_FLOW} "
                                     for n in range(torn + 2, torn + 9)) + "<never stopped>")

    def rounds_of_newest(self, new, old):
        """How many rounds are shown of a segment where new bytes run into old ones."""
        ring = sync(8000, P.start) + new + old + sync(1000, P.start)
        return self.flow(ring, state=capture.RUNNING).count("leaf")

    def test_an_mtc_proves_its_lap_only_if_a_later_one_contradicts_it(self):
        """The 16 bytes before it are lost, since it could be the inside of an old packet."""
        short = tnt("n") + b"\x2d" + struct.pack("<H", P.skip % 2**16)
        new = short * 5 + mtc(7) + short * 5 + mtc(8) + short
        for old, rounds in ((mtc(90) + short, 6), (b"\x02\xff", 6), (mtc(9) + short + mtc(10), 0),
                            (mtc(10) + short, 0), (mtc(90) + tsc(900), 0), (OVF + mtc(90), 0)):
            self.assertEqual(self.rounds_of_newest(new, short + old), rounds, old)

    def test_a_cpu_that_ran_on_may_have_old_bytes_between_new_ones(self):
        """Each of its rounds was a long one. The short ones are an older lap's."""
        def flow(frozen_at, *segments):
            ring = b"".join(sync(1000 * n, P.start) + ROUND + packets + tsc(1000 * n + 500)
                            for n, packets in enumerate(segments, 5))
            trigger = capture.trigger(capture.PANIC, 1, frozen_at, capture.thread(1, b"init"))
            return self.flow(ring + tnt("tt") + sync(1000, P.start), trigger, state=capture.RUNNING)

        old, kept = tnt("ttt") + ROUND, f"{ROUND_FLOW} start test call leaf <never stopped>"
        self.assertEqual(flow(100, b"", b"", b"", old), kept)
        self.assertEqual(flow(100, b"", b"", old, b""), kept)
        self.assertEqual(flow(9000, b"", b"", b"", b"").count("leaf"), 4)

    def test_a_new_tsc_proves_its_lap(self):
        self.assertEqual(self.rounds_of_newest(ROUND * 5 + tsc(8100) + ROUND, ROUND), 5)
        self.assertEqual(self.rounds_of_newest(ROUND * 5, tsc(900) + ROUND), 0)

    def test_zeros_end_a_first_lap_only_if_tracing_began_after_them(self):
        for oldest, rounds in (sync(1000) + pge(P.start), 5), (sync(1000, P.start), 0):
            ring = oldest + sync(2000, P.start) + ROUND * 5 + bytes(4096)
            self.assertEqual(self.flow(ring, state=capture.RUNNING).count("leaf"), rounds)

    def test_a_trace_that_breaks_off_in_an_interrupt(self):
        for length in range(1, len(interrupt(P.start, P.handler))):
            trace = sync(1, P.start) + tnt("t") + interrupt(P.skip, P.handler)[:length]
            self.assertEqual(self.flow(trace), "start test <missing trace>", length)

    def test_code_is_used_only_after_its_last_change(self):
        trace = sync(10, P.start) + ROUND + sync(30, P.start) + ROUND + stop(P.start)
        self.assertEqual(self.flow(trace, self.changed(20, P.leaf)),
                         f"start test call <code changed> skip {ROUND_FLOW}")
        self.assertEqual(self.flow(trace, self.changed(5, P.leaf)), f"{ROUND_FLOW} {ROUND_FLOW}")

    def test_a_change_in_the_middle_of_an_instruction(self):
        self.assertEqual(self.flow(sync(10, P.start) + ROUND + stop(P.start),
                                   self.changed(20, P.call + 2)),
                         "start test <code changed> skip")

    def test_a_timestamp_may_overtake_the_branches_before_it(self):
        self.assertEqual(self.flow(sync(10, P.start) + tsc(30) + ROUND + stop(P.start),
                                   self.changed(20, P.leaf)),
                         "start test call <code changed> skip")

    def test_nothing_is_trusted_from_before_the_oldest_change_kept(self):
        self.assertEqual(self.flow(sync(10, P.start) + ROUND + sync(30, P.start) + stop(P.test),
                                   self.changed(20, P.trap, lost=1)),
                         "<code history full> start")

    def test_a_counter_past_the_56_bits_of_a_packet(self):
        late = 3 * 2**56
        trace = sync(late - 5, P.start) + ROUND + sync(late + 5, P.start) + ROUND + stop(P.start)
        self.assertEqual(self.flow(trace, self.changed(late, P.leaf), stop_time=late + 9),
                         f"start test call <code changed> skip {ROUND_FLOW}")

    def test_the_ring_may_wrap_at_any_offset(self):
        older = sync(1, P.start) + ROUND
        for offset in range(1, len(older) + 1):
            self.assertEqual(self.flow(older[offset:] + sync(2, P.start) + ROUND + stop(P.start)),
                             ROUND_FLOW, offset)

    def test_a_trace_cut_at_any_length_shows_only_what_ran(self):
        trace = sync(1, P.start) + ROUND + sync(2, P.start) + tnt("t") + ROUND + stop(P.start)
        whole = self.flow(trace)
        for length in range(len(PSB), len(trace)):
            shown = re.sub(" ?<.*>", "", self.flow(trace[:length]))
            self.assertTrue(whole.startswith(shown), (length, shown))

    def test_damaged_traces_end_in_good_order(self):
        generator = random.Random(1)
        trace = (sync(1, P.start) + ROUND * 3 + interrupt(P.test, P.handler) + tip(P.test)
                 + tnt("t")) * 4
        chunks = [capture.system(), *P.chunks()]
        for cpu in range(300):
            damaged = bytearray(trace)
            for _ in range(generator.randint(1, 8)):
                struct.pack_into("B", damaged, generator.randrange(len(trace)),
                                 generator.randrange(256))
            chunks += capture.cpu(cpu, bytes(damaged))
        path = capture.write(self.tmp / "capture", [*chunks, capture.Chunk(capture.END, count=0)])
        for level in "calls", "branches", "insns":
            self.assertEqual(self.output("show", path, "--level", level, env=NOISE).count("CPU "),
                             300)


if __name__ == "__main__":
    ktap.main()
