#!/usr/bin/env python3
# SPDX-License-Identifier: GPL-2.0-or-later
"""A console log gives the same report however it was saved, and a gap for each lost line."""

import gzip
import quopri
import random
import re
import textwrap

from harness import capture, console, ktap
from harness.fixtures import Fixtures
from harness.insnlog import invented
from harness.tool import ToolTest

OURS = re.compile(r"cpuflight: \w{8} [dt]\d{3}/\d{3} \w{64} \w{8}")


def prefixed(form):
    return lambda lines: "".join(form.format(line, number=number) + "\n"
                                 for number, line in enumerate(lines)).encode()


def shuffled(lines):
    return random.Random(1).sample(lines * 2, 2 * len(lines))


def wrapped(width, form):
    return lambda lines: prefixed(form)(
        text[at:at + width] for text in (f"[   19.433225] {line}" for line in lines)
        for at in range(0, len(text), width))


plain = prefixed("{}")
FORMS = {
    "dmesg -T": prefixed("[Tue Dec 29 08:00:00 2026] {}"),
    "with the caller": prefixed("[   19.433225][  T123] {}"),
    "syslog": prefixed("Dec 29 08:00:00 cpuflight kernel: [   19.433225] {}#015"),
    "journal": prefixed("2026-12-29T08:00:00+0000 host kernel: \x1b[0;1;31m{}\x1b[0m"),
    "journal as JSON": prefixed('{{"PRIORITY":"0","MESSAGE":"{}"}}'),
    "netconsole": prefixed("0,{number},19433225,-;{}"),
    "a mail's quotation": prefixed("> {}  "),
    "CRLF": prefixed("{}\r"),
    "CR CR LF, and NULs": prefixed("\0{}\r\r"),
    "UTF-16": lambda lines: "\r\n".join(lines).encode("utf-16"),
    "no line ends": lambda lines: "".join(lines).encode(),
    "spaces that do not break": lambda lines: plain(lines).replace(b" ", "\u00a0".encode()),
    "capitals": lambda lines: plain(lines).upper(),
    "wrapped by a terminal": lambda lines: plain(
        part for line in lines for part in textwrap.wrap(f"[   19.433225] {line}", 80)),
    "colour inside": lambda lines: re.sub(rb"(cpuflight:|/|[dt]\d)", b"\x1b[01;31m\x1b[K\\1\x1b(B",
                                          plain(lines)),
    "rows with times": wrapped(80, "[2026-12-29 08:00:00.{number:06}] {}"),
    "rows that are quoted twice": wrapped(72, "> > {}"),
    "rows with initials": wrapped(50, "AB> {}"),
    "rows that split the marker": wrapped(19, "<4>ttyS0 {}\x1b[K\r"),
    "quoted-printable": lambda lines: quopri.encodestring(plain(lines)),
    "gzip": lambda lines: gzip.compress(plain(lines)),
    "among other messages": prefixed("{}\n[   19.4] eth0: link down\ncpuflight: hello"),
    "repeated and reordered": lambda lines: plain(shuffled(lines)),
    "after a line that was cut": lambda lines: plain(line[:50] + line for line in lines),
}


class Logs(Fixtures, ToolTest):
    def setUp(self):
        super().setUp()
        self.code = self.fixture("code")
        self.lines = OURS.findall(self.fixture("console").read_text())

    def args(self, data):
        (self.tmp / "log").write_bytes(data)
        return self.tmp / "log", "--code", self.code

    def decoded(self, lines):
        """What is shown, and the warnings"""
        shown = self.addresses(*self.args(plain(lines)), "--untrimmed").splitlines(keepends=True)
        return ("".join(line for line in shown if not line.startswith("cpuflight:")),
                "".join(line for line in shown if line.startswith("cpuflight:")))

    def test_as_people_save_it(self):
        expected = self.output("show", self.tmp / "console", "--code", self.code)
        self.assertIn("crashtest_null", expected)
        for name, form in FORMS.items():
            self.assertTrue(self.output("show", *self.args(form(self.lines))) == expected, name)

    def test_from_a_pipe_and_saved_as_a_capture(self):
        expected = self.output("report", *self.args(plain(self.lines)))
        self.assertEqual(self.output("report", "/dev/stdin", "--code", self.code,
                                     input=plain(self.lines).decode()), expected)
        self.output("save", *self.args(plain(self.lines)), "-o", self.tmp / "saved")
        self.assertEqual(self.output("report", self.tmp / "saved"), expected)

    def test_a_line_of_trace_that_is_lost_or_garbled_is_a_gap(self):
        whole, generator = self.decoded(self.lines)[0], random.Random(2)
        trace = [line for line in self.lines if " t" in line]
        for victim in *generator.sample(trace[len(trace) // 3:], 6), trace[-1]:
            at = generator.randrange(29, 93)
            garbled = victim[:at] + ("1" if victim[at] == "0" else "0") + victim[at + 1:]
            shown, warnings = self.decoded(line for line in self.lines if line != victim)
            self.assertIn("the log has lost 1 of the 512 lines of trace", warnings)
            self.assertIn("gap (missing trace)", shown)
            self.assertIsNone(invented(shown, re.sub(r"CPU .*\n", "", whole)))
            self.assertTrue(self.decoded(garbled if line == victim else line
                                         for line in self.lines) == (shown, warnings))

    def test_a_line_of_the_description_must_be_lost_twice(self):
        whole = self.decoded(self.lines)
        self.assertTrue(self.decoded(self.lines[40:]) == whole)
        for victim in self.lines[:self.lines.index(self.lines[-1]) + 1:9]:
            result = self.run_tool("show", *self.args(plain(line for line in self.lines
                                                            if line != victim)),
                                   "--level", "insns", "--untrimmed", "--format", "addresses")
            self.assertRegex(result.stderr, r"the log has lost 1 of the \d+ lines that describe")
            self.assertIn(result.returncode, (0, 1))
            self.assertLessEqual(set(result.stdout.split()), set(whole[0].split()))

    def test_of_several_panics_the_last_is_read_and_the_others_are_named(self):
        other = console.lines("d", bytes(64), b"\xab\xcd\xef\x01")
        result = self.run_tool("show", self.args(plain(other + self.lines))[0])
        self.assertRegex(result.stderr, r"\A.*the log's last panic.* lines that have abcdef01\n"
                                        r".*holds no code")

    def test_the_code_chooses_its_own_panic(self):
        other = console.lines("d", bytes(64), b"\xab\xcd\xef\x01")
        self.assertTrue(self.decoded(self.lines + other) == self.decoded(self.lines))

    def test_two_lines_that_contradict_each_other_are_both_lost(self):
        id = bytes.fromhex(self.lines[0].split()[1])
        false = console.lines("t", bytes(512 * console.DATA), id)[400]
        self.assertIn("lost 1 of the 512", self.decoded([*self.lines, false])[1])

    def test_what_cannot_be_read_says_why(self):
        for data, cause in [
                (b"[ 1.0] Kernel panic - not syncing: VFS\n", "nor a log with the lines of"),
                (plain(line[:-1] + "x" for line in self.lines), "none of .* has its checksum"),
                (plain(line for line in self.lines if " t" in line), "all of the lines that desc"),
                (plain(console.lines("d", bytes(1), id.to_bytes(4, "big"))[0] for id in range(257)),
                 "limit of 256 panics")]:
            self.assert_refused(["report", *self.args(data)], cause)

    def test_a_description_that_claims_to_be_only_code(self):
        lines = console.lines("d", capture.pack(
            chunk for chunk in capture.read(self.code)
            if chunk.type in (capture.SYSTEM, capture.NOTES, capture.END)))
        self.assert_refused(["report", *self.args(plain(lines))], "describe no CPU")

    def test_a_file_past_the_limit_is_not_read(self):
        with open(self.tmp / "huge", "wb") as file:
            file.truncate(1 << 40)
        self.assert_refused(["report", self.tmp / "huge"], "limit of 256 MiB for a console log")


if __name__ == "__main__":
    ktap.main()
