#!/usr/bin/env python3
# SPDX-License-Identifier: GPL-2.0-or-later
"""The names of the variables that instructions refer to."""

from harness import capture, etm, ktap, pt
from harness.program import ARM64, BASE, Program
from harness.tool import ToolTest

DATA = BASE + 0x10000
VARIABLES = [(0x2000, 8, b"per_cpu"), (DATA, 8, b"jiffies"), (DATA + 8, 64, b"driver_queue")]


class Operands(ToolTest):
    def names(self, program, *chunks):
        """Of each instruction, from a capture that the tool has written"""
        path = capture.write(self.tmp / "capture", [
            *chunks, *program.chunks(), *capture.variables(VARIABLES),
            capture.Chunk(capture.END, count=0)])
        self.output("save", path, "-o", self.tmp / "saved")
        return [record.get("operand_variable") and
                f"{record['operand_variable']}+{record['operand_offset']}"
                for record in self.records("show", self.tmp / "saved", "--level", "insns")
                if record["type"] == "insn"]

    def test_x86(self):
        p = Program(f""".globl main
            main: mov main+0x10000(%rip), %rax
                  mov ${DATA + 16:#x}, %rdi
                  incl %gs:0x2000
                  mov $0x2000, %rdi
                  lea main+0x10048(%rip), %rax
            end:  nop
            """)
        trace = pt.sync(1, p.main) + pt.stop(p.end)
        self.assertEqual(self.names(p, capture.system(), *capture.cpu(0, trace)),
                         ["jiffies+0", "driver_queue+8", "per_cpu+0", None, None])
        self.assertIn("main+0x7 -> driver_queue+0x8 [driver]\n",
                      self.output("show", self.tmp / "saved", "--level", "insns"))

    def test_arm64(self):
        p = Program(""".globl main
            main: adrp x0, main+0x10000
                  adrp x1, main+0x10000
                  ldr x2, [x0]
                  add x0, x0, #16
                  ldr x2, [x0]
                  b 1f
                  nop
            1:    str x2, [x1, #8]
                  cbz x0, main
            """, ARM64)
        self.assertEqual(
            self.names(p, capture.system(arch=capture.ARM64),
                       *etm.stream(etm.sync(1, p.main) + etm.atoms("ee")),
                       capture.Chunk(capture.CPU, etm.cpu_record())),
            [None, None, "jiffies+0", "driver_queue+8", None, None, None, None])


if __name__ == "__main__":
    ktap.main()
