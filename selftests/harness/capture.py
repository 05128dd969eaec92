# SPDX-License-Identifier: GPL-2.0-or-later
"""The capture format, written afresh from its documentation, to build and alter captures."""

import struct
import zlib
from dataclasses import dataclass, replace

HEADER = b"cpuflight\r\n\x1a" + struct.pack("<I", 1)
(END, SYSTEM, TRIGGER, STREAM, TRACE, CPU, SWITCHES, CHANGES, CODE, SYMBOLS, NAMES, LOG,
 NOTES, ATTIC, BUILDS, AREAS, FORGOTTEN, INCIDENTS, ONSET, ONSET_TRACE,
 SLEEPERS, OBJECTS, VARIABLES, VARIABLE_NAMES, COUNTS) = range(1, 26)
PANIC, OOPS, SNAPSHOT = 1, 2, 3
WARN, SOFTLOCKUP, HUNG_TASK = 10, 11, 21
IS_INCIDENT = 1
STOPPED, RUNNING = 1, 2
ASKED, FAULTED = 1, 2
HAS_OBJECTS, ALL_OBJECTS = 4, 8
ALLOC, FREE, PAGE_ALLOC, PAGE_FREE, RCU_FREE, BULK_ALLOC = range(1, 7)
OBJECT = struct.Struct("<QQQII")
TIMESLICE, ENTRY = 1, 2
PC = 32
FILTERED, BEFORE_ONLY = 2, 48
UNKNOWN_TIMING, COARSE, FINE, CYCLES = range(4)
X86, ARM64 = 1, 2
PATCHED, LOADED, FREED = 1, 2, 3
OLD_INLINE, OLD_KEPT, MARKED, BREAKPOINT, WIPED, UNLOADED, NEW_INLINE = (
    1 << bit for bit in range(7))
UNDATED = 2**64 - 1
FIELDS = struct.Struct("<HHIQIII")


@dataclass
class Chunk:
    type: int
    payload: bytes = b""
    count: int = 1
    id: int = 0
    first: int = 0
    flags: int = 0
    record_size: int = None

    def pack(self):
        size = self.record_size
        if size is None:
            size = len(self.payload) // max(self.count, 1)
        fields = FIELDS.pack(self.type, self.flags, self.id, self.first, self.count, size,
                             len(self.payload))
        data = fields + struct.pack("<I", zlib.crc32(fields + self.payload)) + self.payload
        data += bytes(-len(data) % 8)
        return data + struct.pack("<Q", len(data) + 8)


def read(path):
    """A file's chunks, found by walking back from its end. Payloads stay as stored."""
    data, chunks = path.read_bytes(), []
    end = len(data)
    while end > len(HEADER):
        end -= struct.unpack_from("<Q", data, end - 8)[0]
        kind, flags, id, first, count, size, stored = FIELDS.unpack_from(data, end)
        chunks.insert(0, Chunk(kind, data[end + 32:end + 32 + stored], count, id, first, flags,
                               size))
    assert data[:end] == HEADER
    return chunks


def pack(chunks):
    return HEADER + b"".join(chunk.pack() for chunk in chunks)


def write(path, chunks):
    path.write_bytes(pack(chunks))
    return path


def array(kind, records, **fields):
    return Chunk(kind, b"".join(records), len(records), **fields)


def raw(kind, data, **fields):
    return Chunk(kind, data, len(data), **fields)


def in_chunks(kind, data, number, record_size, per_chunk):
    step = record_size * per_chunk
    return [Chunk(kind, data[at:at + step], len(data[at:at + step]) // record_size, number,
                  at // record_size) for at in range(0, len(data), step)]


def thread(pid, comm):
    return struct.pack("<II16s", pid, pid, comm)


def system(probe=0, boot=b"boot", load=b"load", arch=X86, recorder=(0, 0), mark=None, only=b""):
    """A kernel whose clock ticks once a nanosecond."""
    fields = struct.pack("<16s16s68sIQQQQ32x", boot, load, b"6.1.0-test", arch, 10**9, *recorder,
                         probe)
    if only:
        return Chunk(SYSTEM, fields + struct.pack(f"<Q{BEFORE_ONLY}x128s", FILTERED, only))
    return Chunk(SYSTEM, fields + (struct.pack("<8x3Q8x", *mark) if mark else b""))


def trigger(cause, cpu, time, who):
    return Chunk(TRIGGER, struct.pack("<IIQ", cause, cpu, time) + who)


def event(cause, cpu, time, who, message=b"", serial=0, count=1, late_mark=0, accused=bytes(24)):
    """A trigger with all of its fields. Its log's clock is that of the trace."""
    return Chunk(TRIGGER, trigger(cause, cpu, time, who).payload + struct.pack(
        "<64x4QI36x24s200sQ", serial, 0, time, late_mark, IS_INCIDENT * bool(serial), accused,
        message, count))


def failed_call(error, who, cpu=0, time=10**6, number=39):
    """The trigger of a snapshot that cpuflight run has taken at a failure"""
    return Chunk(TRIGGER, trigger(SNAPSHOT, 0, time, thread(1, b"init")).payload + struct.pack(
        "<72xQ52xI24s200xQ", number << 12 | error, cpu, who, 1))


def of_incident(number, chunks):
    return [replace(chunk, type=chunk.type | number << 8) for chunk in chunks]


def cpu(number, trace, who=thread(1, b"init"), stop_time=10**6, cause=SNAPSHOT, state=STOPPED,
        log_clock=None, pt=b"", timing=COARSE):
    """The log's clock is a time, and the same in the kernel log's nanoseconds."""
    return [Chunk(STREAM, struct.pack("<IIQ", number, state, len(trace))),
            raw(TRACE, trace, id=number),
            Chunk(CPU, struct.pack("<6IQ", number, number, 1, timing, 4096, cause, stop_time) + who
                  + pt.ljust(96, b"\0") + (struct.pack("<8xQQ", *log_clock) if log_clock else b""))]


def with_flags(chunk, flags):
    """Of the system's record"""
    return replace(chunk, payload=chunk.payload + struct.pack("<Q", flags))


def with_registers(chunk, registers, flags=0, harmless=-1, objects_since=1, online=2):
    """Of a CPU's record. The registers are by their numbers."""
    known = sum(1 << number for number in registers)
    return replace(chunk, payload=chunk.payload + struct.pack(
        "<Q16x38Q", flags, objects_since, online, known, known & harmless,
        *(registers.get(number, 0) for number in range(34))))


def with_counters(chunk, names):
    """Of the system's record"""
    return replace(chunk, payload=chunk.payload.ljust(352, b"\0")
                   + b"".join(name.ljust(24, b"\0") for name in names).ljust(96, b"\0"))


def counts(since, time, values, kind=TIMESLICE):
    """A value is None if it is not known. The record then has rubbish."""
    known = sum(1 << at for at, value in enumerate(values) if value is not None)
    return struct.pack("<6QII", time, since,
                       *(666 if value is None else value for value in [*values, *[None] * 4][:4]),
                       known, kind)


def with_counts(chunk, record):
    """Of a CPU's record"""
    return replace(chunk, payload=chunk.payload.ljust(480, b"\0") + record)


def objects(number, records, lost=0):
    """Each is a time, an address, a caller, a size and a kind."""
    return array(OBJECTS, [OBJECT.pack(*record) for record in records], id=number, first=lost)


def switch(time, prev, next_pid, *turns):
    return struct.pack("<Q", time) + prev + struct.pack(f"<{2 + len(turns)}I", next_pid, 0, *turns)


def change(time, address, size):
    return struct.pack("<QQII", time, address, size, 1)


def build(module, id=b""):
    return struct.pack("<60s20s", module, id)


class History:
    """A log of changes, and its attic."""

    def __init__(self):
        self.records, self.attic = [], b""

    def add(self, kind, time, address, size, flags=0, old=b"", since=None, forgotten=0):
        self.records.append(struct.pack("<QQIIQQQ16s", time, address, size, kind, since or time,
                                        forgotten, flags, old))
        return self

    def patched(self, time, address, old, flags=0, **times):
        return self.add(PATCHED, time, address, len(old), flags | OLD_INLINE, old, **times)

    def loaded(self, time, address, size):
        return self.add(LOADED, time, address, size)

    def freed(self, time, address, code, module=b"", names=(), flags=UNLOADED, id=b""):
        """The names are pairs of an offset and a name."""
        entry = code + build(module, id) + b"".join(struct.pack("<II", offset, 0) + name + b"\0"
                                                    for offset, name in names)
        kept = struct.pack("<QII", len(self.attic), len(entry), zlib.crc32(entry))
        self.attic += entry
        return self.add(FREED, time, address, len(code), flags | OLD_KEPT, kept)

    def chunks(self, lost=0):
        return [array(CHANGES, self.records, first=lost), raw(ATTIC, self.attic)]


def symbols(table):
    """From a list of (address, size, name). A name that begins "driver_" is in that module."""
    names, records = b"\0driver\0", []
    for address, size, name in table:
        records.append(struct.pack("<QQII", address, size, len(names),
                                   name.startswith(b"driver_")))
        names += name + b"\0"
    return [raw(NAMES, names), array(SYMBOLS, records)]


def variables(table):
    """From a list as for symbols()"""
    names, records = symbols(table)
    return [replace(names, type=VARIABLE_NAMES), replace(records, type=VARIABLES)]
