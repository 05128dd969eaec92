#!/usr/bin/env python3
# SPDX-License-Identifier: GPL-2.0-or-later
"""ETMv4 decoding: a program, the packets of a run of it, and what must be shown."""

import random
import re

from harness import capture, etm, ktap, tool
from harness.etm import (A_SYNC, CALL, DATA_ABORT, INSTRUCTION_ABORT, IRQ, OVERFLOW, TRACE_ON,
                         address, atoms, enter, exception, frames, position, sync, timestamp)
from harness.program import ARM64, Program
from harness.tool import ToolTest

P = Program("""
.globl start, leaf, firmware, probe, vectors, recorder
start:  nop
test:   cbz x0, skip
call:   bl leaf
skip:   b start
leaf:   ret
firmware: smc #0
after:  ret
trap:   brk #0
far:    br x0
probe:  ret
recorder: isb
stopped: nop
.balign 2048
vectors: .skip 0x280
handler: nop
eret:   eret
.skip 0x1f8
user_irq: b start
distant: bl veneer
returned: b start
veneer: adrp x16, leaf
        add x16, x16, :lo12:leaf
        br x16
""", ARM64)
NAMES = {value: name for name, value in vars(P).items()
         if isinstance(value, int) and not name.startswith("_")}
ROUND = atoms("nee") + address(P.skip) + atoms("e")
ROUND_FLOW = "start test call leaf skip"
SHORT, SHORT_FLOW = atoms("ee"), "start test skip"


class Etm(ToolTest):
    def write(self, trace, *chunks, state=capture.STOPPED, cpus=None, **cpu):
        records = cpus or [etm.cpu_record(**cpu)]
        return capture.write(self.tmp / "capture", [
            capture.system(P.probe, arch=capture.ARM64, recorder=(P.recorder, 8)),
            *etm.stream(trace, state), *(capture.Chunk(capture.CPU, record) for record in records),
            *P.chunks(), *chunks, capture.Chunk(capture.END, count=0)])

    def flow_of(self, path, *args):
        return " ".join(f"<{gap[1]}>" if (gap := re.search(r"gap \((.*)\)", line))
                        else NAMES[int(line, 16)]
                        for line in self.addresses(path, "--untrimmed", *args).splitlines())

    def flow(self, trace, *chunks, **cpu):
        return self.flow_of(self.write(trace, *chunks, **cpu))


class Flow(Etm):
    def test_branches(self):
        self.assertEqual(self.flow(sync(1, P.start) + ROUND + SHORT), f"{ROUND_FLOW} {SHORT_FLOW}")

    def test_an_interrupted_instruction_is_shown_when_it_runs(self):
        self.assertEqual(self.flow(sync(1, P.start) + exception(IRQ, P.test, P.handler) + atoms("e")
                                   + position(P.test) + SHORT), "start handler eret test skip")

    def test_sync_points_lose_and_repeat_nothing(self):
        self.assertEqual(self.flow(sync(1, P.start) + atoms("n") + sync(2, P.call) + atoms("ee")
                                   + sync(3, P.skip) + atoms("e")), ROUND_FLOW)

    def test_atoms_between_a_sync_point_and_its_address(self):
        self.assertEqual(self.flow(sync(1, P.start) + atoms("n") + A_SYNC + atoms("ee")
                                   + position(P.skip) + atoms("e")), ROUND_FLOW)

    def test_overflow(self):
        self.assertEqual(self.flow(sync(1, P.start) + SHORT + OVERFLOW + A_SYNC + enter(P.start)
                                   + SHORT), f"{SHORT_FLOW} <overflow> {SHORT_FLOW}")

    def test_trace_that_breaks_off_in_a_packet(self):
        self.assertEqual(self.flow(sync(1, P.start) + atoms("nee") + address(P.skip)[:4] + A_SYNC
                                   + enter(P.start) + SHORT),
                         f"start test call leaf <missing trace> {SHORT_FLOW}")

    def test_trace_that_turns_off_for_no_reason(self):
        self.assertEqual(self.flow(sync(1, P.start) + SHORT + enter(P.start) + SHORT),
                         f"{SHORT_FLOW} <missing trace> {SHORT_FLOW}")

    def test_a_pause(self):
        self.assertEqual(self.flow((A_SYNC + enter(P.recorder) + atoms("e")) * 2),
                         "recorder <paused> recorder")

    def test_user_mode_is_no_gap_unless_the_recorder_ends_it(self):
        leave = sync(1, P.handler) + atoms("e") + address(0x400000)
        self.assertEqual(self.flow(leave + enter(P.user_irq) + atoms("e")), "handler eret user_irq")
        self.assertEqual(self.flow(leave + A_SYNC + enter(P.recorder) + atoms("e")),
                         "handler eret <missing trace> recorder")

    def test_a_page_that_the_dump_left_out(self):
        self.assertEqual(self.flow(sync(1, P.start) + SHORT + bytes(4096) + SHORT + sync(2, P.start)
                                   + SHORT), f"{SHORT_FLOW} <missing trace> {SHORT_FLOW}")

    def test_what_the_trace_contradicts_is_withheld(self):
        for name, wrong in {
                "an address where none is due": atoms("n") + address(P.skip),
                "atoms where an address is due": atoms("neee"),
                "a jump not taken": atoms("en"),
                "an exception beyond a branch": exception(IRQ, P.skip),
                "an exception behind us": atoms("ne") + exception(IRQ, P.start),
                "a breakpoint that did not trap": atoms("nee") + address(P.trap) + atoms("e"),
                "a sync point elsewhere": atoms("n")}.items():
            flow = self.flow(sync(1, P.start) + ROUND + wrong + sync(2, P.start) + SHORT)
            self.assertRegex(flow, rf"^<code mismatch> (skip )?{SHORT_FLOW}$", name)

    def test_a_bad_packet(self):
        self.assertEqual(self.flow(sync(1, P.start) + SHORT + b"\x08" + sync(2, P.start) + SHORT),
                         f"<bad packet> {SHORT_FLOW}")

    def test_changed_code_is_a_gap_up_to_the_next_address(self):
        changed = capture.array(capture.CHANGES, [capture.change(50, P.call, 4)])
        self.assertEqual(self.flow(sync(1, P.start) + ROUND + timestamp(60) + ROUND, changed),
                         f"start test <code changed> skip {ROUND_FLOW}")

    def test_the_return_stack(self):
        self.assertEqual(self.flow(sync(1, P.start) + atoms("neee"), config=0x1801), ROUND_FLOW)

    def test_speculation_is_refused(self):
        self.assert_refused(["show", self.write(sync(1, P.start), idr=etm.IDR + [0] * 5 + [8])],
                            "speculative")

    def test_noise_ends_and_does_no_harm(self):
        generator = random.Random(1)
        good = sync(1, P.start) + (ROUND + exception(IRQ, P.test, P.handler) + atoms("e")
                                   + position(P.test) + SHORT + timestamp(5)) * 3
        trace = b""
        for _ in range(2000):
            piece = bytearray(good)
            for _ in range(generator.randrange(1, 6)):
                piece[generator.randrange(12, len(piece))] = generator.randrange(256)
            trace += piece
        for state in capture.STOPPED, capture.RUNNING:
            self.assertIn("gap (", self.output("show", self.write(trace, state=state),
                                               env=tool.NOISE))


class Frames(Etm):
    def test_cpus_that_share_a_stream_are_told_apart(self):
        generator = random.Random(2)
        left = {7: sync(1, P.start) + ROUND * 20, 8: sync(1, P.start) + SHORT * 50}
        runs = []
        while any(left.values()):
            trace_id, size = generator.choice([7, 8]), generator.randrange(1, 20)
            runs.append((trace_id, left[trace_id][:size]))
            left[trace_id] = left[trace_id][size:]

        flags = etm.FRAMED | etm.CPU_COUNTER
        path = self.write(frames(*runs), cpus=[etm.cpu_record(0, 0, 7, flags),
                                               etm.cpu_record(1, 0, 8, flags)])
        self.assertEqual([self.flow_of(path, "--cpu", cpu) for cpu in (0, 1)],
                         [" ".join([ROUND_FLOW] * 20), " ".join([SHORT_FLOW] * 50)])


class NeverStopped(Etm):
    """Segment n has n rounds of one kind and then rounds of another, and all are of one size."""

    SEGMENTS = 8

    def lap(self, first, timed=False):
        return b"".join(((sync(1000 * n, P.start) + SHORT * n + ROUND).ljust(118, b"\x70")
                         + timestamp(1000 * n + 500) * timed).ljust(128, b"\x70")
                        for n in range(first, first + self.SEGMENTS))

    def segments(self, ring):
        flow = self.flow(ring, state=capture.RUNNING)
        self.assertTrue(flow.endswith("<never stopped>"))
        return [[part.count(SHORT_FLOW) for part in stretch.split(ROUND_FLOW)[:-1]]
                for stretch in flow.split("<never stopped>")[:-1] if stretch.strip()]

    def test_the_seam_is_found_wherever_it_is(self):
        old, new = self.lap(1, timed=True), self.lap(9, timed=True)
        for seam in range(40, len(old), 131):
            ring, torn = new[:seam] + old[seam:], seam // 128
            cut = seam * 7 % len(ring)
            self.assertEqual(self.segments(ring[cut:] + ring[:cut]), [[*range(torn + 2, torn + 9)]])

    def test_a_ring_that_moved_on_while_it_was_dumped(self):
        """Nothing shows that the second seam is not within the first segment's header."""
        ring = self.lap(1)[:3 * 128 + 40] + self.lap(17)[3 * 128 + 40:]
        self.assertEqual(self.segments(ring), [[2, 3], [21, 22, 23]])

    def test_a_ring_that_has_not_wrapped_is_whole(self):
        ring = A_SYNC + TRACE_ON + self.lap(1)[len(A_SYNC):]
        self.assertEqual(self.segments(ring + bytes(4096)), [[*range(1, 9)]])

    def test_a_page_left_out_does_not_pass_for_the_end_of_a_first_lap(self):
        ring = self.lap(9)[:2 * 128 + 40] + self.lap(1)[2 * 128 + 40:3 * 128] + bytes(4096)
        self.assertEqual(self.segments(ring + self.lap(1)[3 * 128:]), [[*range(5, 11)]])


class Views(Etm):
    def lines(self, trace, *args, **cpu):
        text = self.output("show", self.write(trace, **cpu), *args)
        return [line[14:] for line in text.splitlines()[2:]]

    def test_a_fault_has_its_name_and_the_time_that_follows_it(self):
        trace = sync(1, P.start) + exception(DATA_ABORT, P.test, P.handler) + timestamp(500)
        [*_, fault] = self.records("show", self.write(trace + exception(IRQ, P.eret)),
                                   "--last", 2)[:3]
        self.assertEqual((fault["name"], fault["from_offset"], fault["time_ns"]),
                         ("data abort", 4, 0))

    def test_a_branch_to_nowhere(self):
        self.assertEqual(self.lines(sync(1, P.far) + atoms("e") + address(0)
                                    + exception(INSTRUCTION_ABORT, 0, P.handler))[1:],
                         ["  indirect jump at firmware+0xc -> 0x0", "  instruction abort at 0x0"])

    def test_an_interrupt_from_user_mode(self):
        self.assertEqual(self.lines(A_SYNC + enter(P.user_irq) + timestamp(1) + atoms("en")),
                         ["IRQ in user mode", "  start"])

    def test_a_call_of_firmware_keeps_the_stack(self):
        trace = (sync(1, P.far) + atoms("e") + address(P.start) + atoms("nee") + address(P.skip)
                 + atoms("e") + exception(CALL, P.test, 0x4000400) + enter(P.test) + atoms("nee"))
        self.assertEqual(self.lines(trace), ["firmware", "  start", "    leaf", "    leaf"])

    def test_a_veneer_disappears_wherever_an_interrupt_comes(self):
        named = [(P.distant, 8, b"distant"), (P.leaf, 4, b"leaf"), (P.vectors, 2048 - 0x400, b"v")]
        for at in range(P.veneer, P.veneer + 12, 4):
            trace = (sync(1, P.distant) + atoms("e") + exception(IRQ, at, P.handler) + atoms("e")
                     + position(at) + atoms("e") + address(P.leaf) + atoms("e")
                     + address(P.returned))
            path = capture.write(self.tmp / "capture", [
                capture.system(arch=capture.ARM64), *etm.stream(trace),
                capture.Chunk(capture.CPU, etm.cpu_record()), P.chunks()[0],
                *capture.symbols(sorted(named)), capture.Chunk(capture.END, count=0)])
            self.assertEqual(tool.functions(self.records("show", path), 0), ["distant", "leaf"])

    def test_instructions_are_disassembled(self):
        records = self.records("show", self.write(sync(1, P.start) + atoms("ne")),
                               "--level", "insns")
        self.assertEqual([record["text"] for record in records if record["type"] == "insn"],
                         ["nop", f"cbz x0, #{P.skip:#x}", f"bl #{P.leaf:#x}"])

    def test_a_clock_must_agree_with_the_last_switch(self):
        trace = (sync(1000, P.far) + atoms("e") + address(P.probe) + atoms("e") + address(P.start)
                 + timestamp(1100) + SHORT + timestamp(1200) + SHORT)
        for switched, agrees in (1050, True), (900, False), (1300, False):
            switch = capture.array(capture.SWITCHES,
                                   [capture.switch(switched, capture.thread(7, b"a"), 1)])
            records = self.records("show", self.write(trace, switch, flags=0, stop_time=2000))
            self.assertIn("start", tool.functions(records, 0))
            records = self.records("show", self.tmp / "capture", "--level", "branches")
            self.assertEqual(any("time_ns" in record for record in records), agrees)

    def test_a_cpu_that_has_been_pushed_out_of_its_ring_costs_no_other_its_times(self):
        now = 60 * 10**9
        cpus = [etm.cpu_record(cpu, 0, 7 + cpu, etm.FRAMED, stop_time=now + 9) for cpu in (0, 1)]
        path = self.write(frames((8, SHORT), (7, sync(now, P.start) + ROUND)), cpus=cpus)
        report = self.output("report", path)
        self.assertIn("no sync point", report)
        self.assertNotIn("another clock", report)
        for question in ["--merge"], ["--last", "1ms"]:
            self.assertIn("leaf", tool.functions(self.records("show", path, *question), 0))


if __name__ == "__main__":
    ktap.main()
