#!/usr/bin/env python3
# SPDX-License-Identifier: GPL-2.0-or-later
"""Each thread's hardware counts agree with perf's, and an isolated core is not disturbed."""

from harness import ktap, perfetto, tool
from harness.guest import ETR, TRBE, GuestTest
from harness.interrupts import ISOLATING, Interrupts

# Of one round of programs/counted.c, and on x86 the cycles for each of them
INSTRUCTIONS, CYCLES = 6, 274 / 6


class Counted(GuestTest):
    hardware, tool = "pmu", tool.PLAIN

    def instructions_of(self, comm):
        [count] = [row["counters"]["instructions"]
                   for row in self.records("stat", self.vmcore, "--by", "thread")
                   if row.get("comm") == comm and "counters" in row]
        return count

    def timeslices(self, *args):
        return self.records("show", self.vmcore, "--level", "switches", *args)


class X86(Counted):
    scenario = "counters"

    def assert_agrees_with_perf(self, step, comm, before=0):
        theirs, ours = int(self.said(step).split(",")[0]), self.instructions_of(comm) - before
        ktap.note(f"{comm}: {ours} instructions, {ours / theirs - 1:+.3%} from perf stat's")
        self.assertGreater(theirs, 10**7)
        self.assertAlmostEqual(ours / theirs, 1, delta=0.01)

    def test_a_kernel_thread(self):
        self.assert_agrees_with_perf("kernel", "laborer")
        self.assertGreaterEqual(len(self.timeslices("--comm", "laborer")), 50)

    def test_a_user_thread_that_moves_and_is_cut_by_a_snapshot(self):
        """perf has counted it only since it stopped, as a shell."""
        timeslices = self.timeslices("--pid", self.timeslices("--comm", "moving")[0]["pid"],
                                     "--merge")
        states = [each["state"] for each in timeslices]
        start = states.index("stopped") + 1
        self.assert_agrees_with_perf("user", "moving", sum(each["counters"]["instructions"]
                                                           for each in timeslices[:start]))
        self.assertEqual({each["cpu"] for each in timeslices[start:]}, {0, 1})

    def test_every_timeslice_has_counts_and_so_does_the_one_that_crashed(self):
        timeslices = self.timeslices()
        self.assertEqual([each for each in timeslices if None in each["counters"].values()], [])
        self.assertEqual([each["state"] for each in timeslices].count("running"), 2)

    def test_perf_record_gets_its_samples(self):
        self.assertIn(self.said("samples").count("counted_loop"), (59, 60))

    def test_an_event_that_the_processor_lacks_is_refused(self):
        self.assertRegex(self.step("absent").ours,
                         r"\Acpuflight: cannot count cache-misses: this processor does not")

    def test_status_names_the_events(self):
        self.assertEqual(self.status("status")["counters"], "cycles, instructions")

    def test_a_capture_keeps_the_counts(self):
        self.output("save", self.vmcore, "-o", self.tmp / "saved")
        self.assertEqual(self.records("stat", self.tmp / "saved", "--by", "thread"),
                         self.records("stat", self.vmcore, "--by", "thread"))

    def test_a_timeline_has_their_tracks(self):
        self.output("export", self.vmcore, "--format", "perfetto", "--last", "20ms", "-o",
                    self.tmp / "timeline")
        self.assertLessEqual({(f"CPU {cpu}", f"{event} per ms") for cpu in (0, 1)
                              for event in ("cycles", "instructions")},
                             {(event[0], event[4]) for event in
                              perfetto.events(self.tmp / "timeline") if event[2] == "sample"})


class X86Narrow(X86):
    """The program's instructions wrap the counter several times, and so do a timeslice's cycles."""

    kernel, hardware = "6.12", "pmu,narrow-counters"


class X86On510(X86):
    kernel = "5.10"


class X86On612Rt(X86):
    """Its softirqs are threads, whose switches would push the first work out of a small log."""

    kernel, variables = "6.12-rt", "ring=8M"


class Trbe(X86):
    machine, kernel, hardware = TRBE, "6.12", "pmu,vhe"


class Etr(X86):
    machine = ETR


class Sleep(Counted):
    scenario, kernel = "counters-sleep", "6.12"

    def test_both_cpus_count_again(self):
        self.assertIn("Waking up from system sleep state S3", self.console)
        for cpu in 0, 1:
            counts = max((each["counters"] for each in self.timeslices("--cpu", cpu)),
                         key=lambda counts: counts["cycles"] or 0)
            self.assertGreater(counts["cycles"], 10**7)
            self.assertAlmostEqual(counts["cycles"] / counts["instructions"] / CYCLES, 1, delta=0.1)

    def test_meanwhile_the_counts_are_unknown(self):
        counts = [each["counters"]["cycles"] for each in self.timeslices("--cpu", 0)]
        self.assertIsNone(counts[0])
        self.assertTrue(all(0 < count < 10**9 for count in counts if count is not None))


class X86Poll(Interrupts, Counted):
    scenario, kernel = "counters-poll", "6.12"
    options = ["--dump", "none", "--append", ISOLATING]
    EVENTS = "cycles,instructions"

    def quietest(self, events):
        return min(self.between(f"irq-{events}{window}-start", f"irq-{events}{window}-end").total()
                   for window in (0, 1))

    def test_counting_adds_no_interrupt(self):
        ktap.note(f"{self.quietest(self.EVENTS)} interrupts in 5 s, and {self.quietest('none')} "
                  "with no counters")
        self.assertLessEqual(self.quietest(self.EVENTS), self.quietest("none"))

    def test_the_program_reads_its_own_counter_all_the_while(self):
        reads, least = map(int, (self.out / f"polls-{self.EVENTS}").read_text().split())
        self.assertGreater(reads, 1000)
        self.assertIn(least - INSTRUCTIONS * 10_000, range(20))

    def intrusion(self, events):
        rows = self.records("stat", self.out / f"capture-{events}", "--by", "entry")
        [row] = [row for row in rows if row.get("function") == "crashtest_intruder"]
        return row

    def test_an_interruption_has_its_cost(self):
        row = self.intrusion(self.EVENTS)
        self.assertEqual((row["count"], row["counted"]), (1, 1))
        self.assertAlmostEqual(row["counted_ns"] / row["total_ns"], 1, delta=0.01)
        # The lab's CPUs share a clock of 1 GHz.
        self.assertAlmostEqual(row["counters"]["cycles"] / row["total_ns"], 0.75, delta=0.3)
        self.assertNotIn("counters", self.intrusion("none"))


class TrbePoll(X86Poll):
    machine, hardware = TRBE, "pmu,vhe"


if __name__ == "__main__":
    ktap.main()
