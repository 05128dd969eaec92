# SPDX-License-Identifier: GPL-2.0-or-later
"""What a guest runs besides its kernel."""

import shutil
from pathlib import Path

from . import cache
from .debian import Archive
from .host import LAB, run
from .kernel import Kernel

PROGRAMS = ["busybox-static", "bash", "kmod", "kexec-tools", "makedumpfile", "linux-perf"]
TOOL_LIBRARIES = ["libipt2", "libkdumpfile10", "libzydis4.0", "libjson-c5", "libzstd1", "zlib1g"]
STOCK_MODULES = ["virtio_pci", "9pnet_virtio", "9p", "msr"]


def root() -> Path:
    """A small Debian system, which guests mount read-only."""
    archive = Archive()
    return archive.unpack("userland", lambda: archive.closure(PROGRAMS + TOOL_LIBRARIES))


def on_host(system: Path, program: str) -> list[str | Path]:
    """The command that runs a program of an unpacked system, with that system's libraries."""
    [loader] = system.glob("**/x86_64-linux-gnu/ld-linux-x86-64.so.2")
    libraries = ":".join(str(system / prefix / "x86_64-linux-gnu") for prefix in ("lib", "usr/lib"))
    return [loader, "--library-path", libraries, system / "usr/bin" / program]


def initramfs(kernel: Kernel, userland: Path) -> Path:
    """Just enough to mount the host's directories; it serves the capture kernel too."""
    init = LAB / "guest" / "init"

    def build(path: Path) -> None:
        tree = path / "tree"
        (tree / "bin").mkdir(parents=True)
        (tree / "modules").mkdir()
        shutil.copy(init, tree)
        shutil.copy(userland / "bin/busybox", tree / "bin")
        for applet in set(run([tree / "bin/busybox", "--list"]).split()) - {"busybox"}:
            (tree / "bin" / applet).symlink_to("busybox")
        for order, (name, data) in enumerate(kernel.stock_modules(STOCK_MODULES).items()):
            (tree / "modules" / f"{order:02}-{name}.ko").write_bytes(data)
        names = "\n".join(str(file.relative_to(tree)) for file in sorted(tree.rglob("*")))
        run(["cpio", "--create", "--format=newc", "--owner=0:0", "-O", path / "initramfs"],
            cwd=tree, stdin=names.encode())
        shutil.rmtree(tree)

    return cache.entry("initramfs", [kernel.root.name, userland.name, init, *STOCK_MODULES],
                       build) / "initramfs"
