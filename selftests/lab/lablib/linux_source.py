# SPDX-License-Identifier: GPL-2.0-or-later
"""The source of Linux, from Debian's package."""

from collections.abc import Sequence
from pathlib import Path

from . import cache
from .debian import Archive
from .host import run, say

PACKAGE = "linux-source-6.12"


def extracted(paths: Sequence[str] = ()) -> Path:
    """A cached tree that has those paths, or all of the source."""
    package = Archive().unpack("linux-source", lambda: [PACKAGE])

    def extract(directory: Path) -> None:
        say(f"unpacking {PACKAGE}")
        run(["tar", "-xf", package / f"usr/src/{PACKAGE}.tar.xz", "-C", directory,
             "--strip-components=1", *(f"{PACKAGE}/{path}" for path in paths)])

    return cache.entry("linux-tree", [package.name, *paths], extract)
