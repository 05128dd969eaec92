#!/usr/bin/env python3
# SPDX-License-Identifier: GPL-2.0-or-later
"""The exports for perf, libipt and OpenCSD give the flow that we do, and no other."""

import os
import re
import resource
import signal
import stat

from harness import capture, ktap
from harness.capture import History
from harness.exports import Exports, perf
from harness.fixtures import Fixtures
from harness.program import BASE, Program
from harness.pt import OVF, stop, sync, tip, tsc
from harness.tool import ToolTest

P = Program("""
.globl site, old, new
site:   jmp new
old:    jmp *%rax
new:    jmp *%rax
""")
TSC_EN = (1 << 10).to_bytes(8, "little")
END = capture.Chunk(capture.END, count=0)


class Recordings(Exports, Fixtures, ToolTest):
    def test_perf_has_the_branches_of_intel_pt(self):
        self.assert_perf_has_our_branches(self.fixture("capture"), is_arm=False)

    def test_perf_has_the_branches_of_coresight(self):
        for name in "trbe", "etr":
            self.assert_perf_has_our_branches(self.fixture(name), is_arm=True)

    def test_perf_names_functions_and_threads(self):
        self.assertRegex(perf("script", "-f", "-i", self.export(self.fixture("capture"), "perf"),
                              "--call-trace"), r"\n +sh +126 \[001\] .* smash_pad_label *\n")

    def test_perf_report(self):
        for name in "capture", "trbe":
            self.assertRegex(perf("report", "-f", "--stdio", "-i",
                                  self.export(self.fixture(name), "perf", "--last", "1ms"),
                                  "--itrace=i10i"), r"%.* \[k\] smash_pad_label")

    def test_opencsd_has_the_instructions(self):
        for name in "trbe", "etr":
            self.assert_opencsd_has_our_instructions(self.fixture(name))

    def test_the_raw_files_are_enough_to_import(self):
        source, back = self.fixture("capture"), self.tmp / "back"
        raw = self.export(source, "raw", "--cpu", 1)
        images = re.findall(r"^--raw (\S+):0x(\w+)$", (raw / "code.options").read_text(), re.M)
        self.output("import", "--pt", raw / "cpu1.pt", "--kallsyms", raw / "kallsyms", "-o", back,
                    *(f"--image={raw / name}@{address}" for name, address in images))
        self.assertEqual(self.addresses(back).replace("CPU 0", "CPU 1"),
                         self.addresses(source, "--cpu", 1, "--untrimmed"))
        self.assertIn("smash_pad_label [smash]", self.output("show", back))
        self.assertEqual((raw / "cpu1.options").read_text().split(),
                         "--cpu 6/26/3 --mtc-freq 6 --nom-freq 24 --cpuid-0x15.eax 2 "
                         "--cpuid-0x15.ebx 200".split())
        self.assertFalse((raw / "cpu0.pt").exists())


class Files(Exports, ToolTest):
    FIRST, SECOND, THIRD = (sync(time, P.site) + tip(P.site) for time in (10, 20, 4000))
    THIRD += tsc(4100) + tip(P.site) + stop(P.site)

    def write(self, *chunks, **cpu):
        trace = self.FIRST + self.SECOND + self.THIRD
        return capture.write(self.tmp / "capture", [
            capture.system(), *capture.cpu(0, trace, stop_time=4100, **cpu), *chunks, END])

    def test_what_ran_other_code_is_left_out(self):
        """For a while the site was a no-op. Against today's code, perf would take the jump."""
        history = (History().patched(15, P.site, P.code[:2]).patched(3000, P.site, b"\x66\x90"))
        self.FIRST += sync(12, P.site)
        self.SECOND += sync(25, P.site)
        source = self.write(*history.chunks(), *P.chunks())
        self.assertIn(f"{P.old:x}\n", self.addresses(source))

        result = self.run_tool("export", source, "--format", "raw", "-o", self.tmp / "raw")
        self.assertRegex(result.stderr, r"CPU 0: \d of its 5 segments are left out")
        trace = (self.tmp / "raw/cpu0.pt").read_bytes()
        self.assertTrue(trace.startswith(type(self).FIRST), trace)
        self.assertTrue(OVF in trace and trace.endswith(self.THIRD), trace)
        self.assertNotIn(type(self).SECOND, trace)

    def test_only_the_last(self):
        raw = self.export(self.write(*P.chunks()), "raw", "--last", "50ns")
        self.assertEqual((raw / "cpu0.pt").read_bytes(), self.THIRD)

    def test_the_last_may_begin_before_a_segment_with_no_time(self):
        self.SECOND += tsc(3000) + tip(P.site) + sync(None, P.site) + tip(P.site)
        raw = self.export(self.write(*P.chunks()), "raw", "--last", "2us")
        self.assertEqual((raw / "cpu0.pt").read_bytes(), self.SECOND + self.THIRD)

    def test_perf_has_the_log_s_clock(self):
        source = self.write(*P.chunks(), log_clock=(4000, 12_345_678_000), pt=TSC_EN)
        self.assertIn("12.345678000:", perf("script", "-f", "-i", self.export(source, "perf"),
                                            "--itrace=b", "--ns", "-F", "time"))

    def test_names_stay_text(self):
        source = self.write(capture.raw(capture.CODE, P.code, first=BASE),
                            *capture.symbols([(BASE, len(P.code), b"a b\n\x1b[2J")]))
        for name in "raw/kallsyms", "perf/kcore_dir/kallsyms":
            kind, _, file = name.partition("/")
            self.assertIn(f"{BASE:x} t a?b\\x0a\\x1b[2J\n",
                          (self.export(source, kind) / file).read_text())

    def test_all_is_for_its_owner_alone(self):
        for kind in "perf", "raw", "chrome", "perfetto":
            path = self.export(self.write(*P.chunks()), kind)
            self.assertEqual({stat.S_IMODE(file.stat().st_mode) & 0o77
                              for file in [path, *(path.rglob("*") if path.is_dir() else [])]}, {0})

    def test_nothing_is_replaced_or_left_half_done(self):
        def limit():
            signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
            resource.setrlimit(resource.RLIMIT_FSIZE, (50, 50))

        source = self.write(*P.chunks())
        for kind in "perf", "raw", "chrome", "perfetto":
            args = ["export", source, "--format", kind, "-o"]
            self.assert_refused([*args, source], "would replace an input")
            self.assert_refused([*args, self.tmp], "not empty|Is a directory")
            self.assert_refused([*args, self.tmp / "out"], "File too large", preexec_fn=limit)
            self.assertEqual(os.listdir(self.tmp), ["capture"])

    def test_wrong_usage(self):
        for args, cause in [(["-o", "x"], "give --format"), (["--format", "perf"], "give -o"),
                            (["--format", "json", "-o", "x"], "give perf, perfetto, chrome or raw"),
                            (["--format", "raw", "-o", "-"], "is a directory"),
                            (["--last", "20"], "give a time")]:
            self.assert_refused(["export", *args], cause, status=2)


if __name__ == "__main__":
    ktap.main()
