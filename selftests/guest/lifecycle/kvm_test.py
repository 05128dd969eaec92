#!/usr/bin/env python3
# SPDX-License-Identifier: GPL-2.0-or-later
"""KVM's guests stay out of the rings, and the host's trace goes on around them."""

import re

from harness import ktap, tool
from harness.guest import ETR, TRBE, GuestTest
from harness.insnlog import InsnLog, invented

GUEST = f"{0x1000:016x}\n"


class Svm(GuestTest):
    """The lab has no VMX, so this processor has AMD's SVM beside Intel's PT."""

    scenario, kernel = "kvm", "6.12"
    options = ["--insn-log", "--dump", "qemu", "--cpu-flags", "vendor=AuthenticAMD,+svm,+npt"]
    tool = tool.DIFFERENTIAL
    guests = {"without-kvm": "none", "with-kvm": "paused around", "kvm-gone": "none"}
    pauses = True

    def logged(self, cpu):
        log = InsnLog(self.out, cpu)
        return "".join(map(log.text, range(len(log.periods))))

    def test_status(self):
        for name, guests in self.guests.items():
            self.assertIn(f"\nguests: {guests}\n", self.said(name))

    def test_the_hardware_is_on_in_a_guest_only_if_it_can_tell(self):
        for cpu in 0, 1:
            self.assertEqual(GUEST in self.logged(cpu), not self.pauses)

    def test_the_host_is_recorded_around_each_entry(self):
        decoded = self.addresses(self.vmcore, "--cpu", 1, "--untrimmed")
        self.assertEqual(re.findall(r"^\w{1,15}$", decoded, re.MULTILINE), [])
        # The log also has arm64's other exception levels, which run at low addresses.
        self.assertIsNone(invented(decoded, re.sub(r"^0.*\n", "", self.logged(1), flags=re.M)))
        if self.pauses:
            self.assertGreaterEqual(decoded.count("gap (paused)"), 100)
        calls = self.records("show", self.vmcore, "--cpu", 1, "--level", "branches")
        self.assertEqual(sum(record.get("function") == "kvm_arch_vcpu_ioctl_run"
                             and record.get("branch") == "call" for record in calls), 100)

    def test_a_cpu_that_is_in_a_guest_at_the_crash(self):
        report = self.records("report", self.vmcore)
        self.assertEqual(tool.functions(report, 1)[-2:], ["crashtest_panic", "panic"])
        [other] = [record for record in report if record["type"] == "cpu" and record["cpu"] == 0]
        self.assertEqual((other["comm"], other["exact_end"]), ("run-guest", True))
        self.assertGreater(other["history_ns"], 0, "the trace's clock is not the recorder's")
        # It may be between two entries.
        self.assertIn(other["stopped_by"], ("guest", "panic") if self.pauses else ("panic",))
        self.assertEqual("running a guest at the end" in self.output("report", self.vmcore),
                         other["stopped_by"] == "guest")
        self.assertFalse(InsnLog(self.out, 0).still_tracing)


class NvheEtr(Svm):
    """Host and guests share EL1."""

    machine, hardware, kernel = ETR, "vhe", "6.1"
    options = ["--insn-log", "--dump", "qemu", "--append", "kvm-arm.mode=nvhe"]
    guests = {"with-kvm": "paused around"}


class VheTrbe(Svm):
    machine, hardware = TRBE, "vhe"
    options = ["--insn-log", "--dump", "qemu"]
    guests = {"with-kvm": "excluded by the hardware"}
    pauses = False


if __name__ == "__main__":
    ktap.main()
