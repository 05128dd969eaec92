# SPDX-License-Identifier: GPL-2.0-or-later
"""Builds Debian's QEMU with our hardware model in it."""

import re
import shutil
import subprocess
from pathlib import Path

from . import cache, hooks
from .debian import Archive
from .host import JOBS, LAB, LabError, environment, run, say

MODEL = LAB / "qemu" / "x86"
PROGRAM = "qemu-system-x86_64"
DEVICES = ["I440FX", "VIRTIO_PCI", "VIRTIO_9P"]
CONFIGURE = [
    "--target-list=x86_64-softmmu", "--without-default-features", "--without-default-devices",
    "--with-devices-x86_64=lab", "--enable-tcg", "--enable-fdt=system", "--enable-virtfs",
    "--enable-attr", "--enable-cap-ng", "--disable-debug-info", "--disable-werror",
    "--disable-install-blobs", "--with-git-submodules=ignore", "--enable-trace-backends=nop",
    "-Doptimization=1",
]


def _configure(dsc: Path, tree: Path) -> None:
    say("unpacking and configuring QEMU")
    source = tree / "source"
    run(["dpkg-source", "--no-copy", "-x", dsc, source])
    (source / "configs/devices/x86_64-softmmu/lab.mak").write_text(
        "".join(f"CONFIG_{device}=y\n" for device in DEVICES))
    (tree / "build").mkdir()
    run([source / "configure", *CONFIGURE], cwd=tree / "build")


def _insert_model(source: Path) -> None:
    def pristine(name: str) -> str:
        saved = source / f"{name}.pristine"
        if not saved.exists():
            shutil.copy(source / name, saved)
        return saved.read_text()

    # Every file that was ever hooked, in case its hooks have gone since.
    files = {str(saved.relative_to(source).with_suffix("")): saved.read_text()
             for saved in source.rglob("*.pristine")}
    files |= hooks.apply((MODEL / "hooks").read_text(), pristine)
    files |= {f"target/i386/{file.name}": file.read_text() for file in MODEL.glob("*.[ch]")}
    for name, text in files.items():
        path = source / name
        if name.startswith("target/i386/lab-") and name.endswith(".c"):
            # QEMU's own code has warnings under this compiler; ours may have none.
            text = '#pragma GCC diagnostic error "-Wall"\n#line 1\n' + text
        if not path.exists() or path.read_text() != text:
            path.write_text(text)


def _compile(build: Path) -> None:
    say("building QEMU (a few minutes the first time, seconds after an edit)")
    output, shown = [], 0
    with subprocess.Popen(["ninja", f"-j{JOBS}", PROGRAM], cwd=build, env=environment(),
                          stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True) as ninja:
        for line in ninja.stdout or ():
            step = re.match(r"\[(\d+)/(\d+)\]", line)
            if not step:
                output.append(line)
            elif int(step[2]) > 100 and (tenths := 10 * int(step[1]) // int(step[2])) > shown:
                shown = tenths
                say(f"building QEMU: {10 * tenths}%")
    if ninja.returncode:
        raise LabError("QEMU does not build:\n" + "".join(output[-60:]))


def program() -> Path:
    """The emulator. Its build tree is kept, so that an edit of the model costs seconds."""
    dsc = Archive().source("qemu")
    base: list[str | Path] = [dsc, *CONFIGURE, *DEVICES]

    def build(path: Path) -> None:
        tree = cache.entry("qemu-tree", base, lambda tree: _configure(dsc, tree))
        _insert_model(tree / "source")
        _compile(tree / "build")
        shutil.copy(tree / "build" / PROGRAM, path)

    return cache.entry("qemu", [*base, *sorted(MODEL.iterdir())], build) / PROGRAM


def firmware() -> list[Path]:
    root = Archive().unpack("firmware", lambda: ["seabios", "qemu-system-data"])
    return [root / "usr/share/seabios", root / "usr/share/qemu"]
