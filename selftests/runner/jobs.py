# SPDX-License-Identifier: GPL-2.0-or-later
"""Which tests to run, in what portions, and in what order."""

import json
import math
import subprocess
from collections.abc import Iterable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from fnmatch import fnmatchcase
from pathlib import Path

# The pattern for each job that is not marked as slow
QUICK = "quick"
# A job that has never been measured may be a long one.
UNMEASURED_SECONDS = 60.0

Times = Mapping[str, float]


class UsageError(Exception):
    """A failure whose message is fit to show."""


@dataclass(frozen=True)
class Job:
    """A class of a Python program, whose tests may share a guest; or all of another program."""

    program: Path
    group: str = ""
    tests: Sequence[str] = ()
    is_whole: bool = True
    is_slow: bool = False
    has_threads: bool = False

    @property
    def name(self) -> str:
        return ".".join(filter(None, [self.program.stem, self.group]))

    @property
    def command(self) -> list[str]:
        if self.is_whole:
            return [str(self.program), *filter(None, [self.group])]
        return [str(self.program), *(f"{self.group}.test_{test}" for test in self.tests)]

    def seconds(self, times: Times) -> float:
        return times.get(self.name, UNMEASURED_SECONDS)


def _jobs_of(program: Path) -> list[Job]:
    """A program that cannot list its classes is run all the same, so that it fails."""
    if program.suffix != ".py":
        return [Job(program)]
    listing = subprocess.run([program, "--list"], capture_output=True, text=True)
    classes = json.loads(listing.stdout) if listing.returncode == 0 else {}
    return [Job(program, name, **about) for name, about in classes.items()] or [Job(program)]


def _may_match(program: Path, pattern: str) -> bool:
    return pattern == QUICK or fnmatchcase(program.stem, pattern.partition(".")[0])


def _matches(job: Job, pattern: str) -> set[str]:
    """The tests that it picks, in which "" stands for the whole job"""
    if pattern == QUICK:
        return set() if job.is_slow else {""}
    if not _may_match(job.program, pattern):
        return set()
    _, group, test = [*pattern.split(".", 2), "", ""][:3]
    if job.group and not fnmatchcase(job.group, group or "*"):
        return set()
    if not test or not job.group:
        return {""}
    return {name for name in job.tests if fnmatchcase(name, test)}


def pick(programs: Iterable[Path], wanted: Iterable[str]) -> list[Job]:
    """Each word is a program's path, or a pattern for PROGRAM[.CLASS[.TEST]]."""
    patterns = [Path(word).stem if "/" in word or word.endswith(".py") else word for word in wanted]
    with ThreadPoolExecutor() as pool:
        listed = pool.map(_jobs_of, [program for program in programs
                                     if any(_may_match(program, each) for each in patterns)])
    jobs = [job for some in listed for job in some]
    for pattern in patterns:
        if not any(_matches(job, pattern) for job in jobs):
            raise UsageError(f"no test matches {pattern}")

    picked = []
    for job in jobs:
        tests = {test for pattern in patterns for test in _matches(job, pattern)}
        if tests:
            picked.append(job if "" in tests else replace(job, tests=sorted(tests), is_whole=False))
    return picked


def ordered(jobs: Iterable[Job], times: Times) -> list[Job]:
    """Those with threads, which wait for one another, and then the longest: all end together."""
    return sorted(jobs, key=lambda job: (not job.has_threads, -job.seconds(times), job.name))


def shard(jobs: Iterable[Job], times: Times, number: int, count: int) -> list[Job]:
    """One of so many parts, which take about equally long and are the same on any machine"""
    parts: list[list[Job]] = [[] for _ in range(count)]
    for job in sorted(jobs, key=lambda job: (-job.seconds(times), job.name)):
        min(parts, key=lambda part: sum(each.seconds(times) for each in part)).append(job)
    return parts[number - 1]


def read_times(path: Path) -> dict[str, float]:
    rows = (line.split() for line in path.read_text().splitlines() if not line.startswith("#"))
    return {name: float(seconds) for name, seconds in rows}


def write_times(path: Path, times: Times) -> None:
    path.write_text("# Seconds, by which jobs are ordered and sharded: make test-full MEASURE=1\n"
                    + "".join(f"{name} {math.ceil(times[name])}\n" for name in sorted(times)))
