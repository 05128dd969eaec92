#!/usr/bin/env python3
# SPDX-License-Identifier: GPL-2.0-or-later
"""arm64 dumps with page tables that no Debian kernel has, built here from Arm's manual."""

import struct

from harness import capture, etm, ktap
from harness.program import ARM64, BASE, Program
from harness.tool import ToolTest

P = Program("main: bl leaf\nnop\nleaf: ret\n", ARM64)
MODULES = BASE - (64 << 20)
DATA = MODULES + (32 << 20)
K = 1024
TABLE, PAGE, BLOCK, READ_ONLY, NO_EXECUTE = 3, 0x403, 0x401, 1 << 7, 1 << 53


class Memory:
    """RAM from @start, whose first page is the top table."""

    def __init__(self, page, bits, start):
        self.page, self.bits, self.start = page, bits, start
        self.shift = page.bit_length() - 1
        self.ram = bytearray(page)
        self.tables = {}

    def allocate(self, data):
        phys = self.start + len(self.ram)
        self.ram += data + bytes(-len(data) % self.page)
        return phys

    def entry(self, phys):
        if self.page == 64 * K:
            return phys % (1 << 48) | phys >> 48 << 12
        if self.bits == 52:
            return phys % (1 << 50) | phys >> 50 << 8
        return phys | 3 << 8  # inner shareable

    def map(self, address, phys, flags, level=0):
        table = self.start
        for shift in reversed(range(self.shift, self.bits, self.shift - 3)):
            slot = table - self.start + 8 * ((address % (1 << self.bits) >> shift)
                                             % (self.page // 8))
            if shift == self.shift + level * (self.shift - 3):
                return struct.pack_into("<Q", self.ram, slot, self.entry(phys) | flags)
            if slot not in self.tables:
                self.tables[slot] = self.allocate(bytes(self.page))
                struct.pack_into("<Q", self.ram, slot, self.entry(self.tables[slot]) | TABLE)
            table = self.tables[slot]

    def vmcore(self, built_bits, running_bits):
        info = (f"OSRELEASE=6.12.0\nPAGESIZE={self.page}\nSYMBOL(_stext)={BASE:x}\n"
                f"SYMBOL(swapper_pg_dir)={BASE + (1 << 20):x}\nNUMBER(VA_BITS)={built_bits}\n"
                f"NUMBER(kimage_voffset)={BASE + (1 << 20) - self.start:#x}\n"
                f"NUMBER(TCR_EL1_T1SZ)={64 - running_bits:#x}\n"
                f"NUMBER(MODULES_VADDR)={MODULES:#x}\n").encode()
        note = struct.pack("<III12s", 11, len(info), 0, b"VMCOREINFO") + info
        note += bytes(-len(note) % 4)
        headers = (struct.pack("<16sHHIQQQI6H", b"\x7fELF\2\1\1", 4, 183, 1, 0, 64, 0, 0, 64, 56, 2,
                               0, 0, 0)
                   + struct.pack("<II6Q", 4, 0, 176, 0, 0, len(note), len(note), 0)
                   + struct.pack("<II6Q", 1, 7, 64 * K, 0, self.start, *[len(self.ram)] * 2, 0))
        return (headers + note).ljust(64 * K, b"\0") + self.ram


def recording(ring, head):
    """A page that starts with the anchor, and goes on with what it leads to."""
    page = bytearray(512)

    def table(record):
        page.extend(record)
        return struct.pack("<QII", DATA + len(page) - len(record), 1, len(record))

    anchor = (struct.pack("<16sQII", b"cpuflight-anchor", DATA, 1, 1)
              + table(capture.system(arch=capture.ARM64).payload) + bytes(24 + 16)
              + table(struct.pack("<IIQ", 0, capture.STOPPED, 4 * K))
              + table(table(struct.pack("<3Q", ring, 0, 4 * K)) + struct.pack("<Q", head))
              + table(etm.cpu_record()) + table(bytes(24)))
    page[:len(anchor)] = anchor
    return page


class Paging(ToolTest):
    def machine(self, page, bits, start=1 << 30):
        memory = Memory(page, bits, start)
        trace = etm.sync(1, P.main) + etm.atoms("ee")
        memory.map(DATA, memory.allocate(recording(memory.allocate(trace), len(trace))),
                   PAGE | NO_EXECUTE)
        return memory

    def show(self, memory, built_bits, running_bits):
        (self.tmp / "vmcore").write_bytes(memory.vmcore(built_bits, running_bits))
        return self.run_tool("show", self.tmp / "vmcore", "--level", "insns",
                             "--format", "addresses")

    def assert_flow(self, memory, built_bits, running_bits):
        result = self.show(memory, built_bits, running_bits)
        self.assertEqual(result.stdout, f"{P.main:x}\n{P.leaf:x}\n", result.stderr)

    def test_each_size_of_page_and_of_address(self):
        # The tables' bits, those that the kernel was built for and runs with, and where RAM is
        for page, bits, built, running, start in [
                (4 * K, 39, 39, 39, 30), (4 * K, 48, 48, 48, 47), (4 * K, 48, 52, 48, 30),
                (4 * K, 52, 52, 52, 51), (16 * K, 47, 52, 47, 30), (16 * K, 48, 48, 48, 30),
                (16 * K, 52, 52, 52, 51), (64 * K, 42, 42, 42, 30), (64 * K, 48, 48, 48, 30),
                (64 * K, 52, 52, 48, 30), (64 * K, 52, 52, 52, 51)]:
            with self.subTest(f"{page // K}K pages, {built} bits, running with {running}"):
                memory = self.machine(page, bits, 1 << start)
                memory.map(BASE, memory.allocate(P.code), PAGE | READ_ONLY)
                self.assert_flow(memory, built, running)

    def test_code_in_a_block(self):
        memory = self.machine(4 * K, 48)
        memory.ram += bytes(-len(memory.ram) % (2 << 20))
        memory.map(BASE, memory.allocate(P.code), BLOCK | READ_ONLY, level=1)
        self.assert_flow(memory, 48, 48)

    def test_data_is_not_taken_for_code(self):
        memory = self.machine(64 * K, 48)
        memory.map(BASE, memory.allocate(P.code), PAGE | NO_EXECUTE)
        memory.map(BASE + (1 << 20), memory.allocate(P.code), PAGE | READ_ONLY)
        self.assertIn("gap (no code)", self.show(memory, 48, 48).stderr)

    def test_tables_that_lead_to_themselves(self):
        memory = self.machine(4 * K, 48)
        memory.ram[:4 * K] = struct.pack("<Q", memory.start | TABLE) * 512
        result = self.show(memory, 48, 48)
        self.assertEqual((result.returncode, result.stdout), (1, ""))
        self.assertRegex(result.stderr, "no recording found|have no end")

    def test_a_layout_that_makes_no_sense(self):
        self.assertIn("makes no sense", self.show(self.machine(4 * K, 48), 48, 64).stderr)


if __name__ == "__main__":
    ktap.main()
