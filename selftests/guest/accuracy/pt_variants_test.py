#!/usr/bin/env python3
# SPDX-License-Identifier: GPL-2.0-or-later
"""The x86 machine's variants: perf judges the model, and the instruction log the tool."""

import re

from harness import capture, ktap, tool
from harness.guest import EINVAL, ENOMEM, GuestTest
from harness.insnlog import LINE, InsnLog, difference, invented, stretches
from harness.perf import Perf
from harness.pt import OVF, PSB

ALL_BUT_OVERFLOW = "deferred-tips,long-tnt,loose-timing,padding"
OPTIONS = ["--insn-log", "--dump", "none", "--append"]


class Variant(Perf, GuestTest):
    scenario = "pt-variant"
    tool = tool.DIFFERENTIAL
    # A retpoline turns each indirect branch into a return, whose TIP is never deferred.
    options = [*OPTIONS, "spectre_v2=off"]
    variables = "ring=1M timings='fine cycles' aux=16M terms=,cyc"
    timings = ["fine", "cycles"]

    def decoded(self):
        """For each recording, what the tool shows and which period of the log it is."""
        return [(timing, self.addresses(self.out / timing, "--untrimmed"), period)
                for period, timing in enumerate(self.timings, -1 - len(self.timings))]

    def perf_decoded(self):
        """Without regard to time, since perf drops most of a trace that has no MTCs."""
        return self.perf_script("kernel", "--itrace=Zi1ie", "-F", "ip").replace(" ", "")


class Exact:
    def test_the_tool_decodes_the_instructions_in_the_log(self):
        log = InsnLog(self.out, 1)
        for timing, decoded, period in self.decoded():
            count = decoded.count("\n")
            self.assertTrue(500_000 < count < log.length(period), "the ring has not wrapped")
            self.assertIsNone(difference(decoded, log.text(period, count)))
            ktap.note(f"{timing}: {count} instructions, no difference")

    def test_perf_decodes_the_instructions_in_the_log(self):
        decoded = self.perf_decoded()
        self.assertGreater(decoded.count("\n"), 100_000)
        self.assertIsNone(difference(decoded, InsnLog(self.out, 1).text(-1)))
        ktap.note(f"{decoded.count(chr(10))} instructions, no difference")


class Recorded(Exact, Variant):
    hardware = ALL_BUT_OVERFLOW

    def test_the_trace_has_each_unkindness(self):
        trace = (self.out / "cycles.pt").read_bytes()
        psbs = [match.start() for match in re.finditer(re.escape(PSB + b"\x99\x20"), trace)]
        self.assertGreater(len(psbs), 10)
        self.assertEqual(len({offset % 8 for offset in psbs}), 1)
        # A long TNT and then a TIP, which would have a CYC had it not been deferred
        deferred = re.findall(rb"\x02\xa3.{6}\x00*[\x2d\x4d]", trace, re.DOTALL)
        self.assertGreater(len(deferred), 20)


class FirmwareAndKvm(Variant):
    hardware = "smi,vmx-root"
    variables, timings = "ring=1M timings=fine aux=16M", ["fine"]

    def test_the_tool_decodes_the_instructions_in_the_log(self):
        [(_, decoded, period)] = self.decoded()
        # An SMI beside a WRMSR cannot be told from software's stop.
        decoded, pauses = re.subn(r"CPU 1: gap \(paused\)\n", "", decoded)
        count = decoded.count("\n")
        self.assertIsNone(difference(decoded, InsnLog(self.out, 1).text(period, count)))
        types = [record["type"] for record in self.records("show", self.out / "fine")]
        self.assertGreater(types.count("firmware"), 10 * (pauses + 1))
        self.assertNotIn("stray", types)
        ktap.note(f"{count} instructions, {types.count('firmware')} SMIs, no difference")

    def test_save_keeps_the_ring_as_it_is(self):
        ring = (self.out / "fine.pt").read_bytes()
        self.assertGreaterEqual(ring.count(b"\x02\xc8\x45\x23\x01"), ring.count(PSB) - 1)
        # What comes before the first PSB cannot be decoded, and may look like a guest's by chance.
        self.assertIn(sum(chunk.count for chunk in capture.read(self.out / "fine")
                          if chunk.type == capture.TRACE), (len(ring), len(ring) - ring.index(PSB)))


class SingleTopa(Exact, Variant):
    hardware, kernel = "single-topa", "6.12"
    options = [*OPTIONS, "memmap=64K$0x8000000"]
    variables = "refusals=1 ring=256K timings=auto aux=4M"
    timings = ["auto"]

    def test_the_model_obeys_the_manual(self):
        self.assertEqual(re.findall(r"\w+$", self.said("single-topa"), re.MULTILINE), ["yes"] * 5)

    def test_the_ring_is_one_block(self):
        self.assertRegex(self.said("auto"), r"segments=1\b")
        self.assertIn("timing=coarse", self.said("auto"))

    def test_a_size_that_no_block_has_is_refused(self):
        self.assert_load_refused("odd-size", EINVAL, "make buffer_size a power of two")
        self.assert_load_refused("too-large", ENOMEM, "none of 8192K is free .*smaller buffer_size")

    def test_periodic_timestamps_are_refused(self):
        self.assert_load_refused("no-mtc", "not supported", "use timing=coarse")


class FullEntry(GuestTest):
    scenario, hardware = "restarts", "full-entry"
    options = ["--dump", "none"]
    tool = tool.DIFFERENTIAL

    def test_recording_goes_on_from_the_end_of_an_entry(self):
        self.assertRegex(self.status("status")["cpu1"], r"\Arecording, (?!.*errors)")
        self.assertIn("crashtest_loop", self.output("show", self.out / "capture"))


class Overflow(Variant):
    hardware = f"{ALL_BUT_OVERFLOW},overflow"

    def test_there_are_only_gaps_that_say_so_and_nothing_is_invented(self):
        log = InsnLog(self.out, 1)
        for timing, decoded, period in self.decoded():
            gaps = re.findall(r"gap \((.*)\)", decoded)
            self.assertEqual(set(gaps), {"overflow"})
            self.assertGreater(len(gaps), 50)
            count = decoded.count("\n")
            self.assertGreater(count, 500_000)
            self.assertIsNone(invented(decoded, log.text(period, 2 * count)))
            ktap.note(f"{timing}: {count} instructions, {len(gaps)} gaps")

    def test_an_overflow_in_the_last_packets(self):
        self.assertTrue((self.out / "cycles.pt").read_bytes().endswith(OVF))
        [*_, last] = self.records("show", self.out / "cycles", "--untrimmed", "--last", 5)
        self.assertEqual((last["type"], last["cause"]), ("gap", "overflow"))

    def test_perf_finds_overflows_and_invents_nothing(self):
        decoded = self.perf_decoded()
        self.assertIn("Overflowpacket", decoded)
        # It loses its way at an overflow in a PSB+, and then runs past the next interrupt.
        decoded = re.sub(r".*error(?!.*Overflowpacket).*\n(\w{16}\n)*", "error\n", decoded)
        decoded = re.sub(r".*error.*\n", "CPU 1: gap (perf's)\n", decoded)
        self.assertGreater(len("".join(stretches(decoded))), 100_000 * LINE)
        self.assertIsNone(invented(decoded, InsnLog(self.out, 1).text(-1)))


if __name__ == "__main__":
    ktap.main()
