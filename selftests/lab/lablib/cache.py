# SPDX-License-Identifier: GPL-2.0-or-later
"""Downloads and builds, kept outside the checkout and keyed by content."""

import contextlib
import fcntl
import hashlib
import os
import shutil
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

Inputs = Iterable[str | Path]


def root() -> Path:
    user_cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
    path = Path(os.environ.get("CPUFLIGHT_CACHE") or user_cache / "cpuflight")
    path.mkdir(parents=True, exist_ok=True)
    return path.resolve()


def digest(inputs: Inputs) -> str:
    """A key for strings, and for the names and contents of files."""
    key = hashlib.sha256()
    for item in inputs:
        data = item.encode() if isinstance(item, str) else item.name.encode() + item.read_bytes()
        key.update(hashlib.sha256(data).digest())
    return key.hexdigest()[:16]


@contextlib.contextmanager
def lock(name: str) -> Iterator[None]:
    with open(root() / f".{name}.lock", "w") as file:
        fcntl.flock(file, fcntl.LOCK_EX)
        yield


def entry(name: str, inputs: Inputs, build: Callable[[Path], None]) -> Path:
    """The directory that build() fills from these inputs, built at most once."""
    path = root() / f"{name}-{digest(inputs)}"
    done = path / ".done"
    with lock(name):
        if not done.exists():
            shutil.rmtree(path, ignore_errors=True)
            path.mkdir()
            build(path)
        done.touch()
    return path


def trim(pattern: str, count: int) -> None:
    """Of the entries whose names match, keep so many: those that were last asked for."""
    with lock("trim"):
        marks = sorted(root().glob(f"{pattern}/.done"), key=lambda mark: -mark.stat().st_mtime)
        for mark in marks[count:]:
            mark.unlink()
            shutil.rmtree(mark.parent)
