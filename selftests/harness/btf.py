# SPDX-License-Identifier: GPL-2.0-or-later
"""BTF, written afresh from the kernel's documentation, and a made-up kernel that has some."""

import struct

from . import dump
from .program import BASE

INT, PTR, ARRAY, STRUCT, UNION, ENUM, FWD, TYPEDEF, VOLATILE, CONST = range(1, 11)
FUNC, FUNC_PROTO, ENUM64 = 12, 13, 19
SIGNED, BOOL = 1, 4
VOID = 0


class Btf:
    """Each method adds a type, and gives its number. A module's has the kernel's as its base."""

    def __init__(self, base=None):
        self.types, self.strings = b"", b"" if base else b"\0"
        self.count, self.first_string = (base.count, len(base.strings)) if base else (0, 0)

    def name(self, text):
        if not text:
            return 0
        self.strings += text.encode("latin-1") + b"\0"
        return self.first_string + len(self.strings) - len(text) - 1

    def add(self, kind, name="", size_or_type=0, children=(), extra=(), flag=0):
        """A child is its name, and then its other words."""
        words = [self.name(name), flag << 31 | kind << 24 | len(children), size_or_type, *extra]
        for child, *rest in children:
            words += [self.name(child), *rest]
        self.types += b"".join(struct.pack("<I", word % 2**32) for word in words)
        self.count += 1
        return self.count

    def integer(self, name, size, encoding=0):
        return self.add(INT, name, size, extra=[encoding << 24 | 8 * size])

    def struct(self, name, size, *members):
        """A member is its name, its type and its offset in bytes."""
        return self.add(STRUCT, name, size, [(each, kind, 8 * at) for each, kind, at in members])

    def function(self, name, result, *parameters):
        return self.add(FUNC, name, self.add(FUNC_PROTO, "", result, parameters))

    def add_kernels_own(self):
        """What it takes to know this for the kernel's, and to find the modules' from it"""
        word = self.integer("long unsigned int", 8)
        self.function("panic", VOID)
        self.struct("btf_module", 24, ("btf", word, 0), ("list", word, 8))
        inner = self.struct("", 16, ("data_size", word, 0), ("data", word, 8))
        self.struct("btf", 80, ("", inner, 8), ("name", word, 24))
        return self

    def pack(self):
        return struct.pack("<HBB5I", 0xeb9f, 1, 0, 24, 0, len(self.types), len(self.types),
                           len(self.strings)) + self.types + self.strings


class Kernel(dump.Kernel):
    """Its BTF is among its constants, after @decoy. @modules gives theirs by their names."""

    def __init__(self, program, traces, btf, modules=None, is_named=True, decoy=b""):
        self.btf, self.modules, self.is_named, self.decoy = btf, modules or {}, is_named, decoy
        super().__init__(program, traces)

    def add_variables(self):
        start, decoy = BASE + 16 * dump.PAGE, self.decoy + bytes(-len(self.decoy) % 4)
        data = decoy + self.btf
        phys = self.allocate(data)
        for offset in range(0, len(data), dump.PAGE):
            self.map(start + offset, phys + offset, dump.NO_EXECUTE)
        self.info["SYMBOL(init_uts_ns)"] = f"{start + len(data):x}"

        node = head = self.put(bytes(8))
        for name, btf in self.modules.items():
            described = self.put(struct.pack("<8xQQ56s", len(btf), self.put(btf), name))
            node = self.put(struct.pack("<QQ", described, node)) + 8
        struct.pack_into("<Q", self.data, head - dump.DATA, node)
        return self.is_named * [(start + len(decoy), b"__start_BTF"),
                                (start + len(data), b"__stop_BTF"), (head, b"btf_modules")]
