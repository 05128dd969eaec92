# SPDX-License-Identifier: GPL-2.0-or-later
"""Boots a guest, runs a script in it, and collects what it leaves."""

import contextlib
import shlex
import shutil
import tempfile
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from . import cache, clock, external, qemu, tool, userland
from .emulator import Emulator, escaped
from .host import LabError, environment, say
from .kernel import Kernel
from .machine import ARM64, MACHINES

COMMAND_LINE = "panic=-1 oops=panic crashkernel=192M cryptomgr.notests"
HYPERVISOR_DUMPS = {"qemu": "elf", "qemu-zlib": "kdump-zlib"}
# Of up to 100 MB each. make test-full needs about 60.
BOOTS_KEPT = 96
# A guest that says it has hung is given so long to get there, by its own clock.
SECONDS_TO_HANG = 0.2


@dataclass
class Guest:
    out: Path
    script: Path
    machine: str = "x86"
    hardware: Sequence[str] = ()
    kernel: str = "6.1"
    cpus: int = 2
    memory: int = 768
    append: Sequence[str] = ()
    cpu_flags: str = ""
    dump: str = "-l -d 31"
    files: Sequence[Path] = ()
    modules: Sequence[Path] = ()
    variables: Sequence[str] = ()
    insn_log: bool = False
    count_pauses: bool = False
    register_log: bool = False
    threads: bool = False
    resets: int = 0
    listener: int = 0
    timeout: float = 600


def _share(tag: str, path: Path, options: str = "") -> list[str]:
    return ["-fsdev", f"local,id={tag},security_model=none,path={escaped(path)}{options}",
            "-device", f"virtio-9p-pci,fsdev={tag},mount_tag={tag},ioeventfd=off"]


@dataclass
class _Checkpoint:
    """A guest as it was saved at that call of checkpoint(), in guest/init."""

    number: int
    directory: Path


class _Setup:
    """All that a guest needs, built, and a directory that it can mount as its stage."""

    def __init__(self, guest: Guest, stage: Path) -> None:
        self.stage = stage
        self.machine = MACHINES[guest.machine]
        options = self.machine.qemu_options(guest.hardware, guest.cpu_flags)
        arch = self.machine.arch
        self.kernel = kernel = Kernel(guest.kernel, arch)
        initramfs = userland.initramfs(self.machine, kernel)
        rate = [] if arch is ARM64 else [f"tsc_early_khz={clock.tsc_khz(guest.threads)}"]
        self.command: list[str | Path] = [
            *qemu.command(arch), *options, *clock.qemu_options(guest.threads), "-nodefaults",
            "-display", "none", "-nic", "none", "-smp", str(guest.cpus), "-m", str(guest.memory),
            "-device", "vmcoreinfo", "-kernel", kernel.image, "-initrd", initramfs,
            "-append", " ".join([arch.command_line, *rate, COMMAND_LINE, *guest.append]),
            *_share("userland", userland.root(arch), ",readonly=on"),
        ]
        if guest.listener:
            # Otherwise another thread sends the frames, in the host's time.
            self.command += ["-device", "virtio-net-pci,netdev=out,romfile=,tx=timer,ioeventfd=off"]

        built = tool.build(arch)
        (stage / "home").mkdir()
        for file in [*kernel.our_modules(), *(built / "programs").iterdir(), *guest.files]:
            shutil.copy(file, stage / "home")
        guest.out.mkdir(parents=True, exist_ok=True)
        external.build(kernel, guest.modules, stage / "home", guest.out)
        shutil.copy(built / "cpuflight", stage)
        shutil.copy(kernel.image, stage / "vmlinuz")
        shutil.copy(initramfs, stage)

    def _set_stage(self, guest: Guest) -> None:
        guest.out.mkdir(parents=True, exist_ok=True)
        for stale in [guest.out / "vmcore", guest.out / "console.log", self.stage / "dumped",
                      self.stage / "status", self.stage / "failure", *guest.out.glob("cpu*.insns"),
                      *guest.out.glob("cpu*.pauses"), *guest.out.glob("cpu*.registers")]:
            stale.unlink(missing_ok=True)
        shutil.copy(guest.script, self.stage / "script")
        (self.stage / "environment").write_text(
            "".join(f"export {shlex.quote(variable)}\n" for variable in guest.variables))

        # Neither Debian 12's makedumpfile nor 13's knows an arm64 kernel with 52-bit addresses,
        # nor the newest kernel's struct page.
        unknown = guest.kernel == "newest" or (self.kernel.arch is ARM64
                                               and self.kernel.release.startswith("6.12."))
        (self.stage / "dump").write_text("none" if guest.dump in HYPERVISOR_DUMPS else
                                         "raw" if unknown and guest.dump == Guest.dump else
                                         guest.dump)

    @contextlib.contextmanager
    def start(self, guest: Guest, origin: _Checkpoint | None) -> Iterator[Emulator]:
        """The machine and its kernel are as set up, whatever this guest says."""
        self._set_stage(guest)
        console = guest.out / "console.log"
        options = [*_share("stage", self.stage), *_share("out", guest.out), "-fw_cfg",
                   f"name=opt/lab/checkpoints,string={origin.number if origin else 0}"]
        if guest.listener:
            options += ["-netdev",
                        f"socket,id=out,udp=127.0.0.1:{guest.listener},localaddr=127.0.0.1:0"]
        if origin:
            options += ["-incoming", "defer"]
            shutil.copy(origin.directory / console.name, console)

        env = environment() | {"LAB_HARDWARE": ",".join([self.machine.model, *guest.hardware])}
        if guest.insn_log:
            env["LAB_INSN_LOG"] = str(guest.out)
        if guest.count_pauses:
            env["LAB_COUNT_PAUSES"] = "1"
        if guest.register_log:
            env["LAB_REGISTER_LOG"] = str(guest.out)
        with Emulator([*self.command, *options], env, console, guest.timeout,
                      own_clock=not guest.threads) as emulator:
            if origin:
                emulator.load(origin.directory / "state")
            yield emulator

    def save(self, guest: Guest, origin: _Checkpoint | None, checkpoint: _Checkpoint) -> None:
        """Runs the guest from the one to the other."""
        with self.start(guest, origin) as emulator:
            emulator.wait_until(lambda: emulator.has_ended() or emulator.has_said(
                f"lab: checkpoint {checkpoint.number}\r\n"))
            if emulator.has_ended():
                self._raise_failure(emulator)
                raise LabError(f"the guest died before it was ready: see {emulator.console}")
            emulator.save(checkpoint.directory / "state")
        shutil.copy(emulator.console, checkpoint.directory)

    def booted(self, guest: Guest) -> _Checkpoint:
        """Each kind of guest boots once, and is kept in the cache."""
        def build(path: Path) -> None:
            say(f"booting Linux {self.kernel.release} on {self.machine.name}")
            # With kdump armed, since a later copy may want that.
            self.save(replace(guest, dump=Guest.dump, insn_log=False, count_pauses=False,
                              register_log=False), None, _Checkpoint(1, path))
            cache.trim("guest-*", BOOTS_KEPT)

        inputs = [*map(str, self.command), self.machine.model, *guest.hardware]
        # Under names of their own, different kinds boot side by side.
        return _Checkpoint(1, cache.entry(f"guest-{cache.digest(inputs)}", [], build))

    def _raise_failure(self, emulator: Emulator) -> None:
        if (self.stage / "failure").exists():
            failure = (self.stage / "failure").read_text().strip()
            raise LabError(f"{failure} failed in the guest: see {emulator.console}")

    def run(self, guest: Guest, origin: _Checkpoint) -> int:
        with self.start(guest, origin) as emulator:
            return self._finish(guest, emulator)

    def _finish(self, guest: Guest, emulator: Emulator) -> int:
        for _ in range(guest.resets):
            emulator.wait_until(lambda: emulator.has_ended() or emulator.has_said("lab: hung"))
            if any((self.stage / name).exists() for name in ("dumped", "failure", "status")):
                break
            emulator.run_for(SECONDS_TO_HANG)
            emulator.reset()

        kind = HYPERVISOR_DUMPS.get(guest.dump)

        def is_over() -> bool:
            return emulator.has_ended() or bool(kind) and emulator.has_said("lab: hung")

        emulator.wait_until(lambda: is_over() or emulator.has_said("lab: machine check"))
        if not is_over():
            emulator.raise_machine_check()
            emulator.wait_until(is_over)
        if (self.stage / "dumped").exists():
            return 0
        self._raise_failure(emulator)
        if (self.stage / "status").exists():
            return int((self.stage / "status").read_text())
        if not kind:
            raise LabError(f"the guest died and left no vmcore: see {emulator.console}")

        emulator.run_for(SECONDS_TO_HANG)
        emulator.dump(guest.out / "vmcore", kind)
        return 0


@contextlib.contextmanager
def _set_up(guest: Guest) -> Iterator[_Setup]:
    with tempfile.TemporaryDirectory(prefix="cpuflight-lab-") as name:
        yield _Setup(guest, Path(name))


def boot(guest: Guest) -> int:
    """The script's exit status, or 0 for a crash whose vmcore was saved."""
    with _set_up(guest) as setup:
        return setup.run(guest, setup.booted(guest))


@contextlib.contextmanager
def prepared(guest: Guest) -> Iterator[Callable[[Guest], int]]:
    """Runs the script once. Gives a boot() that goes on from there, each time anew.

    Trace that is under way is not kept, so that script must leave the trace hardware off.
    """
    with _set_up(guest) as setup:
        booted, ready = setup.booted(guest), _Checkpoint(2, setup.stage)
        (setup.stage / "prepare").touch()
        setup.save(guest, booted, ready)
        (setup.stage / "prepare").unlink()
        yield lambda run: setup.run(run, ready)
