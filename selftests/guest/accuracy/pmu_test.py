#!/usr/bin/env python3
# SPDX-License-Identifier: GPL-2.0-or-later
"""The lab's performance counters, judged by the kernel's drivers, perf and the instruction log."""

from itertools import pairwise

from harness import ktap
from harness.guest import ETR, TRBE, GuestTest
from harness.insnlog import InsnLog

# One round of programs/counted.c
INSTRUCTIONS, PAUSE_STEPS, CYCLES_PER_STEP = 6, 128, 2
MORE_ROUNDS = 3_000_000
# From one run to the next, a program's start differs by a few instructions.
START = 200


class Pmu:
    scenario, hardware = "pmu", "pmu"
    options = ["--insn-log", "--dump", "none"]

    def rows(self, name):
        return [line.split(",") for line in self.said(name).splitlines()]

    def more(self, row):
        return int(self.rows("long")[row][0]) - int(self.rows("short")[row][0])

    def test_a_loop_has_its_own_instructions_and_no_other_cpus(self):
        self.assertAlmostEqual(self.more(0), INSTRUCTIONS * MORE_ROUNDS, delta=START)

    def test_its_cycles_include_the_time_of_a_pause(self):
        steps = INSTRUCTIONS + PAUSE_STEPS + self.iterations
        self.assertAlmostEqual(self.more(1), CYCLES_PER_STEP * steps * MORE_ROUNDS,
                               delta=CYCLES_PER_STEP * START)

    def test_its_branches(self):
        self.assertAlmostEqual(self.more(2), MORE_ROUNDS, delta=START)

    def test_the_kernels_instructions_are_those_of_the_log(self):
        """The counter is read at the same distance into each call of that function."""
        read = self.symbol("__perf_event_read")
        reads = [at for at, ip in enumerate(InsnLog(self.out, 1).last(-1)) if ip == read]
        counts = [int(row[1]) for row in self.rows("intervals")][1:]
        self.assertGreater(sum(counts), 1_000_000)
        self.assertEqual(counts, [end - start for start, end in pairwise(reads)])
        ktap.note(f"{sum(counts)} instructions in {len(counts)} intervals, no difference")

    def test_an_event_that_is_not_modelled_is_not_offered(self):
        self.assertEqual(self.rows("absent")[0][0], "<not supported>")

    def test_three_events_take_turns_only_on_few_counters(self):
        shares = {row[4] for row in self.rows("crowded")}
        self.assertEqual(shares != {"100.00"}, "few-counters" in self.hardware, shares)

    def test_a_program_reads_its_own_counter(self):
        self.assertIn(int(self.said("read")) - INSTRUCTIONS * 100_000, range(20))

    def test_samples_come_once_a_period_and_in_the_loop(self):
        in_loop = self.said("samples").count("counted_loop")
        self.assertIn(in_loop, (59, 60))
        self.assertLess(len(self.said("samples").splitlines()) - in_loop, 4)


class AnyX86(Pmu):
    variables, iterations = "branches=branches", 3


class X86(AnyX86, GuestTest):
    def test_registers_behave_as_the_manual_says(self):
        answers = dict(map(str.split, self.said("probe").splitlines()))
        self.assertEqual(len(answers), 18)
        self.assertEqual([name for name, answer in answers.items() if answer != "yes"], [])


class X86On510(X86):
    kernel = "5.10"


class X86FewAndNarrow(AnyX86, GuestTest):
    """The long loop's instructions wrap a counter once, and its cycles 65 times."""

    kernel, hardware = "6.12", "pmu,few-counters,narrow-counters"


class Etr(Pmu, GuestTest):
    machine = ETR
    variables, iterations = "branches=br_retired", 0


class Trbe(Etr):
    machine, kernel, hardware = TRBE, "6.12", "pmu,few-counters,vhe"


if __name__ == "__main__":
    ktap.main()
