#!/usr/bin/env python3
# SPDX-License-Identifier: GPL-2.0-or-later
"""save takes a dump a piece at a time, and so fits into a capture kernel."""

import random
import resource
import struct

from tool.decode import guest_filter_test
from tool.decode.guest_filter_test import X, expanded
from harness import capture, dump, etm, ktap, pt, tool
from harness.dump import PAGE, Kernel
from harness.guest import ETR, GuestTest
from harness.tool import ToolTest

MIB = 1 << 20
PT, ARM = guest_filter_test.IntelPt(), guest_filter_test.CoreSight()


def host_pt(size, seed=0):
    """No two pages are alike."""
    generator = random.Random(seed)
    return b"".join((pt.sync(1 + page, X.start) + pt.tnt("t" * 6) * generator.randrange(4000))
                    .ljust(PAGE - 1, b"\0") + pt.tnt("t") for page in range(size // PAGE))


class Pieces(ToolTest):
    def saved(self, data, **options):
        (self.tmp / "dump").write_bytes(data)
        result = self.run_tool("save", self.tmp / "dump", "-o", self.tmp / "saved", **options)
        self.assertEqual(result.returncode, 0, result.stderr)
        self.warnings = result.stderr
        return self.runs(self.tmp / "saved")

    def runs(self, path):
        """Each stream's stretches of bytes, by where they begin"""
        runs, end = {}, None
        for chunk in (chunk for chunk in capture.read(path) if chunk.type == capture.TRACE):
            if end != (chunk.id, chunk.first):
                run = runs.setdefault((chunk.id, chunk.first), bytearray())
            run += expanded(chunk)
            end = chunk.id, chunk.first + chunk.count
        return runs

    def test_memory_grows_with_neither_the_rings_nor_the_code(self):
        def limit():
            resource.setrlimit(resource.RLIMIT_DATA, (16 * MIB, 16 * MIB))

        self.tool, trace = tool.PLAIN, host_pt(MIB) * 24
        kernel = Kernel(X, [trace] * 2, len(trace) // PAGE, head=5 * PAGE + 7, segment_pages=2048)
        code = kernel.allocate(random.Random(1).randbytes(PAGE))
        for offset in range(0, 24 * MIB, PAGE):
            kernel.map(dump.MODULES + 16 * MIB + offset, code)
        runs = self.saved(kernel.elf(), preexec_fn=limit)
        self.assertTrue(runs == {(0, 0): trace, (1, 0): trace})
        self.assertGreater(sum(chunk.count for chunk in capture.read(self.tmp / "saved")
                               if chunk.type == capture.CODE), 24 * MIB)
        self.assertIn("out of memory",
                      self.run_tool("report", self.tmp / "dump", preexec_fn=limit).stderr)

    def test_a_lost_page_is_a_hole_wherever_it_is(self):
        trace = host_pt(3 * MIB)
        for page in 0, 100, 255, 256, 257, 512, 767:
            kernel = Kernel(X, [trace], len(trace) // PAGE, head=0, segment_pages=768)
            data = bytearray(kernel.kdump(False))
            struct.pack_into("<Q", data, 4 * PAGE + 24 * (kernel.at["ring0"] // PAGE + page), 0)
            runs = {(0, 0): trace[:page * PAGE], (0, (page + 1) * PAGE): trace[(page + 1) * PAGE:]}
            self.assertTrue(self.saved(data) == {key: run for key, run in runs.items()
                                                 if run or key[1]}, page)
            self.assertIn("part of the trace of stream 0 is lost", self.warnings)

    def last(self, trace, time, **ring):
        kernel = Kernel(X, [trace], len(trace) // PAGE, head=0, segment_pages=256, **ring)
        (self.tmp / "dump").write_bytes(kernel.elf())
        result = self.run_tool("save", self.tmp / "dump", "--last", time, "-o", self.tmp / "saved")
        self.assertEqual(result.returncode, 0, result.stderr)
        return self.runs(self.tmp / "saved")[0, 0], result.stderr

    def test_last_counts_back_from_before_the_aftermath(self):
        """A page lasts a microsecond. The top byte of the time is not in the trace."""
        for start in 1, (1 << 56) - 200_000:
            trace = b"".join(pt.sync((start + 1000 * page) % (1 << 56) or 1, X.start)
                             .ljust(PAGE - 1, b"\0") + pt.tnt("t") for page in range(256))
            for time, pages in ("1ns", 6), ("10us", 16), ("100us", 106), ("1h", 256):
                self.assertTrue(self.last(trace, time) == (trace[-pages * PAGE:], ""), time)

    def test_last_keeps_all_of_a_ring_that_runs(self):
        kept, warnings = self.last(host_pt(MIB), "1ns", state=capture.RUNNING)
        self.assertTrue(kept == host_pt(MIB))
        self.assertIn("never stopped has no known end, and is saved whole", warnings)

    def assert_stripped(self, guest, secret, cpu=None, filler=bytes(16), step=3):
        """The only sign of the guest lies across the end of a piece, at each offset in turn."""
        for before in range(0, len(guest), step):
            trace = (filler * (MIB // len(filler)))[:MIB - before] + guest
            kernel = Kernel(X, [trace], 512, segment_pages=512)
            if cpu:
                kernel.poke("cpus", 0, cpu)
            self.assertRegex(trace, secret)
            self.assertNotRegex(b"".join(self.saved(kernel.elf()).values()), secret)

    def test_a_guest_in_intel_pt(self):
        self.assert_stripped(pt.sync(1, X.enter) + PT.GUEST + PT.WORK + PT.EXIT
                             + PT.REST, PT.GUEST)

    def test_a_guest_in_coresight(self):
        guest = ARM.ENTER + ARM.WORK + ARM.EXIT + ARM.REST
        self.assert_stripped(guest, rb"\xdb\xdb", etm.cpu_record())
        self.assert_stripped(etm.frames((5, guest)), rb"\xdb[\xda\xdb]|\xda\xdb",
                             etm.cpu_record(trace_id=5, flags=etm.FRAMED),
                             etm.frames((6, b"\x10" * 14)), step=16)

    def test_a_guest_where_a_ring_that_runs_begins(self):
        ring = pt.sync(1, X.enter) + PT.GUEST + PT.WORK
        ring = ring[-14:] + host_pt(2 * MIB)[:-len(ring)] + ring[:-14]
        kernel = Kernel(X, [ring], 512, head=0, state=capture.RUNNING, segment_pages=512)
        self.assertIn(PT.WORK, ring)
        self.assertNotIn(PT.WORK, b"".join(self.saved(kernel.elf()).values()))


class CaptureKernel(GuestTest):
    scenario, tool = "capture-kernel", tool.PLAIN

    def test_it_gives_the_report_of_the_vmcore(self):
        saved = self.out / "saved"
        ktap.note(f"a capture of {saved.stat().st_size} bytes")
        report = self.output("report", "--log", saved)
        self.assertIn("crashtest_null", report)
        self.assertEqual(report, self.output("report", "--log", self.vmcore))


class CaptureKernelEtr(CaptureKernel):
    machine, kernel, options = ETR, "6.12", ["--memory", "640"]


if __name__ == "__main__":
    ktap.main()
