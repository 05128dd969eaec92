#!/usr/bin/env python3
# SPDX-License-Identifier: GPL-2.0-or-later
"""The values that are recovered from crashes of busy guests, held against the register log."""

import array
import os
import re
import shutil
import subprocess
from collections import Counter
from pathlib import Path
from statistics import mean

from harness import BUILD, corpus, insnlog, ktap
from harness.guest import remove_large_files
from harness.tool import ToolTest

WINDOWS = [1000, 10_000, 100_000]
GRADES = ["recorded", "proven", "convention", "assumed"]
# A CPU that was in user mode has the role "user", and counts only for wrong values.
ROLES = ["crashed", "other"]


def run_score(*args):
    return subprocess.run([BUILD / "score", *map(str, args)], text=True, capture_output=True)


class Score:
    """A line of selftests/values/score.c's"""

    def __init__(self, dump, line):
        fields = dict(field.split("=") for field in line.split())
        self.dump, self.role, self.window = dump, fields["role"], int(fields["window"])
        self.cpu = int(fields["cpu"])
        self.insns, self.unmodelled = int(fields["insns"]), int(fields["unmodelled"])
        self.commonest = Counter({name: int(count) for name, count
                                  in re.findall(r"([^,]+):(\d+)", fields["commonest"])})
        self.right, self.wrong = ({grade: int(fields[grade].split("/")[side]) for grade in GRADES}
                                  for side in (0, 1))
        self.reads = int(fields["unknown"]) + sum(self.right.values()) + sum(self.wrong.values())


def scores_of(folder):
    result = run_score(folder, *WINDOWS)
    assert not result.returncode, result.stderr
    return [Score(folder.name, line) for line in result.stdout.splitlines()]


def percent(part, whole):
    return 100 * part / whole if whole else 0


def percent_wrong(scores, grade):
    """Of the values that have this grade"""
    wrong = sum(score.wrong[grade] for score in scores)
    return percent(wrong, wrong + sum(score.right[grade] for score in scores))


class Scored(ToolTest):
    slow = True

    @classmethod
    def new_folder(cls):
        folder = BUILD / "selftests" / f"{Path(__file__).stem}-{cls.__name__}"
        shutil.rmtree(folder, ignore_errors=True)
        return folder

    def chosen(self, **wanted):
        return [score for score in self.scores
                if all(getattr(score, key) == value for key, value in wanted.items())]

    def percent_right(self, role, window, grades=GRADES):
        """The mean of the dumps' shares of their reads"""
        return mean(percent(sum(score.right[grade] for grade in grades), score.reads)
                    for score in self.chosen(role=role, window=window))

    def assert_none_is_wrong(self, grade):
        self.assertEqual([(score.dump, score.role, score.window, score.wrong[grade])
                          for score in self.scores if score.wrong[grade]], [], grade)


class Always:
    def test_no_recorded_or_proven_value_is_wrong(self):
        for grade in "recorded", "proven":
            self.assert_none_is_wrong(grade)


class X86(Always, Scored):
    arch = "x86"
    printed = {"RAX": 0, "RCX": 1, "RDX": 2, "RBX": 3, "RBP": 5, "RSI": 6, "RDI": 7,
               **{f"R{number:02}": number for number in range(8, 16)}}

    @classmethod
    def setUpClass(cls):
        cls.out = cls.new_folder()
        cls.addClassCleanup(remove_large_files, cls.out)
        corpus.Crash(cls.arch, 0).make(cls.out, insn_log=True)
        cls.scores = scores_of(cls.out)
        cls.cpu = next(score.cpu for score in cls.scores if score.role == "crashed")
        cls.periods = insnlog.registers(cls.out, cls.cpu)

    def test_the_register_log_has_the_instruction_log_and_the_oops(self):
        periods, log = self.periods, insnlog.InsnLog(self.out, self.cpu)
        for back in insnlog.UNTIL_OOPS, -1:
            self.assertTrue([address for address, _ in periods[back]] == [*log.last(back, 1 << 18)])

        oops = (self.out / "console.log").read_text(errors="replace")
        printed = {number: int(re.search(rf"\b{name} ?: ([0-9a-f]{{16}})", oops)[1], 16)
                   for name, number in self.printed.items()}
        # An instruction that faults is not logged, so these are first found by the handler.
        *_, fault, _ = self.records("show", self.out / "vmcore", "--cpu", self.cpu, "--level",
                                    "insns", "--last", 2)
        values = next(values for address, values in reversed(periods[insnlog.UNTIL_OOPS])
                      if address == int(fault["address"], 16))
        self.assertEqual({number: values[number] for number in printed}, printed)

    def test_many_values_are_right(self):
        """How many depends on where this one crash has come. The whole corpus has closer bounds."""
        for window in WINDOWS:
            right = self.percent_right("crashed", window)
            ktap.note(f"{right:.1f}% of the reads in the last {window} instructions are right")
            self.assertGreater(right, 25)

    def test_the_log_of_another_cpu_is_refused(self):
        (self.tmp / "vmcore").symlink_to(self.out / "vmcore")
        for cpu in 0, 1:
            (self.tmp / f"cpu{cpu}.registers").symlink_to(self.out / f"cpu{1 - cpu}.registers")
        result = run_score(self.tmp, 1000)
        self.assertEqual(result.returncode, 1)
        self.assertIn("the replay differs from the log", result.stderr)

    def test_a_log_with_other_values_has_wrong_ones(self):
        (self.tmp / "vmcore").symlink_to(self.out / "vmcore")
        period = self.periods[insnlog.UNTIL_OOPS][-50_000:]
        words = array.array("Q", [len(period)])
        for address, values in period:
            words.extend([address, 0xffffffff, *(value ^ 1 for value in values)])
        (self.tmp / f"cpu{self.cpu}.registers").write_bytes(words.tobytes())
        spoilt = Score("", run_score("-c", self.cpu, self.tmp, 1000).stdout)
        [true] = self.chosen(cpu=self.cpu, window=1000)
        self.assertEqual((spoilt.wrong["proven"], spoilt.right["proven"]),
                         (true.right["proven"], 0))


class Arm64(X86):
    arch = "arm64"
    printed = {f"x{number}": number for number in range(30)}


class CorpusX86(Always, Scored):
    """With CORPUS=DIR, the dumps are kept there, and those that it has are not made again."""

    arch = "x86"
    # The % of reads that are right, for each window: a little under what has been measured
    floors = {"crashed": [75, 53, 41], "other": [53, 41, 35]}

    @classmethod
    def setUpClass(cls):
        kept, folder = os.environ.get("CORPUS"), cls.new_folder()
        cls.scores = []
        for seed in corpus.SCORED_SEEDS:
            out = corpus.Crash(cls.arch, seed).keep_in(Path(kept) if kept else folder)
            cls.scores += scores_of(out)
            remove_large_files(folder)
        cls.dumps = sorted({score.dump for score in cls.scores})

    def test_enough_reads_are_right(self):
        ktap.note("CPU      dumps    last   % right  recorded    proven convention   assumed")
        for role in ROLES:
            for window in WINDOWS:
                ktap.note(f"{role:8} {len(self.chosen(role=role, window=window)):5} {window:7}"
                          + "".join(f"{self.percent_right(role, window, grades):10.1f}"
                                    for grades in [GRADES, *([grade] for grade in GRADES)]))
        self.assertEqual([(role, window) for role in ROLES
                          for window, floor in zip(WINDOWS, self.floors[role])
                          if self.percent_right(role, window) < floor], [])

    def test_few_values_by_convention_are_wrong(self):
        shares = [percent_wrong(self.chosen(window=window), "convention") for window in WINDOWS]
        ktap.note("% wrong by convention: " + ", ".join(f"{share:.3f}" for share in shares))
        self.assertLessEqual(max(shares), 0.05)

    def test_few_assumed_values_are_wrong(self):
        ktap.note("   last   % of reads: mean  worst   % of assumed: mean  worst")
        of_all, of_assumed = {}, {}
        for window in WINDOWS:
            dumps = [self.chosen(window=window, dump=dump) for dump in self.dumps]
            shares = [percent_wrong(scores, "assumed") for scores in dumps]
            of_reads = [percent(sum(score.wrong["assumed"] for score in scores),
                                sum(score.reads for score in scores)) for scores in dumps]
            ktap.note(f"{window:7} {mean(of_reads):18.2f} {max(of_reads):6.2f} {mean(shares):20.2f}"
                      f" {max(shares):6.2f}  {self.dumps[shares.index(max(shares))]}")
            of_all[window], of_assumed[window] = of_reads, shares
        # The shortest window has so few assumed values that one wrong pointer is a tenth of them.
        for shares in *of_all.values(), *(of_assumed[window] for window in WINDOWS[1:]):
            self.assertLessEqual(mean(shares), 1)
            self.assertLessEqual(max(shares), 5)
        self.assertLessEqual(mean(of_assumed[WINDOWS[0]]), 2)

    def test_few_windows_are_cut_short_by_a_gap(self):
        self.assertEqual(len(self.chosen(role="crashed")), len(self.dumps) * len(WINDOWS))
        share = mean(percent(score.insns, score.window) for score in self.scores)
        ktap.note(f"{share:.1f}% of the windows' instructions are in the replays")
        self.assertGreater(share, 90)

    def test_most_instructions_are_modelled(self):
        scores = self.chosen(window=WINDOWS[-1])
        share = percent(sum(score.unmodelled for score in scores),
                        sum(score.insns for score in scores))
        commonest = sum((score.commonest for score in scores), Counter()).most_common(8)
        ktap.note(f"{share:.2f}% are not modelled: "
                  + ", ".join(f"{name} {count}" for name, count in commonest))
        self.assertLess(share, 4)


class CorpusArm64(CorpusX86):
    arch = "arm64"
    floors = {"crashed": [78, 56, 46], "other": [66, 49, 42]}


if __name__ == "__main__":
    ktap.main()
