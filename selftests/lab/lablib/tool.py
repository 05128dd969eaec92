# SPDX-License-Identifier: GPL-2.0-or-later
"""The cpuflight command and the tests' helper programs, built for a guest."""

from pathlib import Path

from . import cache, userland
from .host import CHECKOUT, JOBS, run
from .machine import X86, Arch


def build_directory(arch: Arch) -> Path:
    return CHECKOUT / "build" / ("" if arch is X86 else arch.kernel)


def build(arch: Arch) -> Path:
    directory = build_directory(arch)
    options = [f"O={directory.relative_to(CHECKOUT)}"]
    if arch is not X86:
        options.append(f"CC={arch.tool_prefix}gcc --sysroot={userland.root(arch)}")
    with cache.lock(f"tools-{arch.kernel}"):
        run(["make", f"-j{JOBS}", "-C", CHECKOUT, *options, "tools", "guest-programs"])
    return directory
