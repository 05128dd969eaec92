# SPDX-License-Identifier: GPL-2.0-or-later
"""Reads a trace in Perfetto's format, by the rules in its .proto files, and refuses what is amiss.

An event is (process's name, track's name, kind, nanoseconds, name, value).
"""

import functools
import zlib
from collections import defaultdict
from dataclasses import dataclass, field

BOOTTIME = 6
KINDS = {1: "begin", 2: "end", 3: "mark", 4: "sample"}


def varint(data, at):
    value = shift = 0
    while data[at] & 0x80:
        value, shift, at = value | (data[at] & 0x7f) << shift, shift + 7, at + 1
    return value | data[at] << shift, at + 1


def fields(data):
    at = 0
    while at < len(data):
        key, at = varint(data, at)
        value, at = varint(data, at)
        assert key & 7 in (0, 2), f"wire type {key & 7}"
        if key & 7:
            value, at = data[at:at + value], at + value
        assert at <= len(data), "a field is cut short"
        yield key >> 3, value


@functools.lru_cache(1 << 16)
def message(data, **numbers):
    """Its fields by the names given, of which it may have no others, and none twice"""
    names = {number: name for name, number in numbers.items()}
    found = [(names[number], value) for number, value in fields(data)]
    assert len(dict(found)) == len(found)
    return dict(found)


def packets(data):
    for number, body in fields(data):
        assert number == 1 and len(body) < 500_000
        packet = message(body, clock_snapshot=6, timestamp=8, sequence=10, track_event=11,
                         interned_data=12, flags=13, compressed=50, clock_id=58, defaults=59,
                         track_descriptor=60)
        if "compressed" in packet:
            yield from packets(zlib.decompress(packet["compressed"]))
        else:
            yield packet


@dataclass
class Sequence:
    default_clock: int = BOOTTIME
    names: dict = field(default_factory=dict)
    now: dict = field(default_factory=dict)     # each incremental clock, as BOOTTIME

    def take_snapshot(self, snapshot):
        clocks = [message(value, id=1, timestamp=2, is_incremental=3)
                  for number, value in fields(snapshot) if number == 1]
        [boot] = [clock["timestamp"] for clock in clocks if clock["id"] == BOOTTIME]
        self.now = {clock["id"]: boot for clock in clocks
                    if clock.get("is_incremental") and 64 <= clock["id"] < 128}

    def intern(self, data):
        for number, value in fields(data):
            entry = message(value, iid=1, name=2)
            assert number == 2 and entry["iid"] and entry["iid"] not in self.names
            self.names[entry["iid"]] = entry["name"].decode()

    def time_of(self, packet):
        clock = packet.get("clock_id", self.default_clock)
        if clock == BOOTTIME:
            return packet["timestamp"]
        self.now[clock] += packet["timestamp"]
        return self.now[clock]


def describe(tracks, descriptor):
    """Each track is its process's name, its own or its parent's, and a counter's name."""
    track = message(descriptor, uuid=1, name=2, process=3, parent=5, counter=8)
    process, parent, _ = tracks[track["parent"]] if "parent" in track else (None, None, None)
    assert track["uuid"] not in tracks
    if "process" in track:
        name = message(track["process"], pid=1, name=6)["name"]
        tracks[track["uuid"]] = name.decode(), None, None
    elif "counter" in track:
        tracks[track["uuid"]] = process, parent, track["name"].decode()
    else:
        tracks[track["uuid"]] = process, track["name"].decode(), None


def events(path):
    sequences, tracks, stacks = {}, {}, defaultdict(list)
    for packet in packets(path.read_bytes()):
        if packet.get("flags", 0) & 1:
            sequences[packet["sequence"]] = Sequence()
        sequence = sequences[packet["sequence"]]
        if "defaults" in packet:
            sequence.default_clock = message(packet["defaults"], clock_id=58)["clock_id"]
        if "clock_snapshot" in packet:
            sequence.take_snapshot(packet["clock_snapshot"])
        if "track_descriptor" in packet:
            describe(tracks, packet["track_descriptor"])
        sequence.intern(packet.get("interned_data", b""))

        if "track_event" in packet:
            event = message(packet["track_event"], type=9, name_iid=10, track=11, value=30)
            process, track, counter = tracks[event["track"]]
            kind, stack = KINDS[event["type"]], stacks[event["track"]]
            assert packet["flags"] & 2 and (kind == "sample") == bool(counter)
            name = counter or (stack.pop() if kind == "end" else sequence.names[event["name_iid"]])
            if kind == "begin":
                stack.append(name)
            yield process, track, kind, sequence.time_of(packet), name, event.get("value")
