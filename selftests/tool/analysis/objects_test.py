#!/usr/bin/env python3
# SPDX-License-Identifier: GPL-2.0-or-later
"""What the report and cpuflight object make of the object logs, and what they must not claim."""

from harness import capture, etm, ktap
from harness.capture import ALLOC, BULK_ALLOC, FREE, PAGE_ALLOC, PAGE_FREE, PC, RCU_FREE
from harness.program import ARM64, Program
from harness.pt import OVF, fup, interrupt, stop, sync, tip
from harness.tool import ToolTest

END = capture.Chunk(capture.END, count=0)
VICTIM, OTHER = capture.thread(7, b"victim"), capture.thread(9, b"other")
OBJECT, PAGE = 0xffff888000001040, 0xffff888000001000
RAX, RCX, RBX, RDI = 0, 1, 3, 7
DATA_ABORT = 12
MS = 10**6
FAULT = 100 * MS

# Each way to the fault begins at NAME, and faults at NAME_fault.
P = Program("""
    .globl driver_use, driver_new, driver_drop, driver_reset, driver_tidy, kfree, cf_log_object
    .globl __x86_indirect_thunk_rax, handler, far, stranger
    driver_use:
    plain:      mov 8(%rdi), %rax
    plain_fault: incq (%rax)
    copied:     mov %rbx, %rdi
                mov 8(%rdi), %rdi
                lea 16(%rdi), %rax
                add $4, %rax
    copied_fault: mov (%rax), %ecx
    saved:      mov 8(%rdi), %rax
                lea 64(%rdi), %rbx
                xor %edi, %edi
    saved_fault: mov (%rax), %ecx
    indexed:    mov (%rdi,%rcx,8), %rax
    indexed_fault: mov (%rax), %edx
    lost:       mov 8(%rdi), %rax
                mov %esi, %edi
    lost_fault: mov (%rax), %ecx
    halved:     mov 8(%rdi), %rax
                add $0, %edi
    halved_fault: mov (%rax), %ecx
    global:     mov far(%rip), %rax
    global_fault: mov (%rax), %ecx
    stale:      mov 8(%rdi), %rax
                xor %eax, %eax
    stale_fault: mov (%rax), %ecx
    per_cpu:    mov %gs:8(%rdi), %rax
    per_cpu_fault: mov (%rax), %ecx
    then_freed: mov 8(%rdi), %rbx
                call kfree
    then_freed_fault: mov (%rbx), %ecx
    thunked:    mov 8(%rdi), %rax
                call __x86_indirect_thunk_rax
    driver_new: nop
    allocated:  nop
    driver_reset: call driver_drop
    after_reset: jmp *%rax
    driver_tidy: call driver_drop
    after_tidy: jmp *%rax
    driver_drop: call kfree
    dropped:    ret
    kfree:      call cf_log_object
    logged:     ret
    __x86_indirect_thunk_rax: call 1f
                int3
    1:          mov %rax, (%rsp)
                ret
    handler:    call cf_log_object
    handled:    iretq
    cf_log_object: nop
    in_writer:  ret
    far:        .skip 32768
    stranger:   nop
    elsewhere:  nop
    """)
RECORDER = P.cf_log_object, P.far - P.cf_log_object


def alloc(ms, caller=P.allocated, address=OBJECT, size=64):
    return ms * MS, address, caller, size, ALLOC


def free(ms, caller=P.dropped, address=OBJECT, kind=FREE):
    return ms * MS, address, caller, 0, kind


def page(ms, kind):
    return ms * MS, PAGE, 0, 4096, kind


def bulk(ms, size):
    return ms * MS, 0, P.elsewhere, size, BULK_ALLOC


class ObjectTest(ToolTest):
    def crash(self, other=(), own=(), way="plain", registers=None, trace=b"", before=b"", lost=0,
              flags=capture.HAS_OBJECTS | capture.ALL_OBJECTS, fault=None, **fields):
        """CPU 0 faults. The @trace, the @other log and the @fields are CPU 1's."""
        fault = getattr(P, f"{way}_fault") if fault is None else fault
        *first, desc = capture.cpu(
            0, sync(FAULT, getattr(P, way)) + before + interrupt(fault, P.handler)
            + stop(P.in_writer), VICTIM, FAULT + 2, capture.OOPS)
        *second, other_desc = capture.cpu(1, trace or sync(FAULT), OTHER, FAULT + 2, capture.OOPS)
        registers = {RAX: 0, RDI: OBJECT, PC: fault} | (registers or {})
        return capture.write(self.tmp / "capture", [
            capture.with_flags(capture.system(recorder=RECORDER), flags),
            capture.trigger(capture.OOPS, 0, FAULT + 1, VICTIM),
            *first, capture.with_registers(desc, registers, capture.FAULTED),
            capture.objects(0, own),
            *second, capture.with_registers(other_desc, fields.pop("theirs", {}), **fields),
            capture.objects(1, other, lost), *P.chunks(), END])

    def story(self, *args):
        """The object's state, and then each event's kind and time"""
        return " ".join(record["state"] + "+" * record.get("changed_hands", 0)
                        if record["type"] == "object" else
                        f"{record['kind']}@{(record['time_ns'] + FAULT) // MS}"
                        + "!" * record.get("double_free", 0)
                        for record in self.records(*args) if record["type"].startswith("object"))

    def verdict(self, *args, **options):
        return self.story("report", self.crash(*args, **options))


class Claims(ObjectTest):
    FOREIGN = alloc(20, P.elsewhere), free(30, P.elsewhere)

    def test_a_free_that_nothing_follows(self):
        self.assertIn("""
The bad pointer was read from offset 8 of an object that had been freed (rdi, 0xffff888000001040, \
64 bytes):
  -80.000 ms  allocated on CPU 1 by driver_new+0x1 [driver], in other (9)
  -70.000 ms  freed     on CPU 1 by driver_drop+0x5 [driver], in other (9)
""", self.output("report", self.crash([alloc(20), free(30)])))

    def test_proof_needs_no_suspect_and_no_allocation(self):
        self.assertEqual(self.verdict(self.FOREIGN), "freed alloc@20 free@30")
        self.assertEqual(self.verdict(self.FOREIGN[1:]), "freed free@30")

    def test_a_pointer_into_an_object_whose_free_has_its_size(self):
        self.assertEqual(self.verdict([(30 * MS, PAGE, P.elsewhere, 128, FREE)], [bulk(50, 64)]),
                         "freed free@30")

    def test_without_proof_only_a_suspects_object_is_a_lead(self):
        doubts = {
            "a bulk allocation": dict(own=[bulk(50, 64)]),
            "one that had begun": dict(own=[bulk(25, 64)]),
            "a pause": dict(objects_since=40 * MS),
            "a missing CPU": dict(online=3),
            "no hook": dict(flags=capture.HAS_OBJECTS),
        }
        for name, doubt in doubts.items():
            with self.subTest(name):
                self.assertEqual(self.verdict(self.FOREIGN, **doubt), "")
                self.assertEqual(self.verdict([alloc(20), free(30)], **doubt),
                                 "maybe_freed alloc@20 free@30")

    def test_another_cpus_log_that_has_wrapped(self):
        for oldest, verdict in (25, "freed alloc@20 free@30"), (35, ""):
            self.assertEqual(self.verdict([alloc(oldest, address=PAGE)], self.FOREIGN, lost=5),
                             verdict)

    def test_a_bulk_allocation_of_another_size_or_long_before(self):
        self.assertEqual(self.verdict(self.FOREIGN, [bulk(5, 64), bulk(50, 256)]),
                         "freed alloc@20 free@30")

    def test_a_free_after_the_fault(self):
        late = FAULT + 1, OBJECT, P.elsewhere, 0, FREE
        self.assertEqual(self.verdict([self.FOREIGN[0], late]), "")

    def test_a_page_that_has_left_its_slab_may_be_anybodys(self):
        self.assertEqual(self.verdict([*self.FOREIGN, page(40, PAGE_FREE)]), "")
        self.assertEqual(self.verdict([alloc(20), free(30), page(40, PAGE_FREE)]),
                         "maybe_freed alloc@20 free@30 page_free@40")

    def test_a_slot_that_another_owner_has_now(self):
        churn = [event for ms in range(40, 60, 2)
                 for event in (alloc(ms, P.stranger + 1), free(ms + 1, P.stranger + 1))]
        log = [alloc(20), free(25, kind=RCU_FREE), free(30), *churn, alloc(70, P.elsewhere)]
        self.assertEqual(self.verdict(log), "allocated+ alloc@20 rcu_free@25 free@30 alloc@70")
        self.assertRegex(self.output("report", self.tmp / "capture"),
                         r"freed and reused .*\nThat is a lead(.*\n){4} +\.\.\. 20 more events")

    def test_a_free_through_rcu_that_is_never_seen(self):
        log = [alloc(20), free(25, kind=RCU_FREE)]
        self.assertIn("of an object that had been given to kfree_rcu()",
                      self.output("report", self.crash(log)))
        self.assertEqual(self.verdict([*log, alloc(70, P.elsewhere)]),
                         "allocated+ alloc@20 rcu_free@25 alloc@70")

    def test_a_live_object_is_not_blamed_for_its_slots_past(self):
        for name, other, own in [
                ("a stranger's", [*self.FOREIGN, alloc(40)], []),
                ("the same owner's", [alloc(20), free(30), alloc(40)], []),
                ("the victim's own", [alloc(20), free(30)], [alloc(40, P.elsewhere)])]:
            with self.subTest(name):
                self.assertEqual(self.verdict(other, own), "allocated alloc@40")
                self.assertNotIn("freed", self.output("report", self.tmp / "capture"))

    def test_a_free_of_a_smaller_object_that_began_at_the_same_place(self):
        log = [alloc(10, address=PAGE, size=128), free(11, address=PAGE), page(12, PAGE_FREE),
               page(13, PAGE_ALLOC), alloc(14, address=PAGE, size=8), free(15, address=PAGE)]
        self.assertEqual(self.story("object", self.crash(log), "--address", f"{OBJECT:x}"),
                         "allocated alloc@10 free@11 page_free@12 page_alloc@13")

    def test_a_double_free(self):
        self.assertEqual(self.verdict([alloc(20), free(30)], [free(90)]),
                         "freed alloc@20 free@30 free@90!")
        self.assertIn("An object was freed twice", self.output("report", self.tmp / "capture"))
        self.assertEqual(self.verdict([*self.FOREIGN, bulk(50, 64)], [free(90, P.elsewhere)],
                                      way="stale"), "")


class Pointers(ObjectTest):
    def source(self, way, registers=None, **options):
        path = self.crash([alloc(20), free(30)], way=way, registers=registers, **options)
        return [(int(record["address"], 16) - OBJECT, record["role"], record["register"])
                for record in self.records("report", path) if record["type"] == "object"]

    def test_through_copies_and_sums(self):
        self.assertEqual(self.source("copied", {RDI: 0, RBX: OBJECT}), [(8, "loaded_from", "rbx")])
        self.assertEqual(self.source("saved", {RDI: 0, RBX: OBJECT + 64}),
                         [(8, "loaded_from", "rdi")])
        self.assertEqual(self.source("indexed", {RCX: 3}), [(24, "loaded_from", "rdi")])

    def test_the_faults_own_address(self):
        self.assertEqual(self.source("plain", {RAX: OBJECT + 4}), [(4, "accessed", "rax")])

    def test_a_call_through_a_retpoline(self):
        self.assertEqual(self.source("thunked", before=tip(0), fault=0),
                         [(8, "loaded_from", "rdi")])

    def test_a_register_that_only_happens_to_point_there(self):
        for way in "lost", "halved", "stale", "per_cpu":
            self.assertEqual(self.source(way), [], way)

    def test_a_load_from_before_the_free(self):
        before = tip(P.logged) + tip(P.then_freed_fault)
        self.assertEqual(self.source("then_freed", {RBX: 0}, before=before), [])
        self.assertIn("no gaps, exact end", self.output("report", self.tmp / "capture", "--cpu", 0))

    def test_without_the_log_the_report_still_says_where_it_came_from(self):
        self.assertIn("  its pointer was read from 0xffff888000001048, at driver_use [driver]\n"
                      "  with objects=1, ", self.output("report", self.crash(flags=0)))
        self.assertEqual(self.records("report", self.crash(way="global"))[1]["pointer_address"],
                         hex(P.far))

    def test_registers_of_another_fault(self):
        self.assertEqual(self.source("plain", {PC: P.copied_fault}), [])


class Arm64Pointers(ObjectTest):
    WAYS = {
        "ldr x1, [x0, #8]; ldr x2, [x1]": 8,
        "mov x0, x19; ldr x0, [x0, #16]; add x0, x0, #8; str wzr, [x0, #4]": 16,
        "ldp x2, x1, [x0, #16]; cmp x2, #1; ldadd w3, w4, [x1]": 24,
        "sub x3, x19, #8; ldur x1, [x3, #12]; mov x3, xzr; stp x2, x2, [x1]": 4,
        "ldr x1, [x0, x5, lsl #3]; ldrb w2, [x1]": 40,
        "ldar x1, [x0]; dmb ish; ldr x2, [x1]": 0,
        "ldr x1, [x0, #8]; mrs x0, tpidr_el1; ldr x2, [x1]": None,
        "ldr x1, [x0, #24]; ldr x2, [x0], #8; ldr x2, [x1]": 16,
        "ldr x1, [x0, #8]; mov w0, w19; ldr x2, [x1]": None,
        "ldr x1, [x0, #8]; ldxp x2, x0, [x6]; ldr x2, [x1]": None,
        "ldr x1, [x0, #8]; fmov x0, d0; ldr x2, [x1]": None,
        "ldr w1, [x0, #8]; ldr x2, [x1]": None,
        "ldr x1, [x0, #8]; csel x1, x2, x3, eq; ldr x2, [x1]": None,
        "ldr x1, [x0, #8]; ldp x2, x0, [sp]; ldr x2, [x1]": None,
        "ldr x1, [x0, #8]; swp x2, x0, [x6]; ldr x2, [x1]": None,
    }

    def offset(self, code):
        before, fault = code.rsplit(";", 1)
        p = Program(f""".arch armv8.5-a
            .globl use, vectors, recorder
            use: {before}; fault: {fault}; ret
            .balign 2048
            vectors: .skip 0x200
            abort: bl recorder; nop
            recorder: cbz x0, recorder; ret
            """, ARM64)
        trace = (etm.sync(FAULT, p.use) + etm.exception(DATA_ABORT, p.fault, p.abort)
                 + etm.atoms("en") + etm.timestamp(FAULT))
        registers = {0: OBJECT * ("mov x0" not in code), 1: 0, 5: 5, 19: OBJECT, PC: p.fault}
        desc = capture.Chunk(capture.CPU, etm.cpu_record(stop_time=FAULT + 2, cause=capture.OOPS))
        system = capture.system(arch=capture.ARM64, recorder=(p.recorder, 8))
        path = capture.write(self.tmp / "capture", [
            capture.with_flags(system, capture.HAS_OBJECTS | capture.ALL_OBJECTS),
            capture.trigger(capture.OOPS, 0, FAULT + 1, VICTIM), *etm.stream(trace),
            capture.with_registers(desc, registers, capture.FAULTED, online=1),
            capture.objects(0, [alloc(20), free(30)]), *p.chunks(), END])
        return next((int(record["address"], 16) - OBJECT for record in self.records("report", path)
                     if record["type"] == "object"), None)

    def test_each_way_to_a_fault(self):
        self.assertEqual({code: self.offset(code) for code in self.WAYS}, self.WAYS)


class Stacks(ObjectTest):
    """CPU 1 frees three objects from one place, and the second by another way."""

    LOG = [free(30, address=PAGE), free(31), free(32, address=PAGE + 128)]
    RETURNS = tip(P.logged) + tip(P.dropped)
    TIDY = RETURNS + tip(P.after_tidy)

    def stack(self, trace, log=LOG):
        *_, event = self.records("object", self.crash(log, trace=trace), "--address", hex(OBJECT))
        return " ".join(site["function"] for site in event.get("stack", [])[:3])

    def frees(self, inside=b"", end=stop(P.elsewhere)):
        return (sync(29 * MS, P.driver_tidy) + self.TIDY + tip(P.driver_reset) + inside
                + self.RETURNS + tip(P.after_reset) + tip(P.driver_tidy) + self.TIDY
                + tip(P.elsewhere) + sync(33 * MS, P.elsewhere) + end)

    def test_the_count_tells_which_call_it_was(self):
        self.assertEqual(self.stack(self.frees()), "kfree driver_drop driver_reset")

    def test_what_all_that_are_possible_have_in_common(self):
        self.assertEqual(self.stack(self.frees(end=OVF), [*self.LOG, free(33, address=PAGE)]),
                         "kfree driver_drop")

    def test_the_last_stop_settles_what_the_times_leave_open(self):
        self.assertEqual(self.stack(self.frees(), [free(29, address=PAGE), *self.LOG]),
                         "kfree driver_drop driver_reset")

    def test_a_caller_that_the_stack_lacks(self):
        log = [self.LOG[0], free(31, P.elsewhere), self.LOG[2]]
        self.assertEqual(self.stack(self.frees(), log), "")

    def test_a_gap_where_the_call_may_have_been(self):
        trace = (sync(29 * MS, P.driver_tidy) + self.TIDY + OVF + fup(P.driver_tidy) + self.TIDY
                 + tip(P.elsewhere) + sync(33 * MS, P.elsewhere) + stop(P.elsewhere))
        self.assertEqual(self.stack(trace), "")

    def test_an_interrupt_whose_record_may_have_come_first(self):
        nested = interrupt(P.in_writer, P.handler) + tip(P.handled) + tip(P.in_writer)
        log = [*self.LOG[:2], (31 * MS + 1, PAGE + 256, P.handled, 0, FREE), self.LOG[2]]
        self.assertEqual(self.stack(self.frees(nested), log), "")
        self.assertEqual(self.stack(self.frees(nested), [*log[:3], free(32)]).split()[-1],
                         "driver_tidy")


class Command(ObjectTest):
    def test_an_address_as_people_write_it(self):
        path = self.crash([alloc(20), free(30), alloc(40), free(50)])
        for address in f"{OBJECT + 63:x}", f"0x{OBJECT:X}":
            self.assertEqual(self.story("object", path, "--address", address, "--last", 3),
                             "freed free@30 alloc@40 free@50")
        self.assertRegex(self.output("object", path, "--address", hex(OBJECT + 64)),
                         "no allocation or free of it\nEvery CPU's log covers the last 100.0")

    def test_what_is_refused(self):
        path = self.crash()
        for address in "", "1040", "-1", "kfree", "ffff8880000010400", "ffff888000001040 ":
            self.assert_refused(["object", path, "--address", address], "give a kernel address", 2)
        self.assert_refused(["object", path], "give --address", 2)
        old = capture.write(path, [capture.system(), *capture.cpu(0, sync(1)), *P.chunks(), END])
        self.assert_refused(["object", old, "--address", hex(OBJECT)], "objects=1")

    def test_a_capture_keeps_only_harmless_registers(self):
        path = self.crash(theirs={RAX: 0x5ec2e7, RBX: OBJECT}, harmless=1 << RBX)
        self.output("save", path, "-o", self.tmp / "saved")
        for source, rax in (path, {"rax": "0x5ec2e7"}), (self.tmp / "saved", {}):
            self.assertEqual(self.records("report", source, "--registers")[-1],
                             dict(type="registers", cpu=1, at_fault=False, rbx=hex(OBJECT), **rax))
        self.assertIn("Registers of CPU 0, at the fault\n     rax 0000000000000000     rdi ffff8",
                      self.output("report", path, "--registers"))


if __name__ == "__main__":
    ktap.main()
