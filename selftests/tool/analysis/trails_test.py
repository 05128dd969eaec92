#!/usr/bin/env python3
# SPDX-License-Identifier: GPL-2.0-or-later
"""The trails that cpuflight why follows, and where it says that they end."""

import re
import textwrap

from harness import capture, etm, ktap, tracer
from harness.capture import ALLOC, PC
from harness.program import ARM64, Program
from harness.pt import OVF, fup, interrupt, pgd, pge, stop, sync, tip, tnt
from harness.tool import ToolTest

END = capture.Chunk(capture.END, count=0)
VICTIM, OTHER = capture.thread(7, b"victim"), capture.thread(9, b"other")
OBJECT, STACK = 0xffff888000001040, 0xffffc90000003f00
RAX, RBX, RSP, RDI = 0, 3, 4, 7
MS = 10**6
FAULT = 100 * MS
INSTRUCTION_ABORT = 11


def program(source, prefix=""):
    """A label at the start of a line is a function. The recorder stops the trace at the end."""
    source = textwrap.dedent(source) + (
        ".balign 2048\nvectors: .skip 0x200\n abort: bl recorder; nop\n"
        "recorder: cbz x0, recorder; ret\n" if prefix else
        "handler: call recorder; iretq\nrecorder: nop\n in_recorder: ret\n"
        "cf_log_object: nop; ret\nlast: nop\n")
    return Program(re.sub(r"^(\w+):", r".globl \1\n\1:", source, flags=re.M), prefix)


class WhyTest(ToolTest):
    def crash(self, p, registers, outcomes="", packets=None, fault=None, others=(), own=()):
        """CPU 0 runs from main to the label fault."""
        fault = p.fault if fault is None else fault
        if packets is None:
            packets = tracer.pt_packets(p.code, p.main, fault, outcomes)
        *stream, desc = capture.cpu(
            0, sync(FAULT, p.main) + packets + interrupt(fault, p.handler) + stop(p.in_recorder),
            VICTIM, FAULT + 2, capture.OOPS)
        if registers is not None:
            desc = capture.with_registers(desc, {PC: fault, RSP: STACK} | registers,
                                          capture.FAULTED)
        return capture.write(self.tmp / "capture", [
            capture.system(recorder=(p.recorder, p.last - p.recorder)),
            capture.trigger(capture.OOPS, 0, FAULT + 1, VICTIM), *stream, desc, *own, *others,
            *p.chunks(), END])

    def trail(self, path, *args):
        """In few words: what is bad, each hop, and the end"""
        heading, *hops = self.records("why", path, *args)
        return ", ".join([
            heading["bad"],
            *(f"{hop['kind']} {hop['function']}" + "?" * (hop["grade"] == "assumed")
              + f" on {hop['cpu']}" * bool(hop["cpu"]) for hop in hops),
            heading["end"]])


class Trails(WhyTest):
    def test_a_result_is_followed_through_returns_saves_and_memory(self):
        path = self.crash(program("""
            main: call outer; mov %rax, 8(%rbx); call use
            outer: push %rbp; call find; mov %rax, %rbp; call noise; mov %rbp, %rax; pop %rbp; ret
            find: xor %eax, %eax; ret
            noise: push %rbp; mov $5, %ebp; pop %rbp; ret
            use: mov 8(%rbx), %rdi; add $16, %rdi
             fault: mov (%rdi), %eax
            """), {RBX: OBJECT, RDI: 16})
        text = """\
Where the bad pointer came from (0x10, in rdi at use+0x8), newest first:
      0       read from 0xffff888000001048 at use
      0       probably written as 0x0 to 0xffff888000001048 at main+0x5
      0       probably returned at outer+0x12
      0       probably returned at find+0x2
      0       probably set to 0x0 at find
"""
        self.assertEqual(self.output("why", path), text)
        self.assertIn(f"\n\n{text}", self.output("report", path))
        self.assertEqual(self.trail(path, "--certain"), "pointer, read use, assumed")

    def test_a_call_that_leaves_the_result_alone_has_not_returned_it(self):
        self.assertEqual(self.trail(self.crash(program("""
            main: call find; call idle
             fault: mov (%rax), %eax
            find: xor %eax, %eax; ret
            idle: nop; ret
            """), {RAX: 0})), "pointer, returned find, set find, origin")

    def test_an_index_is_to_blame_if_its_base_is_good(self):
        p = program("""
            main: mov $1, %ecx; shl $40, %rcx; call use
            use: nop
             fault: mov (%rbx,%rcx,8), %eax
            """)
        self.assertEqual(self.trail(self.crash(p, {RBX: OBJECT})), "index, set main, origin")
        self.assertEqual(self.trail(self.crash(p, {RBX: 0})), "pointer, history")

    def test_a_conditional_move_is_followed_if_the_values_tell_which_way(self):
        p = program("""
            main: call make; mov %rbx, %rdi; test %edx, %edx; cmovz %rax, %rdi
             fault: mov (%rdi), %eax
            make: xor %eax, %eax; ret
            """)
        self.assertEqual(self.trail(self.crash(p, {RBX: OBJECT, RDI: 0})),
                         "pointer, returned make, set make, origin")
        self.assertEqual(self.trail(self.crash(p, {RDI: 0})), "pointer, computed main, origin")

    SMASH = """
        main: call victim
        victim: sub $8, %rsp; mov %rsp, %rdi; call fill; {}; add $8, %rsp
         back: ret
        fill: mov $16, %ecx; xor %eax, %eax; rep stosb; ret
        """

    def smash(self, between):
        p = program(self.SMASH.format(between))
        return self.crash(p, {}, packets=tracer.pt_packets(p.code, p.main, p.back) + tip(0),
                          fault=0)

    def test_a_smashed_return_address_is_certain_if_all_stores_since_are(self):
        path = self.smash("mov %eax, (%rsp)")
        self.assertEqual(self.trail(path), "return address, read victim, written fill, origin")
        self.assertRegex(self.output("why", path),
                         r"16 bytes written to 0xffffc90000003ef0 at fill\+0x7\n"
                         r" +called from victim\+0x7\n  That store overwrote the return address")
        self.assertEqual(self.trail(self.smash("mov %eax, (%r8)")),
                         "return address, read victim, written fill?, origin")

    def test_a_canary_that_the_stack_protector_has_found_changed(self):
        p = program("""
            main: sub $16, %rsp; mov %gs:40, %rax; mov %rax, 8(%rsp); mov %rsp, %rdi; call fill
                  mov 8(%rsp), %rax; sub %gs:40, %rax; jz main; call __stack_chk_fail
            fill: movl $1, 8(%rdi); ret
            __stack_chk_fail: call panic
            panic: call recorder
            """)
        trace = sync(FAULT, p.main) + tracer.pt_packets(p.code, p.main, p.in_recorder, "n")
        self.assertEqual(self.trail(capture.write(self.tmp / "capture", [
            capture.system(recorder=(p.recorder, p.last - p.recorder)),
            capture.trigger(capture.PANIC, 0, FAULT + 1, VICTIM),
            *capture.cpu(0, trace + stop(p.in_recorder), VICTIM, FAULT + 2, capture.PANIC),
            *p.chunks(), END])), "stack canary, read main, written fill?, origin")

    def test_a_call_through_a_retpoline(self):
        p = program("""
            main: movq $0x1234, 8(%rbx); call use
            use: mov 8(%rbx), %rax; call __x86_indirect_thunk_rax
            __x86_indirect_thunk_rax: call 1f; int3
             1: mov %rax, (%rsp); ret
            """)
        self.assertEqual(self.trail(self.crash(p, {RBX: OBJECT}, packets=tip(0x1234),
                                               fault=0x1234)),
                         "function pointer, read use, written main?, origin")

    def test_a_target_that_is_not_canonical_faults_at_the_call(self):
        self.assertEqual(self.trail(self.crash(program("""
            main: movabs $0x6b6b6b6b6b6b6b6b, %rax; mov %rax, 8(%rbx); call use
            use: nop
             fault: call *8(%rbx)
            """), {RBX: OBJECT})), "function pointer, read use, written main?, set main?, origin")

    def test_arm_leaves_out_the_lowest_bits_of_a_wild_target(self):
        p = program("main: ldr x1, [x19, #8]; blr x1\n", ARM64)
        trace = (etm.sync(FAULT, p.main) + etm.atoms("e") + etm.address(0x1234)
                 + etm.exception(INSTRUCTION_ABORT, 0x1234, p.abort) + etm.atoms("en")
                 + etm.timestamp(FAULT))
        desc = capture.Chunk(capture.CPU, etm.cpu_record(stop_time=FAULT + 2, cause=capture.OOPS))
        for registers, value in ({PC: 0x1235, 1: 0x1235}, "0x1235"), ({}, None):
            heading = self.records("why", capture.write(self.tmp / "capture", [
                capture.system(arch=capture.ARM64, recorder=(p.recorder, 8)),
                capture.trigger(capture.OOPS, 0, FAULT + 1, VICTIM), *etm.stream(trace),
                capture.with_registers(desc, registers, capture.FAULTED), *p.chunks(), END]))[0]
            self.assertEqual((heading["bad"], heading.get("data", {}).get("value")),
                             ("function pointer", value))


class Ends(WhyTest):
    def test_memory_that_no_store_is_seen_to_write(self):
        p = program("main: mov 8(%rbx), %rax; xor %ebx, %ebx\n fault: mov (%rax), %eax\n")
        path = self.crash(p, {RAX: 0})
        self.assertEqual(self.trail(path), "pointer, read main, no_address")
        self.assertNotIn("Where the bad", self.output("report", path))

    def test_memory_that_has_changed_unseen(self):
        path = self.crash(program("""
            main: mov %rbx, 8(%rbx); call use
            use: mov 8(%rbx), %rax
             fault: mov (%rax), %eax
            """), {RAX: 0, RBX: OBJECT})
        self.assertEqual(self.trail(path), "pointer, read use, written main, changed")
        self.assertRegex(self.output("report", path),
                         r"something that is not seen has written it since this:\n"
                         r".*written as 0xffff888000001040 to 0xffff888000001048 at main\n")

    P = program("""
        main: xor %eax, %eax; mov %rax, 8(%rbx); jz use
         out: sysretq
        use: mov 8(%rbx), %rax
         fault: mov (%rax), %eax
        """)

    def test_no_trail_crosses_a_gap(self):
        registers = {RAX: 0, RBX: OBJECT}
        self.assertEqual(self.trail(self.crash(self.P, registers, "t")),
                         "pointer, read use, written main?, set main?, origin")
        self.assertEqual(self.trail(self.crash(self.P, registers,
                                               packets=tnt("t") + OVF + fup(self.P.use))),
                         "pointer, read use, history")

    def test_a_register_of_user_mode(self):
        p = program("main: xor %eax, %eax; sysretq\nentry: nop\n fault: mov (%rax), %eax\n")
        self.assertEqual(self.trail(self.crash(p, {RAX: 0}, packets=pgd(0x401000) + pge(p.entry))),
                         "pointer, untraced")

    def test_registers_that_contradict_the_trace_leave_nothing_certain(self):
        p = program("main: xor %eax, %eax\n fault: mov (%rax), %eax\n")
        self.assertEqual(self.trail(self.crash(p, {RAX: 0})), "pointer, set main, origin")
        self.assertEqual(self.trail(self.crash(p, {RAX: 8})), "pointer, set main?, origin")

    def test_what_is_refused(self):
        path = self.crash(program("main: nop\n fault: ud2\n"), {})
        self.assert_refused(["why", path], "no bad pointer, call or return .* give --address")
        self.assert_refused(["why", path, "--last", 3], "give --address too", 2)
        self.assert_refused(["why", path, "--address", "1000"], "give a kernel address", 2)
        self.assert_refused(["why", path, "--format", "addresses"], "text or json", 2)
        p = self.P
        self.assert_refused(["why", capture.write(self.tmp / "snapshot", [
            *tracer.chunks(p.code, "", p.main, p.fault, "t"), *p.chunks(), END])],
            "does not end with a crash")


class OtherCpus(WhyTest):
    P = program("""
        main: mov 8(%rbx), %rax
         fault: mov (%rax), %eax
        clear: movabs $0xffff888000001040, %rdi; movq $0, 8(%rdi); movb $0, 17(%rdi)
         cleared: jmp *%rax
        miss: movabs $0xffff888000001040, %rdi; movq $0, 16(%rdi); movq $0, (%rsi)
         missed: jmp *%rax
        """)

    def among(self, *cpus):
        """Each is when it ran, and whether it wrote the pointer."""
        p = self.P
        return self.crash(p, {RAX: 0, RBX: OBJECT}, others=[
            chunk for number, (ms, hits) in enumerate(cpus, 1) for chunk in capture.cpu(
                number, sync(ms * MS, p.clear if hits else p.miss)
                + stop(p.cleared if hits else p.missed), OTHER, FAULT + 2, capture.OOPS)])

    def test_a_store_by_any_cpu_is_found(self):
        for count in 1, 9:
            path = self.among(*[(100, False)] * (count - 1), (100, True))
            self.assertEqual(self.trail(path),
                             f"pointer, read main, written clear? on {count}, origin")
        self.assertIn("at clear+0xa, on CPU 9 in other (9)\n", self.output("why", path))

    def test_the_last_writes_to_an_address(self):
        path = self.among((20, True), (40, False), (30, True))
        summary, *writes = self.records("why", path, "--address", hex(OBJECT + 17))
        self.assertEqual([(write["cpu"], write["length"]["value"]) for write in writes],
                         [(2, "0x8"), (3, "0x1"), (1, "0x1")])
        self.assertEqual((summary["stores"], summary["unplaced"]), (6, 1))
        self.assertEqual(len(self.records("why", path, "--address", hex(OBJECT + 17), "--last", 1)),
                         2)
        self.assertIn("No write is seen to 0xffff888000001040.",
                      self.output("why", path, "--address", hex(OBJECT)))


class Facts(WhyTest):
    P = program("main: mov 8(%rbx), %rax\n fault: mov (%rax), %eax\n")

    def printed(self, *reports):
        """The address that the pointer was read from, by a log of reports: each a place and RBX"""
        names = "RAX RBX RCX RDX RSI RDI RBP R08 R09 R10 R11 R12 R13 R14 R15".split()
        lines = []
        for place, rbx in reports:
            fields = [f"{name}: {rbx * (name == 'RBX'):016x}" for name in names]
            lines += [f"RIP: 0010:{place}/0x6 [driver]", "Code: 48 8b",
                      f"RSP: 0018:{STACK:016x} EFLAGS: 00010246",
                      *(" ".join(fields[at:at + 3]) for at in range(0, 15, 3))]
        log = "".join(f"[    1.000000] {line}\n" for line in lines).encode()
        path = self.crash(self.P, None, own=[capture.raw(capture.LOG, log)])
        return self.records("why", path)[1].get("memory", {}).get("value")

    def test_registers_come_from_the_log_if_the_recording_has_none(self):
        self.assertEqual(self.printed(("main+0x4", OBJECT)), hex(OBJECT + 8))
        self.assertEqual(self.printed(("other+0x4", STACK), *[("main+0x4", OBJECT)] * 2),
                         hex(OBJECT + 8))
        self.assertIsNone(self.printed(("main+0x5", OBJECT)))
        self.assertIsNone(self.printed(("main+0x4", OBJECT), ("main+0x4", STACK)))

    def test_the_object_log_tells_an_allocations_address(self):
        p = program("""
            main: mov %rbx, %rdx; call cf_log_object; mov 8(%rbx), %rax; xor %ebx, %ebx
             fault: mov (%rax), %eax
            """)
        for log, memory in ([(FAULT, OBJECT, p.main, 64, ALLOC)], hex(OBJECT + 8)), ([], None):
            _, read = self.records("why", self.crash(p, {RAX: 0}, own=[capture.objects(0, log)]))
            self.assertEqual(read.get("memory", {}).get("value"), memory)


if __name__ == "__main__":
    ktap.main()
