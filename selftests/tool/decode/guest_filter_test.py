#!/usr/bin/env python3
# SPDX-License-Identifier: GPL-2.0-or-later
"""KVM's guests in a trace: they are a gap, and save leaves their packets out.

Each guest runs at the host's own addresses, and only a guest runs "secret".
"""

import ctypes
import os
import random
import re
import struct
from unittest import mock

from harness import capture, etm, ktap, pt, tool
from harness.program import ARM64, Program
from harness.tool import ToolTest

SOURCE = """
start:  nop
test:   {branch} skip
call:   {call} leaf
skip:   {jump} start
leaf:   ret
enter:  {enter}
exit:   nop
far:    {far}
.skip 0x5a00
secret: {jump} start
"""
X = Program(SOURCE.format(branch="jz", call="call", jump="jmp", enter="vmlaunch", far="jmp *%rax")
            + "switch: mov %rdi, %cr3\nsysret: sysretq\n")
A = Program(SOURCE.format(branch="cbz x0,", call="bl", jump="b", enter="eret", far="br x0"), ARM64)


def expanded(chunk):
    if not chunk.flags:
        return chunk.payload
    data = ctypes.create_string_buffer(chunk.count)
    size = ctypes.CDLL("libzstd.so.1").ZSTD_decompress(
        data, ctypes.c_size_t(len(data)), chunk.payload, ctypes.c_size_t(len(chunk.payload)))
    assert size == len(data)
    return data.raw


def long_stretch(segment):
    """More than is searched for guests at a time"""
    return segment * (3 * 2**19 // len(segment))


class Guests(ToolTest):
    def flow_of(self, path, *args):
        names = {value: name for name, value in vars(self.program).items()
                 if isinstance(value, int)}
        return " ".join(f"<{gap[1]}>" if (gap := re.search(r"gap \((.*)\)", line))
                        else names[int(line, 16)]
                        for line in self.addresses(path, "--untrimmed", *args).splitlines())

    def trace_of(self, path):
        return b"".join(expanded(chunk) for chunk in capture.read(path)
                        if chunk.type == capture.TRACE)

    def save(self, source):
        """Saves it, and sees that neither that nor saving again changes what is shown."""
        once, twice = self.tmp / "once", self.tmp / "twice"
        self.output("save", source, "-o", once)
        self.output("save", once, "-o", twice)
        self.assertEqual(*(self.records("show", path, "--level", "branches")
                           for path in (source, once)))
        self.assertEqual(self.trace_of(once), self.trace_of(twice))
        return once

    def assert_flow(self, trace, flow, **options):
        source = self.write(trace, **options)
        self.assertEqual(self.flow_of(source), flow)
        saved = self.trace_of(self.save(source))
        self.assertEqual([secret for secret in self.secrets if secret in saved], [])
        return saved


def pip(non_root, cr3=None):
    return b"\x02\x43" + ((cr3 or 0x1000) >> 4 | non_root).to_bytes(6, "little")


def psb(time, address=None, state=b""):
    """On a host that has executed VMXON"""
    return pt.sync(time, address)[:-len(pt.PSBEND)] + state + b"\x02\xc8\x77" + bytes(4) + pt.PSBEND


def short_tip(address):
    return b"\x2d" + struct.pack("<H", address % 2**16)


class IntelPt(Guests):
    program = X
    HOST, GUEST = pip(0), pip(1, cr3=0xabcdef000)
    GUEST_TIME = 0x665544332211
    secrets = [struct.pack("<H", X.secret % 2**16), GUEST, pt.tsc(GUEST_TIME)]
    WORK = pt.tnt("n") + short_tip(X.secret) + pt.tnt("t")
    ENTER = psb(1, X.enter, HOST) + GUEST + short_tip(X.secret)
    EXIT = pt.fup(X.secret) + HOST + short_tip(X.exit)
    REST = short_tip(X.start) + pt.tnt("t") + pt.stop(X.start)
    REST_FLOW = "<guest> exit far start test skip"

    def write(self, trace, **cpu):
        stream, _, record = capture.cpu(0, trace, **cpu)
        return capture.write(self.tmp / "capture", [
            capture.system(), stream, *capture.in_chunks(capture.TRACE, trace, 0, 1, 2**20), record,
            *X.chunks(), capture.Chunk(capture.END, count=0)])

    def test_from_entry_to_exit(self):
        self.assert_flow(self.ENTER + self.WORK + self.EXIT + self.REST, f"enter {self.REST_FLOW}")

    def test_across_sync_points_in_its_kernel_and_in_its_user_mode(self):
        self.assert_flow(self.ENTER + psb(self.GUEST_TIME, X.secret, self.GUEST) + self.WORK
                         + pt.PGD + psb(self.GUEST_TIME) + pt.pge(X.secret) + self.WORK + self.EXIT
                         + self.REST, f"enter {self.REST_FLOW}")

    def test_a_ring_that_begins_in_a_guest(self):
        for start in (psb(self.GUEST_TIME, X.secret, self.GUEST),
                      psb(self.GUEST_TIME) + pt.pge(X.secret)):
            self.assert_flow(self.WORK + start + self.WORK + self.EXIT + self.REST, self.REST_FLOW)

    def test_a_guest_that_precedes_the_first_sync_point(self):
        self.assert_flow(self.WORK + self.EXIT + psb(2, X.far, self.HOST) + self.REST,
                         "far start test skip")

    def test_a_ring_that_ends_in_a_guest(self):
        self.assert_flow(self.ENTER + self.WORK, "enter <guest>")

    def test_a_guest_far_into_a_ring(self):
        self.assert_flow(long_stretch(pt.sync(1)) + self.ENTER + self.WORK + self.EXIT + self.REST,
                         f"enter {self.REST_FLOW}")

    def test_entry_to_its_user_mode_has_no_pip(self):
        for rest in (self.EXIT, self.GUEST + self.WORK + self.EXIT,
                     pt.PGD + self.HOST + pt.pge(X.exit)):
            self.assert_flow(psb(1, X.enter, self.HOST) + pt.PGD + pt.pge(X.secret) + self.WORK
                             + rest + self.REST, f"enter {self.REST_FLOW}")

    def test_an_overflow_may_hide_the_entry_or_the_exit(self):
        self.assert_flow(psb(1, X.enter, self.HOST) + pt.OVF + pt.fup(X.secret) + self.WORK
                         + self.EXIT + self.REST, f"<overflow> {self.REST_FLOW}")
        self.assert_flow(self.ENTER + pt.OVF + pt.fup(X.start) + self.WORK
                         + psb(2, X.exit, self.HOST) + self.REST, f"enter {self.REST_FLOW}")

    def test_a_capture_that_has_lost_bytes(self):
        before = (self.ENTER + self.WORK * 99).ljust(1024, b"\0")
        stream, _, cpu = capture.cpu(0, before)
        for after, flow in ((psb(2, X.far, self.HOST) + self.REST, "far start test skip"),
                            (self.ENTER + self.WORK, "enter <guest>")):
            source = capture.write(self.tmp / "capture", [
                capture.system(), stream, capture.raw(capture.TRACE, before),
                capture.raw(capture.TRACE, self.WORK + self.EXIT + after, first=2**20), cpu,
                *X.chunks(), capture.Chunk(capture.END, count=0)])
            self.assertEqual(self.flow_of(source), f"enter <guest> <missing trace> {flow}")
            self.assertNotIn(self.secrets[0], self.trace_of(self.save(source)))

    def test_the_clock_runs_on(self):
        saved = self.assert_flow(self.ENTER + pt.mtc(1) + self.WORK + pt.mtc(2) + self.EXIT
                                 + self.REST, f"enter {self.REST_FLOW}")
        self.assertIn(pt.mtc(1) + pt.mtc(2), saved)

    def test_a_host_without_guests_loses_nothing(self):
        trace = (self.REST * 3 + psb(1, X.sysret, self.HOST) + pt.PGD + psb(2) + pt.pge(X.far)
                 + short_tip(X.switch) + self.HOST + pt.PGD + pt.pge(X.far) + self.REST)
        saved = self.assert_flow(trace, "sysret far switch sysret far start test skip")
        self.assertEqual(saved, trace)

    def test_a_ring_that_was_never_stopped(self):
        def segment(time):
            return (psb(time, X.enter, self.HOST) + self.GUEST + short_tip(X.secret)
                    + psb(self.GUEST_TIME, X.secret, self.GUEST) + self.WORK + self.EXIT
                    + short_tip(X.enter))

        ring = b"".join(map(segment, (5000, 6000, 1000, 2000, 3000, 4000)))
        for cut in range(0, len(segment(1)), 23):
            saved = self.save(self.write(ring[cut:] + ring[:cut], state=capture.RUNNING))
            self.assertRegex(self.flow_of(saved), "^(enter <guest> exit far ){3,4}<never stopped>$")
            self.assertNotIn(self.secrets[0], self.trace_of(saved))

    @mock.patch.dict(os.environ, tool.NOISE)
    def test_packets_in_any_order_decode_the_same_when_saved(self):
        generator = random.Random(1)
        packets = [self.HOST, self.GUEST, pt.PGD, pt.OVF, pt.pge(X.start), pt.fup(X.start),
                   short_tip(X.start), pt.tnt("t"), pt.tnt("tt"), pt.mtc(1), b"\x02\xff", psb(1),
                   pt.sync(1), psb(1, X.start, self.HOST), psb(1, X.start, self.GUEST)]
        chunks = [chunk for cpu in range(500) for chunk in
                  capture.cpu(cpu, b"".join(generator.choices(packets, k=25)))]
        self.save(capture.write(self.tmp / "capture", [
            capture.system(), *chunks, *X.chunks(), capture.Chunk(capture.END, count=0)]))


def at(level, address):
    return etm.position(address)[:-1] + bytes([0x30 | level])


def context(level):
    return bytes([0x81, 0x30 | level])


def a_sync(time, level, address):
    return etm.A_SYNC + at(level, address) + etm.timestamp(time)


def short(address):
    return bytes([0x95, address >> 2 & 0x7f | 0x80, address >> 9 & 0xff])


class CoreSight(Guests):
    program = A
    secrets = [etm.address(A.secret)[1:3], short(A.secret)[1:], b"\xdb\xdb"]
    WORK = etm.atoms("enee") + short(A.secret) + b"\xdb\xdb"
    ENTER = a_sync(1, 2, A.enter) + etm.atoms("e") + at(1, A.secret)
    TRAP = etm.exception(etm.IRQ, A.secret)
    EXIT = TRAP + at(2, A.exit)
    REST = etm.atoms("e") + short(A.start) + etm.atoms("ee")
    REST_FLOW = "<guest> exit far start test skip"

    def write(self, trace, cpus=None, state=capture.STOPPED):
        stream, _ = etm.stream(trace, state)
        return capture.write(self.tmp / "capture", [
            capture.system(arch=capture.ARM64, recorder=(1, 1)), stream,
            *capture.in_chunks(capture.TRACE, trace, 0, 1, 2**20),
            *(capture.Chunk(capture.CPU, record) for record in cpus or [etm.cpu_record()]),
            *A.chunks(), capture.Chunk(capture.END, count=0)])

    def test_from_entry_to_exit(self):
        self.assert_flow(self.ENTER + self.WORK + self.EXIT + self.REST, f"enter {self.REST_FLOW}")

    def test_a_context_before_or_after_its_address(self):
        for order in 1, -1:
            self.assert_flow(a_sync(1, 2, A.enter) + etm.atoms("e")
                             + b"".join([context(1), short(A.secret)][::order]) + self.WORK
                             + self.TRAP + b"".join([context(2), short(A.exit)][::order])
                             + self.REST, f"enter {self.REST_FLOW}")

    def test_across_sync_points_and_its_user_mode(self):
        self.assert_flow(self.ENTER + a_sync(2, 1, A.secret) + self.WORK + a_sync(3, 0, A.secret)
                         + self.WORK + self.EXIT + self.REST, f"enter {self.REST_FLOW}")

    def test_a_ring_that_begins_in_a_guest(self):
        self.assert_flow(self.WORK + etm.A_SYNC + b"\xdb\xdb" + at(1, A.secret) + self.WORK
                         + self.EXIT + self.REST, self.REST_FLOW)

    def test_a_guest_whose_host_comes_far_into_a_ring(self):
        self.assert_flow(a_sync(1, 1, A.secret) + self.WORK + long_stretch(a_sync(1, 0, A.secret))
                         + self.EXIT + self.REST, self.REST_FLOW)

    def test_an_address_may_be_that_of_one_before_the_guest(self):
        self.assert_flow(self.ENTER + self.TRAP + context(2) + b"\x92" + etm.atoms("e")
                         + at(2, A.start) + etm.atoms("ee"), "enter <guest> enter start test skip")

    def test_a_host_at_el1_is_no_guest_of_its_hypervisor(self):
        trace = (a_sync(1, 1, A.far) + self.REST + etm.exception(etm.CALL, A.start)
                 + at(2, 0x4000000)) * 2
        self.assertEqual(self.trace_of(self.save(self.write(trace))), trace)
        self.assertEqual(self.flow_of(self.write(trace)).count("far start test skip"), 2)

    def test_frames(self):
        generator = random.Random(1)
        flags = etm.FRAMED | etm.CPU_COUNTER
        left, runs = {}, []
        for cpu in range(16):
            start = self.ENTER + self.WORK + self.EXIT if cpu % 8 else a_sync(1, 2, A.far)
            # So that their last frames are of every length
            left[cpu + 1] = start + self.REST + etm.atoms("ee") * cpu + b"\x80" * (cpu // 8)
        while any(left.values()):
            trace_id, size = generator.choice([*left]), generator.randrange(1, 20)
            runs.append((trace_id, left[trace_id][:size]))
            left[trace_id] = left[trace_id][size:]

        source = self.write(etm.frames(*runs),
                            [etm.cpu_record(cpu, 0, cpu + 1, flags) for cpu in range(16)])
        self.assertEqual(self.flow_of(source), " ".join(
            (f"enter {self.REST_FLOW}" if cpu % 8 else "far start test skip")
            + " start test skip" * cpu for cpu in range(16)))
        guests_atoms = rb"\xdb[\xda\xdb]|\xda\xdb"
        self.assertRegex(self.trace_of(source), guests_atoms)
        self.assertNotRegex(self.trace_of(self.save(source)), guests_atoms)


if __name__ == "__main__":
    ktap.main()
