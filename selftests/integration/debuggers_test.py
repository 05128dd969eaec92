#!/usr/bin/env python3
# SPDX-License-Identifier: GPL-2.0-or-later
"""gdb and drgn on the demo's dump, with Debian's vmlinux and the module's debuginfo."""

import lzma
import re

from harness import SELFTESTS, ktap, tool
from harness.gdb import Debuggers, from_guide, functions_of
from harness.guest import TRBE, GuestTest
from lablib.kernel import Kernel
from lablib.machine import MACHINES

LABEL = b"cpuflight"


def checksum(text):
    """As the demo's driver works it out"""
    return sum(byte * 31**power for power, byte in enumerate(reversed(text))) % 2**32


class X86(Debuggers, GuestTest):
    scenario, tool = "demo", tool.PLAIN

    @classmethod
    def script(cls, scenario):
        return SELFTESTS / "demo/crash.sh"

    def setUp(self):
        super().setUp()
        kernel = Kernel(self.kernel, MACHINES[self.machine].arch)
        self.vmlinux, self.module = kernel.vmlinux(), kernel.our_debuginfo() / "smash.ko.debug"

    def test_gdb_steps_by_lines(self):
        said = self.gdb(self.vmcore, [
            "break smash.c:40", "reverse-continue", "delete", "reverse-finish", "bt",
            "p request->label_len", "reverse-next", "reverse-step", "reverse-step", "bt 1",
            "tbreak smash.c:46", "continue", "step", "bt 1", "p init_task.comm", "p linux_banner",
            "reverse-continue"], "--vmlinux", self.vmlinux, "--debuginfo", self.module.parent)
        self.assertIn("smash_pad_label(request->label, request->label_len);", said[3])
        self.assertEqual(functions_of(said[4])[:3],
                         ["smash_handle_request", "smash_write", "param_attr_store"])
        self.assertRegex(said[4], r"vfs_write \(.*count=(count@entry=)?4,.* at fs/read_write.c:")
        self.assertIn("= 384\n", said[5])
        self.assertRegex(said[6], r"\A46\s+smash_pad_label")
        self.assertEqual(functions_of(said[9]) + functions_of(said[13]),
                         ["smash_check_request", "smash_pad_label"])
        self.assertIn('"swapper/0', said[14])
        self.assertIn('"Linux version 6.1', said[15])
        self.assertRegex(said[16], "No more reverse-execution history|Reached end of recorded")

    def test_a_modules_variable_is_right_or_unreadable(self):
        """Debian's arm64 kernel has no KALLSYMS_ALL."""
        said = self.gdb(self.vmcore, ["output (long)&checksum < 0 ? checksum : 0"],
                        "--debuginfo", self.module.parent)
        self.assertEqual(int(said[0]), checksum(LABEL) if self.machine == "x86" else 0)

    def test_gdbs_own_vmlinux_is_relocated_and_a_module_is_unpacked(self):
        (self.tmp / "modules").mkdir()
        (self.tmp / "modules/smash.ko.xz").write_bytes(lzma.compress(self.module.read_bytes()))
        said = self.gdb(self.vmcore, ["break smash_write", "reverse-continue", "bt 2"],
                        "--debuginfo", self.tmp / "modules", program=[self.vmlinux])
        self.assertRegex(said[2], r"#0 .*smash_write .*smash.c:\d+\n"
                                  r"#1 .*param_attr_store .* at kernel/params.c:\d+\n")

    def test_the_manuals_script_for_drgn(self):
        output = self.python(from_guide("smash.py"), self.vmlinux, self.module, cwd=self.out)
        self.assertRegex(output, r"( +)smash_handle_request\n\1  smash_check_request")
        self.assertEqual(re.findall(r": (\d+)\n", output), ["384", "0"])

    def test_drgn_has_helpers_and_faults(self):
        self.python("""
            import sys, cpuflight, drgn
            from drgn.helpers.linux.pid import find_task

            def faults(read):
                try:
                    read()
                except drgn.FaultError:
                    return True
                return False

            with cpuflight.Replay("vmcore") as replay:
                prog = replay.program(sys.argv[1:])
                assert find_task(prog, replay.pid).comm.string_() == b"bash"
                assert faults(lambda: prog.read(0x1000, 8))
                assert faults(lambda: prog.read(0x40200000, 8, True))
                replay.back_to_write(prog["checksum"].address_, 4)
                assert prog.symbol(replay.pc).name == "smash_account"
            with cpuflight.Replay("vmcore", certain=True) as replay:
                prog = replay.program(sys.argv[1:])
                assert prog["linux_banner"].string_().startswith(b"Linux version")
                assert faults(lambda: prog.read(prog["init_task"].comm.address_, 8))
            """, self.vmlinux, self.module, cwd=self.out)


class Arm64(X86):
    """Its return addresses are signed."""

    machine, hardware = TRBE, "pauth"


if __name__ == "__main__":
    ktap.main()
