#!/usr/bin/env python3
# SPDX-License-Identifier: GPL-2.0-or-later
"""The names and types that show --values gives to arguments and results."""

import random
import re
import subprocess
import tempfile
from pathlib import Path

from harness import btf, capture, dump, ktap, pt, tracer
from harness.program import ARM64, BASE, Program
from harness.tool import ToolTest

END = capture.Chunk(capture.END, count=0)
BUILD_ID = b"k" * 20

SOURCE = """
#define CALLED __attribute__((noipa))
enum colour { RED, GREEN = 5, BLACK = -2 };
typedef struct { unsigned long bits; } pte_t;
typedef unsigned int gfp_t;
struct two { long a, b; };
struct big { long a, b, c; };
struct odd { char a; int b; } __attribute__((packed));
struct none {};
struct file;

CALLED int scalars(int node, unsigned char byte, _Bool flag, enum colour colour, gfp_t how,
                   unsigned long large) { return -22; }
CALLED struct file *pointers(const char *name, struct file **none, void *error, void (*fn)(void))
    { return (void *)-12; }
CALLED enum colour many(long a, long b, long c, long d, long e, long f, long g, long h, long i,
                        int j) { return BLACK; }
CALLED pte_t small(pte_t pte, struct none none, int after) { return pte; }
CALLED _Bool pair(struct two two, int after) { return 1; }
CALLED void late_pair(int a, int b, int c, int d, int e, struct two two, int after) {}
CALLED void large(struct big big, int after) {}
CALLED void unaligned(struct odd odd, int after) {}
CALLED struct big makes(int first) { return (struct big) { first }; }
CALLED int varargs(int first, ...) { return -1; }
CALLED void nothing(void) {}

/* It loses its first parameter, and gets another name. */
volatile int sink;
static __attribute__((noinline)) int changed(int unused, int used) { sink = used; return -5; }
CALLED void changer(int value) { sink = changed(sink, value); }

void start(void)
{
    asm volatile(SET_STACK ::: "memory");
    scalars(-1, 200, 0, GREEN, 0xcc0, 1UL << 40);
    pointers((void *)0x1000, 0, (void *)-2, nothing);
    many(1, 2, 3, 4, 5, 6, 7, 8, 9, -10);
    small((pte_t) { 0x63 }, (struct none) {}, 1);
    pair((struct two) { 1, 2 }, 3);
    late_pair(1, 2, 3, 4, 5, (struct two) { 6, 7 }, 8);
    large((struct big) { 1, 2, 3 }, 4);
    unaligned((struct odd) { 1, 2 }, 3);
    makes(7);
    varargs(1, 2);
    nothing();
    changer(9);
    asm volatile(".globl end; end: nop");
}
"""


def calls(output):
    """The text of each function's line after its name"""
    return dict(re.findall(r"^.{14}  +([\w.]+)(?: \[\w+\])? ?(.*?)(?:  #.*)?$", output, re.M))


class Dwarf:
    """The compiler decides where the arguments go."""

    @classmethod
    def setUpClass(cls):
        tree = Path(cls.enterClassContext(tempfile.TemporaryDirectory()))

        def run(program, *args):
            return subprocess.check_output([cls.prefix + program, *args], cwd=tree, text=True)

        (tree / "code.c").write_text(SOURCE)
        run("gcc", "-c", "-g", "-O1", "-fipa-sra", "-fno-pic", "-mgeneral-regs-only",
            "-fno-stack-protector", f'-DSET_STACK="{cls.set_stack}"', *cls.flags, "code.c")
        run("ld", f"-Ttext={BASE:#x}", "-estart", f"--build-id=0x{BUILD_ID.hex()}",
            "-o", "vmlinux", "code.o")
        run("objcopy", "-O", "binary", "-j", ".text", "vmlinux", "text")
        code = (tree / "text").read_bytes()
        cls.at = {name: int(at, 16) for at, name in
                  re.findall(r"^(\w+) [tT] ([a-z][\w.]*)$", run("nm", "vmlinux"), re.M)}
        end = cls.at.pop("end")
        cls.args = ("show", capture.write(tree / "capture", [
            *tracer.chunks(code, cls.prefix, cls.at["start"], end),
            capture.raw(capture.CODE, code, first=BASE),
            *capture.symbols([(at, BASE + len(code) - at, name.encode())
                              for name, at in cls.at.items()]),
            capture.array(capture.BUILDS, [capture.build(b"", BUILD_ID)]), END]),
            "--values", "--untrimmed", "--vmlinux", tree / "vmlinux")

    def assert_calls(self, **expected):
        shown = calls(self.output(*self.args))
        self.assertEqual({name: shown.get(name) for name in expected}, expected)

    def test_each_kind_of_type(self):
        self.assert_calls(
            scalars="(node=-1, byte=200, flag=false, colour=GREEN, how=0xcc0, large=0x10000000000)"
                    " = -EINVAL",
            pointers="(name=0x1000, none=NULL, error=ERR_PTR(-ENOENT), "
                     f"fn={self.at['nothing']:#x} <nothing>) = ERR_PTR(-ENOMEM)",
            varargs="(first=1, ...) = -1", nothing="()")

    def test_arguments_past_the_registers(self):
        """Those in memory may be only assumed."""
        self.assertEqual(re.sub(r"(?<=\d)\?", "", calls(self.output(*self.args))["many"]),
                         "(a=1, b=2, c=3, d=4, e=5, f=6, g=7, h=8, i=9, j=-10) = BLACK")

    def test_structs_by_value(self):
        self.assert_calls(small="(pte={0x63}, none=?, after=1) = {0x63}",
                          pair="(two=?, after=3) = true", large="(big=?, after=4)",
                          makes="(first=7) = ?",
                          late_pair=f"(a=1, b=2, c=3, d=4, e=5, two=?, after={self.after_pair})")
        self.assertRegex(calls(self.output(*self.args))["unaligned"], r"^\(odd=.*, after=3\)$")

    def test_a_changed_function_has_registers_and_no_names(self):
        self.assert_calls(**{"changed.isra.0": f"({self.first}=0x9) = -EIO"})

    def test_json_has_the_types(self):
        [call] = [record for record in self.records(*self.args)
                  if record.get("function") == "pointers"]
        self.assertEqual([argument.get("type") for argument in call["arguments"]],
                         ["const char *", "struct file **", "void *", None])
        self.assertEqual(call["arguments"][3]["function"], "nothing")
        self.assertEqual(call["result"], {
            "type": "struct file *", "register": self.result, "size": 8, "grade": "certain",
            "value": "0xfffffffffffffff4", "basis": "proven", "text": "ERR_PTR(-ENOMEM)"})


class DwarfX86(Dwarf, ToolTest):
    prefix, flags = "", ["-mcmodel=kernel", "-fcf-protection=none", "-mno-red-zone"]
    set_stack = "mov $-0x10000, %%rsp"
    first, result, after_pair = "edi", "rax", 8


class DwarfArm64(Dwarf, ToolTest):
    """Where a struct of 16 bytes begins depends on its alignment, which is not known."""

    prefix, flags = ARM64, ["-fpatchable-function-entry=2"]
    set_stack = "mov sp, #0xffffffffffff0000"
    first, result, after_pair = "w0", "x0", "?"


# Each is called with 1, 2 and 3, and returns -22 to a caller that reads it.
FUNCTIONS = ["plain", "twin", "twin.isra.0", "lone.constprop.0", "plain.part.0", "misnamed",
             "unlisted", "assembly"]
P = Program(".globl main\nmain:\n" + "".join(f"""
    mov $1, %edi; mov $2, %esi; mov $3, %edx; call {name}; mov %eax, %ebx
    """ for name in FUNCTIONS) + """
    mov $4, %edi; mov $0xffffffffc0020010, %rax; call *%rax
    end: nop
    """ + "".join(f"""
    .globl {name}
    {name}: add %edi, %esi; mov $-22, %eax; ret
    """ for name in FUNCTIONS if name != "assembly") + """
    .globl assembly
    assembly: jmp unlisted
    """)
IN_MODULE = dump.MODULE_TEXT + 16
REGISTERS = "(edi=0x1, esi=0x2) = -EINVAL"


class Btf(ToolTest):
    @classmethod
    def setUpClass(cls):
        cls.trace = (pt.sync(1, P.main) + tracer.pt_packets(P.code, P.main, P.end - 2)
                     + pt.tip(IN_MODULE) + pt.tip(P.end) + pt.stop(P.end))

    def setUp(self):
        super().setUp()
        self.btf = types = btf.Btf().add_kernels_own()
        self.int = types.integer("int", 4, btf.SIGNED)
        state = types.add(btf.ENUM, "state", 4, [("IDLE", 0), ("BUSY\n\xff", 2)])
        both = [("count", types.add(btf.TYPEDEF, "s32", self.int)), ("state\x1b", state)]
        for name in "plain", "twin":
            types.function(name, self.int, *both)
        types.function("lone", types.add(btf.ENUM, "error", 4, [("INVALID", -22)], flag=1), *both)
        types.function("misnamed", btf.VOID, both[0])
        types.function("assembly", btf.VOID)

    def dump(self, data=None, **options):
        path = self.tmp / "vmcore"
        path.write_bytes(btf.Kernel(P, [self.trace], data or self.btf.pack(), **options).elf())
        return path

    def shown(self, *args, **options):
        return calls(self.output("show", self.dump(*args, **options), "--values"))

    def test_names_are_escaped(self):
        self.assertEqual(self.shown()["plain"], r"(count=1, state\x1b=BUSY\x0a\xff) = -EINVAL")
        [call] = [record for record in self.records("show", self.dump(), "--values")
                  if record.get("function") == "plain"]
        self.assertEqual([(each["name"], each["type"], each["text"]) for each in call["arguments"]],
                         [("count", "s32", "1"), (r"state\x1b", "enum state", r"BUSY\x0a\xff")])

    def test_a_prototype_that_may_be_anothers_is_not_used(self):
        shown = self.shown()
        for name in "twin", "twin.isra.0", "plain.part.0", "misnamed", "unlisted", "assembly":
            self.assertEqual(shown[name], REGISTERS, name)
        self.assertEqual(shown["lone.constprop.0"], "(edi=0x1, esi=0x2) = INVALID")

    def test_clang_may_have_dropped_parameters(self):
        self.btf.integer("unsigned long", 8)
        self.assertEqual(self.shown()["plain"], REGISTERS)

    def test_a_modules_continues_the_kernels(self):
        modules = {}
        for name in "two", "one":
            types = btf.Btf(self.btf)
            types.function("in_two", btf.VOID, (f"of_{name}", types.add(btf.CONST, "", self.int)))
            modules[name.encode()] = types.pack()
        self.assertEqual(self.shown(modules=modules)["in_two"], "(of_two=4)")
        self.assertEqual(self.shown()["in_two"], "")

    def test_it_is_found_without_its_symbols(self):
        decoy = btf.Btf()
        decoy.function("plain", btf.VOID, *[("wrong", decoy.integer("int", 4))] * 2)
        self.assertRegex(self.shown(is_named=False, decoy=decoy.pack())["plain"], r"^\(count=1, ")

    def test_a_saved_capture_has_none(self):
        self.output("save", self.dump(), "-o", self.tmp / "saved")
        self.assertEqual(calls(self.output("show", self.tmp / "saved", "--values"))["plain"],
                         REGISTERS)

    def test_damage_costs_only_the_names(self):
        whole = self.btf.pack()
        for data, cause in [(b"x" + whole[1:], "not that of BTF"),
                            (whole[:-1], "header is damaged"), (whole[:-1] + b"x", "no end"),
                            (whole[:31] + b"\x7f" + whole[32:], "unknown kind 127"),
                            (whole[:28] + b"\xff\xff\0\4" + whole[32:], "a type is damaged")]:
            self.output("show", self.dump(data))
            result = self.run_tool("show", self.dump(data), "--values")
            self.assertRegex(result.stderr, rf"\Acpuflight: going on without .*BTF: .*{cause}\n\Z")
            self.assertEqual((result.returncode, calls(result.stdout)["plain"]), (0, REGISTERS))

    def test_types_that_contain_themselves(self):
        for kind, children in (btf.TYPEDEF, []), (btf.CONST, []), (btf.STRUCT, [("", 0, 0)] * 9):
            types = btf.Btf()
            own = types.add(kind, "own", 1, [(name, 1, at) for name, _, at in children])
            types.function("plain", types.integer("int", 4, btf.SIGNED), ("first", own),
                           ("second", 2))
            self.assertEqual(self.shown(types.pack())["plain"], "(first=?, second=?) = -EINVAL")

    def test_random_damage(self):
        generator = random.Random(1)
        for _ in range(40):
            data = bytearray(self.btf.pack())
            for _ in range(6):
                data[generator.randrange(24, 24 + len(self.btf.types), 4)] = generator.randrange(24)
            result = self.run_tool("show", self.dump(bytes(data)), "--values")
            self.assertEqual(result.returncode, 0, result.stderr)


if __name__ == "__main__":
    ktap.main()
