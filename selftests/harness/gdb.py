# SPDX-License-Identifier: GPL-2.0-or-later
"""Runs the real gdb and the real drgn on a recording, and speaks gdb's protocol without gdb."""

import os
import re
import shlex
import subprocess
import textwrap

from . import CHECKOUT
from .tool import SANITIZERS

GUIDE = CHECKOUT / "Documentation/guides/gdb.rst"


def frame(packet):
    data = packet if isinstance(packet, bytes) else packet.encode()
    return b"$%s#%02x" % (data, sum(data) % 256)


def monitor(command):
    return f"qRcmd,{command.encode().hex()}"


def replies(output):
    """Each is paired with the text for the user that came before it."""
    found, text = [], ""
    for data, checksum in re.findall(rb"\$([^#$]*)#(..)", output):
        assert sum(data) % 256 == int(checksum, 16), data
        reply = re.sub(rb"(?s)}(.)", lambda pair: bytes([pair[1][0] ^ 0x20]), data).decode()
        if re.fullmatch("O(..)+", reply):
            text += bytes.fromhex(reply[1:]).decode("ascii")
        else:
            found.append((reply, text))
            text = ""
    return found


def from_guide(name):
    """The block of code that has this name in the manual"""
    block = re.search(rf"   :name: {name}\n\n((?:   .*\n|\n)+)", GUIDE.read_text())
    return textwrap.dedent(block[1])


class Debuggers:
    """For a ToolTest. Both find the tool on the PATH, as a user's would."""

    def run_debugger(self, *command, **options):
        (self.tmp / "bin").mkdir(exist_ok=True)
        if not (self.tmp / "bin/cpuflight").exists():
            (self.tmp / "bin/cpuflight").symlink_to(self.tool)
        environment = {"PATH": f"{self.tmp}/bin:{os.environ['PATH']}", "DEBUGINFOD_URLS": "",
                       "PYTHONPATH": CHECKOUT / "tools/python", "TMPDIR": self.tmp}
        result = subprocess.run(command, env=os.environ | SANITIZERS | environment, text=True,
                                stdin=subprocess.DEVNULL, stdout=subprocess.PIPE,
                                stderr=subprocess.STDOUT, timeout=900, **options)
        self.assertEqual(result.returncode, 0, result.stdout[-3000:])
        self.assertNotRegex(result.stdout, "Sanitizer|runtime error|packet error|internal.error")
        self.assertEqual(list(self.tmp.glob("cpuflight-*")), [])
        return result.stdout

    def gdb_script(self, script, *arguments, **options):
        """A script ends at its first error, and gdb then fails."""
        (self.tmp / "script.gdb").write_text(script)
        return self.run_debugger("gdb-multiarch", "-nx", "-batch", "-iex",
                                 "set backtrace limit 100", "-x", self.tmp / "script.gdb",
                                 *arguments, **options)

    def gdb(self, source, commands, *options, program=()):
        """What each of the commands prints"""
        server = shlex.join(map(str, ["cpuflight", "gdbserver", source, *options]))
        output = self.gdb_script("".join(f"{command}\necho ==\\n\n" for command
                                         in [f"target remote | {server}", *commands]), *program)
        return output.split("==\n")[1:-1]

    def python(self, script, *arguments, **options):
        """Debian's, which has drgn"""
        return self.run_debugger("/usr/bin/python3", "-B", "-c", textwrap.dedent(script),
                                 *arguments, **options)


def functions_of(backtrace):
    return re.findall(r"^#\d+ +(?:0x\w+ in )?([\w?]+)", backtrace, re.MULTILINE)
