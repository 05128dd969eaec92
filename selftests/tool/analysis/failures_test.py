#!/usr/bin/env python3
# SPDX-License-Identifier: GPL-2.0-or-later
"""Where a system call's error arose, in small programs for both architectures."""

from errno import EINVAL

from harness import capture, etm, ktap, pt
from harness.capture import switch, thread
from harness.kernel import END
from harness.program import ARM64, Program
from harness.tool import ToolTest

WHO, OTHER = thread(7, b"one"), thread(8, b"two")

# The system call runs "before", calls a helper, and runs "after". Semicolons part instructions.
KERNEL = """
.globl do_syscall_64, __do_sys_test, helper, probe
do_syscall_64: {call} __do_sys_test
done: {call} probe
__do_sys_test: {before}
        {call} helper
back: {after}
        ret
helper: {helper}
        ret
probe: nop
end: nop
"""


def switches(cpu, *records):
    return capture.array(capture.SWITCHES, records, id=cpu)


class Origins:
    """Each case has the label "origin" on the instruction that is to be found."""

    def failure(self, before, helper, after):
        p = Program(KERNEL.format(call=self.call, before=before, helper=helper, after=after),
                    self.prefix)
        path = capture.write(self.tmp / "capture", [
            capture.system(p.probe, arch=self.arch), capture.failed_call(EINVAL, WHO),
            *self.cpu(p), switches(0, switch(50000, WHO, 8, 1, 1)), *p.chunks(), END])
        return p, self.records("report", path)[1]

    def test_origins(self):
        for name, (guess, *code) in self.cases.items():
            with self.subTest(name):
                program, failure = self.failure(*code)
                self.assertEqual((failure["call"], failure["traced"], failure.get("guess")),
                                 ("test", "all", guess))
                if guess:
                    self.assertEqual([int(stage["address"], 16) for stage in failure["way_back"]],
                                     [program.origin, program.back - self.call_size]
                                     [:1 + ("origin" in code[1])])


class X86(Origins, ToolTest):
    arch, prefix, call, call_size = capture.X86, "", "call", 5
    cases = {
        "returned": ("set", "", "origin: mov $-22, %eax", "cltq"),
        "kept across a decoy": ("set", "origin: mov $-22, %ebx", "mov $-22, %eax",
                                "mov %ebx, %eax"),
        "by a pointer": ("set", "sub $16, %rsp; lea 4(%rsp), %rdi; movl $-22, 4(%rsp)",
                         "push %rbp; origin: movl $-22, (%rdi); pop %rbp",
                         "pushf; pop %rcx; movslq 4(%rsp), %rax; add $16, %rsp"),
        "an argument on the stack": ("set", "origin: push $-22", "mov 8(%rsp), %rax", "pop %rcx"),
        "selected": ("set", "", "xor %eax, %eax; origin: mov $-22, %edx; cmovg %edx, %eax", ""),
        "the callee's of two": ("set", "", "origin: mov $-22, %eax",
                                "mov $-22, %edx; cmove %eax, %edx; mov %edx, %eax"),
        "masked": ("set", "", "origin: mov $-22, %eax", "cdq; and %edx, %eax"),
        "negated": ("computed", "", "mov (%rdi), %eax", "origin: neg %eax"),
        "stored by another": ("read", "movl $0, 8(%rdi)", "origin: mov 8(%rdi), %eax",
                              "push %rax; pop %rax"),
        "another constant": (None, "", "mov $-22, %eax", "mov $-5, %eax"),
    }

    def cpu(self, p):
        return capture.cpu(0, pt.sync(1, p.do_syscall_64) + pt.tip(p.back) + pt.tip(p.done)
                           + pt.stop(p.end), who=OTHER)


class Arm64(Origins, ToolTest):
    arch, prefix, call, call_size = capture.ARM64, ARM64, "bl", 4
    cases = {
        "returned": ("set", "", "origin: mov w0, #-22", "sxtw x0, w0"),
        "kept across a decoy": ("set", "origin: mov w19, #-22", "mov w0, #-22", "mov w0, w19"),
        "by a pointer": ("set", "stp x29, x30, [sp, #-32]!; add x1, sp, #28; str wzr, [x1]",
                         "origin: mov w2, #-22; stur w2, [x1, #0]",
                         "ldp x29, x30, [sp], #16; ldrsw x0, [sp, #12]"),
        "in a pair": ("set", "", "origin: mov x3, #-22; stp x2, x3, [x1, #16]",
                      "ldp x1, x0, [x1, #16]"),
        "selected": ("set", "", "origin: mov w1, #-22; ccmp w0, #1, #1, ne; csel w0, wzr, w1, le",
                     ""),
        "the callee's of two": ("set", "", "origin: mov w0, #-22",
                                "mov w1, #-22; csel w0, w1, w0, eq"),
        "masked": ("set", "", "origin: mov w0, #-22", "and w0, w0, w0, asr #31"),
        "negated": ("computed", "", "ldr w0, [x1]", "origin: neg w0, w0"),
        "stored by another": ("read", "str wzr, [x1]", "origin: ldar w0, [x1]",
                              "str x0, [sp, #-16]!; ldr x0, [sp], #16"),
        "another constant": (None, "", "mov w0, #-22", "mov w0, #-5"),
    }

    def cpu(self, p):
        trace = (etm.sync(1, p.do_syscall_64) + etm.atoms("eee") + etm.address(p.back)
                 + etm.atoms("e") + etm.address(p.done) + etm.atoms("e")
                 + etm.exception(etm.IRQ, p.end))
        return [*etm.stream(trace), capture.Chunk(capture.CPU, etm.cpu_record())]


class Turns(ToolTest):
    """The error is set on CPU 0, and the call ends on CPU 1."""

    p = Program("""
        .globl do_syscall_64, __do_sys_test, __schedule, probe
        do_syscall_64: call __do_sys_test
        done: call __schedule
        __do_sys_test: mov $-22, %ebx
                call __schedule
        back: mov %ebx, %eax
                ret
        __schedule: call probe
        woken: ret
        probe: nop
        end: ret
        """)

    def report(self, turns=1, last_cpu=1):
        p = self.p
        second = pt.sync(200, getattr(p, "__schedule")) + pt.tip(p.woken) + pt.tip(p.back)
        path = capture.write(self.tmp / "capture", [
            capture.system(p.probe), capture.failed_call(EINVAL, WHO, last_cpu),
            *capture.cpu(0, pt.sync(1, p.do_syscall_64) + pt.stop(p.end), who=OTHER),
            switches(0, switch(100, WHO, 8, 1, 1)),
            *capture.cpu(1, second + pt.tip(p.done) + pt.stop(p.end), who=OTHER),
            switches(1, switch(300, OTHER, 7, 1, turns), switch(400, WHO, 8, turns + 1, 1)),
            *p.chunks(), END])
        return [line.strip() for line in self.output("report", path).splitlines()[3:]]

    def test_the_turns_are_joined(self):
        self.assertEqual(self.report()[:4], [
            "one (7): test() failed with EINVAL (Invalid argument)",
            "The error was probably set at", "__do_sys_test",
            "The path to there (the call left the CPU 1 time, 1 of them for another):"])

    def test_a_turn_that_went_unrecorded_is_not_bridged(self):
        self.assertEqual(self.report(turns=2)[1:3], [
            "The trace has only the end of the call",
            "Where the error arose is not known: it may have been before that"])

    def test_no_earlier_turn_stands_in_for_the_last(self):
        heading, reason = self.report(last_cpu=2**32 - 1)
        self.assertIn("system call 39 failed", heading)
        self.assertIn("The trace lacks the call", reason)


class Usage(ToolTest):
    def test_errors_as_users_type_them(self):
        for name in "EINVAL", "einval", "-EINVAL", "22", "-22", "ewouldblock", "EPROBE_DEFER":
            self.assert_refused(["run", "--errno", name], "give a command to run", status=2)
        for name in "0", "4096", "22x", "", "-", "EBOGUS":
            self.assert_refused(["run", "--errno", name, "true"], "give a name such as", status=2)
        self.assert_refused(["run", "--errno", "EINVALL", "true"], "did you mean EINVAL", status=2)

    def test_options_that_do_not_go_together(self):
        for options, cause in [("--full", "need --errno"), ("--skip 1", "need --errno"),
                               ("--errno 1 --skip x", "give a number"), ("-o -", "give a file"),
                               ("--errno 1 --depth 1", "cpuflight show"),
                               ("--format addresses", "text or json")]:
            self.assert_refused(["run", *options.split(), "true"], cause, status=2)


if __name__ == "__main__":
    ktap.main()
