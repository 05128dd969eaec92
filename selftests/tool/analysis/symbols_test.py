#!/usr/bin/env python3
# SPDX-License-Identifier: GPL-2.0-or-later
"""Functions as kernels really have them: with padding, aliases and live patches."""

from harness import ktap
from harness.program import Program
from harness.pt import PGD, pge, stop, sync, tip
from harness.run import RunTest


class Names(RunTest):
    program = Program("""
        .globl main, __pfx_stuffed, stuffed, __cfi_checked, checked, patched, replacement
        .globl entry_SYSCALL_64, __do_sys_getpid, __ia32_sys_getpid, __x64_sys_getpid
        .globl ftrace_regs_caller, klp_ftrace_handler
        main:   call __pfx_stuffed + 2
        second: call *%rax
        third:  call patched
        done:   nop
        __pfx_stuffed: .skip 8, 0x90
        stuffed: ret
        __cfi_checked: endbr64
        checked: ret
        patched: call ftrace_regs_caller
                ret
        ftrace_regs_caller: call klp_ftrace_handler
        handled: ret
        klp_ftrace_handler: ret
        replacement: ret
        entry_SYSCALL_64: call __do_sys_getpid
        sysret: sysretq
        __do_sys_getpid: __ia32_sys_getpid: __x64_sys_getpid: ret
        """)

    def test_a_call_into_padding_is_a_call_of_the_function(self):
        p = self.program
        trace = sync(1, p.main) + tip(p.second) + tip(p.checked - 4) + tip(p.third) + stop(p.third)
        self.assertEqual(self.calls(trace), ["main", "  stuffed", "  checked"])
        self.assertEqual({row.get("function") for row in self.records(
            "stat", self.write(trace), "--by", "function", "--untrimmed")} - {None},
            {"main", "stuffed", "checked"})

    def test_a_live_patch_is_no_smashed_stack(self):
        p = self.program
        lines = self.calls(sync(1, p.third) + tip(p.handled) + tip(p.replacement) + tip(p.done)
                           + stop(p.done))
        self.assertEqual([line.strip() for line in lines if "not to" in line or "replace" in line],
                         ["replacement"])

    def test_a_function_is_found_by_each_of_its_names(self):
        p = self.program
        trace = sync(1) + pge(p.entry_SYSCALL_64) + tip(p.sysret) + PGD
        self.output("save", self.write(trace), "-o", self.tmp / "saved")
        for name in "__do_sys_getpid", "__ia32_sys_getpid", "__x64_sys_getpid":
            self.assertIn("sys_getpid", self.output("show", self.tmp / "saved", "--function", name))
        self.assertIn("system call: __x64_sys_getpid",
                      self.output("stat", self.tmp / "saved", "--by", "entry"))


if __name__ == "__main__":
    ktap.main()
