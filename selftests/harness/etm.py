# SPDX-License-Identifier: GPL-2.0-or-later
"""ETMv4 packets and CoreSight frames, from which tests spell out their traces."""

import struct

from . import capture

A_SYNC = bytes(11) + b"\x80" + b"\x01\x00"  # with its Trace Info
TRACE_ON, OVERFLOW, MARKER = b"\x04", b"\x00\x05", b"\x88"
CALL, INSTRUCTION_ABORT, DATA_ABORT, IRQ = 2, 11, 12, 14
IDR = [0x28000ea1, 0x4100f430, 0x1088]
FRAMED, CPU_COUNTER = 1, 2


def _address(header, value):
    return bytes([header, value >> 2 & 0x7f, value >> 9 & 0x7f]) + struct.pack("<Q", value)[2:]


def address(value):
    return _address(0x9d, value)


def source(value):
    """Of a branch that was taken, when none since the last atom was. Only ETE has it."""
    return _address(0xb8, value)


def position(value):
    """With the context of EL1 in AArch64."""
    return _address(0x85, value) + b"\x31"


def timestamp(time):
    return bytes([2, *(time >> shift & 0x7f | 0x80 for shift in range(0, 56, 7)), time >> 56])


def sync(time, at):
    return A_SYNC + position(at) + timestamp(time)


def enter(at):
    return TRACE_ON + position(at)


def atoms(outcomes):
    """From a string of e (taken) and n."""
    return bytes(0xf6 + (outcome == "e") for outcome in outcomes)


def exception(kind, at, handler=None):
    return bytes([6, kind << 1 | 1]) + address(at) + (position(handler) if handler else b"")


def frames(*runs):
    """From (trace ID, bytes) pairs. Each frame starts with an ID; the null ID pads."""
    data = b""
    for trace_id, run in runs:
        while run:
            size = 14 if len(run) >= 14 else (len(run) - 1) | 1
            frame = bytearray([trace_id << 1 | 1, *run[:size], *[1][:14 - size]]).ljust(16, b"\0")
            for at in range(2, size + 1, 2):
                frame[15] |= (frame[at] & 1) << at // 2
                frame[at] &= ~1
            data, run = data + frame, run[size:]
    return data


def cpu_record(number=0, stream=0, trace_id=1, flags=CPU_COUNTER, stop_time=10**6,
               cause=capture.SNAPSHOT, config=0x801, idr=IDR, is_ete=False):
    settings = struct.pack(f"<{4 + len(idr)}I", flags, config, trace_id,
                           0x47715a13 * is_ete, *idr).ljust(96, b"\0")
    return (struct.pack("<6IQ", number, stream, 2 + is_ete, 1, 4096, cause, stop_time)
            + capture.thread(1, b"init") + settings)


def stream(trace, state=capture.STOPPED):
    return [capture.Chunk(capture.STREAM, struct.pack("<IIQ", 0, state, len(trace))),
            capture.raw(capture.TRACE, trace)]
