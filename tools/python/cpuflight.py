# SPDX-License-Identifier: GPL-2.0-or-later
"""A recording of cpuflight's from Python, and in drgn.

calls() gives a thread's calls. A Replay is a moment in the recording, with its registers and its
memory, and Replay.program() gives drgn that memory. Both run the cpuflight command.
"""

from __future__ import annotations

import json
import os
import re
import subprocess
import tempfile
from dataclasses import dataclass, field
from typing import IO, TYPE_CHECKING, Any, Iterable, Iterator, Mapping, Optional, Union
from xml.etree import ElementTree

if TYPE_CHECKING:
    import drgn

__all__ = ["EndOfHistory", "Error", "Line", "Replay", "UnknownMemory", "calls"]

Path = Union[str, "os.PathLike[str]"]

_BREAKPOINT, _WATCH_WRITES = 0, 2
_LAST_ADDRESS = 2**64 - 1


class Error(Exception):
    """The cpuflight command has failed, or has refused something."""


class EndOfHistory(Error):
    """A replay has come to a gap, or to either end of the trace. It is now there."""


class UnknownMemory(Error):
    """What memory held is not known, from this address on."""

    def __init__(self, address: int):
        super().__init__(f"the memory at {address:#x} is not known at this moment")
        self.address = address


@dataclass(frozen=True)
class Line:
    """A line of cpuflight show. `record` has all of its JSON; what it lacks is None here."""

    type: str
    depth: int
    count: int
    cpu: Optional[int]
    context: Optional[str]
    time_ns: Optional[int]
    address: Optional[int]
    function: Optional[str]
    module: Optional[str]
    from_address: Optional[int]
    record: Mapping[str, Any] = field(repr=False, hash=False)


def _line(record: Mapping[str, Any]) -> Line:
    def address(name: str) -> Optional[int]:
        return int(record[name], 16) if name in record else None

    return Line(record["type"], record.get("depth", 0), record.get("count", 1), record.get("cpu"),
                record.get("context"), record.get("time_ns"), address("address"),
                record.get("function"), record.get("module"), address("from_address"), record)


class _Tool:
    """One run of the command"""

    def __init__(self, command: str, source: Path, options: Iterable[str]):
        self._messages = tempfile.TemporaryFile()
        tool = os.environ.get("CPUFLIGHT", "cpuflight")
        try:
            # Ctrl-C is for the interpreter.
            self._process = subprocess.Popen([tool, command, *options, "--", source],
                                             stdin=subprocess.PIPE, stdout=subprocess.PIPE,
                                             stderr=self._messages, start_new_session=True)
        except OSError as error:
            self._messages.close()
            raise Error(f"cannot run {tool}: {error.strerror}") from None
        assert self._process.stdin and self._process.stdout
        self.input: IO[bytes] = self._process.stdin
        self.output: IO[bytes] = self._process.stdout

    def failure(self) -> Optional[Error]:
        """Waits for its end."""
        status = self._process.wait()
        self._messages.seek(0)
        lines = self._messages.read().decode(errors="replace").splitlines()
        return Error(lines[-1] if lines else f"cpuflight ended with {status}") if status else None

    def close(self) -> None:
        self._process.terminate()
        self._process.wait()
        for file in self.input, self.output, self._messages:
            try:
                file.close()
            except BrokenPipeError:
                pass


def calls(source: Path, pid: int, *options: str) -> Iterator[Line]:
    """A thread's calls on all CPUs, the oldest first, with its interrupts and any gaps.

    The options are those of cpuflight show, such as "--last=50" or "--incident".
    """
    tool = _Tool("show", source, ["--format=json", "--merge", f"--pid={pid:d}", *options])
    try:
        for text in tool.output:
            record = json.loads(text)
            if record["type"] not in ("thread", "filter"):
                yield _line(record)
        failure = tool.failure()
        if failure:
            raise failure
    finally:
        tool.close()


class Replay:
    """A moment in a recording, which is at first the crash.

    With `certain`, a value that is only assumed counts as unknown. The options are those of
    cpuflight gdbserver. `notes` has what the last move could not be sure of.
    """

    def __init__(self, source: Path, *options: str, certain: bool = False):
        self.source = source
        self.notes: list[str] = []
        self._tool = _Tool("gdbserver", source, [*options, *["--certain"] * certain])
        try:
            self._ask("QStartNoAckMode")
            description = ElementTree.fromstring(self._read_object("features", "target.xml"))
        except BaseException:
            self.close()
            raise
        self._is_arm64 = description.findtext("architecture") == "aarch64"
        self._registers = [(reg.attrib["name"], int(reg.attrib["bitsize"]) // 8)
                           for reg in description.iter("reg")]

    def close(self) -> None:
        self._tool.close()

    def __enter__(self) -> Replay:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def _receive(self) -> str:
        """It passes over acknowledgements and notifications."""
        frame = bytearray()
        while not (frame[:1] == b"$" and frame[-3:-2] == b"#"):
            byte = self._tool.output.read(1)
            if not byte:
                raise self._tool.failure() or Error("cpuflight gdbserver has ended")
            if byte == b"$":
                frame.clear()
            frame += byte
        return re.sub(rb"(?s)}(.)", lambda pair: bytes([pair[1][0] ^ 0x20]), frame[1:-3]).decode()

    def _exchange(self, packet: str) -> tuple[str, str]:
        """The reply, and the text for the user that came before it"""
        if self._tool.input.closed:
            raise Error("this replay is closed")
        text = ""
        try:
            self._tool.input.write(f"${packet}#{sum(packet.encode()) % 256:02x}".encode())
            self._tool.input.flush()
        except BrokenPipeError:
            pass    # Reading will find the cause.
        try:
            while (reply := self._receive()).startswith("O") and reply != "OK":
                text += bytes.fromhex(reply[1:]).decode()
        except KeyboardInterrupt:
            self.close()    # The reply would be taken for that of the next packet.
            raise
        return reply, text

    def _ask(self, packet: str) -> tuple[str, str]:
        reply, text = self._exchange(packet)
        if re.fullmatch("E..|", reply):
            raise Error(text.strip() or f"cpuflight gdbserver has refused {packet}")
        return reply, text

    def _read_object(self, name: str, annex: str) -> str:
        whole, reply = "", "m"
        while reply[0] == "m":
            reply = self._ask(f"qXfer:{name}:read:{annex}:{len(whole.encode()):x},1000")[0]
            whole += reply[1:]
        return whole

    def _monitor(self, command: str) -> str:
        return self._ask(f"qRcmd,{command.encode().hex()}")[1]

    def _run(self, packet: str) -> None:
        reply, text = self._ask(packet)
        self.notes += [line.partition(": ")[2] for line in text.splitlines()]
        if "replaylog:" in reply:
            raise EndOfHistory("the history goes no further "
                               + ("back" if "replaylog:begin" in reply else "on"))

    def _run_to(self, kind: int, address: int, size: int, packet: str) -> None:
        point = f"{kind},{address:x},{size:x}"
        self._ask(f"Z{point}")
        try:
            self._run(packet)
        finally:
            if not self._tool.input.closed:
                self._ask(f"z{point}")

    def step(self, count: int = 1) -> None:
        """Moves this thread by so many instructions, backwards if the count is negative."""
        self.notes = []
        for _ in range(abs(count)):
            self._run("bs" if count < 0 else "s")

    def back_to(self, address: int) -> None:
        """Goes to just before any CPU last ran the instruction at an address."""
        self.notes = []
        self._run_to(_BREAKPOINT, address, 1, "bc")

    def on_to(self, address: int) -> None:
        """Goes to just before any CPU next runs the instruction at an address."""
        self.notes = []
        if self.pc == address:
            self._run(f"vCont;s:{self._thread():x}")
        self._run_to(_BREAKPOINT, address, 1, "c")

    def back_to_write(self, address: int, size: int = 8) -> None:
        """Goes to just before the last store that is known to have written any of these bytes."""
        self.notes = []
        self._run_to(_WATCH_WRITES, address, size, "bc")
        if self._is_arm64:      # As its hardware would, it has stopped short of the store.
            self._run("bs")

    def go_to_time(self, time_ns: int, cpu: Optional[int] = None) -> None:
        """Goes to a Line's time, as nearly as the timestamps of that CPU, or of this one, tell."""
        self.notes = []
        self._monitor(f"goto {time_ns:d}ns {'' if cpu is None else cpu}")
        self._select_stopped_thread()

    def go_to_end(self) -> None:
        """Goes to where it began."""
        self.notes = []
        self._monitor("goto end")
        self._select_stopped_thread()

    def _select_stopped_thread(self) -> None:
        stop = re.search("thread:([0-9a-f]+)", self._ask("?")[0])
        assert stop
        self._ask(f"Hg{stop[1]}")

    def _thread(self) -> int:
        return int(self._ask("qC")[0][2:], 16)

    @property
    def pid(self) -> Optional[int]:
        """Of the thread that it has stopped in; None if that is not known"""
        kind, number = divmod(self._thread(), 10_000_000)
        return (number, 0, None)[kind]

    @property
    def pc(self) -> int:
        """The address of the instruction that this thread runs next"""
        return self.registers()["pc" if self._is_arm64 else "rip"]

    def where(self) -> str:
        """The CPU, the thread, the time and the function, in words"""
        return self._monitor("where").strip()

    def registers(self) -> dict[str, int]:
        """Those that are known, by gdb's names"""
        rest, known = self._ask("g")[0], {}
        for name, size in self._registers:
            digits, rest = rest[:2 * size], rest[2 * size:]
            if "x" not in digits and name != "assumed":
                known[name] = int.from_bytes(bytes.fromhex(digits), "little")
        return known

    def assumed_registers(self) -> set[str]:
        """Those of registers() that are not certain"""
        bits = int.from_bytes(bytes.fromhex(self._ask(f"p{len(self._registers) - 1:x}")[0]),
                              "little")
        return {name for bit, (name, _) in enumerate(self._registers) if bits >> bit & 1}

    def read(self, address: int, size: int) -> bytes:
        """Virtual memory. It raises UnknownMemory unless all of it is known."""
        data = b""
        while len(data) < size:
            reply = self._exchange(f"m{address + len(data):x},{size - len(data):x}")[0]
            if reply.startswith("E"):
                raise UnknownMemory(address + len(data))
            data += bytes.fromhex(reply)
        return data

    def is_certain(self, address: int, size: int) -> bool:
        """Whether all of some memory is known, and none of it is only assumed"""
        grades = self._monitor(f"memory {address:x} {size:d}").splitlines()
        return all("  certain" in line for line in grades)

    def program(self, debug_info: Optional[Iterable[Path]] = None) -> drgn.Program:
        """A drgn.Program whose memory is that of this replay, wherever it moves to.

        The source must be a vmcore that drgn can open. `debug_info` is the files of the kernel and
        of any modules; without it, drgn looks for them. Unknown memory is a drgn.FaultError.
        """
        import drgn

        def read_virtual(address: int, size: int, offset: int, physical: bool) -> bytes:
            try:
                return self.read(address, size)
            except UnknownMemory as error:
                raise drgn.FaultError("memory is not known at this moment", error.address) from None

        def read_physical(address: int, size: int, offset: int, physical: bool) -> bytes:
            raise drgn.FaultError("a replay has only virtual memory", address)

        # drgn finds the modules in the dump's own memory, so that is covered only afterwards.
        program = drgn.Program()
        program.set_core_dump(self.source)
        try:
            program.load_debug_info(debug_info, default=debug_info is None)
        except drgn.MissingDebugInfoError:
            if debug_info is not None:
                raise
        program.add_memory_segment(0, _LAST_ADDRESS, read_virtual)
        program.add_memory_segment(0, _LAST_ADDRESS, read_physical, physical=True)
        return program
