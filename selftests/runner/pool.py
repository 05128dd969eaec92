# SPDX-License-Identifier: GPL-2.0-or-later
"""Runs jobs side by side, and reads their KTAP."""

import contextlib
import os
import re
import signal
import subprocess
import time
from collections import Counter, deque
from collections.abc import Generator, Iterable
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from dataclasses import dataclass

from .jobs import Job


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


def _start(job: Job) -> "subprocess.Popen[str]":
    """In a session of its own, so that an interruption comes to us, and is no failure of its."""
    return subprocess.Popen(job.command, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE,
                            stderr=subprocess.STDOUT, text=True, errors="replace",
                            env=os.environ | {"CMOCKA_MESSAGE_OUTPUT": "TAP"},
                            start_new_session=True)


def _finish(job: Job, process: "subprocess.Popen[str]") -> Outcome:
    start = time.monotonic()
    output, _ = process.communicate()
    return Outcome(job.name, time.monotonic() - start, process.returncode, output)


def run(jobs: Iterable[Job], cores: int) -> Generator[Outcome, None, None]:
    """They start in their order, each once there are cores for it. None is ever run again."""
    waiting = deque(jobs)
    running: dict[Future[Outcome], tuple[Job, int]] = {}

    def has_room(job: Job) -> bool:
        return not running or job.cores + sum(each.cores for each, _ in running.values()) <= cores

    with ThreadPoolExecutor(cores) as threads:
        try:
            while waiting or running:
                while waiting and has_room(waiting[0]):
                    job = waiting.popleft()
                    process = _start(job)
                    running[threads.submit(_finish, job, process)] = job, process.pid
                for done in wait(running, return_when=FIRST_COMPLETED).done:
                    del running[done]
                    yield done.result()
        finally:
            for _, pid in running.values():
                with contextlib.suppress(ProcessLookupError):
                    os.killpg(pid, signal.SIGINT)
