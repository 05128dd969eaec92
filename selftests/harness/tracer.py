# SPDX-License-Identifier: GPL-2.0-or-later
"""Writes the trace of code whose branches are all direct, but for its returns."""

import re
import subprocess
import tempfile

from . import capture, etm, pt
from .program import ARM64, BASE


def branches(code, prefix, start, end, outcomes=""):
    """Gives "t" or "n" for each conditional branch, as the outcomes say, "d" for each other direct
    one, and the address for each return."""
    with tempfile.NamedTemporaryFile() as file:
        file.write(code)
        file.flush()
        listing = subprocess.check_output(
            [f"{prefix}objdump", "-Dzw", "-b", "binary", "-m",
             "aarch64" if prefix else "i386:x86-64", "--no-show-raw-insn", file.name], text=True)
    insns = [(BASE + int(at, 16), name, rest)
             for at, name, rest in re.findall(r"^ *(\w+):\t(\S+)(.*)", listing, re.MULTILINE)]
    index = {at: number for number, (at, _, _) in enumerate(insns)}
    number, stack, outcomes = index[start], [], iter(outcomes)
    while insns[number][0] != end:
        _, name, rest = insns[number]
        number += 1
        if name == "ret":
            number = stack.pop()
            yield insns[number][0]
        elif re.fullmatch(r"call|j\w+|bl?|b\.\w+|[ct]bn?z", name):
            outcome = "d" if name in ("call", "jmp", "b", "bl") else next(outcomes)
            stack += [number] * (name in ("call", "bl"))
            if outcome != "n":
                number = index[BASE + int(re.findall(r"0x\w+", rest)[-1], 16)]
            yield outcome


def pt_packets(code, start, end, outcomes=""):
    return b"".join(pt.tip(branch) if isinstance(branch, int) else
                    b"" if branch == "d" else pt.tnt(branch)
                    for branch in branches(code, "", start, end, outcomes))


def pt_trace(code, start, end, outcomes=""):
    return pt.sync(1, start) + pt_packets(code, start, end, outcomes) + pt.stop(end)


def chunks(code, prefix, start, end, outcomes=""):
    """Of a capture's system and its one CPU"""
    if prefix != ARM64:
        return [capture.system(), *capture.cpu(0, pt_trace(code, start, end, outcomes))]
    packets = b"".join(etm.atoms("e") + etm.address(branch) if isinstance(branch, int) else
                       etm.atoms("n" if branch == "n" else "e")
                       for branch in branches(code, prefix, start, end, outcomes))
    return [capture.system(arch=capture.ARM64),
            *etm.stream(etm.sync(1, start) + packets + etm.exception(etm.IRQ, end)),
            capture.Chunk(capture.CPU, etm.cpu_record())]
