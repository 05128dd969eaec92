#!/usr/bin/env python3
# SPDX-License-Identifier: GPL-2.0-or-later
"""The module's calls go one way: from a layer to those below it, and never round a circle."""

import re
import unittest
from graphlib import CycleError, TopologicalSorter

from harness import CHECKOUT, ktap
from lablib.kernel import LINTED, Kernel
from lablib.machine import ARCHES
from lint.lint_test import files

# From the bottom up. The files in module/ itself stand on top.
LAYERS = ["core", "mem", "text", "recorder", "hw", "events", ""]


def level(name):
    folder, slash, _ = name.removeprefix("module/").partition("/")
    return LAYERS.index(folder if slash else "")


def uses(symbols):
    """For each object, the others whose functions or data it needs. It reads nm's output."""
    found = re.findall(r"^(\S+): (\S+) ([A-Z])", symbols, re.MULTILINE)
    owners = {symbol: name for name, symbol, kind in found if kind != "U"}
    graph = {name: set() for name, _, _ in found}
    for name, symbol, kind in found:
        if kind == "U" and symbol in owners:
            graph[name].add(owners[symbol])
    return graph


def faults(graph):
    upward = [f"{name} uses {other}" for name, others in graph.items() for other in others
              if level(other) > level(name)]
    try:
        TopologicalSorter(graph).prepare()
    except CycleError as error:
        return [*upward, f"a cycle: {' '.join(error.args[1])}"]
    return upward


class Layers(unittest.TestCase):
    def test_no_file_uses_a_higher_layer_or_is_in_a_cycle(self):
        """The objects show inline functions and macros too."""
        for arch in ARCHES:
            graph = uses(Kernel(LINTED[-1], arch).our_symbols())
            self.assertIn("module/recorder/control.o", graph["module/main.o"])
            self.assertEqual(faults(graph), [])

    def test_both_would_be_noticed(self):
        self.assertEqual(faults(uses("module/mem/a.o: f U\nmodule/text/b.o: f T 0 1\n")),
                         ["module/mem/a.o uses module/text/b.o"])
        self.assertRegex(*faults(uses("module/a.o: f U\nmodule/a.o: g T 0 1\n"
                                      "module/b.o: g U\nmodule/b.o: f D 0 1\n")), "a cycle")

    def test_no_file_includes_a_higher_layers_header(self):
        self.assertEqual([(name, header) for name in files("module")
                          for header in re.findall(r'#include "(\w+/.*)"',
                                                   (CHECKOUT / name).read_text())
                          if level(header) > level(name)], [])

    def test_each_shared_function_has_a_comment(self):
        self.assertEqual([function for name in files("module/*.c")
                          for text in [(CHECKOUT / name).read_text()]
                          for function in re.findall(r"^(?!static)\w.*?\b(cf_\w+)\([^;]*?\n{",
                                                     text, re.MULTILINE)
                          if f"/**\n * {function}() - " not in text], [])


if __name__ == "__main__":
    ktap.main()
