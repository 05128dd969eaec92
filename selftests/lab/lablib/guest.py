# SPDX-License-Identifier: GPL-2.0-or-later
"""Boots a guest, runs a script in it, and collects what it leaves."""

import shutil
import subprocess
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from . import qemu, tool, userland
from .host import LabError, environment, say
from .kernel import Kernel
from .machine import ARM64, MACHINES

COMMAND_LINE = "panic=-1 oops=panic crashkernel=192M cryptomgr.notests"


@dataclass
class Guest:
    out: Path
    script: Path
    machine: str = "x86"
    hardware: Sequence[str] = ()
    kernel: str = "6.1"
    cpus: int = 2
    memory: int = 768
    append: str = ""
    cpu_flags: str = ""
    dump: str = "-l -d 31"
    files: Sequence[Path] = ()
    insn_log: bool = False
    timeout: float = 600


def _stage(guest: Guest, kernel: Kernel, initramfs: Path, stage: Path) -> None:
    built = tool.build(kernel.arch)
    (stage / "home").mkdir()
    for file in [*kernel.our_modules(), *(built / "programs").iterdir(), *guest.files]:
        shutil.copy(file, stage / "home")
    shutil.copy(built / "cpuflight", stage)
    shutil.copy(guest.script, stage / "script")
    shutil.copy(kernel.image, stage / "vmlinuz")
    shutil.copy(initramfs, stage)
    # Neither Debian 12's makedumpfile nor 13's knows an arm64 kernel built for 52-bit addresses.
    unknown = kernel.arch is ARM64 and guest.kernel != "6.1"
    (stage / "dump").write_text("raw" if unknown and guest.dump == Guest.dump else guest.dump)


def _share(tag: str, path: Path, options: str = "") -> list[str]:
    escaped = str(path.resolve()).replace(",", ",,")
    return ["-virtfs", f"local,mount_tag={tag},security_model=none,path={escaped}{options}"]


def _outcome(guest: Guest, stage: Path) -> int:
    if (stage / "dumped").exists():
        return 0
    if (stage / "failure").exists():
        failure = (stage / "failure").read_text().strip()
        raise LabError(f"{failure} failed in the guest: see {guest.out / 'console.log'}")
    if (stage / "status").exists():
        return int((stage / "status").read_text())
    raise LabError(f"the guest died and left no vmcore: see {guest.out / 'console.log'}")


def boot(guest: Guest) -> int:
    """The script's exit status, or 0 for a crash whose vmcore was saved."""
    machine = MACHINES[guest.machine]
    options = machine.qemu_options(guest.hardware, guest.cpu_flags)
    kernel = Kernel(guest.kernel, machine.arch)
    emulator = qemu.command(machine.arch)
    root = userland.root(machine.arch)
    initramfs = userland.initramfs(machine, kernel)

    guest.out.mkdir(parents=True, exist_ok=True)
    for stale in [guest.out / "vmcore", *guest.out.glob("cpu*.insns")]:
        stale.unlink(missing_ok=True)
    env = environment() | {"LAB_HARDWARE": ",".join([machine.model, *guest.hardware])}
    if guest.insn_log:
        env["LAB_INSN_LOG"] = str(guest.out)

    with tempfile.TemporaryDirectory(prefix="cpuflight-lab-") as name:
        stage = Path(name)
        _stage(guest, kernel, initramfs, stage)
        command: list[str | Path] = [
            *emulator, *options, "-nodefaults", "-no-reboot", "-display", "none", "-nic", "none",
            "-accel", "tcg", "-smp", str(guest.cpus), "-m", str(guest.memory),
            "-kernel", kernel.image, "-initrd", initramfs,
            "-append", f"{machine.arch.command_line} {COMMAND_LINE} {guest.append}",
            "-serial", f"file:{guest.out / 'console.log'}",
            *_share("userland", root, ",readonly=on"), *_share("stage", stage),
            *_share("out", guest.out),
        ]
        say(f"booting Linux {kernel.release} on {machine.name}")
        try:
            result = subprocess.run(command, env=env, timeout=guest.timeout,
                                    stdin=subprocess.DEVNULL)
        except subprocess.TimeoutExpired:
            raise LabError(f"the guest still ran after {guest.timeout:g} s: "
                           f"see {guest.out / 'console.log'}") from None
        if result.returncode:
            raise LabError(f"QEMU ended with status {result.returncode}")
        return _outcome(guest, stage)
