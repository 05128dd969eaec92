# SPDX-License-Identifier: GPL-2.0-or-later
"""The outcomes of a run that is under way, from which it can go on after an interruption."""

import hashlib
import json
import shutil
import subprocess
from collections.abc import Iterable
from dataclasses import asdict
from pathlib import Path

from .jobs import Job
from .pool import Outcome


def _key(jobs: Iterable[Job]) -> str:
    """Of the jobs, and of every file here that git tracks or would"""
    names = subprocess.check_output(["git", "ls-files", "-z", "--cached", "--others",
                                     "--exclude-standard"], text=True).split("\0")
    key = hashlib.sha256(repr(sorted(job.command for job in jobs)).encode())
    for file in filter(Path.is_file, map(Path, sorted(names))):
        key.update(bytes(file) + hashlib.sha256(file.read_bytes()).digest())
    return key.hexdigest()[:16]


class Journal:
    """It keeps failures too, so going on is no second try."""

    def __init__(self, directory: Path, jobs: Iterable[Job]) -> None:
        self.path = directory / _key(jobs)
        self.path.mkdir(parents=True, exist_ok=True)

    def outcomes(self) -> list[Outcome]:
        return [Outcome(**json.loads(file.read_text()))
                for file in sorted(self.path.glob("*.json"))]

    def add(self, outcome: Outcome) -> None:
        part = self.path / "part"
        part.write_text(json.dumps(asdict(outcome)))
        part.rename(self.path / f"{outcome.name}.json")

    def remove(self) -> None:
        shutil.rmtree(self.path)
