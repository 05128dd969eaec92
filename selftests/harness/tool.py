# SPDX-License-Identifier: GPL-2.0-or-later
"""Runs the cpuflight command."""

import json
import os
import subprocess
import tempfile
import unittest
from pathlib import Path

from . import BUILD, SELFTESTS

PLAIN = BUILD / "cpuflight"
# These two end at once if a fast decoder differs from its reference: see differential/compare.c.
DIFFERENTIAL = BUILD / "differential"
SANITIZED = BUILD / "sanitized" / "differential"
NOISE = {"DIFFERENTIAL_NOISE": "1"}
# Told apart from the tool's own failures, which are 1.
SANITIZERS = {"ASAN_OPTIONS": "exitcode=99", "UBSAN_OPTIONS": "exitcode=99",
              "LSAN_OPTIONS": f"print_suppressions=0:suppressions={SELFTESTS}/known-leaks"}


def with_unique_keys(pairs):
    record = dict(pairs)
    assert len(record) == len(pairs), f"a key comes twice in {pairs}"
    return record


class ToolTest(unittest.TestCase):
    tool = SANITIZED
    maxDiff = None

    def setUp(self):
        self.tmp = Path(self.enterContext(tempfile.TemporaryDirectory()))

    def run_tool(self, *args, env=None, **options):
        options = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True} | options
        return subprocess.run([self.tool, *map(str, args)], timeout=300,
                              env=os.environ | SANITIZERS | (env or {}), **options)

    def output(self, *args, **options):
        """What a command prints, which must succeed without a word on standard error."""
        result = self.run_tool(*args, **options)
        self.assertFalse(result.returncode or result.stderr,
                         result.stderr or (result.stdout or "")[-99:])
        return result.stdout

    def records(self, *args):
        return [json.loads(line, object_pairs_hook=with_unique_keys)
                for line in self.output(*args, "--format", "json").splitlines()]

    def addresses(self, source, *args):
        """Every instruction's address, with the gaps in their places among them."""
        return self.output("show", source, "--level", "insns", "--format", "addresses", *args,
                           stderr=subprocess.STDOUT)

    def assert_refused(self, args, cause, status=1, **options):
        result = self.run_tool(*args, **options)
        self.assertEqual((result.returncode, result.stdout or ""), (status, ""), result.stderr)
        self.assertRegex(result.stderr, rf"\Acpuflight: .*{cause}.*\n\Z")


def functions(records, cpu):
    """The names on a CPU's lines of calls, in order."""
    return [record.get("function") for record in records
            if record["type"] in ("call", "outer") and record["cpu"] == cpu]
