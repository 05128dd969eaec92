# SPDX-License-Identifier: GPL-2.0-or-later
"""Runs jobs side by side, and reads their KTAP."""

import contextlib
import os
import re
import signal
import subprocess
import time
from collections import Counter
from collections.abc import Generator, Iterable
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from dataclasses import dataclass

from .jobs import Job

# A guest with threads keeps the host's time, so it gets two cores whenever it wants them.
# The others have clocks of their own, and can wait.
CORES_FOR_THREADS = 2
GIVING_WAY = ["nice", "-n", "10"]


@dataclass
class Outcome:
    name: str
    seconds: float
    status: int
    output: str

    def counts(self) -> Counter[str]:
        counts = Counter("failed" if line.startswith("not") else
                         "skipped" if "# SKIP" in line else "passed"
                         for line in self.output.splitlines() if re.match(r"(not )?ok\b", line))
        # A program that died, or tested nothing, has failed.
        if not counts["failed"] and (self.status or not counts):
            counts["failed"] = 1
        return counts

    def nested(self) -> list[str]:
        """Its lines, as those of a subtest"""
        return [f"  {line}" if re.match(r"(not )?ok\b|#|1\.\.|K?TAP version", line) else
                f"  # {line}" for line in self.output.splitlines()]


def _start(job: Job, gives_way: bool) -> "subprocess.Popen[str]":
    """In a group of its own, so that an interruption comes to us, and is no failure of its."""
    return subprocess.Popen([*GIVING_WAY * gives_way, *job.command], stdin=subprocess.DEVNULL,
                            stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True,
                            errors="replace", env=os.environ | {"CMOCKA_MESSAGE_OUTPUT": "TAP"},
                            process_group=0)


def _finish(job: Job, process: "subprocess.Popen[str]") -> Outcome:
    start = time.monotonic()
    output, _ = process.communicate()
    return Outcome(job.name, time.monotonic() - start, process.returncode, output)


def run(jobs: Iterable[Job], cores: int) -> Generator[Outcome, None, None]:
    """They start in their order, as far as there are cores. None is ever run again."""
    waiting = list(jobs)
    running: dict[Future[Outcome], tuple[Job, int]] = {}
    any_has_threads = any(job.has_threads for job in waiting)

    def has_room(job: Job) -> bool:
        threaded = sum(each.has_threads for each, _ in running.values())
        return len(running) < cores and not (job.has_threads
                                             and threaded >= max(cores // CORES_FOR_THREADS, 1))

    with ThreadPoolExecutor(cores) as threads:
        try:
            while waiting or running:
                while job := next(filter(has_room, waiting), None):
                    waiting.remove(job)
                    process = _start(job, any_has_threads and not job.has_threads)
                    running[threads.submit(_finish, job, process)] = job, process.pid
                for done in wait(running, return_when=FIRST_COMPLETED).done:
                    del running[done]
                    yield done.result()
        finally:
            for _, pid in running.values():
                with contextlib.suppress(ProcessLookupError):
                    os.killpg(pid, signal.SIGINT)
