#!/usr/bin/env python3
# SPDX-License-Identifier: GPL-2.0-or-later
"""Calls between the folders of tools/lib go one way."""

import re
import unittest

from harness import CHECKOUT, ktap
from lint.lint_test import files

LAYERS = ["base", "capture", "source", "decode", "analysis", "view", "export", "preflight"]


class Layers(unittest.TestCase):
    def test_a_layer_of_the_library_includes_only_earlier_ones(self):
        self.assertEqual([(name, layer) for name in files("tools/lib")
                          for layer in re.findall(r'include "(\w+)/', (CHECKOUT / name).read_text())
                          if LAYERS.index(layer) > LAYERS.index(name.split("/")[2])], [])


if __name__ == "__main__":
    ktap.main()
