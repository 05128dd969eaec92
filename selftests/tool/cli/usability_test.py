#!/usr/bin/env python3
# SPDX-License-Identifier: GPL-2.0-or-later
"""Help, suggestions, completion, and what happens on a terminal or a closed pipe."""

import os
import re
import shlex
import signal
import subprocess
import time

from harness import CHECKOUT, ktap, tool
from harness.fixtures import Fixtures
from harness.terminal import Terminal
from harness.tool import ToolTest

COLOUR = r"\x1b\[[\d;]*m"


class Words(Fixtures, ToolTest):
    def commands(self):
        return re.findall(r"^  (\w+) ", self.output("--help"), re.MULTILINE)

    def options(self, command):
        return set(re.findall(r" (--[a-z-]+)", self.output(command, "--help").split("Example")[0]))

    def test_every_command_has_examples_that_parse(self):
        self.assertEqual(self.commands(),
                         "status report why incidents show stat object gdbserver run save export "
                         "import collect selftest".split())
        for command in self.commands():
            text = self.output("help", command)
            examples = re.findall(rf"cpuflight ({command}\b[^&\n]*)", text.split("\nExample")[1])
            self.assertTrue(examples)
            for example in examples:
                ours = shlex.split(example.partition(" -- ")[0])
                self.assertEqual(self.output(*ours, "--help"), text)

    def test_the_manual_page_has_every_command_and_option(self):
        page = (CHECKOUT / "Documentation/man/cpuflight.1").read_text().replace("\\-", "-")
        for command in self.commands():
            self.assertIn(f"\n.SS {command}\n", page)
            self.assertEqual(self.options(command) - set(re.findall(r"--[a-z-]+", page)), set())

    def test_suggestions(self):
        for args, meant in [(["repot"], "report"), (["SHOW"], "show"),
                            (["show", "--fucntion=a"], "--function"),
                            (["report", "--incidnet"], "--incident")]:
            self.assert_refused(args, f"did you mean {meant}", status=2)
        self.assertNotIn("mean", self.run_tool("show", "--zebra").stderr)

    def test_a_mistyped_function(self):
        result = self.run_tool("show", self.fixture("capture"), "--function", "smash_pad_lable")
        self.assertRegex(result.stderr, r"\A.*no such function.*mean smash_pad_label\?\n"
                                        r".*nothing in the history matches.*\n\Z")

    def test_units_in_either_case(self):
        source = self.fixture("capture")
        self.assertEqual(self.output("show", source, "--last", "20US"),
                         self.output("show", source, "--last", "20us"))

    def complete(self, *words):
        script = (f'. dist/completion.bash; COMP_WORDS=("$@"); COMP_CWORD={len(words)}; '
                  '_cpuflight "$1" "${@: -1}" "${@: -2:1}"; echo "${COMPREPLY[@]}"')
        return set(subprocess.run(["bash", "-c", script, "-", tool.PLAIN, *words], cwd=CHECKOUT,
                                  check=True, text=True, stdout=subprocess.PIPE).stdout.split())

    def test_completion(self):
        self.assertEqual(self.complete("s"), {"status", "show", "stat", "save", "selftest"})
        self.assertEqual(self.complete("show", "vmcore", "--l"), {"--level", "--last"})
        self.assertEqual(self.complete("save", "--o"), {"--output"})
        self.assertEqual(self.complete("show", "--level", "=", "b"), {"branches"})
        self.assertEqual(self.complete("export", "--format", ""),
                         {"perf", "perfetto", "chrome", "raw"})
        self.assertEqual(self.complete("show", "--cpu", ""), set())
        self.assertEqual(self.complete("run", "--errno", "einv"), {"EINVAL"})
        self.assertIn("chmod", self.complete("run", "--", "chm"))
        for command in self.commands():
            self.assertLessEqual(self.options(command), self.complete(command, "--"))


class Screen(Fixtures, ToolTest):
    def terminal(self, *command, **env):
        base = {name: value for name, value in os.environ.items()
                if name not in ("NO_COLOR", "PAGER", "CPUFLIGHT_PAGER")}
        base |= tool.SANITIZERS | {"TERM": "xterm"}
        return self.enterContext(Terminal(command, base | env))

    def seen(self, *args, **env):
        terminal = self.terminal(self.tool, *args, **env)
        text = terminal.rest()
        self.assertEqual(terminal.status, 0, text)
        # A slow machine may get as far as the progress bar.
        return text.rpartition("\r\x1b[K")[2]

    def test_colour_adds_nothing_else_and_can_be_refused(self):
        args = "report", self.fixture("trbe"), "--no-pager"
        plain, coloured = self.output(*args), self.seen(*args)
        self.assertRegex(coloured, COLOUR)
        self.assertEqual(re.sub(COLOUR, "", coloured), plain)
        self.assertEqual(self.seen(*args, NO_COLOR="1"), plain)
        self.assertEqual(self.seen(*args, NO_COLOR=""), coloured)
        self.assertEqual(self.seen(*args, TERM="dumb"), plain)
        self.assertNotRegex(self.seen(*args, "--format", "json"), COLOUR)

    def test_the_pager(self):
        args = "report", self.fixture("trbe")
        plain, pager = self.output(*args), "sleep 0.2; sed 's/^/> /'"
        paged = "".join(f"> {line}\n" for line in plain.splitlines())
        self.assertEqual(self.seen(*args, NO_COLOR="1", PAGER=pager), paged)
        self.assertEqual(self.seen(*args, NO_COLOR="1", PAGER="false", CPUFLIGHT_PAGER=pager),
                         paged)
        self.assertEqual(self.seen(*args, "--no-pager", NO_COLOR="1", PAGER=pager), plain)
        self.assertEqual(self.seen(*args, NO_COLOR="1", PAGER=""), plain)
        self.assertEqual(self.output(*args, env={"PAGER": pager}), plain)

    def test_leaving_the_pager_is_quiet(self):
        terminal = self.terminal(self.tool, "show", self.fixture("trbe"), "--level", "insns",
                                 NO_COLOR="1", PAGER="head -n 1")
        self.assertEqual(terminal.rest().rpartition("\r\x1b[K")[2], "CPU 0\n")

    def test_a_closed_pipe_is_quiet(self):
        source = self.fixture("trbe")
        for args in (["show", source], ["save", source, "-o", "-"], ["--help"],
                     ["export", source, "--format", "chrome", "-o", "-"]):
            for restore in True, False:     # Python ignores the signal, as some parents do
                reader, writer = os.pipe()
                os.close(reader)
                result = self.run_tool(*args, stdout=writer, restore_signals=restore)
                os.close(writer)
                self.assertEqual((result.returncode, result.stderr), (-signal.SIGPIPE, ""))

    def test_long_work_has_a_bar_that_goes_away(self):
        """The work is made long by a source that is slow to come."""
        data, slow = self.fixture("trbe").read_bytes(), self.tmp / "slow"
        os.mkfifo(slow)
        terminal = self.terminal(self.tool, "stat", slow, "--by", "thread", "--no-pager",
                                 NO_COLOR="1")
        with open(slow, "wb") as pipe:
            time.sleep(0.6)
            pipe.write(data)
        bars, _, table = terminal.rest().rpartition("\r\x1b[K")
        self.assertRegex(bars, r"\A(\r\x1b\[KDecoding \[[# ]+\] +\d+%)+\Z")
        self.assertEqual(table, self.output("stat", self.tmp / "trbe", "--by", "thread"))

    def test_a_capture_is_not_for_a_terminal(self):
        self.assertIn("not for a terminal",
                      self.terminal(self.tool, "save", self.fixture("trbe"), "-o", "-").rest())


if __name__ == "__main__":
    ktap.main()
