# SPDX-License-Identifier: GPL-2.0-or-later
"""The command line of selftests/lab/run."""

import argparse
import re
import subprocess
from pathlib import Path

from .guest import Guest, boot
from .host import CHECKOUT, LabError, say
from .kernel import VERSIONS
from .machine import MACHINES

LAB_FAILED = 125


def _variable(text: str) -> str:
    if not re.match(r"[A-Za-z_]\w*=", text, re.ASCII):
        raise argparse.ArgumentTypeError(f"{text}: give NAME=VALUE")
    return text


def _parse() -> Guest:
    parser = argparse.ArgumentParser(
        description="Run a shell script as root in a guest with emulated trace hardware.",
        epilog="The exit status is the script's, 0 for a crash whose vmcore was saved, "
               f"or {LAB_FAILED} if the lab itself failed.",
        argument_default=argparse.SUPPRESS)
    add = parser.add_argument
    add("--machine", choices=MACHINES, help=f"default: {Guest.machine}")
    add("--hardware", type=lambda text: text.split(","), metavar="LIST",
        help="variants of the machine, such as vhe,idle-loss")
    add("--kernel", choices=VERSIONS, help=f"Debian's kernel (default: {Guest.kernel})")
    add("--cpus", type=int, metavar="N", help=f"default: {Guest.cpus}")
    add("--memory", type=int, metavar="MB", help=f"default: {Guest.memory}")
    add("--append", action="append", metavar="TEXT",
        help="more for the kernel's command line; may be repeated")
    add("--cpu-flags", metavar="LIST", help="QEMU CPU flags, such as +la57 or -intel-pt")
    add("--dump", metavar="ARGS", help="makedumpfile's options, 'raw' for a copy of /proc/vmcore, "
                                       "'none' for no kdump, or 'qemu' or 'qemu-zlib' for the "
                                       f"hypervisor's dump instead (default: {Guest.dump})")
    add("--file", type=Path, action="append", dest="files", metavar="FILE",
        help="a file for the script's working directory; may be repeated")
    add("--module", type=Path, action="append", dest="modules", metavar="DIR",
        help="an out-of-tree module's source: it is built for the guest's kernel and put, not "
             "loaded, in the working directory; may be repeated")
    add("--set", type=_variable, action="append", dest="variables", metavar="NAME=VALUE",
        help="a variable for the script's environment; may be repeated")
    add("--threads", action="store_true",
        help="give each CPU a thread of the host, for races; time is then the host's too")
    add("--insn-log", action="store_true", help="log executed instructions to DIR/cpuN.insns")
    add("--count-pauses", action="store_true",
        help="with --insn-log, count the instructions of each pause in DIR/cpuN.pauses")
    add("--register-log", action="store_true",
        help="log the registers before the last traced instructions to DIR/cpuN.registers")
    add("--resets", type=int, metavar="N",
        help="so many times, if the guest resets itself or says 'lab: hung', boot it again with "
             "its RAM as it is, and run the script again")
    add("--listener", type=int, metavar="PORT",
        help="give the guest an eth0, whose frames go to this UDP port on loopback")
    add("--timeout", type=float, metavar="SECONDS", help=f"default: {Guest.timeout}")
    add("--out", type=Path, required=True, metavar="DIR",
        help="receives console.log, the guest's /out, and vmcore")
    add("script", type=Path, metavar="SCRIPT")
    guest = Guest(**vars(parser.parse_args()))
    for file in [guest.script, *guest.files]:
        if not file.is_file():
            parser.error(f"{file}: no such file")
    for directory in guest.modules:
        if not any((directory / name).is_file() for name in ("Kbuild", "Makefile")):
            parser.error(f"{directory}: not a directory with a Kbuild file or a Makefile")
    return guest


def main() -> int:
    guest = _parse()
    try:
        subprocess.run([CHECKOUT / "scripts/install-deps", "tools", "lab"], check=True)
        return boot(guest)
    except (LabError, OSError, subprocess.CalledProcessError) as error:
        say(str(error))
        return LAB_FAILED
