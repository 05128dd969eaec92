#!/usr/bin/env python3
# SPDX-License-Identifier: GPL-2.0-or-later
"""Source lines and inlined functions, for the kernel and for modules."""

import re
import shutil
import subprocess
import tempfile
from pathlib import Path

from harness import capture, ktap
from harness.program import BASE
from harness.pt import stop, sync, tip
from harness.tool import ToolTest

SOURCE = """extern volatile int sink;
static inline __attribute__((always_inline)) void inner(void) {
    sink = 1;
}
static inline __attribute__((always_inline)) void outer(void) {
    inner();
}
static __attribute__((noinline)) void twin(void) {
    outer();
}
void ENTRY(void) {
    twin();
    sink = 2;
}
"""
KERNEL_ID, MODULE_ID = b"k" * 20, b"m" * 20
SLIDE, MODULE = 0x200000, BASE + 0x40000000
END = capture.Chunk(capture.END, count=0)


class Debuginfo(ToolTest):
    @classmethod
    def run_in(cls, *command):
        return subprocess.run(command, cwd=cls.tree, check=True, text=True,
                              stdout=subprocess.PIPE).stdout

    @classmethod
    def link(cls, name, id, *options):
        """Gives the code and the functions of two files, each with a static one of one name."""
        cls.run_in("ld", *options, f"--build-id=0x{id.hex()}", "-o", name, "first.o", "second.o")
        cls.run_in("objcopy", "-O", "binary", "-j", ".text", name, "text")
        found = re.findall(r"^(\w+) (\w+) [tT] (\w+)", cls.run_in("nm", "-nS", name), re.MULTILINE)
        return ((cls.tree / "text").read_bytes(),
                [(int(at, 16) - int(found[0][0], 16), int(size, 16), function.encode())
                 for at, size, function in found])

    @classmethod
    def setUpClass(cls):
        cls.tree = Path(cls.enterClassContext(tempfile.TemporaryDirectory()))
        for name in "first", "second":
            (cls.tree / f"{name}.c").write_text(SOURCE)
            cls.run_in("gcc", "-c", "-g", "-O1", "-fno-pic", "-mcmodel=kernel",
                       "-fcf-protection=none", f"-DENTRY={name}", f"{name}.c")
        cls.code, cls.functions = cls.link("vmlinux", KERNEL_ID, f"-Ttext={BASE:#x}", "-efirst",
                                           f"--defsym=sink={BASE:#x}")
        cls.link("my-driver.ko", MODULE_ID, "-r")

    def write(self, base, *chunks):
        """second() calls its twin()."""
        start = base + self.functions[-1][0]
        return capture.write(self.tmp / "capture", [
            capture.system(), *capture.cpu(0, sync(1, start) + tip(start + 5) + stop(start + 5),
                                           stop_time=5), *chunks, END])

    def kernel(self, id=KERNEL_ID):
        return self.write(BASE + SLIDE, capture.raw(capture.CODE, self.code, first=BASE + SLIDE),
                          *capture.symbols([(BASE + SLIDE + at, size, name)
                                            for at, size, name in self.functions]),
                          capture.array(capture.BUILDS, [capture.build(b"", id)]))

    def unloaded_module(self, id=MODULE_ID):
        history = capture.History().freed(9, MODULE, self.code, b"my_driver",
                                          [(at, name) for at, _, name in self.functions], id=id)
        return self.write(MODULE, *history.chunks(), capture.raw(capture.CODE, b"\xc3", first=BASE),
                          capture.array(capture.BUILDS, [capture.build(b"", KERNEL_ID)]))

    def assert_has_lines(self, path, *options):
        _, call, store, _ = self.records("show", path, "--level", "insns", *options)
        self.assertEqual([[(line["function"], Path(line["file"]).name, line["line"])
                           for line in record["source"]] for record in (call, store)],
                         [[("second", "second.c", 12)],
                          [("inner", "second.c", 3), ("outer", "second.c", 6),
                           ("twin", "second.c", 9)]])

    def test_a_relocated_kernel(self):
        self.assert_has_lines(self.kernel(), "--vmlinux", self.tree / "vmlinux")
        self.assertIn("twin  # second.c:12\n",
                      self.output("report", self.kernel(), "--vmlinux", self.tree / "vmlinux"))
        self.assertIn("# second.c:9 > ...\n",
                      self.output("show", self.kernel(), "--level", "insns",
                                  "--debuginfo", self.tree))

    def test_a_module_that_has_been_unloaded(self):
        self.assert_has_lines(self.unloaded_module(), "--debuginfo", self.tree)

    def test_files_and_sections_that_are_compressed(self):
        for sections in "none", "zlib", "zstd":
            for packer, suffix in ("cat", ""), ("gzip", ".gz"), ("xz", ".xz"), ("zstd", ".zst"):
                root = self.tmp / (sections + packer)
                root.mkdir()
                for name in "vmlinux", "my-driver.ko":
                    self.run_in("objcopy", f"--compress-debug-sections={sections}", name, "packed")
                    (root / (name + suffix)).write_bytes(
                        subprocess.check_output(packer, input=(self.tree / "packed").read_bytes()))
                self.assert_has_lines(self.unloaded_module(), "--debuginfo", root)
                self.assert_has_lines(self.kernel(), "--vmlinux", root / f"vmlinux{suffix}")

    def test_modules_in_the_kernels_build_tree(self):
        tree = shutil.copytree(self.tree, self.tmp / "tree")
        (tree / "modules.order").touch()
        self.assert_has_lines(self.unloaded_module(), "--vmlinux", tree / "vmlinux")

    def test_files_as_packages_install_them(self):
        for place in f".build-id/6b/{'6b' * 19}.debug", "boot/vmlinux-6.1.0-test":
            root = self.tmp / place[1]
            (root / place).parent.mkdir(parents=True)
            (root / place).symlink_to(self.tree / "vmlinux")
            self.assert_has_lines(self.kernel(), "--debuginfo", root)

    def test_a_wrong_kernel_is_refused(self):
        self.run_in("strip", "-g", "-o", self.tmp / "stripped", "vmlinux")
        for id, file, cause in [(b"x" * 20, "vmlinux", "another build: .* 6b6b.* 7878"),
                                (b"", "vmlinux", "no build ID to check"),
                                (KERNEL_ID, self.tmp / "stripped", "no debuginfo"),
                                (KERNEL_ID, "first.c", "not an ELF"),
                                (KERNEL_ID, "", "a directory.*--debuginfo"),
                                (KERNEL_ID, "none", "No such file")]:
            self.assert_refused(["show", self.kernel(id), "--vmlinux", self.tree / file], cause)

    def test_a_wrong_module_lends_no_lines(self):
        result = self.run_tool("show", self.unloaded_module(b"x" * 20), "--debuginfo", self.tree)
        self.assertRegex(result.stderr, r"\Acpuflight: going on without .*another build.*\n\Z")
        self.assertEqual((result.returncode, "#" in result.stdout), (0, False))


if __name__ == "__main__":
    ktap.main()
