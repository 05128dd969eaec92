#!/usr/bin/env python3
# SPDX-License-Identifier: GPL-2.0-or-later
"""Recordings that only= has filtered, from traces that are spelt out."""

import struct

from harness import capture, etm, ktap, pt
from harness.capture import END, SNAPSHOT, Chunk, thread
from harness.program import ARM64, Program
from harness.tool import ToolTest

MACROS = """
.macro function name
.globl \\name
\\name:
.endm
"""
X = Program(MACROS + """
function driver_run
        call lock
locked: call driver_nest
nested: call *%rax
called: jz unlock
        ret
function driver_nest
        jz bottom
        call driver_nest
bottom: jmp __x86_return_thunk
function driver_callback
        nop
in_callback: ret
function lock
        ret
function unlock
        ret
function kernel
        nop
caller: ret
function __x86_return_thunk
        ret
function asm_common_interrupt
        iretq
""")
A = Program(MACROS + """
function driver_run
        bl lock
locked: nop
in_run: ret
function lock
        ret
function kernel
        nop
caller: ret
function vectors
        eret
function recorder
marker: isb
marked: ret
""", ARM64)
FIRST, SECOND, LAST = thread(1, b"first"), thread(2, b"second"), thread(3, b"last")
SWITCHES = [capture.switch(10_000, FIRST, 2), capture.switch(20_000, SECOND, 3)]


def pause(time):
    return struct.pack("<Q", time) + FIRST + struct.pack("<II", 1, 1)


class Filtered(ToolTest):
    def calls(self, *args, **options):
        """Each line as its depth in dots and its name, or else as its kind in brackets"""
        def word(record):
            if record["type"] == "thread":
                return f"<{record.get('comm', 'unknown')}>"
            if record["type"] in ("call", "outer"):
                return "." * record["depth"] + record["function"]
            return "." * record["depth"] + f"<{record.get('cause', record['type'])}>"

        note, *records = self.records("show", self.write(*args, **options))
        self.assertEqual(note, {"type": "filter", "only": "other,driver"})
        return " ".join(map(word, records))


class IntelPt(Filtered):
    def write(self, trace, switches=SWITCHES, lost=0, cause=SNAPSHOT):
        return capture.write(self.tmp / "capture", [
            capture.system(only=b"other,driver"), capture.trigger(cause, 0, 30_000, LAST),
            *capture.cpu(0, pt.sync(1000) + trace, LAST, 30_000, cause),
            capture.array(capture.SWITCHES, switches, first=lost), *X.chunks(), Chunk(END)])

    @staticmethod
    def run_of(direct=pt.pgd):
        return (pt.pge(X.driver_run) + direct(X.lock) + pt.pge(X.locked) + pt.tnt("nt")
                + direct(X.__dict__["__x86_return_thunk"]) + pt.pge(X.bottom)
                + direct(X.__dict__["__x86_return_thunk"]) + pt.pge(X.nested) + pt.pgd(X.kernel)
                + pt.pge(X.driver_callback) + pt.pgd(X.caller) + pt.pge(X.called)
                + pt.pgd(X.unlock))

    def test_calls_out_are_named_and_calls_back_are_inside_them(self):
        self.assertEqual(self.calls(self.run_of() * 2),
                         "<first>" + " driver_run .lock .driver_nest ..driver_nest .kernel "
                         "..driver_callback .unlock")

    def test_skl014_loses_nothing(self):
        path = self.addresses(self.write(self.run_of()))
        self.assertEqual(len(path.splitlines()), 12)
        for decoder in [], ["--decoder", "libipt"]:
            self.assertEqual(self.addresses(self.write(self.run_of(lambda _: pt.PGD)), *decoder),
                             path)
        self.assertEqual(self.calls(self.run_of(lambda _: pt.PGD)), self.calls(self.run_of()))

    def test_a_branch_that_leads_elsewhere_than_the_trace_says_is_a_gap(self):
        self.assertEqual(self.calls(pt.pge(X.called) + pt.pgd(X.lock)), "<first> <code mismatch>")

    def test_an_interrupt_has_its_handlers_inside(self):
        self.assertEqual(
            self.calls(pt.pge(X.driver_callback) + pt.fup(X.in_callback)
                       + pt.pgd(X.asm_common_interrupt) + pt.pge(X.driver_run) + pt.pgd(X.lock)),
            "<first> driver_callback .<interrupt> ..driver_run ...lock")

    def test_a_call_of_null_is_shown(self):
        self.assertIn("call at driver_run+0xa [driver] -> 0x0\n",
                      self.output("show", self.write(pt.pge(X.nested) + pt.pgd(0))))

    INTO_THUNK = pt.pge(X.locked) + pt.tnt("t") + pt.pgd(X.__dict__["__x86_return_thunk"])

    def test_a_return_that_its_thunk_takes_elsewhere_is_shown(self):
        self.assertIn("return at driver_nest+0x7 [driver] -> driver_callback+0x1 [driver], "
                      "not to driver_run+0xa [driver]\n",
                      self.output("show", self.write(self.INTO_THUNK + pt.pge(X.in_callback)
                                                     + pt.pgd(X.caller))))

    def test_so_is_one_that_an_oops_keeps_from_arriving(self):
        report = self.output("report", self.write(pt.tsc(20_010) + self.INTO_THUNK,
                                                  cause=capture.OOPS))
        self.assertIn("\n  at driver_nest+0x7 [driver]\n", report)
        self.assertIn("return at driver_nest+0x7 [driver] -> __x86_return_thunk, "
                      "and never reached driver_run+0xa [driver]\n", report)

    def test_but_not_one_that_is_merely_cut_short(self):
        handler = pt.pge(X.driver_callback) + pt.pgd(X.caller)
        for trace, cause in ((pt.tsc(20_010) + self.INTO_THUNK, SNAPSHOT),
                             (self.INTO_THUNK + pt.tsc(20_010), capture.OOPS),
                             (pt.tsc(20_010) + self.INTO_THUNK + handler, capture.OOPS)):
            self.assertNotIn("stray", self.calls(trace, cause=cause))

    def test_one_thread_does_not_return_from_anothers_call(self):
        trace = (pt.pge(X.driver_run) + pt.pgd(X.lock) + pt.tsc(10_000) + pt.pge(X.called)
                 + pt.pgd(X.unlock))
        self.assertEqual(self.calls(trace), "<first> driver_run .lock <second> driver_run .unlock")
        self.assertEqual(self.calls(trace, lost=1),
                         "driver_run .lock <second> driver_run .unlock")

    def test_after_an_overflow_the_thread_is_unknown_until_the_next_timestamp(self):
        call = pt.pge(X.driver_callback) + pt.pgd(X.caller)
        self.assertEqual(self.calls(call + pt.OVF + call + pt.tsc(20_010) + call),
                         "<first> driver_callback <overflow> <unknown> driver_callback <last> "
                         "driver_callback")

    def test_a_pause_is_a_gap_though_it_leaves_no_packet(self):
        call = pt.pge(X.driver_callback) + pt.pgd(X.caller)
        self.assertEqual(self.calls(call + pt.sync(3000) + call + pt.sync(6000) + call,
                                    [pause(5000), *SWITCHES]),
                         "<first> driver_callback <paused> <first> driver_callback")

    def test_the_report_does_not_put_the_last_thread_in_anothers_call(self):
        call = pt.pge(X.driver_run) + pt.pgd(X.lock)
        for trace, is_outside in (call + pt.tsc(20_010), True), (pt.tsc(20_010) + call, None):
            [cpu] = [record for record in self.records("report", self.write(trace))
                     if record["type"] == "cpu"]
            self.assertEqual([cpu["comm"], cpu["in_user_mode"], cpu["exact_end"],
                              cpu.get("outside_filter")], ["last", False, True, is_outside])

    def test_every_output_says_that_it_is_filtered(self):
        file = self.write(self.run_of())
        self.output("save", file, "-o", self.tmp / "saved")
        for command in (["report"], ["show"], ["show", "--merge"], ["stat", "--by", "thread"],
                        ["show", "--format", "addresses"],
                        ["export", "--format", "chrome", "-o", "-"]):
            result = self.run_tool(*command, self.tmp / "saved")
            self.assertEqual(result.returncode, 0, result.stderr)
            self.assertIn("only the code of other,driver was traced", result.stdout + result.stderr)
        self.assert_refused(["stat", file, "--by", "entry"], "filtered by only=")


class Arm(Filtered):
    MARKER = etm.enter(A.marker) + etm.atoms("e") + etm.position(A.marked)
    CALL_OUT = etm.enter(A.driver_run) + etm.atoms("e")
    RETURN = etm.enter(A.locked) + etm.atoms("e") + etm.address(A.caller)

    def write(self, trace):
        start = etm.A_SYNC + self.MARKER + etm.timestamp(1000)
        return capture.write(self.tmp / "capture", [
            capture.system(arch=capture.ARM64, recorder=(A.recorder, 8), only=b"other,driver"),
            *etm.stream(start + trace), Chunk(capture.CPU, etm.cpu_record(stop_time=30_000)),
            capture.array(capture.SWITCHES, SWITCHES), *A.chunks(), Chunk(END)])

    def test_the_marker_is_not_shown_and_breaks_no_call(self):
        trace = self.CALL_OUT + self.MARKER + etm.timestamp(2000) + self.RETURN
        self.assertEqual(self.calls(trace), "<first> driver_run .lock")
        self.assertEqual(self.addresses(self.write(trace)).splitlines()[1:],
                         [f"{address:x}" for address in (A.driver_run, A.locked, A.in_run)])

    def test_a_timestamp_that_comes_late_still_tells_the_thread(self):
        self.assertEqual(self.calls(self.CALL_OUT + self.MARKER + self.CALL_OUT
                                    + etm.timestamp(10_500)),
                         "<first> driver_run .lock <second> driver_run .lock")

    def test_with_none_between_two_markers_the_thread_is_unknown(self):
        self.assertEqual(self.calls(self.CALL_OUT + self.MARKER + self.CALL_OUT + self.MARKER
                                    + etm.timestamp(20_500)),
                         "<first> driver_run .lock <unknown> driver_run .lock")

    def test_an_exception_just_outside_is_not_the_modules(self):
        self.assertEqual(self.calls(self.CALL_OUT + etm.exception(etm.IRQ, A.lock, A.vectors)
                                    + self.RETURN), "<first> driver_run .lock")

    def test_one_inside_is(self):
        self.assertEqual(self.calls(etm.enter(A.locked)
                                    + etm.exception(etm.IRQ, A.in_run, A.vectors)
                                    + etm.enter(A.in_run) + etm.atoms("e") + etm.address(A.caller)),
                         "<first> driver_run .<interrupt>")


if __name__ == "__main__":
    ktap.main()
