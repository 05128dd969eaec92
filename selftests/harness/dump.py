# SPDX-License-Identifier: GPL-2.0-or-later
"""A made-up x86-64 kernel of a few pages, with a recording, in each form of dump."""

import itertools
import struct
import zlib

from . import capture
from .program import BASE

PAGE = 4096
KERNEL_MAP, MODULES = 0xffffffff80000000, 0xffffffffc0000000
DATA, MODULE_TEXT = MODULES + 0x10000, MODULES + 0x20000
START = 1 << 20
PRESENT, WRITABLE, LARGE, NO_EXECUTE = 1, 2, 0x80, 1 << 63
ANCHOR_SIZE, LOGS_AT = 512, 136


class Kernel:
    """Each of @traces is a CPU's. `at` says where in RAM things are, so that tests can spoil them.

    A ring has @ring_pages, and ends with its trace: at the offset @head if that is given,
    and then it has wrapped. The rings come last in RAM, and before them the code.
    """

    def __init__(self, program, traces, ring_pages=1, head=None, state=capture.STOPPED,
                 changes=(), incident=b"", comm=b"init", segment_pages=1):
        self.ram, self.at, self.segment_size = bytearray(PAGE), {}, segment_pages * PAGE
        self.data = bytearray(ANCHOR_SIZE)
        self.info = {"OSRELEASE": "6.1.0-test", "PAGESIZE": PAGE, "NUMBER(phys_base)": 0,
                     "SYMBOL(init_top_pgt)": f"{KERNEL_MAP + START:x}",
                     "NUMBER(KERNEL_IMAGE_SIZE)": 1 << 30, "SYMBOL(_stext)": f"{BASE:x}"}
        for address in BASE, DATA:
            self.slot(address)
        self.data_phys = self.allocate(bytes(2 * PAGE))
        for offset in 0, PAGE:
            self.map(DATA + offset, self.data_phys + offset, WRITABLE | NO_EXECUTE)
        self.map(BASE, self.allocate(program.code, "code"))
        self.map(MODULE_TEXT, self.allocate(b"\xc3" * 80))

        self.add_kallsyms(program, self.add_bpf_programs([b"four", b"five"]))
        self.add_log([b"first line", b"second line", b"last line"])
        who = capture.thread(1, comm)
        system = capture.system().payload[:-32] + self.add_modules([b"one", b"two", b"three"])
        system += struct.pack("<40x4I", 32, 0, 8, 16)
        anchor = (struct.pack("<16sQII", b"cpuflight-anchor", DATA, 1, 5)
                  + self.table("system", [system]) + self.log("changes", changes)
                  + self.table("trigger", [capture.trigger(capture.PANIC, 0, 900, who).payload])
                  + self.add_cpus(traces, ring_pages * PAGE, head, state, who)
                  + self.table("incident", [incident[at:at + 8]
                                            for at in range(0, len(incident), 8)]))
        self.data[:len(anchor)] = anchor
        self.at["anchor"] = self.data_phys - START
        assert len(self.data) <= 2 * PAGE
        self.poke("anchor", 0, self.data)

    def allocate(self, data, name=None):
        self.at[name] = len(self.ram)
        self.ram += data + bytes(-len(data) % PAGE)
        return START + self.at[name]

    def slot(self, address, last_shift=12):
        """Where in RAM the address's entry is. Makes the tables that lead there."""
        table = 0
        for shift in range(39, last_shift, -9):
            slot = table + 8 * (address >> shift & 511)
            if not any(self.ram[slot:slot + 8]):
                struct.pack_into("<Q", self.ram, slot,
                                 self.allocate(bytes(PAGE)) | PRESENT | WRITABLE)
            table = (struct.unpack_from("<Q", self.ram, slot)[0] & -PAGE) - START
        return table + 8 * (address >> last_shift & 511)

    def map(self, address, phys, flags=0, shift=12):
        struct.pack_into("<Q", self.ram, self.slot(address, shift), phys | flags | PRESENT)

    def put(self, data, name=None):
        """Gives its address."""
        self.data += bytes(-len(self.data) % 8)
        self.at[name] = self.data_phys - START + len(self.data)
        self.data += data
        return DATA + len(self.data) - len(data)

    def poke(self, name, offset, value):
        """Overwrites with bytes, or with a number of 64 bits."""
        data = struct.pack("<Q", value) if isinstance(value, int) else value
        self.ram[self.at[name] + offset:self.at[name] + offset + len(data)] = data

    def table(self, name, records):
        return struct.pack("<QII", self.put(b"".join(records), name), len(records),
                           len(records[0]) if records else 0)

    def log(self, name, records):
        spare = [bytes(len(records[0]))] if records else []
        return self.table(name, [*records, *spare]) + struct.pack("<Q", len(records))

    def add_cpus(self, traces, size, head, state, who):
        streams, rings, cpus, logs = [], [], [], []
        for number, trace in enumerate(traces):
            ring = trace.ljust(size, b"\0")
            if head is not None:
                ring = trace[-size:].rjust(size, b"\0")
                ring = ring[size - head:] + ring[:size - head]
            phys = self.allocate(ring, f"ring{number}")
            segments = [struct.pack("<3Q", phys + at, at, self.segment_size)
                        for at in range(0, size, self.segment_size)]
            streams.append(struct.pack("<IIQ", number, state, size))
            rings.append(self.table(f"segments{number}", segments)
                         + struct.pack("<Q", len(trace) if head is None else head))
            cpus.append(capture.cpu(number, b"", who, cause=capture.PANIC)[-1].payload)
            logs.append(self.log(f"switches{number}",
                                 [capture.switch(time, capture.thread(7, b"before"), 1)
                                  for time in (10, 20)]))
        return b"".join(self.table(name, records) for name, records in [
            ("streams", streams), ("rings", rings), ("cpus", cpus), ("logs", logs)])

    def replace_logs(self, records):
        """Gives the live set another table of the CPUs' logs, whose slots have been put()."""
        self.data[LOGS_AT:LOGS_AT + 16] = self.table("logs", records)
        assert len(self.data) <= 2 * PAGE
        self.poke("anchor", 0, self.data)

    def add_variables(self):
        """For a subclass. Gives each one's address and name."""
        return []

    def add_kallsyms(self, program, bpf_list):
        symbols = [(BASE, b"_stext"), *((address, name) for address, _, name in program.functions),
                   (BASE + len(program.code), b"_etext"), (bpf_list, b"bpf_kallsyms")]
        self.symbols = symbols
        symbols = [*((address, b"T" + name) for address, name in symbols),
                   *((address, b"D" + name) for address, name in self.add_variables())]
        letters = bytes(sorted(set(b"".join(name for _, name in symbols))))
        for key, data in {
                "num_syms": struct.pack("<I", len(symbols)),
                "relative_base": struct.pack("<Q", BASE),
                "offsets": b"".join(struct.pack("<I", address - BASE) for address, _ in symbols),
                "token_table": b"".join(bytes([letter, 0]) for letter in letters),
                "token_index": struct.pack(f"<{len(letters)}H", *range(0, 2 * len(letters), 2))
                .ljust(512, b"\0"),
                "names": b"".join(bytes([len(name), *map(letters.index, name)])
                                  for _, name in symbols)}.items():
            self.info[f"SYMBOL(kallsyms_{key})"] = f"{self.put(data, key):x}"

    def make_kallsyms_self_relative(self):
        """As it is from Linux 7.0 on"""
        del self.info["SYMBOL(kallsyms_relative_base)"]
        table = int(self.info["SYMBOL(kallsyms_offsets)"], 16)
        for at in range(0, 4 * struct.unpack_from("<I", self.ram, self.at["num_syms"])[0], 4):
            [offset] = struct.unpack_from("<I", self.ram, self.at["offsets"] + at)
            self.poke("offsets", at, struct.pack("<i", BASE + offset - table - at))

    def make_kallsyms_nameless(self, shift):
        """As it is before Linux 6.0: @shift bytes after some other constants that are like it"""
        self.info = {key: value for key, value in self.info.items() if "kallsyms" not in key}
        tokens = [bytes([byte]) if 32 < byte < 127 else b"ab" for byte in range(256)]
        index = itertools.accumulate((len(token) + 1 for token in tokens[:-1]), initial=0)
        digits = b"".join(b"%d\0" % digit for digit in range(10))
        data = b"".join(table + bytes(-len(table) % 8) for table in [
            bytes(PAGE), digits, struct.pack("<QQ", BASE, 3), bytes(shift),
            b"".join(struct.pack("<I", address - BASE) for address, _ in self.symbols),
            struct.pack("<QQ", BASE, len(self.symbols)),
            b"".join(bytes([len(name) + 1]) + b"T" + name for _, name in self.symbols), bytes(4),
            b"\0".join(tokens) + b"\0", struct.pack("<256H", *index)]).ljust(5 * PAGE, b"\0")
        start, phys = BASE + 16 * PAGE, self.allocate(data)
        for offset in range(0, len(data), PAGE):
            self.map(start + offset, phys + offset, NO_EXECUTE)
        self.info["SYMBOL(init_uts_ns)"] = f"{start + len(data):x}"

    def add_modules(self, names):
        """Gives a cpuflight_modules. A module here is its list_head, kallsyms and name."""
        tables = [self.put(struct.pack(
            "<QQI", self.put(struct.pack("<IBBHQQ", 0, 2, 0, 1, MODULE_TEXT + 16 * i, 16)),
            self.put(b"in_" + name + b"\0"), 1), f"symbols of {name.decode()}")
            for i, name in enumerate(names)]
        nodes = [self.put(b"") + 40 * i for i in range(len(names) + 1)]
        for i, (name, table) in enumerate([(b"head", 0), *zip(names, tables)]):
            self.put(struct.pack("<3Q16s", nodes[(i + 1) % len(nodes)], nodes[i - 1], table, name),
                     f"module {name.decode()}")
        return struct.pack("<Q6I", nodes[0], 0, 24, 16, 0, 16, 8)

    def add_bpf_programs(self, names):
        """Gives the list's head. A symbol here is its start, end, name and next."""
        node = head = self.put(bytes(8))
        for i, name in reversed([*enumerate(names)]):
            start = MODULE_TEXT + 48 + 16 * i
            node = self.put(struct.pack("<QQ16sQ", start, start + 16, b"bpf_prog_" + name, node),
                            f"program {name.decode()}") + 32
        struct.pack_into("<Q", self.data, head - DATA, node)
        return head

    def add_log(self, lines):
        descs = self.put(b"".join(struct.pack("<3Q", 2 << 62 | i, 32 * i, 32 * i + 32)
                                  for i in range(len(lines))), "descs")
        infos = self.put(b"".join(struct.pack("<QQ", 1000 * i, len(line))
                                  for i, line in enumerate(lines)))
        text = self.put(b"".join(struct.pack("<Q24s", *each) for each in enumerate(lines)))
        ring = self.put(struct.pack("<7Q", 4, descs, infos, len(lines) - 1, 0, 12, text), "prb")
        self.info |= {"SYMBOL(prb)": f"{self.put(struct.pack('<Q', ring)):x}",
                      "SIZE(prb_desc)": 24, "SIZE(printk_info)": 16}
        for kind, fields in {
                "printk_ringbuffer": {"desc_ring": 0, "text_data_ring": 40},
                "prb_desc_ring": {"count_bits": 0, "descs": 8, "infos": 16, "head_id": 24,
                                  "tail_id": 32},
                "prb_data_ring": {"size_bits": 0, "data": 8},
                "prb_desc": {"state_var": 0, "text_blk_lpos": 8},
                "prb_data_blk_lpos": {"begin": 0, "next": 8},
                "printk_info": {"ts_nsec": 0, "text_len": 8}}.items():
            self.info |= {f"OFFSET({kind}.{field})": at for field, at in fields.items()}

    def note(self):
        """The text begins at offset 24. With no `info` there is only a CPU's note."""
        text = "".join(f"{key}={value}\n" for key, value in self.info.items()).encode()
        if not text:
            return struct.pack("<III8s336x", 5, 336, 1, b"CORE")
        return (struct.pack("<III12s", 11, len(text), 0, b"VMCOREINFO") + text
                + bytes(-len(text) % 4))

    def elf(self):
        note = self.note()
        return (struct.pack("<16sHHIQQQI6H", b"\x7fELF\2\1\1", 4, 62, 1, 0, 64, 0, 0, 64, 56, 2,
                            0, 0, 0)
                + struct.pack("<II6Q", 4, 0, 176, 0, 0, len(note), len(note), 0)
                + struct.pack("<II6Q", 1, 7, 176 + len(note), 0, START, *[len(self.ram)] * 2, 0)
                + note + self.ram)

    def kdump(self, compress=True):
        """Its page descriptors begin at 4 * PAGE."""
        note, count = self.note(), len(self.ram) // PAGE
        last = START // PAGE + count
        header = struct.pack("<8sI260x65s87x5I", b"KDUMP   ", 6, b"x86_64", 1, PAGE, 1, 2, last)
        sub = struct.pack("<QII16x4Q32xQ", 0, 1, 0, PAGE + 128, len(note) - 24 if self.info else 0,
                          PAGE + 104, len(note), last) + note
        bitmap = ((1 << count) - 1 << START // PAGE).to_bytes(PAGE, "little")
        descriptors, pages = b"", b""
        for at in range(0, len(self.ram), PAGE):
            page = self.ram[at:at + PAGE]
            page = zlib.compress(page) if compress else page
            descriptors += struct.pack("<QIIQ", 4 * PAGE + 24 * count + len(pages) + 8, len(page),
                                       compress, 0)
            pages += page
        return (header.ljust(PAGE, b"\0") + sub.ljust(PAGE, b"\0") + 2 * bitmap + descriptors
                + bytes(8) + pages)

    def forms(self):
        return {"ELF": self.elf(), "kdump": self.kdump(),
                "uncompressed kdump": self.kdump(False), "flattened ELF": flatten(self.elf()),
                "flattened kdump": flatten(self.kdump())}


def flatten(data, size=20000):
    return (struct.pack(">16sQQ", b"makedumpfile", 1, 1).ljust(PAGE, b"\0")
            + b"".join(struct.pack(">QQ", at, len(data[at:at + size])) + data[at:at + size]
                       for at in range(0, len(data), size)) + b"\xff" * 16)
