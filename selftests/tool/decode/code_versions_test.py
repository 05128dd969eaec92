#!/usr/bin/env python3
# SPDX-License-Identifier: GPL-2.0-or-later
"""Code that has changed: each moment is decoded against its own, or is a gap that says why."""

import re
import struct

from tool.decode import etm_test
from harness import capture, etm, ktap
from harness.capture import BREAKPOINT, MARKED, PATCHED, UNDATED, WIPED, History
from harness.program import BASE, Program
from harness.pt import OVF, fup, interrupt, mtc, stop, sync, tip, tma, tnt, tsc
from harness.tool import ToolTest

P = Program("""
.globl site, caller, handler
site:   jmp new
old:    jmp *%rax
new:    jmp *%rax
caller: call *%rax
back:   jmp *%rax
handler: nop
iret:   iretq
start:  nop
bit:    jc one
zero:   jmp more
one:    nop
more:   jnz bit
done:   iretq
""")
NAMES = {value: name for name, value in vars(P).items()
         if isinstance(value, int) and not name.startswith("_")}
NOP2, RET, TRAP = b"\x66\x90", b"\xc3", b"\xcc"
MODULE = BASE + 0x1000
ROUND = tip(P.site)
END = capture.Chunk(capture.END, count=0)


def mark(time):
    """An interrupt at the site, in which the recorder spells the time"""
    bits = "t".join("nt"[int(bit)] for bit in f"{time:064b}")
    return interrupt(P.site, P.start) + tnt(bits + "n") + tip(P.site)


class HistoryTest(ToolTest):
    def write(self, trace, chunks, **cpu):
        system = capture.system(recorder=(P.start, P.done - P.start), mark=(P.start, P.zero, P.one))
        return capture.write(self.tmp / "capture", [system, *capture.cpu(0, trace, **cpu),
                                                    *P.chunks(), *chunks, END])


class Patches(HistoryTest):
    def ways(self, trace, history, lost=0, **cpu):
        """Which way the site led each time"""
        shown = self.addresses(self.write(trace + stop(P.site), history.chunks(lost), **cpu),
                               "--untrimmed")
        words = [f"<{gap[1]}>" if (gap := re.search(r"gap \((.*)\)", line))
                 else NAMES[int(line, 16)]
                 for line in shown.splitlines()]
        return " ".join(word for word in words if word in ("old", "new") or "<" in word)

    def test_each_segment_has_the_code_of_its_time(self):
        trace = sync(10, P.site) + ROUND * 2 + sync(20, P.site) + sync(40, P.site) + ROUND
        self.assertEqual(self.ways(trace, History().patched(30, P.site, NOP2)), "old old new")

    def test_a_patch_between_two_timestamps_is_a_gap(self):
        trace = sync(10, P.site) + ROUND * 2 + sync(40, P.site) + ROUND
        self.assertEqual(self.ways(trace, History().patched(30, P.site, NOP2)),
                         "<code changing> new")

    def test_a_later_timestamp_proves_the_old_code(self):
        crystal = dict(pt=struct.pack("<QII", 2 << 14, 1, 3))     # an MTC is 4 ticks of 3 ns
        for stamp, ways in ((tsc(29), "old"), (tsc(31), "<code changing>"), (mtc(2), "old"),
                            (mtc(3), "<code changing>")):
            trace = (sync(10, P.site)[:-2] + tma(3, 1) + sync(0)[-2:] + tip(P.caller)
                     + tip(P.back) + tip(P.back) + stamp + tip(P.back) + sync(40, P.back) + ROUND)
            self.assertEqual(self.ways(trace, History().patched(30, P.site, NOP2), **crystal), ways)

    def test_an_mtc_of_a_long_period_has_a_bit_that_the_tma_lacks(self):
        crystal = dict(pt=struct.pack("<QII", 9 << 14, 1, 1))     # an MTC is 512 ticks of 1 ns
        for ticks, ways in ((1,), "old"), ((129,), "old"), ((129, 2), "<code changing>"):
            trace = (sync(10, P.site)[:-2] + tma(0) + sync(0)[-2:]
                     + b"".join(map(mtc, ticks[:-1])) + tip(P.caller) + tip(P.back) + tip(P.back)
                     + mtc(ticks[-1]) + tip(P.back) + sync(10**5, P.back) + ROUND)
            self.assertEqual(self.ways(trace, History().patched(2000, P.site, NOP2), **crystal),
                             ways)

    def test_marks_place_a_patch_exactly(self):
        history = History().patched(30, P.site, NOP2, MARKED)
        trace = sync(10, P.site) + ROUND + mark(29) + ROUND + mark(31) + ROUND
        self.assertEqual(self.ways(trace, history), "old old new")

    def test_a_mark_may_have_been_lost_in_a_gap(self):
        history = History().patched(30, P.site, NOP2, MARKED)
        trace = sync(10, P.site) + ROUND + OVF + fup(P.site) + ROUND + mark(31) + ROUND
        self.assertEqual(self.ways(trace, history), "old <overflow> <code changing> new")

    def test_a_mark_from_the_future_is_not_believed(self):
        history = History().patched(30, P.site, NOP2, MARKED)
        self.assertEqual(self.ways(sync(10, P.site) + mark(2**40) + ROUND, history),
                         "<code changing>")

    def test_an_undated_patch(self):
        history = History().patched(UNDATED, P.site, NOP2, since=30)
        trace = sync(10, P.site) + ROUND + sync(20, P.site) + sync(90, P.site) + ROUND
        self.assertEqual(self.ways(trace, history), "old <code changing>")

    def test_versions_that_agree_are_no_gap(self):
        history = History().patched(UNDATED, P.site, P.code[:2], since=30)
        self.assertEqual(self.ways(sync(40, P.site) + ROUND, history), "new")

    def test_a_breakpoint_that_is_still_there(self):
        history = History().patched(30, P.site, P.code[:1], BREAKPOINT)
        path = capture.write(self.tmp / "capture", [
            capture.system(), *capture.cpu(0, sync(10, P.site) + ROUND + stop(P.site)),
            capture.raw(capture.CODE, TRAP + P.code[1:], first=BASE), *history.chunks(), END])
        self.assertEqual(self.addresses(path), f"{P.site:x}\n{P.new:x}\n")

    def test_what_is_not_kept_is_a_gap_that_says_so(self):
        trace = sync(10, P.site) + ROUND + sync(20, P.site) + sync(40, P.site) + ROUND
        for history, lost in ((History().add(PATCHED, 30, P.site, 2), 0),
                              (History().patched(30, 1, NOP2), 1),
                              (History().patched(5, 1, NOP2).patched(6, 1, NOP2, forgotten=30), 1)):
            self.assertEqual(self.ways(trace, history, lost), "<code history full> new")

    def test_instructions_are_disassembled_as_they_were(self):
        path = self.write(sync(10, P.site) + ROUND + sync(20, P.site) + sync(40, P.site) + ROUND
                          + stop(P.site), History().patched(30, P.site, NOP2).chunks())
        self.assertEqual([line["text"][:3]
                          for line in self.records("show", path, "--level", "insns")
                          if line.get("address") == hex(P.site)], ["nop", "jmp"])


class Modules(HistoryTest):
    CALL = tip(MODULE) + tip(P.back) + tip(P.caller)
    FAULT = tip(MODULE) + interrupt(MODULE, P.handler) + stop(P.iret)
    B = [capture.raw(capture.CODE, b"\x90" + RET, first=MODULE),
         *capture.symbols([*P.functions, (MODULE, 2, b"b_work")])]

    def with_a(self):
        return History().freed(30, MODULE, RET + TRAP, b"a", [(0, b"a_tick"), (1, b"$d")])

    def lines(self, trace, chunks):
        path = capture.write(self.tmp / "capture", [
            capture.system(), *capture.cpu(0, trace), P.chunks()[0], *chunks,
            *(P.chunks()[1:] if self.B[0] not in chunks else []), END])
        lines = [line[14:].strip() for line in self.output("show", path).splitlines()[2:]]
        self.output("save", path, "-o", self.tmp / "saved")
        self.assertEqual(self.output("show", path), self.output("show", self.tmp / "saved"))
        return [line for line in lines if line != "caller"]

    def test_a_call_into_a_module_and_another_when_it_has_gone(self):
        trace = (sync(10, P.caller) + self.CALL + sync(20, P.caller) + sync(40, P.caller)
                 + self.FAULT)
        self.assertEqual(self.lines(trace, self.with_a().chunks()), [
            "a_tick [a, unloaded]", "indirect call at caller -> a_tick [a, unloaded]",
            "interrupt to handler at a_tick [a, unloaded]"])

    def test_another_module_at_its_address(self):
        trace = (sync(10, P.caller) + self.CALL + sync(20, P.caller) + sync(40, P.caller)
                 + self.CALL + stop(P.caller))
        self.assertEqual(self.lines(trace,
                                    [*self.with_a().loaded(50, MODULE, 2).chunks(), *self.B]),
                         ["a_tick [a, unloaded]", "b_work, where a_tick [a, unloaded] was"])

    def test_which_of_the_two_ran_is_never_guessed(self):
        for code in RET + TRAP, self.B[0].payload:
            history = History().freed(30, MODULE, code, b"a", [(0, b"a_tick")])
            history.loaded(50, MODULE, 2)
            self.assertEqual(self.lines(sync(10, P.caller) + self.CALL + stop(P.caller),
                                        [*history.chunks(), *self.B]),
                             [f"indirect call at caller -> {MODULE:#x}",
                              f"-- gap (code changing) at {MODULE:#x} --"])

    def test_a_program_that_was_freed_and_then_wiped(self):
        history = History().freed(30, MODULE, RET, b"bpf", [(0, b"filter")], flags=0)
        history.freed(31, MODULE - 1, TRAP + RET, flags=WIPED)
        self.assertEqual(self.lines(sync(10, P.caller) + self.CALL + stop(P.caller), [
            *history.chunks(), capture.raw(capture.CODE, TRAP * 2, first=MODULE - 1)]),
            ["filter [bpf, freed]"])

    def test_an_entry_that_is_overwritten_or_damaged(self):
        trace = sync(10, P.caller) + self.CALL + sync(20, P.caller) + stop(P.caller)
        changes, attic = self.with_a().chunks()
        for spoilt in (capture.raw(capture.ATTIC, attic.payload[1:], first=1),
                       capture.raw(capture.ATTIC, b"\x90" + attic.payload[1:]),
                       capture.raw(999, b"")):
            self.assertEqual(self.lines(trace, [changes, spoilt, *self.B])[-1],
                             f"-- gap (code history full) at {MODULE:#x} --")

    def test_names_stay_text(self):
        history = History().freed(30, MODULE, RET, b"\x1b" * 60, [(0, b"\x1b\xff")])
        self.assertEqual(self.lines(sync(10, P.caller) + self.CALL + stop(P.caller),
                                    history.chunks()),
                         [r"\x1b\xff [" + r"\x1b" * 59 + ", unloaded]"])


class Arm(ToolTest):
    write, flow_of, flow = etm_test.Etm.write, etm_test.Etm.flow_of, etm_test.Etm.flow

    def test_a_patch_is_a_gap_until_it_is_dated(self):
        nop = struct.pack("<I", 0xd503201f)
        history = History().patched(60, etm_test.P.test, nop, since=40)
        without = etm.atoms("ee") + etm.address(etm_test.P.skip) + etm.atoms("e")
        trace = (etm.sync(1, etm_test.P.start) + without + etm.timestamp(20) + etm.timestamp(30)
                 + etm.timestamp(50) + etm_test.ROUND)
        before = f"{etm_test.ROUND_FLOW} start <code changing> skip"
        self.assertEqual(self.flow(trace + etm.sync(70, etm_test.P.start) + etm_test.SHORT,
                                   *history.chunks()), f"{before} {etm_test.SHORT_FLOW}")

        # OpenCSD may still hold the old code.
        self.assertIn(self.flow(trace + etm.timestamp(70) + etm_test.SHORT, *history.chunks()),
                      [f"{before} {etm_test.SHORT_FLOW}", f"{before} start <code changing>"])


if __name__ == "__main__":
    ktap.main()
