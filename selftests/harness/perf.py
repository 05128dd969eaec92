# SPDX-License-Identifier: GPL-2.0-or-later
"""What Debian's perf makes of the traces that it recorded in a guest."""

import re
import subprocess
from collections import Counter

from lablib import userland

from . import ktap
from .insnlog import InsnLog, difference, only


class Perf:
    def perf_script(self, name, *args):
        """Debian's perf, as the guest has it, but on the host, where it is quicker."""
        self.said(name)
        return subprocess.run([*userland.on_host(userland.root(), "perf"), "script", "-f",
                               "-i", self.out / f"{name}.data", *args],
                              check=True, capture_output=True, text=True, timeout=120).stdout

    def branches(self, name, *args):
        """How often a branch went from one function to another."""
        script = self.perf_script(name, "--itrace=be", "-F", "ip,sym,addr", *args)
        self.assertNotIn("instruction trace error", script)
        return Counter(re.findall(r"^ *\w+ (\S+) => +\w+ (\S+)", script, re.MULTILINE))

    def assert_perf_saw_the_reads(self, name):
        """Those of lib.sh's READS. On arm64, perf decodes no module that lies below the kernel."""
        self.assertTrue(self.branches(name)["vfs_read", "read_zero"])

        mark = f"{self.symbol('read_zero', f'{name}.data/kcore_dir'):x}\n"
        log = InsnLog(self.out, 1)
        decoded, logged = (text[text.index(mark):text.rindex(mark)] for text in (
            self.perf_script(name, "--itrace=i1i", "-F", "ip").replace(" ", ""),
            next(text for text in map(log.text, range(len(log.periods))) if mark in text)))
        self.assertEqual(decoded.count(mark), 99)
        self.assertIsNone(difference(decoded, logged))
        ktap.note(f"perf decodes {decoded.count(chr(10))} instructions, no difference")

    def assert_perf_saw_only_read_zero(self, name):
        """The log has all that ran while the unit was on, in this recording and in others."""
        kallsyms = (self.out / f"{name}.data/kcore_dir/kallsyms").read_text()
        start, end = re.search(r"^(\w+) t read_zero\n(\w+)", kallsyms, re.MULTILINE).groups()
        function = range(int(start, 16), int(end, 16))
        decoded = self.perf_script(name, "--itrace=i1i", "-F", "ip").replace(" ", "")
        self.assertEqual(decoded.count(f"{start}\n"), 100)
        self.assertIn(decoded, only(InsnLog(self.out, 1), function.__contains__,
                                    (function[0], function[-1])))
        ktap.note(f"perf decodes {decoded.count(chr(10))} instructions, no difference")
