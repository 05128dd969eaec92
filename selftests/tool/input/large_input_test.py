#!/usr/bin/env python3
# SPDX-License-Identifier: GPL-2.0-or-later
"""Large recordings: only their ends are read if that will do, and the rest is not kept in memory.
A pipe is always read whole, and so gives the results to compare with."""

import functools
import os
import resource
import subprocess
import sys

from harness import capture, dump, ktap, pt, tool
from harness.program import Program

P = Program("""
.globl main, leaf, probe
main:   jz away
        call leaf
back:   jmp main
away:   call probe
woken:  jmp main
leaf:   ret
probe:  ret
""")
END = capture.Chunk(capture.END, count=0)
KIB, MIB = 1 << 10, 1 << 20
ROUND, SWITCH = pt.tnt("n") + pt.tip(P.back), pt.tnt("t") + pt.tip(P.woken)
LONG = 3
QUESTIONS = (["report"], ["report", "--format", "json"], ["show", "--last", "30"],
             ["show", "--last", "3us", "--merge"], ["show", "--last", "9", "--level", "insns"],
             ["show", "--last", "30", "--values"], ["show", "--last", "9", "--values", "--merge"])


@functools.cache
def trace(size, switches=True, rounds=1):
    """A segment of 1 KiB for each microsecond, with a context switch in its middle"""
    body = ROUND * rounds + (SWITCH if switches else ROUND) + ROUND * rounds
    segments = ((pt.sync(1000 * (number + 1), P.main) + body).ljust(KIB, b"\0")
                for number in range(size // KIB))
    return b"".join(segments).rstrip(b"\0").ljust(size - 10, b"\0") + pt.stop(P.main)


def cpu(number, size, switches=True, rounds=1, **options):
    count = size // KIB
    stream, data, record = capture.cpu(number, trace(size, switches, rounds),
                                       capture.thread(100 + count % 5, b"last"),
                                       stop_time=1000 * count + 900, **options)
    log = b"".join(capture.switch(1000 * at + 1500, capture.thread(100 + at % 5, b"worker"),
                                  100 + (at + 1) % 5) for at in range(count if switches else 0))
    return [stream, *capture.in_chunks(capture.TRACE, data.payload, number, 1, 100 * KIB), record,
            *capture.in_chunks(capture.SWITCHES, log, number, 40, 300)]


def machine(long):
    """So many CPUs that the share of each is the least, 512 KiB. One has the chunks given."""
    cpus = (long if number == LONG else cpu(number, KIB) for number in range(128))
    return [capture.system(probe=P.probe), capture.Chunk(capture.NOTES, bytes(4)),
            *(chunk for each in cpus for chunk in each), *P.chunks(), END]


class Large(tool.ToolTest):
    def piped(self, data, *args):
        result = self.run_tool(*args, "/dev/stdin", input=data, text=False)
        return result.returncode, result.stdout.decode(), result.stderr.decode()

    def from_file(self, data, *args):
        (self.tmp / "source").write_bytes(data)
        result = self.run_tool(*args, self.tmp / "source")
        return result.returncode, result.stdout, result.stderr


class Captures(Large):
    def spoilt(self, chunks, kind, index):
        """With one wrong bit in that one of the long CPU's chunks"""
        victim = [chunk for chunk in chunks if (chunk.type, chunk.id) == (kind, LONG)][index]
        data = bytearray(capture.pack(chunks))
        data[data.index(victim.pack()) + 40] ^= 1
        return bytes(data)

    def test_the_middle_is_not_read_and_not_missed(self):
        # The tail must hold the instructions that --values replays before its first line.
        chunks = machine(cpu(LONG, 2 * MIB, rounds=12))
        for question in QUESTIONS:
            whole = self.piped(capture.pack(chunks), *question)
            self.assertEqual((whole[0], whole[2]), (0, ""))
            for kind in capture.TRACE, capture.SWITCHES:
                self.assertEqual(self.from_file(self.spoilt(chunks, kind, 2), *question), whole)
        self.assertIn("worker", self.from_file(capture.pack(chunks), *QUESTIONS[2])[1])

    def test_a_merged_view_does_without_context_switches(self):
        chunks = machine(cpu(LONG, 2 * MIB, switches=False))
        question = "show", "--merge", "--last", "50"
        tail = self.from_file(self.spoilt(chunks, capture.TRACE, 2), *question)
        self.assertEqual((tail, tail[2]), (self.piped(capture.pack(chunks), *question), ""))

        def lines(output):
            return [line.replace("~", " ") for line in output.splitlines()
                    if f" CPU {LONG} " in line][-50:]
        whole = self.from_file(capture.pack(chunks), *question[:2])
        self.assertEqual((lines(tail[1]), len(lines(tail[1]))), (lines(whole[1]), 50))

    def test_more_is_read_if_it_is_needed(self):
        for chunks, *question in ((machine(cpu(LONG, MIB)), "--last", "700us"),
                                  (machine(cpu(LONG, MIB)), "--last", "9999", "--merge"),
                                  (machine(cpu(LONG, MIB, switches=False)), "--last", "5")):
            data = self.spoilt(chunks, capture.TRACE, 2)
            result = self.from_file(data, "show", *question)
            self.assertRegex(result[2], r"\Acpuflight: damaged: .*\n\Z")
            self.assertTrue(result == self.piped(data, "show", *question))

    def test_damage_in_what_is_read_has_all_read_and_is_said_once(self):
        chunks = machine(cpu(LONG, MIB))
        for index in 0, -2, -1:
            data = self.spoilt(chunks, capture.TRACE, index)
            result = self.from_file(data, "report", "--cpu", LONG)
            self.assertRegex(result[2], r"\Acpuflight: damaged: .*\n\Z")
            self.assertEqual(result, self.piped(data, "report", "--cpu", LONG))

    def test_a_ring_that_was_never_stopped_is_read_whole(self):
        data = self.spoilt(machine(cpu(LONG, MIB, state=capture.RUNNING)), capture.TRACE, 2)
        self.assertIn("damaged", self.from_file(data, "report")[2])


class Dumps(Large):
    """The share of a machine's only CPU is 64 MiB."""
    tool = tool.DIFFERENTIAL
    PAGES = 70 * MIB // dump.PAGE

    def kernel(self, size, head):
        return dump.Kernel(P, [trace(size, switches=False)], self.PAGES, head, segment_pages=512)

    def test_the_report_is_that_of_the_whole(self):
        for size, head in (70 * MIB, 0), (70 * MIB, 70 * MIB - 24), (69 * MIB, None), (MIB, None):
            data = self.kernel(size, head).elf()
            report = self.from_file(data, "report")
            saved = self.run_tool("save", self.tmp / "source", "-o", "-", text=False).stdout
            self.assertEqual(report, self.piped(saved, "report"))
            self.assertIn(f" {(size // KIB - 1) / 1000:.3f} ms of history", report[1])

    def test_the_middle_is_not_read(self):
        kernel = self.kernel(70 * MIB, 0)
        whole = self.from_file(kernel.elf(), "report")
        for segment, is_read in (2, False), (34, True):
            kernel.poke("segments0", 24 * segment, 1 << 40)
            result = self.from_file(kernel.elf(), "report")
            self.assertEqual((result == whole, "is lost" in result[2]), (not is_read, is_read))


class Memory(Large):
    slow = True
    tool = tool.PLAIN
    # A child's peak starts at its parent's size, so the parent must be small.
    MEASURE = ("import os, sys; child = os.spawnv(os.P_NOWAIT, sys.argv[1], sys.argv[1:]); "
               "_, status, usage = os.wait4(child, 0); print(status, usage.ru_maxrss << 10)")

    def counted(self, source, directory, **options):
        result = subprocess.run([sys.executable, "-c", self.MEASURE, self.tool, "stat", "--by",
                                 "function", source], env=os.environ | {"TMPDIR": str(directory)},
                                capture_output=True, text=True, **options)
        *counts, status, peak = result.stdout.split()
        self.assertEqual(status, "0", result.stderr)
        return counts, int(peak), result.stderr

    def test_saving_a_capture_of_many_cpus(self):
        source = capture.write(self.tmp / "source", [
            capture.system(probe=P.probe),
            *(chunk for number in range(200) for chunk in cpu(number, 4 * MIB)), *P.chunks(), END])
        for options in [], ["--cpu", "3"], ["--last", "1ms"]:
            status, peak = subprocess.check_output([
                sys.executable, "-c", self.MEASURE, self.tool, "save", source, *options, "-o",
                self.tmp / "saved"]).split()
            self.assertEqual(status, b"0")
            self.assertLess(int(peak), 64 * 10**6, options)

    def test_a_full_decode_needs_less_than_the_trace(self):
        for state in capture.STOPPED, capture.RUNNING:
            source = capture.write(self.tmp / "source", [
                capture.system(probe=P.probe),
                *(chunk for number in range(64) for chunk in cpu(number, 4 * MIB, state=state)),
                *P.chunks(), END])
            counts, peak, warnings = self.counted(source, self.tmp)
            self.assertEqual((warnings, os.listdir(self.tmp)), ("", ["source"]))
            self.assertLess(peak, 180 * MIB)

            same_counts, peak, warnings = self.counted(source, self.tmp / "missing")
            self.assertEqual(same_counts, counts)
            self.assertGreater(peak, 256 * MIB)
            self.assertRegex(warnings, r"\Acpuflight: keeping all .* in memory: .*missing")

    def test_not_even_one_ring_is_held_whole(self):
        size, source = 160 * MIB, self.tmp / "source"
        saved = capture.pack([capture.system(probe=P.probe), *cpu(0, size), *P.chunks(), END])
        dumped = dump.Kernel(P, [trace(size, switches=False)], size // dump.PAGE, 5 * KIB,
                             segment_pages=512).elf()
        for data in saved, dumped:
            source.write_bytes(data)
            counts, peak, _ = self.counted(source, self.tmp)
            self.assertLess(peak, size // 2)
            self.assertEqual(counts, self.counted(source, self.tmp / "missing")[0])

    def test_damage_or_a_full_disk_in_the_midst_of_a_ring(self):
        def limit_files():
            resource.setrlimit(resource.RLIMIT_FSIZE, (36 * MIB, 36 * MIB))

        chunks = [capture.system(probe=P.probe), *cpu(0, 40 * MIB), *P.chunks(), END]
        source = self.tmp / "source"
        for kept in chunks, [chunk for chunk in chunks if chunk.first != 350 * 100 * KIB]:
            capture.write(source, kept)
            in_memory = self.counted(source, self.tmp / "missing")[0]
            self.assertEqual(self.counted(source, self.tmp)[0], in_memory)
            counts, _, warnings = self.counted(source, self.tmp, preexec_fn=limit_files)
            self.assertEqual(counts, in_memory)
            self.assertRegex(warnings, r"\Acpuflight: keeping all .*: File too large\n\Z")


if __name__ == "__main__":
    ktap.main()
