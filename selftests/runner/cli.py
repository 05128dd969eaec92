# SPDX-License-Identifier: GPL-2.0-or-later
"""The command line of run_tests, and what it prints."""

import argparse
import contextlib
import os
import re
import signal
import sys
import time
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from . import jobs, pool
from .journal import Journal
from .pool import Outcome

RECAP_LINES = 12
USAGE, INTERRUPTED = 2, 130


def _shard(text: str) -> tuple[int, int]:
    match = re.fullmatch(r"(\d+)/(\d+)", text)
    if not match or not 1 <= int(match[1]) <= int(match[2]):
        raise argparse.ArgumentTypeError(f"{text}: give I/N, with I from 1 to N")
    return int(match[1]), int(match[2])


def _cores(text: str) -> int:
    if not text.isdecimal() or not int(text):
        raise argparse.ArgumentTypeError(f"{text}: give a number of cores, from 1")
    return int(text)


def _parse() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        description="Run test programs side by side, and nest their KTAP output in one.")
    add = parser.add_argument
    add("--pick", default="*", metavar="WORDS",
        help="paths of programs, patterns for PROGRAM[.CLASS[.TEST]], or "
             f"'{jobs.QUICK}' for each class that is not marked as slow")
    add("--shard", type=_shard, default=(1, 1), metavar="I/N", help="run only this part")
    add("--jobs", type=_cores, default=os.environ.get("JOBS") or len(os.sched_getaffinity(0)),
        metavar="N", help="how many cores to use (default: $JOBS, or all)")
    add("--journal", type=Path, metavar="DIR",
        help="keep outcomes here, and go on from those of an interrupted run of the same source")
    add("--times", type=Path, default=Path(__file__).with_name("times"), metavar="FILE",
        help="how long each job takes")
    add("--measure", action="store_true", help="write this run's times to that file")
    add("programs", type=Path, nargs="+", metavar="PROGRAM")
    return parser.parse_args()


def _print(number: int, outcome: Outcome) -> None:
    verdict = "not ok" if outcome.counts()["failed"] else "ok"
    print(*outcome.nested(), f"{verdict} {number} {outcome.name} # {outcome.seconds:.0f} s",
          sep="\n", flush=True)


def _sum_up(outcomes: Sequence[Outcome], seconds: float) -> bool:
    """The end of a long log is all that some readers get. Returns whether any failed."""
    total: Counter[str] = Counter()
    for outcome in outcomes:
        total += outcome.counts()
        if outcome.counts()["failed"]:
            lines = [line for line in outcome.nested() if not line.startswith("  ok")]
            print(f"# {outcome.name} failed:", *(f"# {line}" for line in lines[-RECAP_LINES:]),
                  sep="\n")
    skipped = f", {total['skipped']} skipped" if total["skipped"] else ""
    print(f"# {seconds:.0f} s\n{total['passed']} passed, {total['failed']} failed{skipped}")
    return bool(total["failed"])


def _run(options: argparse.Namespace) -> bool:
    start, times = time.monotonic(), jobs.read_times(options.times)
    picked = jobs.shard(jobs.pick(options.programs, options.pick.split() or ["*"]), times,
                        *options.shard)
    journal = Journal(options.journal, picked) if options.journal else None
    outcomes = journal.outcomes() if journal else []

    print(f"KTAP version 1\n1..{len(picked)}", flush=True)
    for number, outcome in enumerate(outcomes, 1):
        _print(number, outcome)
    if outcomes:
        print(f"# Those {len(outcomes)} are of the run that was interrupted.", flush=True)

    done = {outcome.name for outcome in outcomes}
    rest = jobs.ordered((job for job in picked if job.name not in done), times)
    with contextlib.closing(pool.run(rest, options.jobs)) as ended:
        for outcome in ended:
            if journal:
                journal.add(outcome)
            outcomes.append(outcome)
            _print(len(outcomes), outcome)

    if journal:
        journal.remove()
    if options.measure:
        whole = {job.name for job in picked if job.is_whole}
        jobs.write_times(options.times, times | {outcome.name: outcome.seconds
                                                 for outcome in outcomes if outcome.name in whole})
    return _sum_up(outcomes, time.monotonic() - start)


def main() -> int:
    options = _parse()
    for number in signal.SIGINT, signal.SIGTERM, signal.SIGHUP:
        signal.signal(number, signal.default_int_handler)
    try:
        return int(_run(options))
    except jobs.UsageError as error:
        print(f"run_tests: {error}", file=sys.stderr)
        return USAGE
    except KeyboardInterrupt:
        print("Bail out! Interrupted." + " The same command goes on." * bool(options.journal))
        return INTERRUPTED
