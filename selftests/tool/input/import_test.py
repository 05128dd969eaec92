#!/usr/bin/env python3
# SPDX-License-Identifier: GPL-2.0-or-later
"""import --opencsd, on snapshots as people save them, and on bad ones."""

import os

from harness import etm, ktap, tool
from harness.program import ARM64, BASE, Program
from harness.tool import ToolTest

P = Program(".globl main, leaf\nmain: bl leaf\nnop\nleaf: ret\n", ARM64)
TRACE = etm.sync(1, P.main) + etm.atoms("ee")
FLOW = f"{P.main:x}\n{P.leaf:x}\n"
SETTINGS = {
    "snapshot.ini": "[snapshot]\nversion=1.0\n[device_list]\ndevice0=core.ini\ndevice1=etm.ini\n"
                    "[trace]\nmetadata=trace.ini\n",
    "trace.ini": "[trace_buffers]\nbuffers=buffer0\n[buffer0]\nname=ETR\nfile=trace.bin\n"
                 "format=coresight\n[source_buffers]\nETM_5=ETR\n"
                 "[core_trace_sources]\ncpu_5=ETM_5\n",
    "core.ini": "[device]\nname=cpu_5\nclass=core\n[dump1]\nfile=code/text.bin\n"
                f"address={BASE:#x}\noffset=4\nlength={len(P.code)}\n",
    "etm.ini": "[device]\nname=ETM_5\ntype=ETM4\n[regs]\nTRCCONFIGR(0x004)=0x801\n"
               "TRCTRACEIDR(0x010)=0x10\nTRCIDR10=0\nTRCIDR0=0x28000ea1\nTRCIDR1=0x4100f430\n"
               "TRCIDR2=0x1088\n",
}


class Snapshots(ToolTest):
    def snapshot(self, edit=lambda text: text, encoding="utf-8"):
        folder = self.tmp / "snap shot"
        (folder / "code").mkdir(parents=True, exist_ok=True)
        (folder / "code/text.bin").write_bytes(b"junk" + P.code + b"junk")
        (folder / "trace.bin").write_bytes(etm.frames((0x10, TRACE), (0x11, b"other")))
        for name, text in SETTINGS.items():
            (folder / name).write_bytes(edit(text).encode(encoding))
        return folder

    def flow(self, folder):
        self.output("import", "--opencsd", folder, "-o", self.tmp / "capture")
        return self.addresses(self.tmp / "capture", "--cpu", 5)

    def test_with_symbols(self):
        (self.tmp / "map").write_text(f"{P.main:x} T main\n{P.leaf:x} t leaf\n")
        self.output("import", "--opencsd", f"{self.snapshot()}/", "--kallsyms", self.tmp / "map",
                    "-o", self.tmp / "capture")
        self.assertEqual(tool.functions(self.records("show", self.tmp / "capture"), 5),
                         ["main", "leaf"])

    def test_as_people_save_them(self):
        for name, edit in {
                "clean": lambda text: text,
                "Windows": lambda text: "\ufeff" + text.replace("\n", "\r\n").replace("/", "\\"),
                "old Mac": lambda text: text.replace("\n", "\r"),
                "spaces": lambda text: text.replace("=", " = ").replace("\n", " \n\t"),
                "comments": lambda text: "# a\n" + text.replace("\n", " ; b\n\n"),
                "quotes": lambda text: text.replace("trace.bin", '"trace.bin"'),
                "case": lambda text: text.replace("[device]", "[Device]").replace("TRC", "trc"),
                "Arm DS": lambda text: text.replace("(0x004)", "(id:0x4,size:32)")
                .replace("TRCIDR1=", "TRCIDR1(size:32)="),
                "no last line end": str.rstrip}.items():
            self.assertEqual(self.flow(self.snapshot(edit)), FLOW, name)

    def test_each_session_of_a_core_is_kept(self):
        folder = self.snapshot(lambda text: text.replace("etm.ini\n", "etm.ini\ndevice2=2.ini\n")
                               .replace("cpu_5=ETM_5\n", "cpu_5=ETM_5\ncpu_5=second\n[buffer1]\n"
                                        "name=later\nfile=2.bin\nformat=source_data\n")
                               .replace("=ETR\n[", "=ETR\nsecond=later\n["))
        (folder / "2.ini").write_text(SETTINGS["etm.ini"].replace("ETM_5", "second"))
        (folder / "2.bin").write_bytes(etm.sync(9, P.leaf) + etm.atoms("e"))
        result = self.run_tool("import", "--opencsd", folder, "-o", self.tmp / "capture")
        self.assertRegex(result.stderr, r"\A.*another session of trace, which is CPU 6 here\n\Z")
        self.assertEqual([self.addresses(self.tmp / "capture", "--cpu", cpu) for cpu in (5, 6)],
                         [FLOW, f"{P.leaf:x}\n"])

    def assert_import_refused(self, folder, cause):
        self.assert_refused(["import", "--opencsd", folder, "-o", self.tmp / "capture"], cause)
        self.assertFalse((self.tmp / "capture").exists())

    def test_bad_settings(self):
        (self.tmp / "private").write_bytes(bytes(100))
        for old, new, cause in [
                ("metadata=", "data=", r"snapshot.ini: \[trace\] has no metadata"),
                ("[regs]", "[regs", "etm.ini: line 4: expected"),
                ("trace.bin", "lost.bin", "lost.bin: No such file"),
                ("code/text.bin", "../private", "outside the snapshot's directory"),
                ("type=ETM4", "type=PTM1.1", "reads ETM4 and ETE, not PTM1.1"),
                ("type=ETM4", "type=\x1b[2J", r"not \\x1b\[2J"),
                ("type=ETM4", "type=ETE", "has no TRCDEVARCH"),
                ("TRCIDR1=", "TRCIDR11=", "has no TRCIDR1"),
                ("=0x801", "=0801", "TRCCONFIGR: give a decimal number"),
                ("=0x801", "=80c", "TRCCONFIGR: give a decimal number"),
                ("offset=4", "offset=40", "shorter than its offset and length"),
                ("format=coresight", "format=dstream", "give coresight or source_data"),
                ("ETM_5=ETR", "ETM_5=ETB", "no buffer is named ETB"),
                ("cpu_5=", "cpu_6=", "no device in snapshot.ini is named cpu_6"),
                ("ETM_5=ETR", "", "ties no core"),
                ("class=core\n", "a=1\n" * 5000, "limit of 4096 keys")]:
            with self.subTest(cause):
                self.assert_import_refused(self.snapshot(lambda text: text.replace(old, new)),
                                           cause)

    def test_a_small_snapshot_cannot_stand_for_gigabytes(self):
        dumps = "".join(f"[dump_{i}]\nfile=big\naddress={i << 20}\n" for i in range(1000))
        folder = self.snapshot(lambda text: text.replace("[dump1]", dumps + "[dump1]"))
        (folder / "big").write_bytes(bytes(100000))
        self.assert_import_refused(folder, "limit of .* for files of this size")

        self.snapshot(lambda text: text.replace("class=core\n", "a=1\n" * 4000)
                      .replace("device0=core.ini\n", "device0=core.ini\n" * 1000))
        self.assert_import_refused(folder, "limit of .* for files of this size")

    def test_a_pipe_is_not_waited_for(self):
        folder = self.snapshot(lambda text: text.replace("trace.bin", "pipe"))
        os.mkfifo(folder / "pipe")
        self.assert_import_refused(folder, "pipe: not a regular file")

    def test_what_is_no_snapshot(self):
        self.assert_import_refused(self.tmp / "nowhere", "nowhere: No such file")
        self.assert_import_refused(self.tmp, "snapshot.ini: No such file")
        self.assert_import_refused(self.snapshot(encoding="utf-16"), "save it as UTF-8")

    def test_the_output_does_not_replace_an_input(self):
        folder = self.snapshot()
        self.assert_refused(["import", "--opencsd", folder, "-o", folder / "trace.bin"],
                            "would replace an input")
        self.assertEqual(self.flow(folder), FLOW)

    def test_wrong_usage(self):
        self.assert_refused(["import", "--opencsd", "a", "--pt", "b", "-o", "c"], "or else", 2)
        self.assert_refused(["import", "--opencsd", "a", "--image", "b@0", "-o", "c"],
                            "for --pt", 2)


if __name__ == "__main__":
    ktap.main()
