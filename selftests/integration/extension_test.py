#!/usr/bin/env python3
# SPDX-License-Identifier: GPL-2.0-or-later
"""Sessions of the crash utility, with Debian's vmlinux, print what the tool prints."""

import os
import re
import shlex
import subprocess

from harness import BUILD, CHECKOUT, ktap, tool
from harness.guest import TRBE, GuestTest
from harness.terminal import Terminal
from lablib import foreign, userland
from lablib.debian import Archive
from lablib.host import run
from lablib.kernel import Kernel
from lablib.machine import ARM64, MACHINES

SAME = ["report", "report --log --format json", "show --last 40", "stat --by thread",
        "show --cpu 1 --level insns --last 200", "show --merge --function 'kfree*' --last 20",
        "show --values --last 40", "why", "show --help"]


class Session:
    scenario, tool = "crash", tool.PLAIN
    variables = "crash=null ring=256K"

    @classmethod
    def crash(cls):
        """The command, and the extension for it"""
        return ["crash"], BUILD / "cpuflight.so"

    def command(self, *options):
        vmlinux = Kernel(self.kernel, MACHINES[self.machine].arch).vmlinux()
        return [*self.crash()[0], "-s", "--no_crashrc", "--no_scroll", *options, vmlinux,
                self.vmcore]

    def session(self, commands):
        """What each prints"""
        (self.tmp / "commands").write_text("".join(
            f"{line}\necho ==\n" for line in [f"extend {self.crash()[1]}", *commands]) + "quit\n")
        output = subprocess.run(self.command("-i", "commands"), cwd=self.tmp, text=True,
                                stdin=subprocess.DEVNULL, stdout=subprocess.PIPE,
                                stderr=subprocess.STDOUT, timeout=1800).stdout
        # crash's own output is buffered past the marks: its commands write to files, and this goes.
        output = output.replace(f"{self.crash()[1]}: shared object loaded\n", "", 1)
        parts = re.split(r"^== ?\n", output, flags=re.MULTILINE)
        self.assertEqual(len(parts), len(commands) + 2, output[-3000:])
        return dict(zip(commands, parts[1:]))

    def ours(self, line):
        return self.output(*shlex.split(line), self.vmcore)

    def saved(self):
        return self.tmp / "saved"

    def test_a_scripted_session(self):
        self.assertIn(f"crash {self.version}", run([*self.crash()[0], "--version"]))
        pid = self.records("report", self.vmcore)[0]["pid"]
        said = self.session([
            "cpuflight", *(f"cpuflight {line}" for line in SAME), "help cpuflight > help",
            "cpuflight show --pid current --last 9", "set -c 0 > context",
            "cpuflight --cpu current",
            "cpuflight show --levl insns", "cpuflight --incident", "cpuflight > redirected",
            "cpuflight show --level insns | head -n 3", "cpuflight save -o saved",
            f"cpuflight save -o {self.vmcore}", "cpuflight gdbserver", "sys > sys"])

        for line in SAME:
            self.assertEqual(said[f"cpuflight {line}"], self.ours(line), line)
        self.assertIn("crashtest_null", said["cpuflight"])
        self.assertIn("run it from gdb", said["cpuflight gdbserver"])
        self.assertEqual(said["cpuflight"], self.ours("report"))
        self.assertIn("SYNOPSIS\n  cpuflight [report", (self.tmp / "help").read_text())
        self.assertEqual(said["cpuflight show --pid current --last 9"],
                         self.ours(f"show --pid {pid} --last 9"))
        self.assertEqual(said["cpuflight --cpu current"], self.ours("report --cpu 0"))
        self.assertIn("did you mean --level?", said["cpuflight show --levl insns"])
        self.assertIn("no incident had been kept", said["cpuflight --incident"])
        self.assertEqual((self.tmp / "redirected").read_text(), self.ours("report"))
        self.assertEqual(said["cpuflight show --level insns | head -n 3"].splitlines(),
                         self.ours("show --level insns --cpu 0").splitlines()[:3])
        self.output("save", self.vmcore, "-o", self.tmp / "ours")
        self.assertTrue(self.saved().read_bytes() == (self.tmp / "ours").read_bytes())
        self.assertIn("would replace an input", said[f"cpuflight save -o {self.vmcore}"])
        self.assertIn("RELEASE: ", (self.tmp / "sys").read_text())


class X86On61(Session, GuestTest):
    version = "8.0.2"

    def test_ctrl_c_and_errors_leave_the_session_as_it_was(self):
        with Terminal(self.command(), os.environ | {"TERM": "dumb"}, self.tmp) as terminal:
            def ask(line):
                terminal.type(f"{line}\n")
                terminal.until("\n")
                return terminal.until("crash> ")

            def holdings():
                process = f"/proc/{terminal.pid}"
                with open(f"{process}/task/{terminal.pid}/children") as children:
                    return sorted(os.listdir(f"{process}/fd")), children.read()

            terminal.until("crash> ")
            ask(f"extend {self.crash()[1]}")
            before = holdings()
            # crash gives up after three in one command.
            for _ in range(5):
                terminal.type("cpuflight show --level insns\n")
                terminal.until("CPU 0\n")
                terminal.type("\x03")
                self.assertNotIn("CPU 1\n", terminal.until("crash> "))
                self.assertIn("no such CPU", ask("cpuflight --cpu 77"))
            self.assertEqual(ask("cpuflight"), self.ours("report"))
            self.assertEqual(holdings(), before)


class X86On510(Session, GuestTest):
    kernel, version = "5.10", "8.0.2"


class X86On61Rt(Session, GuestTest):
    kernel, version = "6.1-rt", "8.0.2"


class X86On612(Session, GuestTest):
    """Debian 12's makedumpfile would drop slab pages, which crash needs."""

    kernel, version = "6.12", "8.0.6"
    options = ["--dump", "raw"]

    @classmethod
    def crash(cls):
        return [foreign.system("crash", ["crash"]) / "usr/bin/crash"], BUILD / "cpuflight.so"

    def saved(self):
        """Packed again, since this crash brings a zstd that packs differently"""
        self.output("save", super().saved(), "-o", self.tmp / "repacked")
        return self.tmp / "repacked"


class Arm64On61(Session, GuestTest):
    """crash reads only its own machine's dumps, so arm64's runs under emulation."""

    machine, version = TRBE, "8.0.2"

    @classmethod
    def crash(cls):
        archive = Archive(arch=ARM64.debian)
        root = archive.unpack("crash-llvm-arm64", lambda: archive.closure(
            ["crash", "libllvm14", *userland.TOOL_LIBRARIES]))
        qemu = Archive().unpack("qemu-user", lambda: ["qemu-user-static"])
        run(["make", "-C", CHECKOUT, "O=build/arm64", "build/arm64/cpuflight.so",
             f"CC={ARM64.tool_prefix}gcc --sysroot={userland.root(ARM64)}",
             f"CRASH_CPPFLAGS=-DGDB_10_2 -DARM64 -idirafter {root}/usr/include"])
        return ([qemu / "usr/bin/qemu-aarch64-static", "-L", root, root / "usr/bin/crash"],
                BUILD / "arm64/cpuflight.so")


if __name__ == "__main__":
    ktap.main()
