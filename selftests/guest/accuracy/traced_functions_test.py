#!/usr/bin/env python3
# SPDX-License-Identifier: GPL-2.0-or-later
"""A function that is traced or patched keeps its place in the tree, and so does what follows it."""

from itertools import takewhile

from harness import ktap, tool
from harness.guest import TRBE, GuestTest
from harness.insnlog import InsnLog, difference


class X86(GuestTest):
    scenario, kernel = "hooked", "6.12"
    tool = tool.DIFFERENTIAL
    append = "quiet"
    ways = ["plain", "kretprobe", "fprobe", "function_graph", "fentry", "fexit", "livepatch"]

    @classmethod
    def setUpClass(cls):
        cls.options = ["--insn-log", "--dump", "none", "--append", cls.append]
        cls.variables = f"ways='{' '.join(cls.ways)}'"
        super().setUpClass()

    def test_the_instructions_are_those_in_the_log(self):
        for period, way in enumerate(self.ways, -len(self.ways)):
            self.assertIsNone(difference(self.addresses(self.out / way, "--untrimmed"),
                                         InsnLog(self.out, 1).text(period)), way)

    def test_no_branch_is_stray_and_no_call_is_of_padding(self):
        for way in self.ways:
            self.assertEqual([record for record in self.records("show", self.out / way)
                              if record["type"] in ("stray", "gap")
                              or record.get("function", "").startswith("__pfx_")], [], way)

    def tree(self, way):
        """The first call of seq_read_iter, as the depths and names of all that it calls"""
        calls = [(record["depth"], record.get("function")) for record in
                 self.records("show", self.out / way) if record["type"] == "call"]
        at = [name for _, name in calls].index("seq_read_iter")
        return [(depth - calls[at][0], name) for depth, name in
                takewhile(lambda call: call[0] > calls[at][0], calls[at + 1:])]

    def test_the_tree_is_as_without_the_hook(self):
        def around(tree):
            return [call for call in tree if call[1] in
                    ("cmdline_proc_show", "single_stop", "_copy_to_iter", "mutex_unlock")]

        plain = around(self.tree("plain"))
        self.assertGreaterEqual(len(plain), 4)
        for way in self.ways:
            tree = self.tree(way)
            self.assertEqual(around(tree), plain, way)
            self.assertIn("mended_cmdline" if way == "livepatch" else "seq_putc",
                          [name for depth, name in tree if depth in (1, 2)], way)


class X86Stuffed(X86):
    append = "retbleed=force,stuff spectre_v2=retpoline,generic"

    def test_the_kernel_tracks_the_depth_of_calls(self):
        self.assertIn("Stuffing", (self.out / "retbleed").read_text())


class X86On61(X86):
    kernel = "6.1"
    ways = [way for way in X86.ways if way != "fprobe"]


class Trbe(X86):
    machine = TRBE
    ways = ["plain", "kretprobe", "function_graph", "fentry", "fexit"]


if __name__ == "__main__":
    ktap.main()
