# SPDX-License-Identifier: GPL-2.0-or-later
"""Holds what other tools make of our exports against what we show ourselves."""

import json
import re
import subprocess
from collections import defaultdict

from lablib import userland
from lablib.host import run

from . import ktap, perfetto


def perf(*args):
    return run([*userland.on_host(userland.root(), "perf"), *map(str, args)])


def first_difference(ours, theirs):
    return next((f"number {i}: ours {ours[i:i + 3]}, theirs {theirs[i:i + 3]}"
                 for i in range(max(len(ours), len(theirs)))
                 if ours[i:i + 1] != theirs[i:i + 1]), None)


def as_perf_has_coresight(records):
    """perf joins ranges of instructions that ran, so it never sees an interrupt's own place.

    A branch whose target is interrupted at once is, to perf, the interrupt.
    """
    return [[record["from_address"], record["address"]]
            for record, after in zip(records, [*records[1:], {}]) if record["type"] == "branch"
            and after.get("type") != "leave"
            and (after.get("type"), after.get("from_address")) != ("interrupt", record["address"])]


def as_perf_has_intel_pt(records):
    """Where there is no code, it gives an error in place of the fault."""
    return [[record["from_address"], record["address"]] for record in records
            if record["type"] in ("branch", "interrupt") and record["from_address"] != "0x0"]


def track_names(events):
    """Of the Trace Event Format's processes, as (pid, 0), and of its threads"""
    named = [((event["pid"], event["tid"]), event["args"]["name"]) for event in events
             if event["name"] in ("process_name", "thread_name") and event["ph"] == "M"]
    assert len(dict(named)) == len(named), "a track has two names"
    return dict(named)


def as_perfetto_has_them(events):
    """The Trace Event Format's, in the form of perfetto.events()"""
    names = track_names(events)
    origin = int(events[0]["args"].get("log_time", "0").replace(".", ""))
    kinds = {"B": "begin", "E": "end", "i": "mark", "C": "sample"}
    for event in (event for event in events if event["ph"] != "M"):
        pid, tid = event["pid"], event["tid"]
        place = ((None, "cpuflight") if event["ph"] == "i" else
                 (names[pid, 0], names[pid, tid] if tid else None))
        yield (*place, kinds[event["ph"]], origin + round(event["ts"] * 1000), event["name"],
               event.get("args", {}).get("value"))


class Exports:
    def export(self, source, kind, *args):
        path = self.tmp / f"export-{len([*self.tmp.iterdir()])}"
        self.output("export", source, "--format", kind, "-o", path, *args)
        return path

    def assert_perf_has_our_branches(self, source, is_arm):
        """But for those into and out of traced code, which have only one end."""
        script = perf("script", "-f", "-i", self.export(source, "perf"), "--itrace=b",
                      "-F", "cpu,flags,ip,addr")
        theirs = defaultdict(list)
        for cpu, kind, *ends in re.findall(r"^\[(\d+)\] +(.*?) +(\w+) => +(\w+)$", script, re.M):
            if kind and not kind.startswith("tr ") and not (is_arm and kind.endswith("int")):
                theirs[int(cpu)].append([f"0x{end}" for end in ends])

        shown = self.records("show", source, "--level", "branches", "--untrimmed")
        self.assertEqual(set(theirs), {record["cpu"] for record in shown})
        for cpu in theirs:
            records = [each for each in shown if each["cpu"] == cpu and each["type"] != "thread"]
            ours = (as_perf_has_coresight if is_arm else as_perf_has_intel_pt)(records)
            last = self.addresses(source, "--cpu", cpu, "--untrimmed", "--last", 1).split()[-1]
            if is_arm and ours[-1][0] == f"0x{last}":  # No range follows, to be joined to.
                ours.pop()
            if is_arm:  # To perf an ISB is a branch to the next instruction.
                ours, theirs[cpu] = ([[a, b] for a, b in each if int(b, 0) != int(a, 0) + 4]
                                     for each in (ours, theirs[cpu]))
            self.assertIsNone(first_difference(ours, theirs[cpu]))
            ktap.note(f"CPU {cpu}: perf has the same {len(ours)} branches")

    def assert_opencsd_has_our_instructions(self, source):
        directory = self.export(source, "raw")
        for cpu in (int(file.stem[3:]) for file in directory.glob("cpu*.etm")):
            listing = subprocess.run(["trc_pkt_lister", "-ss_dir", directory, "-src_name",
                                      f"cpu{cpu}", "-decode_only", "-logstdout"], cwd=self.tmp,
                                     check=True, capture_output=True, text=True).stdout
            theirs = [f"{address:x}" for start, end
                      in re.findall(r"exec range=0x(\w+):\[0x(\w+)\]", listing)
                      for address in range(int(start, 16), int(end, 16), 4)]
            ours = re.findall(r"^\w+$", self.addresses(source, "--cpu", cpu, "--untrimmed"), re.M)
            self.assertIsNone(first_difference(ours, theirs))
            ktap.note(f"CPU {cpu}: trc_pkt_lister has the same {len(ours)} instructions")
        self.assertTrue(ours)

    def timeline(self, source, *args):
        """For each track, by its CPU's and its thread's names, its slices as (depth, name).

        Perfetto's format must have the same events as the JSON.
        """
        events = json.loads(self.export(source, "chrome", *args).read_text())["traceEvents"]
        self.assertIsNone(first_difference(
            [*as_perfetto_has_them(events)],
            [*perfetto.events(self.export(source, "perfetto", *args))]))
        names = track_names(events)
        tracks, stacks, times = defaultdict(list), defaultdict(list), defaultdict(lambda: -1)
        for event in (event for event in events if event["ph"] in "BE"):
            track = names[event["pid"], 0], names[event["pid"], event["tid"]]
            self.assertGreater(event["ts"], times[event["pid"]])
            times[event["pid"]] = event["ts"]
            if event["ph"] == "B":
                tracks[track].append((len(stacks[track]), event["name"]))
                stacks[track].append(event["name"])
            else:
                self.assertEqual(stacks[track].pop(), event["name"])
        self.assertFalse(any(stacks.values()))
        return tracks, events
