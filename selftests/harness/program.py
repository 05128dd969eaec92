# SPDX-License-Identifier: GPL-2.0-or-later
"""Small programs, for tests that spell out their traces."""

import subprocess
import tempfile
from pathlib import Path

from . import capture

BASE = 0xffffffff81000000
ARM64 = "aarch64-linux-gnu-"


class Program:
    """Assembly, whose global labels are functions. Every label is an attribute."""

    def __init__(self, source, prefix=""):
        with tempfile.TemporaryDirectory() as name:
            def run(*command, **options):
                return subprocess.run(command, cwd=name, check=True, text=True,
                                      stdout=subprocess.PIPE, **options).stdout

            run(f"{prefix}as", "-o", "code.o", input=source)
            run(f"{prefix}ld", f"-Ttext={BASE:#x}", f"-e{BASE:#x}", "-o", "code", "code.o")
            run(f"{prefix}objcopy", "-O", "binary", "-j", ".text", "code", "code.bin")
            self.code = (Path(name) / "code.bin").read_bytes()
            labels = [line.split() for line in run(f"{prefix}nm", "-n", "code").splitlines()]
        self.functions = []
        for address, kind, label in labels:
            offset = int(address, 16) - BASE
            setattr(self, label, BASE + offset)
            if kind == "T" and offset < len(self.code):
                self.functions.append((BASE + offset, len(self.code) - offset, label.encode()))

    def chunks(self):
        return [capture.raw(capture.CODE, self.code, first=BASE), *capture.symbols(self.functions)]
