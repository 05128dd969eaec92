#!/usr/bin/env python3
# SPDX-License-Identifier: GPL-2.0-or-later
"""Includes and calls between the folders of tools/lib go one way."""

import re
import unittest
from pathlib import PurePath

from harness import CHECKOUT, ktap
from lint.lint_test import files

LIBRARY = "tools/lib"

# A folder may use itself and the layers before its own. Folders in one layer are strangers.
LAYERS = ["base", "capture", "dump", "kernel anchor", "source import", "flow packet", "code guest",
          "debuginfo trace", "types", "decode/pt decode/etm", "decode", "stack", "recording",
          "listing stats values", "annotation failure objects", "view", "view/text view/json",
          "export preflight", "gdb"]
RANKS = {folder: rank for rank, layer in enumerate(LAYERS) for folder in layer.split()}

COMMENT = re.compile(r"/\*.*?\*/", re.S)
# A function with a body, or a variable with a value, that other files can link to
DEFINITION = re.compile(r"^(?!static|extern|typedef)\w[^(=\n]*\b(cf_\w+)(?:\([^;{]*\)\n\{| = )",
                        re.M)


def folder_of(name):
    return str(PurePath(name).parent)


def violations(sources):
    """Takes each file's text by its name in the library. A header low down cannot hide a call
    to a function higher up, since a name counts as being where it is defined."""
    code = {name: COMMENT.sub("", text) for name, text in sources.items()}
    homes = {symbol: name for name, text in code.items() for symbol in DEFINITION.findall(text)}
    found = []
    for name, text in code.items():
        own = folder_of(name)
        if own not in RANKS:
            found.append(f"{name} is in no layer")
            continue
        used = {*re.findall(r'#\s*include "(.*)"', text),
                *(homes[word] for word in re.findall(r"(?<!struct )\bcf_\w+", text)
                  if word in homes)}
        found += [f"{name} uses {other}" for other in sorted(used) if folder_of(other) != own
                  and RANKS.get(folder_of(other), len(LAYERS)) >= RANKS[own]]
    return found


class Layers(unittest.TestCase):
    def test_a_folder_uses_only_earlier_layers(self):
        self.assertEqual(violations({name[len(LIBRARY) + 1:]: (CHECKOUT / name).read_text()
                                     for name in files(LIBRARY)}), [])

    def test_an_include_may_lead_only_down(self):
        self.assertEqual(violations({"decode/a.c": '#include "decode/pt/pt.h"'}), [])
        for name, header in [("base/a.c", "capture/capture.h"), ("decode/pt/a.c", "decode/b.h"),
                             ("decode/pt/a.c", "decode/etm/etm.h"), ("base/a.c", "../view/b.h"),
                             ("view/a.c", "b.h")]:
            self.assertEqual(violations({name: f'#include "{header}"'}), [f"{name} uses {header}"])

    def test_a_call_needs_no_include_to_be_found(self):
        for definition in "int cf_high(int a,\n\tint b)\n{\n}", "const struct ops cf_high = {};":
            self.assertEqual(violations({"base/a.c": "\tuse(cf_high);", "view/b.c": definition}),
                             ["base/a.c uses view/b.c"])

    def test_every_folder_needs_a_layer(self):
        for name in "new/a.c", "decode/new/a.c", "a.c":
            self.assertEqual(violations({name: ""}), [f"{name} is in no layer"])


if __name__ == "__main__":
    ktap.main()
