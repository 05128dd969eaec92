# SPDX-License-Identifier: GPL-2.0-or-later
"""Boots a guest, runs a script in it, and collects what it leaves."""

import shutil
import subprocess
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from . import cache, qemu, userland
from .host import CHECKOUT, JOBS, LabError, environment, run, say
from .kernel import Kernel

# Without tsc=reliable the guest may give up on its TSC at any time, and patch itself.
COMMAND_LINE = ("console=ttyS0 panic=-1 oops=panic crashkernel=192M tsc=reliable "
                "cryptomgr.notests no_timer_check")
CPU_MODEL = "Nehalem,+intel-pt,level=0x15"


@dataclass
class Guest:
    out: Path
    script: Path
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
    with cache.lock("tools"):
        run(["make", f"-j{JOBS}", "-C", CHECKOUT, "tools"])
    (stage / "home").mkdir()
    for file in [*kernel.our_modules(), *guest.files]:
        shutil.copy(file, stage / "home")
    shutil.copy(CHECKOUT / "build/cpuflight", stage)
    shutil.copy(guest.script, stage / "script")
    shutil.copy(kernel.image, stage / "vmlinuz")
    shutil.copy(initramfs, stage)
    (stage / "dump").write_text(guest.dump)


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
    program = qemu.program()
    kernel = Kernel(guest.kernel)
    root = userland.root()
    initramfs = userland.initramfs(kernel, root)

    guest.out.mkdir(parents=True, exist_ok=True)
    for stale in [guest.out / "vmcore", *guest.out.glob("cpu*.insns")]:
        stale.unlink(missing_ok=True)
    env = environment() | ({"LAB_INSN_LOG": str(guest.out)} if guest.insn_log else {})

    with tempfile.TemporaryDirectory(prefix="cpuflight-lab-") as name:
        stage = Path(name)
        _stage(guest, kernel, initramfs, stage)
        command = [
            str(program), "-nodefaults", "-no-reboot", "-display", "none", "-nic", "none",
            "-accel", "tcg", "-cpu", ",".join(filter(None, [CPU_MODEL, guest.cpu_flags])),
            "-smp", str(guest.cpus), "-m", str(guest.memory),
            "-kernel", str(kernel.image), "-initrd", str(initramfs),
            "-append", f"{COMMAND_LINE} {guest.append}",
            "-serial", f"file:{guest.out / 'console.log'}",
            *_share("userland", root, ",readonly=on"), *_share("stage", stage),
            *_share("out", guest.out),
            *(arg for directory in qemu.firmware() for arg in ("-L", str(directory))),
        ]
        say(f"booting Linux {kernel.release}")
        try:
            result = subprocess.run(command, env=env, timeout=guest.timeout,
                                    stdin=subprocess.DEVNULL)
        except subprocess.TimeoutExpired:
            raise LabError(f"the guest still ran after {guest.timeout:g} s: "
                           f"see {guest.out / 'console.log'}") from None
        if result.returncode:
            raise LabError(f"QEMU ended with status {result.returncode}")
        return _outcome(guest, stage)
