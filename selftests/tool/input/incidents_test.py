#!/usr/bin/env python3
# SPDX-License-Identifier: GPL-2.0-or-later
"""Captures that hold incidents, and reports that know their event."""

import gzip
import struct

from harness import capture, ktap
from harness.capture import END, HUNG_TASK, OOPS, PANIC, SOFTLOCKUP, WARN, Chunk, thread
from harness.program import Program
from harness.pt import interrupt, stop, sync, tip, tnt
from harness.tool import ToolTest, functions

P = Program("""
.macro function name
.globl \\name
\\name:
.endm

function driver_open
        call helper
after_helper: call _printk
after_printk: jmp driver_open
function helper
        ret
function driver_spin
1:      jnz 1b
        ret
function _printk
        call vprintk_emit
after_emit: ret
function vprintk_emit
        call probe
after_probe: ret
function asm_sysvec_apic_timer_interrupt
        call __hrtimer_run_queues
after_timers: iretq
function __hrtimer_run_queues
        call helper
before_timer: call *%rax
after_timer: ret
function tick
        ret
function driver_timer
        ret
function watchdog_timer_fn
        call _printk
        ret
function probe
        call mark
after_mark: ret
function mark
        nop
in_mark: ret
""")
TICK = P.asm_sysvec_apic_timer_interrupt
WHO, SECOND = thread(7, b"worker"), 10**9
SYSTEM = capture.system(recorder=(P.probe, 16))
NOTES = Chunk(capture.NOTES, struct.pack("<I", 0))
LOG = (b"[    0.999000] before\n[    1.000000] ------------[ cut here ]------------\n"
       b"[    1.000001][    T7] no \x1bslots left\n[    1.500000] later\n")
PRINTS = tip(P.after_helper) + stop(P.in_mark)


def tick(at, handler):
    return (interrupt(at, TICK) + tip(P.before_timer) + tip(handler) + tip(P.after_timer)
            + tip(P.after_timers) + tip(at))


def recording(trigger, *traces, log=b""):
    cause, _, time = struct.unpack_from("<IIQ", trigger.payload)
    chunks = [SYSTEM, trigger, NOTES]
    for number, (address, trace) in enumerate(traces):
        chunks += capture.cpu(number, sync(time, address) + trace, WHO, time + 9, cause,
                              log_clock=(time, time))
        chunks[-1].payload = (chunks[-1].payload[:-24] + struct.pack("<Q", number > 0)
                              + chunks[-1].payload[-16:])
    return chunks + [capture.raw(capture.LOG, log)] * bool(log)


WARNING = capture.event(WARN, 0, SECOND + 1500, WHO, b"no \x1bslots", serial=3, count=1000)
LOCKUP = capture.event(SOFTLOCKUP, 0, 2 * SECOND, WHO, b"stuck", serial=5)
CRASH = capture.event(PANIC, 0, 3 * SECOND, WHO)
OF_WARNING = recording(WARNING, (P.driver_open, PRINTS), log=LOG)
OF_LOCKUP = recording(LOCKUP, (P.driver_spin, tnt("t" * 600) + interrupt(P.driver_spin, TICK)
                               + tip(P.before_timer) + tip(P.watchdog_timer_fn) + stop(P.in_mark)))


class Captures(ToolTest):
    def file(self, chunks, name="capture"):
        return capture.write(self.tmp / name, [*chunks, Chunk(END)])

    def alone(self, chunks):
        return self.file([*chunks, *P.chunks()], "alone")

    def whole(self):
        crash = recording(CRASH, (P.helper, stop(P.helper)))
        listed = capture.array(capture.INCIDENTS, [WARNING.payload, LOCKUP.payload])
        return [*crash[:3], listed, *crash[3:], *P.chunks(),
                *capture.of_incident(1, [*OF_WARNING, Chunk(END)]),
                *capture.of_incident(2, [*OF_LOCKUP, Chunk(END)])]


class Travel(Captures):
    def test_the_list(self):
        self.assertEqual([line.split() for line
                          in self.output("incidents", self.file(self.whole())).splitlines()], [
            "N time cause count thread message".split(),
            r"1 [ 1.000001] warn 1000 worker (7) no \x1bslots".split(),
            "2 [ 2.000000] softlockup 1 worker (7) stuck".split()])
        self.assertEqual([(record["number"], record["serial"]) for record
                          in self.records("incidents", self.alone(OF_LOCKUP))], [(1, 5)])

    def test_each_is_chosen_by_its_number_from_a_file_or_a_pipe(self):
        whole = self.file(self.whole())
        for option, chunks in [("--incident", OF_WARNING), ("--incident=1", OF_WARNING),
                               ("--incident=2", OF_LOCKUP)]:
            expected = self.output("show", self.alone(chunks))
            self.assertEqual(self.output("show", whole, option), expected)
            self.assertEqual(self.output("show", "-", option, text=False,
                                         input=gzip.compress(whole.read_bytes())).decode(),
                             expected)

    def test_save_keeps_them_all_or_the_one_that_is_chosen(self):
        whole, saved = self.file(self.whole()), self.tmp / "saved"
        self.output("save", "-", "-o", saved, input=whole.read_bytes(), text=False)
        for args in ["incidents"], *(["report", "--log", *more]
                                     for more in ([], ["--incident"], ["--incident=2"])):
            self.assertEqual(self.output(*args, saved), self.output(*args, whole))
        self.assertIn("2 incidents were kept too", self.output("report", saved))

        self.output("save", whole, "--incident=2", "-o", saved)
        self.assertEqual([record["cause"] for record in self.records("incidents", saved)],
                         ["softlockup"])
        self.assertIn("left out", self.run_tool("save", whole, "--cpu", 0, "-o", saved).stderr)

    def test_without_the_log_no_message_is_saved(self):
        self.output("save", self.file(self.whole()), "--no-log", "-o", self.tmp / "saved")
        self.assertNotIn("slots", self.output("incidents", self.tmp / "saved")
                         + self.output("report", "--log", "--incident", self.tmp / "saved"))

    def test_an_incident_that_is_not_there(self):
        whole = self.file(self.whole())
        self.assert_refused(["report", "--incident=3", whole], "no incident 3: it has 2")
        self.assert_refused(["report", "--incident=0", whole], "give a number", 2)
        self.assert_refused(["report", "--incident", "2", whole], "write --incident=2", 2)
        self.assert_refused(["report", "--incident=2", self.alone(OF_LOCKUP)], "no incident 2")
        for trigger, cause in [(capture.event(OOPS, 0, 9, WHO), "is of a crash"),
                               (capture.event(WARN, 0, 9, WHO), "is of a crash"),
                               (capture.trigger(PANIC, 0, 9, WHO), "is of a crash"),
                               (capture.trigger(OOPS, 0, 9, WHO), "does not say whether")]:
            file = self.alone(recording(trigger, (P.helper, stop(P.helper))))
            self.assert_refused(["report", "--incident", file], cause)
            self.assertEqual(self.records("incidents", file), [])
        self.output("report", "--incident", self.alone(
            recording(capture.trigger(WARN, 0, 9, WHO), (P.helper, stop(P.helper)))))

    def test_damage_to_one_costs_no_other(self):
        chunks = self.whole()
        whole = self.file(chunks, "whole")
        for index in (index for index, chunk in enumerate(chunks) if chunk.type >> 8 == 1):
            data = bytearray(whole.read_bytes())
            data[len(capture.pack(chunks[:index])) + 28] ^= 1
            (self.tmp / "damaged").write_bytes(data)
            for more in [], ["--incident=2"]:
                self.assertEqual(self.run_tool("show", self.tmp / "damaged", *more).stdout,
                                 self.output("show", whole, *more))
            self.assertIn("damaged",
                          self.run_tool("show", self.tmp / "damaged", "--incident").stderr)


class Reports(Captures):
    def test_the_heading_quotes_the_log_which_marks_time_0(self):
        lines = self.output("report", "--log", self.alone(OF_WARNING)).splitlines()
        self.assertEqual(lines[2:4], [r"[    1.000001] no \x1bslots left",
                                      "It has happened 1000 times. This is the first."])
        self.assertEqual(lines[-3:-1],
                         ["  -- time 0 --", r"  [    1.000001][    T7] no \x1bslots left"])

    def test_it_ends_outside_printk_and_outside_the_detector(self):
        self.assertEqual(functions(self.records("report", self.alone(OF_WARNING)), 0),
                         ["driver_open", "helper", "_printk"])
        self.assertIn("\n  at driver_open+0x5 [driver]\n",
                      self.output("report", self.alone(OF_WARNING)))
        records = self.records("report", self.alone(OF_LOCKUP))
        self.assertEqual((functions(records, 0), records[1]["loop_function"]),
                         (["driver_spin"], "driver_spin"))

    def test_an_interrupt_names_its_handler_and_unfolds_for_the_module_at_fault(self):
        file = self.alone(recording(WARNING, (P.driver_open, tick(P.helper, P.tick)
                                              + tick(P.helper, P.driver_timer) + PRINTS)))
        self.assertRegex(self.output("show", file), r"returned, handled by tick\n"
                         r".*returned, handled by driver_timer \[driver\]\n.* _printk\n")
        self.assertEqual(functions(self.records("report", file), 0),
                         ["driver_open", "helper", "__hrtimer_run_queues", "driver_timer",
                          "_printk"])

    def test_a_tick_in_which_the_trace_begins_is_left_out(self):
        rest_of_tick = tip(P.tick) + tip(P.after_timer) + tip(P.after_timers) + tip(P.helper)
        file = self.alone(recording(WARNING, (P.before_timer, rest_of_tick + PRINTS)))
        self.assertEqual(functions(self.records("report", file), 0),
                         ["driver_open", "helper", "_printk"])
        self.assertIn("tick", functions(self.records("show", file), 0))

    def test_only_cpus_with_a_part_in_it_are_shown_in_full(self):
        report = self.output("report", self.alone(recording(
            WARNING, (P.driver_open, PRINTS), (P.vprintk_emit, stop(P.vprintk_emit)),
            (P.driver_open, stop(P.helper)))))
        self.assertRegex(report, r"(?s)CPU 0 .*CPU 2 .*driver_open.*\nCPU 1 [^\n]*\n[^\n]* end\n\Z")

    def test_a_late_event_ends_at_its_mark(self):
        again = tip(P.after_mark) + tip(P.after_probe) + tip(P.after_emit) + tip(P.after_printk)
        trace = (tip(P.after_helper) + again + sync(SECOND + 10, P.driver_open)
                 + tip(P.after_helper) + again + sync(5 * SECOND, P.driver_open) + PRINTS)
        late = capture.event(WARN, 0, SECOND + 20, WHO, serial=1, late_mark=P.mark)
        chunks = [SYSTEM, late, NOTES, *capture.cpu(0, sync(SECOND, P.driver_open) + trace, WHO,
                                                    6 * SECOND)]
        self.assertEqual(self.addresses(self.alone(chunks)).count(f"{P.after_helper:x}"), 2)

        chunks[3:] = capture.cpu(0, sync(5 * SECOND, P.driver_open) + PRINTS, WHO, 6 * SECOND)
        report = self.output("report", self.alone(chunks))
        self.assertIn("no longer reaches the event", report)
        self.assertNotIn("driver_open", report)

    def test_a_hung_task_comes_before_the_detector(self):
        hung = capture.event(HUNG_TASK, 0, SECOND, WHO, serial=1, accused=thread(9, b"sleeper"))
        file = self.alone(recording(hung, (P.driver_open, PRINTS)))
        self.assertRegex(self.output("report", file),
                         r"\n\nTask sleeper \(9\)  last ran on CPU 0, which the trace does not")


if __name__ == "__main__":
    ktap.main()
