# SPDX-License-Identifier: GPL-2.0-or-later
"""Running programs on the host, and telling the user about it."""

import os
import subprocess
import sys
from collections.abc import Mapping, Sequence
from pathlib import Path

LAB = Path(__file__).resolve().parent.parent
CHECKOUT = LAB.parent.parent
JOBS = len(os.sched_getaffinity(0))

Command = Sequence[str | Path]


class LabError(Exception):
    """A failure whose message is fit to show."""


def say(message: str) -> None:
    print(f"lab: {message}", file=sys.stderr, flush=True)


def environment() -> dict[str, str]:
    """Ours, less what an enclosing make would pass on to the builds here."""
    env = {name: value for name, value in os.environ.items()
           if name not in ("MAKEFLAGS", "MFLAGS", "MAKELEVEL")}
    env["PATH"] += ":/usr/sbin:/sbin"
    return env


def run(command: Command, cwd: Path | None = None, stdin: bytes = b"",
        env: Mapping[str, str] | None = None, with_errors: bool = False) -> str:
    """Run a command quietly, and return what it printed."""
    result = subprocess.run(command, cwd=cwd, input=stdin, capture_output=True,
                            env=environment() | dict(env or {}))
    if result.returncode:
        output = (result.stdout + result.stderr).decode(errors="replace")
        raise LabError(f"{command[0]} failed:\n{output[-4000:]}")
    return (result.stdout + result.stderr * with_errors).decode()
