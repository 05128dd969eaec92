# SPDX-License-Identifier: GPL-2.0-or-later
"""A running QEMU, and its monitor."""

import json
import os
import resource
import shlex
import subprocess
import time
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from .host import Command, LabError

# An emulator that is stuck uses no processor time. It is charged this share of a core.
LEAST_SHARE = 0.1
# A guest that hangs would fill the disk with its instruction log before its time is up.
LARGEST_FILE = 16 << 30


def escaped(path: Path) -> str:
    """For a list of QEMU's options"""
    return str(path.resolve()).replace(",", ",,")


class Emulator:
    """A guest that powers off or resets stays, stopped, until the context ends."""

    def __init__(self, command: Command, env: Mapping[str, str], console: Path,
                 timeout: float, own_clock: bool) -> None:
        self.console = console
        self.said_before = 0
        self.timeout = timeout
        self.own_clock = own_clock
        self.start = time.monotonic()
        self.process = subprocess.Popen(
            [*command, "-chardev", f"file,id=console,append=on,path={escaped(console)}",
             "-serial", "chardev:console", "-qmp", "stdio", "-no-reboot", "-no-shutdown"],
            env=env, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)
        resource.prlimit(self.process.pid, resource.RLIMIT_FSIZE, (LARGEST_FILE, LARGEST_FILE))

    def __enter__(self) -> "Emulator":
        self.ask("qmp_capabilities")
        return self

    def __exit__(self, *_: object) -> None:
        """Asked to quit, it flushes the instruction log and writes the register log."""
        try:
            self.process.communicate(json.dumps({"execute": "quit"}) + "\n", timeout=60)
        finally:
            self.process.kill()

    def ask(self, command: str, **arguments: object) -> Any:
        assert self.process.stdin and self.process.stdout
        try:
            print(json.dumps({"execute": command, "arguments": arguments}),
                  file=self.process.stdin, flush=True)
        except BrokenPipeError:
            pass
        for reply in map(json.loads, self.process.stdout):
            if "return" in reply:
                return reply["return"]
            if "error" in reply:
                raise LabError(f"QEMU refuses {command}: {reply['error']['desc']}")
        raise LabError(f"QEMU ended with status {self.process.wait()}")

    def state(self) -> str:
        return str(self.ask("query-status")["status"])

    def has_ended(self) -> bool:
        """One that has gone to sleep is woken."""
        state = self.state()
        if state == "suspended":
            self.ask("system_wakeup")
        return state == "shutdown"

    def has_said(self, text: str) -> bool:
        """Since the last reset"""
        return text.encode() in self.console.read_bytes()[self.said_before:]

    def reset(self) -> None:
        """A warm one"""
        self.ask("stop")
        self.said_before = self.console.stat().st_size
        self.ask("set-action", reboot="reset")
        self.ask("system_reset")
        self.wait_until(lambda: self.state() == "prelaunch")
        self.ask("cont")
        # SeaBIOS resets the machine once more.
        self.wait_until(lambda: self.has_said("Linux version"))
        self.ask("set-action", reboot="shutdown")

    def raise_machine_check(self) -> None:
        """A fatal one, on every CPU. CPU 1 has the error: valid, uncorrected, context corrupt."""
        self.ask("human-monitor-command", **{"command-line": "mce -b 1 1 0xb200000000000000 5 0 0"})

    def _seconds_used(self) -> float:
        """With its own clock a guest is charged for what it runs, not for waiting its turn."""
        elapsed = time.monotonic() - self.start
        if not self.own_clock:
            return elapsed
        fields = Path(f"/proc/{self.process.pid}/stat").read_text().rpartition(")")[2].split()
        user, system = map(int, fields[11:13])
        return max((user + system) / os.sysconf("SC_CLK_TCK"), elapsed * LEAST_SHARE)

    def wait_until(self, condition: Callable[[], bool]) -> None:
        while not condition():
            if self._seconds_used() > self.timeout:
                raise LabError(f"the guest still ran after {self.timeout:g} s: see {self.console}")
            time.sleep(0.02)

    def run_for(self, seconds: float) -> None:
        """By the guest's clock"""
        def now() -> float:
            return int(self.ask("qom-get", path="/machine", property="lab-time")) / 1e9

        end = now() + seconds
        self.wait_until(lambda: now() > end or self.has_ended())

    def load(self, path: Path) -> None:
        """Goes on from what save() has left. It needs -incoming defer."""
        self.ask("migrate-incoming", uri=f"exec:zstd -dc {shlex.quote(str(path))}")
        self.wait_until(lambda: self.state() == "paused")
        self.ask("cont")

    def dump(self, path: Path, kind: str) -> None:
        self.ask("stop")
        self.ask("dump-guest-memory", paging=False, protocol=f"file:{path}", format=kind)

    def save(self, path: Path) -> None:
        """The state from which another can go on."""
        def is_saved() -> bool:
            progress = self.ask("query-migrate")
            if progress["status"] == "failed":
                raise LabError(f"QEMU cannot save the guest: {progress.get('error-desc')}")
            return bool(progress["status"] == "completed")

        self.ask("stop")
        self.ask("migrate-set-parameters", **{"max-bandwidth": 1 << 40})
        name = shlex.quote(str(path))
        self.ask("migrate", uri=f"exec:zstd -1 >{name}.part && mv {name}.part {name}")
        self.wait_until(lambda: is_saved() and path.exists())
