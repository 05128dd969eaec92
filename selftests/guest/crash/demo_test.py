#!/usr/bin/env python3
# SPDX-License-Identifier: GPL-2.0-or-later
"""make demo, and the capture that is saved from its dump."""

import re
import subprocess

from harness import BUILD, CHECKOUT, ktap
from harness.gdb import Debuggers, from_guide, functions_of
from harness.tool import ToolTest


class Demo(Debuggers):
    slow = True
    kernel = "6.1"

    @classmethod
    def setUpClass(cls):
        cls.vmcore = BUILD / f"selftests/demo-{cls.machine}-{cls.kernel}/vmcore"
        output = subprocess.run(["make", "-C", CHECKOUT, "demo", f"MACHINE={cls.machine}",
                                 f"KERNEL={cls.kernel}", f"DEMO_DIR={cls.vmcore.parent}"],
                                check=True, text=True, stdout=subprocess.PIPE).stdout
        _, cls.backtrace, cls.report = re.split(r"^== .*\n", output, flags=re.MULTILINE)

    def test_the_backtrace_is_useless(self):
        self.assertRegex(self.backtrace, self.useless)
        self.assertNotIn("smash_", self.backtrace)

    def test_the_report_names_the_guilty_function(self):
        self.assertRegex(self.report, self.guilty)

    def test_why_is_sure_of_the_smashing_store(self):
        answer = self.output("why", self.vmcore, "--certain")
        self.assertRegex(answer, r"\AWhere the bad return address came from \(0x0, .*\n"
                                 r"(.*read .*\n)?.* 1 byte written .*at smash_pad_label\+.*\n"
                                 r" +called from smash_handle_request.*\n"
                                 r"  That store overwrote the return address on the stack.\n\Z")
        self.assertIn(answer, self.report)

    def test_the_manuals_script_for_gdb_ends_at_the_store(self):
        store = r"mov +%\w+,\(%\w+\)" if self.machine == "x86" else r"strb\s"
        self.assertRegex(self.gdb_script(from_guide("smash.gdb"), cwd=self.vmcore.parent),
                         rf"Old value = \(void \*\) 0x0\nNew value = .* 0xff0+\n.*\n"
                         rf"=> \w+ <smash_pad_label\+\d+>:\s+{store}.*\n"
                         r"CPU \d +bash .* at smash_pad_label\+\w+ \[smash\]\n\Z")

    def test_the_stack_is_whole_in_gdb_before_the_store(self):
        said = self.gdb(self.vmcore, [
            "info threads", "break smash_pad_label", "reverse-continue", "bt", "delete",
            "reverse-finish", "reverse-finish", "tbreak smash_account", "continue", "bt",
            "continue", "p $pc"])
        self.assertRegex(said[0], r'\* 1 +Thread \d+ "bash" \(CPU \d\).*\n +2 +Thread ')
        self.assertRegex(" ".join(functions_of(said[3])),
                         r"^smash_pad_label smash_handle_request smash_write param_attr_store "
                         r".*vfs_write ksys_write .*(entry_SYSCALL_64\w*|el0t?_\w*sync)$")
        self.assertRegex(said[6], r"in smash_write \(\)")
        self.assertEqual(functions_of(said[9])[:3],
                         ["smash_account", "smash_check_request", "smash_handle_request"])
        self.assertRegex(said[10], "No more reverse-execution history|Reached end of recorded")
        self.assertRegex(said[11], r" 0x0\n")

    def test_the_calls_have_their_values(self):
        """The request is "384" and a newline. The driver has no BTF, and that of Linux 5.10 lacks
        kstrtouint()."""
        shown = self.output("show", self.vmcore, "--values", "--last", 50)
        self.assertRegex(shown, r" vfs_write \(file=\S+, buf=\S+, count=4\??, pos=0xffff")
        self.assertRegex(shown, r" kstrtouint \(\S+, (base=0|(esi|w1)=0x0), \S+\) = (0x)?0\n")
        self.assertRegex(shown, r" smash_pad_label \[smash\] \(\w+=0xffff.*, (esi|w1)=0x180\??\)")
        self.assertNotRegex(self.output("show", self.vmcore, "--values", "--last", 50, "--certain"),
                            r"[\w>)}]\?")


class DemoX86(Demo, ToolTest):
    machine = "x86"
    useless = r"RIP: 0010:0x0\n(.*\n)*Call Trace:"
    guilty = (r"return at smash_pad_label\S* \[smash\] -> 0x0, not to smash_handle_request.*\n"
              r" +0 +page fault at 0x0\n")

    def test_a_saved_capture_is_small_and_needs_nothing_else(self):
        self.output("save", self.vmcore, "-o", self.tmp / "saved")
        size = (self.tmp / "saved").stat().st_size
        ktap.note(f"the capture has {size} bytes")
        self.assertLess(size, 10**7)

        # Another kernel, another boot, no module and no dump
        script = self.tmp / "script"
        script.write_text("cpuflight report saved >/out/report\n")
        subprocess.run([CHECKOUT / "selftests/lab/run", "--kernel", "6.12", "--dump", "none",
                        "--cpu-flags=-intel-pt", "--file", self.tmp / "saved", "--out",
                        self.tmp / "out", script], check=True)
        self.assertEqual((self.tmp / "out/report").read_text(),
                         self.output("report", self.vmcore))


class DemoTrbe(Demo, ToolTest):
    """The guilty function has smashed its caller's return address, and is the last call."""

    machine = "arm64-trbe"
    useless = r"pc : 0x0\n(.*\n)*Call trace:"
    guilty = (r"smash_pad_label \[smash\]\n(.*IRQ.*\n)*"
              r".*return at smash_handle_request\S* \[smash\] -> 0x0, not to smash_write.*\n"
              r" +0 +instruction abort at 0x0\n")


class DemoEtr(DemoTrbe):
    machine = "arm64-etr"


if __name__ == "__main__":
    ktap.main()
