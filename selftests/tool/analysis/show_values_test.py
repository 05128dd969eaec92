#!/usr/bin/env python3
# SPDX-License-Identifier: GPL-2.0-or-later
"""Which values show --values puts on which lines. None of these kernels has prototypes."""

import re
import struct
import textwrap

from harness import capture, dump, ktap, tool, tracer
from harness.program import ARM64, Program
from harness.pt import OVF, fup, interrupt, pgd, pge, stop, sync, tip, tnt
from harness.tool import ToolTest

END = capture.Chunk(capture.END, count=0)


def program(source, prefix=""):
    """A label at the start of a line is a function."""
    source = textwrap.dedent(source)
    return Program(re.sub(r"^(\w[\w.]*):", r".globl \1\n\1:", source, flags=re.M), prefix)


class ValuesTest(ToolTest):
    def write(self, p, *chunks):
        return capture.write(self.tmp / "capture", [*chunks, *p.chunks(), END])

    def run_of(self, p, outcomes="", prefix=""):
        return self.write(p, *tracer.chunks(p.code, prefix, p.main, p.end, outcomes))

    def traced(self, p, trace):
        return self.write(p, capture.system(), *capture.cpu(0, trace))

    def assert_shows(self, path, expected, *args):
        lines = [line[14:] for line in self.output("show", path, "--values", *args).splitlines()
                 if line.startswith(" ") and "-- init" not in line]
        self.assertEqual("\n".join(lines), textwrap.dedent(expected).strip("\n"))


class Calls(ValuesTest):
    def test_only_what_is_read_is_shown(self):
        p = program("""
            main: mov $1, %edi; mov $2, %esi; mov $3, %edx; mov $4, %ecx
                  call some; test %eax, %eax
                  mov $1, %edi; mov $2, %esi; mov $3, %edx; mov $4, %ecx
                  call some; xor %eax, %eax
                  mov $7, %eax; call idle; mov %eax, %ebx
                  call unknown; mov %al, %bl
             end: nop
            some: xor %esi, %esi; add %esi, %edi; mov %cl, %bl; mov $-22, %eax; ret
            idle: ret
            unknown: mov (%r8), %rax; ret
            """)
        self.assert_shows(self.run_of(p), """
            main
              some (edi=0x1, cl=0x4) = -EINVAL
              some (edi=0x1, cl=0x4)
              idle
              unknown (r8=?) = ?
            """)

    def test_arm64_passes_a_result_on_in_its_register(self):
        p = program("""
            main: mov w0, #1; mov x3, #4; bl first; bl second; mov w0, #0
             end: nop
            first: add x0, x3, w0, uxtw; ret
            second: add x0, x0, #1; ret
            """, ARM64)
        self.assert_shows(self.run_of(p, prefix=ARM64), """
            main
              first (w0=0x1, x3=0x4) = 0x5
              second (x0=0x5)
            """, "--function", "[fs]*")

    def test_each_round_of_a_loop_has_its_own(self):
        p = program("""
            main: mov $3, %ebx
             1:   mov %ebx, %edi; call twice; add %eax, %ebp; dec %ebx; jnz 1b
             end: nop
            twice: lea (%rdi,%rdi), %eax; ret
            """)
        path = self.run_of(p, "ttn")
        self.assertIn("twice (3 times)\n", self.output("show", path))
        self.assert_shows(path, """
            main
              twice (edi=0x3) = 0x6
              twice (edi=0x2) = 0x4
              twice (edi=0x1) = 0x2
            """)

    def test_a_recursion_is_not_folded(self):
        p = program("""
            main: mov $9, %edi; call down; nop
            down: dec %edi; jz end; call down
             end: nop
            """)
        path = self.run_of(p, "n" * 8 + "t")
        self.assertIn("recursion", self.output("show", path, "--last", 1))
        self.assertEqual(re.findall(r"down \(edi=0x(\d)\)",
                                    self.output("show", path, "--last", 1, "--values")),
                         list("987654321"))

    def test_tail_calls_and_cold_parts(self):
        p = program("""
            main: mov $1, %edi; mov $2, %esi; call first; mov %eax, %ebx
             end: nop
            first: inc %edi; jmp first.cold
             back: jmp second
            first.cold: inc %edi; jmp back
            second: lea (%rdi,%rsi), %eax; ret
            """)
        self.assert_shows(self.run_of(p), """
            main
              first (edi=0x1, esi=0x2) = 0x5
                first.cold
                second (edi=0x3, esi=0x2) = 0x5
            """)

    def test_thunks_tracers_and_interrupts_are_passed(self):
        p = program("""
            main: mov $1, %edi; mov $2, %esi; lea work(%rip), %r11
                  call __x86_indirect_thunk_r11
             back: mov %eax, %ebx
             end: nop
            __x86_indirect_thunk_r11: call 1f; int3
             1:   mov %r11, (%rsp); ret
            work: call ftrace_caller
             traced: lea 1(%rdi), %eax; jmp __x86_return_thunk
            ftrace_caller: push %rsi; pop %rsi; ret
            __x86_return_thunk: ret
            asm_common_interrupt: push %rdx; pop %rdx; iretq
            """)
        trace = (sync(1, p.main) + tip(p.work) + interrupt(p.work, p.asm_common_interrupt)
                 + tip(p.work) + tip(p.traced) + tip(p.back) + stop(p.end))
        self.assertIn("  work (edi=0x1) = 0x2\n",
                      self.output("show", self.traced(p, trace), "--values"))

    def test_a_gap_is_not_bridged(self):
        p = program("""
            main: mov $1, %edi; call work
             back: mov %eax, %ebx; mov %ebp, %edi; call work
             end: nop
            work: lea 1(%rdi), %eax; jmp *%r11
             out: ret
            """)
        trace = (sync(1, p.main) + tip(p.out) + OVF + fup(p.out) + tip(p.back) + tip(p.out)
                 + tip(p.end) + stop(p.end))
        self.assert_shows(self.traced(p, trace), """
            main
              work (edi=0x1)
            -- gap (overflow) --
            main
              work = ?
              work (edi=?)
            """)

    def test_a_filtered_recording(self):
        p = program("""
            driver_run: mov $1, %edi; call driver_add
             added: mov %eax, %edi; call kernel
             back: mov %eax, %ebx; call driver_thunked
             thunked: mov %eax, %ebx
             end: nop
            driver_add: lea 1(%rdi), %eax; ret
            driver_thunked: mov $-5, %eax; jmp __x86_return_thunk
            kernel: ret
            __x86_return_thunk: ret
            """)
        trace = (sync(1) + pge(p.driver_run) + tip(p.added) + pgd(p.kernel) + pge(p.back)
                 + pgd(getattr(p, "__x86_return_thunk")) + pge(p.thunked) + stop(p.end))
        self.assert_shows(self.write(p, capture.system(only=b"driver"), *capture.cpu(0, trace)), """
            driver_run [driver]
              driver_add [driver] (edi=0x1) = 0x2
              kernel = ?
              driver_thunked [driver] = -EIO
            """)

    def test_a_thread_has_its_result_where_it_returns(self):
        p = program("""
            main: mov $1, %edi; call work
             back: mov %eax, %ebx
             end: nop
            work: mov %edi, %ebp; call __schedule
             woken: mov $-4, %eax; ret
            __schedule: call probe
             switched: ret
            probe: ret
            idle: call __schedule
             rest: nop
            """)
        sleeper, idle = capture.thread(7, b"sleeper"), capture.thread(0, b"swapper")
        leaves = sync(10, p.main) + tip(p.switched) + sync(30, p.switched) + stop(p.switched)
        wakes = (sync(40, p.idle) + tip(p.switched) + sync(60, p.switched) + tip(p.woken)
                 + tip(p.back) + stop(p.end))
        path = self.write(
            p, capture.system(p.probe), *capture.cpu(0, leaves, idle),
            *capture.cpu(1, wakes, sleeper),
            capture.array(capture.SWITCHES, [capture.switch(20, sleeper, 0, 1, 0)]),
            capture.array(capture.SWITCHES, [capture.switch(50, idle, 7, 1, 1)], id=1))
        for options in [], ["--merge"]:
            self.assertEqual(
                [(record["cpu"], [argument["value"] for argument in record.get("arguments", [])],
                  record.get("result", {}).get("text"))
                 for record in self.records("show", path, "--values", "--pid", 7, *options)
                 if record.get("function") == "work"],
                [(0, ["0x1"], None), (1, [], "-EINTR")])


class Instructions(ValuesTest):
    P = program("""
        main: mov $0x1000, %edi
              mov $5, %r8d
              mov %r8d, 8(%rdi)
              add (%rsi), %rdx
              mov $7, %cl
              lea other(%rip), %rax
              jmp *%rax
        other: mov (%rdi), %rbx
        asm_exc_page_fault: nop
        """)

    def setUp(self):
        super().setUp()
        p = self.P
        self.path = self.write(
            p, capture.system(), capture.trigger(capture.OOPS, 0, 9, capture.thread(1, b"init")),
            *capture.cpu(0, sync(1, p.main) + tip(p.other)
                         + interrupt(p.other, p.asm_exc_page_fault) + stop(p.asm_exc_page_fault),
                         cause=capture.OOPS))

    def operands(self, level):
        return [line.partition("  ; ")[2] for line in
                self.output("show", self.path, "--values", "--level", level).splitlines()[3:]]

    def test_text(self):
        other = f"rax={self.P.other:#x} <other>"
        self.assertEqual(self.operands("insns")[:7], [
            "=> rdi=0x1000", "=> r8=0x5", "rdi=0x1000, r8d=0x5 => [0x1008]=0x5", "", "=> cl=0x7",
            f"=> {other}", other])
        self.assertEqual(self.operands("branches")[0], other)

    def test_json(self):
        store, add = self.records("show", self.path, "--values", "--level", "insns")[3:5]

        def proven(value):
            return {"value": value, "grade": "certain", "basis": "proven"}

        self.assertEqual(store["reads"], [{"register": "rdi", "size": 8} | proven("0x1000"),
                                          {"register": "r8", "size": 4} | proven("0x5")])
        self.assertEqual(store["accesses"], [{"access": "store", "address": proven("0x1008"),
                                              "length": proven("0x4"), "data": proven("0x5")}])
        self.assertEqual((add.get("reads"), add["accesses"]),
                         (None, [{"access": "load", "length": proven("0x8")}]))


class Grades(ValuesTest):
    P = program(f"""
        main: mov {dump.DATA + 0x1ff8:#x}, %rdi; mov $2, %esi; call work; mov %eax, %ebx
         end: nop
        work: lea (%rdi,%rsi), %rax; ret
        """)

    def setUp(self):
        super().setUp()
        kernel = dump.Kernel(self.P, [tracer.pt_trace(self.P.code, self.P.main, self.P.end)])
        kernel.poke("anchor", 0x1ff8, 0x5ec2e7)
        self.path = self.tmp / "vmcore"
        self.path.write_bytes(kernel.elf())

    def test_what_comes_from_the_dump_is_marked(self):
        output = self.output("show", self.path, "--values")
        self.assertRegex(output, r"\AValues: .* \? is assumed")
        self.assertIn("work (rdi=0x5ec2e7?, rsi=0x2) = 0x5ec2e9?\n", output)
        self.assertIn("]=0x5ec2e7? => rdi=0x5ec2e7?\n",
                      self.output("show", self.path, "--values", "--level", "insns"))
        call = self.records("show", self.path, "--values")[-1]
        self.assertEqual([(each["grade"], each["basis"]) for each in call["arguments"]],
                         [("assumed", "assumed"), ("certain", "proven")])

    def test_certain_leaves_it_out(self):
        self.assertIn("work (rdi=?, rsi=0x2) = ?\n",
                      self.output("show", self.path, "--values", "--certain"))
        for level in "calls", "insns":
            for form in "text", "json":
                self.assertNotRegex(self.output("show", self.path, "--values", "--certain",
                                                "--level", level, "--format", form),
                                    "5ec2e|assumed")

    def test_a_saved_capture_has_no_memory(self):
        self.output("save", self.path, "-o", self.tmp / "saved")
        self.assertNotIn(struct.pack("<I", 0x5ec2e7), (self.tmp / "saved").read_bytes())
        self.assertIn("work (rdi=?, rsi=0x2) = ?\n",
                      self.output("show", self.tmp / "saved", "--values"))

    def test_options_that_do_not_go_together(self):
        for options, cause in [(["--certain"], "give --values"),
                               (["--values", "--format", "addresses"], "format of addresses"),
                               (["--values", "--level", "switches"], "level of switches")]:
            result = self.run_tool("show", self.path, *options)
            self.assertEqual((result.returncode, result.stdout), (2, ""))
            self.assertIn(cause, result.stderr)


class LongHistory(ValuesTest):
    """It has more instructions than one replay, and more lines than are kept at once."""

    tool = tool.PLAIN
    ROUNDS = 70000
    P = program(f"""
        main: mov $9, %edi; call outer
         back: mov %eax, %ebx
         end: nop
        outer: mov %edi, %ebp; mov ${ROUNDS}, %ebx
         again: mov %ebx, %edi; mov $7, %esi; call leaf
         round: add %eax, %r12d; dec %ebx; jnz again
              mov $3, %eax; ret
        leaf: add %esi, %edi; .rept 8; nop; .endr; lea 1(%rsi), %eax; ret
        """)

    def setUp(self):
        super().setUp()
        p = self.P
        self.path = self.traced(p, b"".join([
            sync(1, p.main),
            *(tip(p.round) + tnt("t") + (b"" if i % 200 else sync(i, p.again))
              for i in range(1, self.ROUNDS)),
            tip(p.round), tnt("n"), tip(p.back), stop(p.end)]))

    def test_every_piece_has_its_values(self):
        output = self.output("show", self.path, "--values")
        counts = re.findall(r"leaf \(edi=(\w+|\?), esi=0x7\) = 0x8\n", output)
        self.assertEqual(len(counts), self.ROUNDS)
        self.assertEqual((counts[0], counts[-1]), (hex(self.ROUNDS), "0x1"))
        self.assertEqual([count for i, count in enumerate(counts)
                          if count not in ("?", hex(self.ROUNDS - i))], [])
        self.assertEqual(re.findall(r"outer.*", output), ["outer (edi=0x9)", "outer = 0x3"])

    def test_its_end_and_a_window(self):
        self.assertRegex(self.output("show", self.path, "--values", "--last", 2),
                         r"outer = 0x3\n.*\.\.\.\n.*leaf \(edi=0x2, .*\n.*leaf \(edi=0x1, .*\n\Z")
        window = self.output("show", self.path, "--values", "--since", 1000, "--until", 1100)
        self.assertEqual(window.count("esi=0x7) = 0x8\n"), 200)


if __name__ == "__main__":
    ktap.main()
