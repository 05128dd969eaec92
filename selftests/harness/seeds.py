# SPDX-License-Identifier: GPL-2.0-or-later
"""First inputs for the fuzz targets, in the forms that selftests/fuzz/ describes."""

import hashlib
import re
import struct
import sys
import unittest
from pathlib import Path
from unittest import mock

from . import capture, dump, etm, pt, tool
from .program import ARM64, BASE, Program

MARK = b"\xfc<->"
KEEP_COUNT, COMPRESS = 1, 2
MAX_SIZE = 8192
END = capture.Chunk(capture.END, count=0)
TESTS = ["tool.decode.pt_test", "tool.decode.etm_test", "tool.decode.guest_filter_test",
         "tool.analysis.calls_test", "tool.analysis.hangs_test", "tool.analysis.only_modules_test",
         "tool.analysis.paths_test", "tool.analysis.objects_test", "tool.input.paging_test",
         "tool.input.damage_test", "tool.analysis.thread_counters_test"]
GDB_SESSIONS = [
    "qSupported:a+\n -$g#00\nQStartNoAckMode\nqOffsets\nHg1\nT1\ng\np10\n?\nX0,0:\nqC\nD",
    "\n".join(f"qXfer:{name}:0,fff" for name in (
        "features:read:target.xml", "threads:read:", "exec-file:read:", "libraries:read:")),
    f"Z0,{BASE:x},1\nZ4,{BASE:x},8\nbc\nm{BASE:x},9\nvCont;s:1;c\nHc1\nbs\ns\nz0,{BASE:x},1\nc",
    "\n".join(f"qRcmd,{line.hex()}" for line in (
        b"registers", b"where", b"certain on", b"goto -1ns 0", b"memory %x 9" % BASE))]


def chunks(items, wishes=0):
    return MARK.join(item.pack()[:28] + struct.pack("<I", wishes) + item.payload for item in items)


def sparse(data, incident=False, in_pieces=False):
    """The last byte is always there, to give the file its size."""
    runs = re.finditer(rb"(?s)[^\0](?:\0{0,40}[^\0])*\0{0,8}|.\Z", data)
    return (bytes([incident | in_pieces << 1])
            + MARK.join(struct.pack("<I", run.start()) + run[0] for run in runs))


def imports(program):
    kallsyms = f"{BASE:x} T main\n{BASE + 8:x} t leaf\t[demo]\r\n    U undefined\n".encode()
    unit = ("[device]\nname=ETM_{0}\ntype={1}\n[regs]\nTRCCONFIGR(0x004)=0x801\nTRCDEVARCH=1\n"
            "TRCTRACEIDR=0x1{0}\nTRCIDR0=0x28000ea1\nTRCIDR1=0x4100f430\nTRCIDR2=0x1088\n")
    core = "[device]\nname={0}\n[dump1]\nfile=\"text.bin\"\naddress=0x1000\noffset=4\nlength=4\n"
    settings = [
        "[device_list]\na=core.ini\nb=etm.ini\nc=core2.ini\nd=etm2.ini\n[trace]\n"
        "metadata=trace.ini\n",
        "[buffer0]\nname=ETR\nfile=trace.bin\nformat=coresight\n[source_buffers]\nETM_0=ETR\n"
        "ETM_1=ETR\n[core_trace_sources]\ncpu_5=ETM_0\nbig=ETM_1\n",
        core.format("cpu_5"), unit.format(0, "ETM4"), core.format("big"), unit.format(1, "ETE")]
    files = [kallsyms, pt.sync(1, BASE), program.code]
    return [MARK.join(files), MARK.join(files + [text.encode() for text in settings])]


def made_up():
    """A few for each target, which all get through it."""
    x86 = Program(".globl main, leaf\nmain: call leaf\nback: nop\nleaf: ret\n")
    arm = Program(".globl main, leaf\nmain: bl leaf\nnop\nleaf: ret\n", ARM64)
    trace = pt.sync(100, x86.main) + pt.tip(x86.back) + pt.stop(x86.back)
    who, changes = capture.thread(1, b"init"), [capture.change(5, x86.leaf, 1)]
    snapshot = [capture.system(), capture.trigger(capture.OOPS, 0, 200, who),
                *capture.cpu(0, trace),
                capture.array(capture.SWITCHES, [capture.switch(50, who, 1)]),
                capture.array(capture.CHANGES, changes)]
    whole = [*snapshot, *x86.chunks(), capture.raw(capture.LOG, b"[ 1.0] a line\n"), END]
    history = (capture.History().patched(5, x86.back, b"\x90", capture.MARKED)
               .freed(300, x86.leaf, b"\xc3", b"gone", [(0, b"was")]).loaded(400, x86.leaf, 1))
    changing = [*snapshot[:-1], *history.chunks(), *x86.chunks(),
                capture.array(capture.BUILDS, [capture.build(b"")]), END]
    framed = [capture.system(arch=capture.ARM64),
              *etm.stream(etm.frames((1, etm.sync(1, arm.main) + etm.atoms("ee")))),
              capture.Chunk(capture.CPU, etm.cpu_record(flags=etm.FRAMED)), *arm.chunks(), END]
    kernel = dump.Kernel(x86, [trace, trace], ring_pages=2, head=16, changes=changes,
                         incident=capture.pack([*snapshot, END]))
    return {
        "capture": [chunks(whole), chunks(whole, COMPRESS), chunks(whole[:-2], KEEP_COUNT),
                    chunks(changing)],
        "dump": [*map(sparse, kernel.forms().values()), sparse(kernel.elf(), incident=True),
                 sparse(kernel.elf(), in_pieces=True)],
        "import": imports(arm),
        "log": [trace + MARK + chunks([item for item in snapshot if item.type != capture.TRACE] +
                                      [END])],
        "options": [b"0,4-7", b"1.5ms", b"12", b"insns", b"a@b@0x1000", b"6/85/4",
                    b"[ 1.5],2us"],
        "pt": [bytes([choice]) + chunks(changing if choice % 2 else whole)
               for choice in range(0, 256, 31)],
        "etm": [bytes([choice]) + chunks(framed) for choice in range(0, 256, 31)],
        "gdb": [session.encode() + MARK + chunks(items) for items in (whole, framed)
                for session in GDB_SESSIONS],
    }


def from_tests():
    """The files that the quick tests give to the tool, which between them reach most of it."""
    seeds = {"capture": [], "dump": [], "pt": [], "etm": []}
    run_tool = tool.ToolTest.run_tool

    def take(path):
        data = path.read_bytes()
        if not data.startswith(capture.HEADER):
            seeds["dump"].append(sparse(data))
        elif data.endswith(END.pack()):
            items = capture.read(path)
            is_pt = any(item.type == capture.CPU and item.payload[8] == 1 for item in items)
            seeds["pt" if is_pt else "etm"].append(bytes([len(data) // 8 % 256]) + chunks(items))
            seeds["capture"].append(chunks(items))

    def spy(test, *args, **options):
        for arg in args:
            if isinstance(arg, Path) and arg.is_file() and arg.stat().st_size < 1 << 20:
                try:
                    take(arg)
                except (AssertionError, IndexError, struct.error):
                    pass  # It was damaged on purpose.
        return run_tool(test, *args, **options)

    with mock.patch.multiple(tool.ToolTest, run_tool=spy, tool=tool.PLAIN):
        unittest.defaultTestLoader.loadTestsFromNames(TESTS).run(unittest.TestResult())
    return seeds


def write(directory, seeds):
    for target, inputs in seeds.items():
        (directory / target).mkdir(parents=True, exist_ok=True)
        for data in inputs:
            if len(data) <= MAX_SIZE:
                (directory / target / hashlib.sha1(data).hexdigest()).write_bytes(data)


if __name__ == "__main__":
    write(Path(sys.argv[1]), made_up())
    write(Path(sys.argv[1]), from_tests())
