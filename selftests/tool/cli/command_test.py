#!/usr/bin/env python3
# SPDX-License-Identifier: GPL-2.0-or-later
"""The command line, the capture format, and files that are not what they should be."""

import fcntl
import os
import random
import resource
import signal
import stat
import struct
import subprocess
from dataclasses import replace

from harness import BUILD, CHECKOUT, capture, ktap
from harness.program import BASE, Program
from harness.pt import stop, sync, tip
from harness.tool import ToolTest

P = Program("""
.globl main, leaf
main:   call leaf
back:   nop
leaf:   ret
""")
TRACE = sync(100, P.main) + tip(P.back) + stop(P.back)
FLOW = f"{P.main:x}\n{P.leaf:x}\n"
KALLSYMS = f"{P.main:x} T main\n{P.leaf:x} t leaf\t[demo]\n{BASE + 64:x} D data\n"
END = capture.Chunk(capture.END, count=0)


class FileTest(ToolTest):
    def file(self, name, data):
        (self.tmp / name).write_bytes(data.encode() if isinstance(data, str) else data)
        return self.tmp / name

    def chunks(self):
        return [capture.system(), capture.trigger(capture.OOPS, 0, 200, capture.thread(1, b"init")),
                *capture.cpu(0, TRACE), *capture.cpu(3, TRACE), *P.chunks(),
                capture.raw(capture.LOG, b"[ 1.0] a secret\n"), END]

    def capture(self, chunks=None, name="capture"):
        return capture.write(self.tmp / name, chunks or self.chunks())


class Usage(FileTest):
    def test_wrong_usage(self):
        for args, cause in [
                (["frobnicate"], "no such command: frobnicate"),
                (["show", "--colour"], "no such option: --colour"),
                (["show", "-x"], "no such option: -x"),
                (["show", "--level"], "--level needs a value"),
                (["show", "--level", "all"], "give calls, branches, insns or switches"),
                (["show", "--format", "xml"], "give text, json or addresses"),
                (["report", "--format", "addresses"], "a report is text or json"),
                (["show", "a", "b"], "unexpected argument: b"),
                *((["show", "--cpu", bad], "give a list of CPUs")
                  for bad in ["", "a", "1,", "3-1", "-1", "8192", "9" * 30]),
                *((["show", "--last", bad], "give a number of lines, or a time")
                  for bad in ["0", "-3", "5km", "ms", "1.5", "nans"]),
                (["save", "x"], "give -o FILE"),
                (["import", "-o", "x"], "give --pt FILE"),
                (["import", "--image", "x"], "give FILE@ADDRESS"),
                (["import", "--image", "x@12g"], "give FILE@ADDRESS"),
                (["import", "--cpu-model", "6-85"], "give FAMILY/MODEL/STEPPING")]:
            with self.subTest(args):
                self.assert_refused(args, cause, status=2)

    def test_choice_of_cpus(self):
        self.assertEqual({record["cpu"] for record in self.records("show", self.capture(),
                                                                   "--cpu", "1-3,7")}, {3})
        self.assert_refused(["show", self.capture(), "--cpu", "1"], "has no such CPU")

    def test_gaps_go_to_standard_error(self):
        path = self.capture([capture.system(), *capture.cpu(0, sync(1, P.main) + tip(8) + tip(9)),
                             *P.chunks(), END])
        result = self.run_tool("show", path, "--level", "insns", "--format", "addresses")
        self.assertEqual((result.returncode, result.stdout, result.stderr),
                         (0, FLOW, "CPU 0: gap (no code) at 0x8\n"))

    def test_output_that_cannot_be_written(self):
        with open("/dev/full", "w") as full:
            self.assert_refused(["show", self.capture()], "No space left", stdout=full)
        self.assert_refused(["save", self.capture(), "-o", "/dev/full"], "No space left")


class BadFiles(FileTest):
    def test_what_is_no_dump(self):
        for name, data, cause in [
                ("empty", b"", "the file is empty"),
                ("short", b"KDUMP", "too short"),
                ("text", b"[ 0.0] Linux version 6.1\n", "neither a vmcore nor"),
                ("program", self.tool.read_bytes(), "an ELF file, but not the dump"),
                ("core", b"\x7fELF\2\1\1" + struct.pack("<9xHHI16xQ16x", 4, 62, 1, 1 << 39),
                 "truncated"),
                ("ftp", self.capture().read_bytes().replace(b"\r\n", b"\n"), "line ends"),
                ("newer", capture.HEADER[:12] + b"\x09\0\0\0", "version 9 needs a newer")]:
            with self.subTest(name):
                self.assert_refused(["report", self.file(name, data)], f"{name}: .*{cause}")
        self.assert_refused(["report", self.tmp / "absent"], "absent: No such file")
        self.assert_refused(["report", self.tmp], "holds no vmcore")

    def test_a_capture_cut_at_any_length(self):
        data = self.capture().read_bytes()
        for length in range(len(capture.HEADER), len(data), 23):
            result = self.run_tool("report", self.file("cut", data[:length]))
            self.assertIn(result.returncode, (0, 1), result.stderr)
            self.assertIn("cpuflight: truncated", result.stderr)

    def test_a_changed_byte_never_changes_the_result_unannounced(self):
        data, report = self.capture().read_bytes(), self.output("report", self.capture())
        for at in random.Random(1).sample(range(len(data)), 100):
            result = self.run_tool("report", self.file(
                "changed", data[:at] + bytes([data[at] ^ 0x10]) + data[at + 1:]))
            self.assertIn(result.returncode, (0, 1), result.stderr)
            if result.stdout != report:
                self.assertRegex(result.stderr, "damaged|truncated|neither a|newer", at)

    def test_nonsense_with_a_good_checksum(self):
        generator = random.Random(2)
        for _ in range(150):
            chunks = self.chunks()
            chunk = generator.choice(chunks[:-1])
            payload = bytearray(chunk.payload)
            for _ in range(4):
                payload[generator.randrange(len(payload))] = generator.choice([0, 1, 0x80, 0xff])
            chunk.payload = bytes(payload)
            result = self.run_tool("report", self.capture(chunks))
            self.assertIn(result.returncode, (0, 1), result.stderr)

    def test_unknown_chunks_and_longer_records_are_skipped(self):
        chunks = [replace(chunk, payload=chunk.payload.ljust(1024, b"\0") + b"new field")
                  if chunk.type in (capture.SYSTEM, capture.CPU) else chunk
                  for chunk in self.chunks()]
        chunks.insert(3, capture.Chunk(999, b"from the future", flags=0x80))
        self.assertEqual(self.output("report", self.capture(chunks, "newer")),
                         self.output("report", self.capture()))

    def test_a_snapshot_and_its_code(self):
        def part(name, *chunks, **system):
            return self.capture([capture.system(**system), *capture.cpu(0, TRACE), *chunks, END],
                                name)

        snapshot = part("snapshot")
        self.assert_refused(["show", snapshot], "holds no code.*give --code")
        self.assert_refused(["show", snapshot, "--code", snapshot], "it holds no code")
        self.assert_refused(["show", snapshot, "--code", part("other", *P.chunks(), boot=b"2")],
                            "from another boot")
        self.assertEqual(self.addresses(snapshot, "--code", part("code", *P.chunks())), FLOW)
        self.assertRegex(
            self.addresses(snapshot, "--code", part("reloaded", *P.chunks(), load=b"2")),
            r"\A.*loaded anew.*\n.*the history is a gap\nCPU 0: gap \(code changed\).*\n\Z")

        def patched(time):
            return capture.array(capture.CHANGES, [capture.change(time, P.leaf, 1)])

        gap = f"{P.main:x}\nCPU 0: gap (code changed) at {P.leaf:#x}\n"
        self.assertEqual(self.addresses(snapshot, "--code",
                                        part("later", *P.chunks(), patched(500))), gap)
        self.assertEqual(self.addresses(part("newer", patched(50)), "--code", self.tmp / "code"),
                         gap)


class Save(FileTest):
    def test_round_trip_through_a_file_and_a_pipe(self):
        saved = self.tmp / "saved"
        self.output("save", self.capture(), "-o", saved)
        self.assertEqual(stat.S_IMODE(saved.stat().st_mode), 0o600)
        self.assertEqual(capture.read(saved)[-1].type, capture.END)

        piped = self.run_tool("save", saved, "-o", "-", text=False).stdout
        self.assertEqual(piped, saved.read_bytes())
        self.assertEqual(self.run_tool("report", "--log", "/dev/stdin", input=piped,
                                       text=False).stdout.decode(),
                         self.output("report", "--log", self.capture()))

    def test_leaving_out_the_log_and_cpus(self):
        self.assertIn("a secret", self.output("report", "--log", self.capture()))
        self.output("save", self.capture(), "--no-log", "--cpu", 3, "-o", self.tmp / "saved")
        chunks = capture.read(self.tmp / "saved")
        self.assertNotIn(capture.LOG, [chunk.type for chunk in chunks])
        self.assertEqual([chunk.id for chunk in chunks if chunk.type == capture.TRACE], [3])

    def test_nothing_is_lost_by_a_slip_or_a_failure(self):
        source = self.capture()
        data = source.read_bytes()
        (self.tmp / "link").symlink_to(source)
        self.assert_refused(["save", source, "-o", self.tmp / "link"], "would replace an input")
        self.assert_refused(["save", self.file("empty", b""), "-o", source], "is empty")
        self.assertEqual(source.read_bytes(), data)
        self.assertEqual(sorted(os.listdir(self.tmp)), ["capture", "empty", "link"])

    def test_running_out_of_room_leaves_the_old_file_and_no_other(self):
        def limit(action):
            signal.signal(signal.SIGXFSZ, action)
            resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
            resource.setrlimit(resource.RLIMIT_FSIZE, (300, 300))

        args = ["save", self.capture(), "-o", self.file("saved", "old")]
        self.assert_refused(args, "File too large", preexec_fn=lambda: limit(signal.SIG_IGN))
        self.assertEqual(self.run_tool(*args, preexec_fn=lambda: limit(signal.SIG_DFL)).returncode,
                         -signal.SIGXFSZ)
        self.assertEqual(sorted(os.listdir(self.tmp)), ["capture", "saved"])
        self.assertEqual((self.tmp / "saved").read_text(), "old")

    def test_a_signal_leaves_no_file(self):
        """The kernel sends the signal itself, the moment that a file is created."""
        source, out = self.capture(), self.tmp / "out"
        out.mkdir()
        for number in signal.SIGINT, signal.SIGTERM, signal.SIGHUP:
            def watch():
                signal.signal(number, signal.SIG_DFL)
                fd = os.open(out, os.O_RDONLY)
                os.set_inheritable(fd, True)
                fcntl.fcntl(fd, fcntl.F_SETSIG, number)
                fcntl.fcntl(fd, fcntl.F_NOTIFY, fcntl.DN_CREATE)

            result = self.run_tool("save", source, "-o", out / "saved", preexec_fn=watch,
                                   close_fds=False)
            self.assertEqual((result.returncode, os.listdir(out)), (-number, []))

    def test_a_build_without_the_vendors_libraries_lacks_only_their_decoders(self):
        subprocess.run(["make", "-s", "-j2", "-C", CHECKOUT, f"O={BUILD}/no-decoder", "LIBIPT=0",
                        "OPENCSD=0", "CFLAGS=-O0", "tools"], check=True, stdout=subprocess.DEVNULL)
        expected = self.output("report", self.capture())
        self.tool = BUILD / "no-decoder/cpuflight"
        self.output("save", self.capture(), "-o", self.tmp / "saved")
        self.assertEqual(self.output("report", self.tmp / "saved"), expected)
        self.assert_refused(["report", self.tmp / "saved", "--decoder", "libipt"],
                            "built without libipt")


class Import(FileTest):
    def args(self, *more):
        return ["import", "--pt", self.file("trace", TRACE), "-o", self.tmp / "imported", *more]

    def imported(self, kallsyms):
        self.output(*self.args("--image", f"{self.file('a@b', P.code[:2])}@{BASE:#x}",
                               "--image", f"{self.file('rest', P.code[2:])}@{BASE + 2:X}",
                               "--kallsyms", self.file("kallsyms", kallsyms),
                               "--cpu-model", "6/85/4"))
        return self.tmp / "imported"

    def test_images_and_symbols(self):
        self.assertEqual(self.addresses(self.imported(KALLSYMS)), FLOW)
        self.assertEqual([(record["cpu"], record["function"], record.get("module"))
                          for record in self.records("show", self.tmp / "imported")],
                         [(0, "main", None), (0, "leaf", "demo")])

    def test_symbols_as_people_save_them(self):
        clean = self.output("show", self.imported(KALLSYMS))
        for text in (KALLSYMS.replace("\n", "\r\n"), KALLSYMS.replace("\n", "  \n\n"),
                     KALLSYMS.replace("\n", "\r"), "\ufeff" + KALLSYMS, KALLSYMS.strip(),
                     "".join(reversed(KALLSYMS.splitlines(keepends=True))),
                     "                 U undefined\n" + KALLSYMS):
            self.assertEqual(self.output("show", self.imported(text)), clean, repr(text))

    def test_bad_inputs(self):
        image = self.file("image", P.code)
        for more, cause in [
                (["--kallsyms", self.file("words", KALLSYMS + "hi there\n")], "line 4: expected"),
                (["--kallsyms", self.file("zeros", "0000000000000000 T main\n")], "as root"),
                (["--kallsyms", self.file("wide", KALLSYMS.encode("utf-16"))], "UTF-16"),
                (["--image", f"{image}@1000", "--image", f"{image}@1001"], "overlap at 0x1001"),
                (["--image", f"{image}@ffffffffffffffff"], "past the last address")]:
            with self.subTest(cause):
                self.assert_refused(self.args(*more), cause)
        self.assert_refused(["import", "--pt", image, "-o", self.tmp / "imported"],
                            "not an Intel PT trace")
        self.assertFalse((self.tmp / "imported").exists())

    def test_a_file_past_the_limit_is_refused_unread(self):
        with open(self.tmp / "huge", "wb") as file:
            file.truncate(5 << 30)
        self.assert_refused(["import", "--pt", self.tmp / "huge", "-o", "-"], "limit of 4096 MiB")


if __name__ == "__main__":
    ktap.main()
