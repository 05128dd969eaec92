#!/usr/bin/env python3
# SPDX-License-Identifier: GPL-2.0-or-later
"""The views of the hardware's counts, from captures that are spelt out."""

import json

from harness import capture, ktap, perfetto
from harness.capture import ENTRY, FINE, SNAPSHOT, Chunk, counts, switch, thread
from harness.program import Program
from harness.pt import PGD, pge, stop, sync, tnt, tsc
from harness.tool import ToolTest

P = Program("""
.globl spin, asm_sysvec_apic_timer_interrupt, asm_exc_page_fault
spin:   jnz spin
        nop
asm_sysvec_apic_timer_interrupt: iretq
asm_exc_page_fault: iretq
""")
NAMES = [b"cycles", b"cache-misses"]
OLD, WORKER, IDLE = thread(5, b"old"), thread(7, b"worker"), thread(0, b"swapper/0")
MS = 10**6
END = 9 * MS
SWITCHES = [switch(2 * MS, OLD, 7), switch(3 * MS, WORKER, 0), switch(5 * MS, IDLE, 7)]
LOG = [counts(MS, 2 * MS, [100, 1]), counts(2 * MS, 3 * MS, [2000, 20]),
       counts(3 * MS, 5 * MS, [30, 0])]
LAST = counts(5 * MS, END, [40_000, 400])
SPINNING = sync(6 * MS, P.spin) + tnt("t" * 2400) + tsc(END) + stop(P.spin)


class Captures(ToolTest):
    def file(self, log=LOG, last=LAST, names=NAMES, trace=SPINNING, switches=SWITCHES):
        *stream, cpu = capture.cpu(0, trace, WORKER, END, timing=FINE)
        return capture.write(self.tmp / "capture", [
            capture.with_counters(capture.system(), names),
            capture.trigger(SNAPSHOT, 0, END, WORKER), *stream, capture.with_counts(cpu, last),
            *[capture.array(capture.SWITCHES, switches)] * bool(switches),
            *[capture.array(capture.COUNTS, log)] * bool(log), *P.chunks(), Chunk(capture.END)])


class Threads(Captures):
    def table(self, file, *options):
        rows = [row for row in self.records("stat", file, "--by", "thread", *options)
                if "counters" in row]
        by_name = {row.get("comm", "all"): row for row in rows}
        self.assertEqual(len(by_name), len(rows))
        return by_name

    def sums(self, file, *options):
        return {name: list(row["counters"].values())
                for name, row in self.table(file, *options).items()}

    def test_each_thread_has_its_sums_once_even_if_the_trace_does_not_reach_it(self):
        self.assertEqual(self.sums(self.file()), {"worker": [42_000, 420], "old": [100, 1],
                                                  "swapper/0": [30, 0], "all": [42_130, 421]})
        self.assertEqual(self.table(self.file())["worker"]["counted_ns"], 5 * MS)

    def test_as_text(self):
        text = self.output("stat", self.file(), "--by", "thread")
        self.assertRegex(text, r" COUNTED +hw:cycles  hw:cache-misses  CONTEXT  THREAD\n")
        self.assertRegex(text, r" 5\.000 ms +42000 +420  task +worker")
        self.assertEqual(text.index("hw:cache-misses") + 15, text.index("  CONTEXT"))

    def test_a_sum_with_an_unknown_part_is_a_lower_bound(self):
        file = self.file(last=counts(5 * MS, END, [None, 400]))
        row = self.table(file)["worker"]
        self.assertEqual((row["counters"], row["counters_at_least"]),
                         ({"cycles": None, "cache-misses": 420}, {"cycles": 2000}))
        self.assertRegex(self.output("stat", file, "--by", "thread"), r" >=2000 +420 ")

    def test_what_is_wholly_unknown_is_not_zero(self):
        file = self.file([counts(MS, 2 * MS, [None, None]), *LOG[1:]])
        self.assertEqual(self.sums(file)["old"], [None, None])
        self.assertRegex(self.output("stat", file, "--by", "thread"), "unknown +unknown  task +old")

    def test_a_cpu_that_has_not_read_its_counters_at_the_end(self):
        for last in bytes(len(LAST)), counts(5 * MS, END - 1, [1, 1]):
            self.assertEqual(self.sums(self.file(last=last))["worker"], [None, None])

    def test_timeslices_from_before_the_log_are_left_out(self):
        self.assertEqual(self.sums(self.file(LOG[2:])),
                         {"worker": [40_000, 400], "swapper/0": [30, 0], "all": [40_030, 400]})

    def test_filters(self):
        self.assertEqual(self.sums(self.file(), "--pid", 5), {"old": [100, 1], "all": [100, 1]})
        self.assertEqual(self.sums(self.file(), "--function", "spin"), {})

    def test_a_timeslice_that_a_window_cuts_is_unknown(self):
        self.assertEqual(self.sums(self.file(), "--last", "5ms"),
                         {"worker": [40_000, 400], "swapper/0": [None, None], "all": [None, None]})

    def test_nothing_changes_without_counters(self):
        file = self.file([], bytes(len(LAST)), [])
        for command in ["stat", "--by", "thread"], ["show", "--level", "switches"], ["report"]:
            self.assertNotRegex(self.output(*command, file) + str(self.records(*command, file)),
                                "(?i)counte[dr]|hw:")

    def test_names_stay_text(self):
        file = self.file(names=[b'\x1b[2J"\xff'.ljust(24, b"x"), b"b"])
        for command in ["stat", "--by", "thread"], ["show", "--level", "switches"], ["report"]:
            self.assertRegex(self.output(*command, file), r'\\x1b\[2J"\\xffx{18}\b')
        self.assertEqual(len(self.sums(file)["old"]), 2)

    def test_save_keeps_them(self):
        self.output("save", self.file(), "-o", self.tmp / "saved")
        self.assertEqual(self.sums(self.tmp / "saved"), self.sums(self.file()))


class Timeslices(Captures):
    def test_each_has_its_own(self):
        file = self.file([LOG[0], counts(2 * MS, 3 * MS, [None, 20])])
        self.assertEqual([list(each["counters"].values())
                          for each in self.records("show", file, "--level", "switches")],
                         [[100, 1], [None, 20], [None, None], [40_000, 400]])
        self.assertRegex(self.output("show", file, "--level", "switches"),
                         r"(?s)unknown cycles, 20 cache-misses\n.*running +40000 cycles, 400 cache")

    def test_an_entry_that_ends_in_the_same_tick_is_not_taken_for_one(self):
        file = self.file([LOG[0], counts(MS, 2 * MS, [9, 9], ENTRY), *LOG[1:]])
        self.assertEqual(self.records("show", file, "--level", "switches")[0]["counters"],
                         {"cycles": 100, "cache-misses": 1})

    def test_the_report_has_those_of_a_thread_in_a_loop(self):
        self.assertIn("counted in its last 4.000 ms on the CPU: 40000 cycles, 400 cache-misses\n",
                      self.output("report", self.file()))
        self.assertEqual(self.records("report", self.file())[1]["counters"]["cycles"], 40_000)
        self.assertNotIn("counted", self.output("report", self.file(
            trace=sync(6 * MS, P.spin) + tnt("n") + stop(P.spin + 2))))

    def samples(self, file):
        """The same in both formats"""
        for kind in "chrome", "perfetto":
            self.output("export", file, "--format", kind, "-o", self.tmp / kind)
        samples = [(event[4], event[3], event[5])
                   for event in perfetto.events(self.tmp / "perfetto") if event[2] == "sample"]
        events = json.loads((self.tmp / "chrome").read_text())["traceEvents"]
        self.assertEqual(sorted(samples),
                         sorted((event["name"], round(event["ts"] * 1000), event["args"]["value"])
                                for event in events if event["ph"] == "C"))
        return sorted(sample for sample in samples if sample[0].startswith("cycles"))

    def test_a_timeline_has_rates_from_its_start_and_says_where_they_are_unknown(self):
        trace = SPINNING.replace(sync(6 * MS, P.spin), sync(5 * MS // 2, P.spin))
        self.assertEqual(self.samples(self.file(LOG[:2], trace=trace)),
                         [("cycles per ms", 0, 2000), ("cycles per ms", MS // 2, 0),
                          ("cycles per ms", 5 * MS // 2, 10_000),
                          ("cycles unknown", MS // 2, 1), ("cycles unknown", 5 * MS // 2, 0)])


class Entries(Captures):
    def costs(self, log):
        def entry(start, handler):
            return tsc(start) + pge(handler) + tsc(start + 100) + PGD

        timer, fault = P.asm_sysvec_apic_timer_interrupt, P.asm_exc_page_fault
        trace = sync(1) + entry(1000, timer) + entry(2000, fault) + entry(3000, timer)
        self.source = self.file(log, trace=trace, switches=[])
        return {row["cause"]: (row.get("counted"), row.get("counters", {}).get("cycles"))
                for row in self.records("stat", self.source, "--by", "entry", "--untrimmed")[:-1]}

    def test_each_cause_has_the_cost_of_its_entries(self):
        log = [counts(start + 10, start + 90, [cycles, 2], ENTRY)
               for start, cycles in ((1000, 50), (2000, 7), (3000, 70))]
        self.assertEqual(self.costs(log), {"timer interrupt": (2, 120), "page fault": (1, 7)})
        self.assertRegex(self.output("stat", self.source, "--by", "entry", "--untrimmed"),
                         r"COUNT +mean:cycles  mean:cache-misses +TOTAL.*\n  0 +2 +60 +2 +0.2 us")

    def test_one_that_has_no_record_or_two_is_not_counted(self):
        log = [counts(since, since + 20, [9, 9], ENTRY) for since in (1010, 1050, 3010)]
        self.assertEqual(self.costs(log), {"timer interrupt": (1, 9), "page fault": (None, None)})


if __name__ == "__main__":
    ktap.main()
