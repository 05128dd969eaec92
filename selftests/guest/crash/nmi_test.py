#!/usr/bin/env python3
# SPDX-License-Identifier: GPL-2.0-or-later
"""The module beside the other users of NMIs on x86: the hard-lockup detector, and perf."""

import re

from harness import ktap, tool
from harness.exports import perf
from harness.guest import ResumedTest
from harness.insnlog import LINE, UNTIL_OOPS, InsnLog, difference

# In cycles. Our NMI's handler takes about a third as long, so the two often meet.
PERIOD = 30_011
INCIDENTS = 60


class X86On61(ResumedTest):
    scenario, hardware = "test-modules", "pmu"
    tool = tool.PLAIN

    def ends(self, records):
        return [(record["stopped_by"], record["exact_end"]) for record in records
                if record["type"] == "cpu"]

    def test_neither_perf_nor_the_module_loses_an_nmi(self):
        self.resume("profiled", f"period={PERIOD} incidents={INCIDENTS}", dump="none")
        self.assertNotIn("NMI received", self.console)
        self.assert_recording("after")
        for number in range(INCIDENTS):
            report = self.records("report", self.out / f"incident{number}",
                                  "--code", self.out / "code")
            self.assertEqual(self.ends(report), [("request", True)] * 2, number)

        script = perf("script", "-f", "-i", self.out / "samples", "-C", 0, "-F", "time,period")
        times, periods = zip(*((float(time), int(period))
                               for time, period in re.findall(r"([\d.]+): +(\d+)", script)))
        kept = re.findall(r"\[ *([\d.]+)\] cpuflight: kept", (self.out / "log").read_text())
        self.assertTrue(times[0] < float(kept[0]) and float(kept[-1]) < times[-1])
        self.assertLess(max(periods), 2 * PERIOD)
        late = sum(period > 1.1 * PERIOD for period in periods)
        self.assertGreater(late, 0, "no sample has had to wait for our handler")
        ktap.note(f"{len(periods)} samples, of which {late} came late")

    def test_a_hard_lockup_that_the_kernel_survives(self):
        self.resume("nmi-lockup", dump="none")
        records = self.records("report", self.out / "incident")
        self.assertEqual([records[0][key] for key in ("cause", "cpu", "count")],
                         ["hardlockup", 0, 1])
        self.assertEqual(self.ends(records), [("hardlockup", True)] * 2)
        self.assertEqual(records[1]["loop_function"], "crashtest_masked")
        self.assert_recording("released")

    def test_the_detector_works_while_we_count_and_the_report_has_the_counts(self):
        self.resume("nmi-lockup", "counters=cycles,instructions", dump="none")
        heading, stuck, *_ = self.records("report", self.out / "incident")
        self.assertEqual((heading["cause"], stuck["loop_function"]),
                         ("hardlockup", "crashtest_masked"))
        self.assertGreater(stuck["counted_ns"], 1e9)
        # The lab's CPUs share a clock of 1 GHz, and the other is asleep.
        self.assertAlmostEqual(stuck["counters"]["cycles"] / stuck["counted_ns"], 1, delta=0.1)
        self.assertRegex(self.output("report", self.out / "incident"),
                         r"\n  counted in its last [\d.]+ s on the CPU: \d+ cycles, \d+ instr")

    def test_a_crash_while_perf_samples(self):
        self.resume("profiled", f"period={PERIOD} incidents=0 finally=null", dump="qemu",
                    insn_log=True)
        report = self.records("report", self.vmcore)
        self.assertEqual(self.ends(report), [("oops", True)] * 2)
        self.assertEqual(tool.functions(report, 1)[-1], "crashtest_null")
        for cpu in 0, 1:
            decoded = self.addresses(self.vmcore, "--cpu", cpu, "--untrimmed")
            self.assertIsNone(difference(
                decoded, InsnLog(self.out, cpu).text(UNTIL_OOPS, len(decoded) // LINE)))
            calls = self.records("show", self.vmcore, "--cpu", cpu)
            self.assertGreater(sum(call["count"] for call in calls if call.get("name") == "NMI"
                                   and call.get("returned")), 10)


class X86On612(X86On61):
    kernel = "6.12"


if __name__ == "__main__":
    ktap.main()
