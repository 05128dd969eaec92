#!/usr/bin/env python3
# SPDX-License-Identifier: GPL-2.0-or-later
"""A panic with no kdump leaves its trace on the serial line and on netconsole."""

import contextlib
import re
import socket
import threading

from harness import ktap, tool
from harness.guest import ETR, TRBE, GuestTest, spare_ram
from harness.insnlog import InsnLog, difference

SO_RCVBUFFORCE = 33
HEADERS = 14 + 20 + 8
IPV4, UDP = b"\x08\x00", 17


class Listener:
    """The guest's Ethernet frames come to it on loopback."""

    def __init__(self):
        self.socket = socket.socket(socket.AF_INET, socket.SOCK_DGRAM)
        self.socket.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 4 << 20)
        with contextlib.suppress(PermissionError):
            self.socket.setsockopt(socket.SOL_SOCKET, SO_RCVBUFFORCE, 4 << 20)
        self.socket.bind(("127.0.0.1", 0))
        self.frames = []
        self.thread = threading.Thread(target=self.receive, daemon=True)
        self.thread.start()

    def receive(self):
        while frame := self.socket.recv(2048):
            self.frames.append(frame)

    def close(self):
        self.socket.sendto(b"", self.socket.getsockname())
        self.thread.join()
        self.socket.close()
        return b"".join(frame[HEADERS:] for frame in self.frames
                        if frame[12:14] == IPV4 and frame[23] == UDP)


class Console:
    scenario = "console"

    @classmethod
    def setUpClass(cls):
        listener = Listener()
        cls.options = ["--dump", "none", "--resets", "1", "--insn-log", *spare_ram(cls.machine),
                       "--listener", str(listener.socket.getsockname()[1])]
        try:
            super().setUpClass()
        finally:
            received = listener.close()
        (cls.out / "netconsole.log").write_bytes(received)

    def assert_tells_the_end(self, log):
        args = self.out / log, "--code", self.out / "code"
        records = self.records("report", *args)
        self.assertEqual((records[0]["cause"], records[1]["cpu"], records[1]["exact_end"]),
                         ("oops", 1, True))
        self.assertEqual(records[1]["comm"], "sh")
        self.assertIn("crashtest_null", tool.functions(records, 1))

        decoded, logged = self.addresses(*args, "--untrimmed"), InsnLog(self.out, 1)
        count = decoded.count("\n")
        print(f"# {log}: {count} instructions")
        self.assertIsNone(difference(decoded, logged.text(0, count)))
        self.assertGreater(count, 2000)

    def test_the_serial_log(self):
        self.assert_tells_the_end("console.log")

    def test_the_netconsole_log(self):
        self.assert_tells_the_end("netconsole.log")

    def test_pstore_has_the_backtrace_and_none_of_our_lines(self):
        kept = (self.out / "pstore").read_text()
        panic = re.search(r"^Panic#.*?(?=^Oops#|\Z)", kept, re.MULTILINE | re.DOTALL)[0]
        self.assertRegex(panic, r"(?s)Call [Tt]race:.*param_attr_store.*Kernel panic")
        self.assertNotRegex(kept, r"cpuflight: \w{8} ")

    def test_the_parameter(self):
        self.assertIn("give 0, or a size from 4K to 24K", self.step("too-much").ours)
        self.assertRegex(self.said("armed"), r"(?s)\nconsole: armed\n.*\n16384\Z")
        self.assertEqual(len(re.findall(r"cpuflight: \w{8} t\d+/512 ", self.console)), 512)


class X86(Console, GuestTest):
    pass


class Trbe(Console, GuestTest):
    machine, kernel = TRBE, "6.12"


class Etr(Console, GuestTest):
    machine = ETR


if __name__ == "__main__":
    ktap.main()
