# SPDX-License-Identifier: GPL-2.0-or-later
"""What a guest runs besides its kernel."""

import shutil
from pathlib import Path

from . import cache
from .debian import Archive
from .host import LAB, run
from .kernel import Kernel
from .machine import X86, Arch, Machine

PROGRAMS = ["busybox-static", "bash", "kmod", "kexec-tools", "makedumpfile", "linux-perf"]
# With their headers: the tool is cross-compiled against this system.
TOOL_LIBRARIES = ["libc6-dev", "libopencsd-dev", "libkdumpfile-dev", "libzydis-dev",
                  "libarchive-dev", "libinih-dev", "libzstd-dev", "zlib1g-dev", "libdw-dev"]
STOCK_MODULES = ["virtio_pci", "9pnet_virtio", "9p", "qemu_fw_cfg"]


def root(arch: Arch = X86) -> Path:
    """A small Debian system, which guests mount read-only."""
    archive = Archive(arch=arch.debian)
    packages = PROGRAMS + TOOL_LIBRARIES + (["libipt2"] if arch is X86 else [])
    return archive.unpack(f"userland-{arch.debian}", lambda: archive.closure(packages))


def on_host(system: Path, program: str) -> list[str | Path]:
    """The command that runs a program of an unpacked system, with that system's libraries."""
    [loader] = system.glob("**/x86_64-linux-gnu/ld-linux-x86-64.so.2")
    libraries = ":".join(str(system / prefix / "x86_64-linux-gnu") for prefix in ("lib", "usr/lib"))
    return [loader, "--library-path", libraries, system / "usr/bin" / program]


def initramfs(machine: Machine, kernel: Kernel) -> Path:
    """Just enough to mount the host's directories; it serves the capture kernel too."""
    init = LAB / "guest" / "init"
    busybox = root(machine.arch) / "bin/busybox"
    modules = {"base": STOCK_MODULES, "drivers": machine.drivers or ["msr"],
               "spare": ["coresight_trbe"], "kvm": ["kvm_amd"], "pstore": ["ramoops"],
               "network": ["virtio_net"], "netconsole": ["netconsole"]}

    def build(path: Path) -> None:
        tree = path / "tree"
        (tree / "bin").mkdir(parents=True)
        shutil.copy(init, tree)
        shutil.copy(busybox, tree / "bin")
        for group, names in modules.items():
            directory = tree / "modules" / group
            directory.mkdir(parents=True)
            for order, (name, data) in enumerate(kernel.stock_modules(names).items()):
                (directory / f"{order:02}-{name}.ko").write_bytes(data)
        listing = "\n".join(str(file.relative_to(tree)) for file in sorted(tree.rglob("*")))
        run(["cpio", "--create", "--format=newc", "--owner=0:0", "-O", path / "initramfs"],
            cwd=tree, stdin=listing.encode())
        shutil.rmtree(tree)

    return cache.entry("initramfs", [kernel.root.name, busybox, init, repr(modules)],
                       build) / "initramfs"
