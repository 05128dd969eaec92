#!/usr/bin/env python3
# SPDX-License-Identifier: GPL-2.0-or-later
"""Short of memory, a command gives its whole result or fails with status 1, and says why."""

import bz2
import gzip
import lzma
import random
import resource
import subprocess

from harness import BUILD, btf, dump, ktap, tool
from harness.fixtures import Fixtures
from harness.program import Program
from harness.pt import stop, sync, tip
from harness.tool import ToolTest

P = Program(".globl main, leaf\nmain: call leaf\nback: nop\nleaf: ret\n")


class Shortage(Fixtures, ToolTest):
    tool = tool.PLAIN
    most = 25

    def outcome(self, args, **options):
        saved = self.tmp / "saved"
        saved.unlink(missing_ok=True)
        result = self.run_tool(*args, *["-o", saved] * (args[0] in ("save", "export")),
                               **options)
        return result, ((result.stdout, saved.exists() and saved.read_bytes()), result.stderr)

    def assert_whole_or_failure(self, args, whole, label, **options):
        result, output = self.outcome(args, **options)
        if result.returncode == 0:
            self.assertTrue(output == whole, (label, result.stderr))
            return True
        self.assertEqual((result.returncode, list(self.tmp.glob("saved*"))), (1, []),
                         (label, result.stderr))
        self.assertRegex(result.stderr, r"(memory|map segment).*\n\Z", label)
        self.assertLessEqual({*result.stderr.splitlines()[:-1]}, {*whole[1].splitlines()}, label)
        return False

    def fail_allocations(self, *args):
        preload = {"LD_PRELOAD": str(BUILD / "fail-alloc.so")}
        count = int(self.outcome(args, env=preload)[0].stderr.split()[-1])
        whole = self.outcome(args)[1]
        victims = random.Random(1).sample(range(1, count + 1), min(count, self.most))
        self.assertIn(False, [
            self.assert_whole_or_failure(args, whole, (args, victim, rest),
                                         env=preload | {"FAIL_ALLOC": f"{victim}{rest}"})
            for victim in victims for rest in ("", "+")])

    def kernel(self):
        return dump.Kernel(P, [sync(1, P.main) + tip(P.back) + stop(P.back)] * 2)

    def sources(self):
        kernel = self.kernel()
        for data in kernel.elf(), kernel.kdump(), lzma.compress(kernel.elf()):
            (self.tmp / "made").write_bytes(data)
            yield [self.tmp / "made"]
        yield from ([self.fixture(name)] for name in ("vmcore", "capture", "etr"))
        yield [self.fixture("console"), "--code", self.fixture("code")]

    def test_allocations_of_save(self):
        for source in self.sources():
            self.fail_allocations("save", *source)

    def test_allocations_of_report(self):
        for source in self.sources():
            self.fail_allocations("report", "--log", *source)
        self.fail_allocations("report", "--format", "json", self.fixture("capture"))

    def test_allocations_of_a_timeline(self):
        (self.tmp / "made").write_bytes(self.kernel().elf())
        self.fail_allocations("export", "--format", "perfetto", self.tmp / "made")

    def test_allocations_of_values(self):
        types = btf.Btf().add_kernels_own()
        types.function("leaf", types.add(btf.ENUM, "state", 4, [("IDLE", 0)]), ("first", 1))
        trace = sync(1, P.main) + tip(P.back) + stop(P.back)
        (self.tmp / "made").write_bytes(btf.Kernel(P, [trace], types.pack()).elf())
        self.assertIn("leaf (first=?)", self.output("show", "--values", self.tmp / "made"))
        for form in "text", "json":
            self.fail_allocations("show", "--values", "--format", form, self.tmp / "made")

    def test_allocations_of_unpacking(self):
        elf = self.kernel().elf()
        zstd = subprocess.run("zstd", input=elf, capture_output=True, check=True).stdout
        for data in gzip.compress(elf), bz2.compress(elf), zstd:
            (self.tmp / "made").write_bytes(data)
            self.fail_allocations("report", self.tmp / "made")

    def test_limits_on_the_address_space(self):
        for args in ["save", self.fixture("vmcore")], ["report", self.fixture("capture")]:
            whole, outcomes = self.outcome(args)[1], []
            for limit in range(180 << 20, 0, -(75 << 20) // min(self.most, 500)):
                def restrict():
                    resource.setrlimit(resource.RLIMIT_AS, (limit, limit))

                if self.run_tool("--version", preexec_fn=restrict).returncode:
                    break
                outcomes.append(self.assert_whole_or_failure(args, whole, (args, limit),
                                                             preexec_fn=restrict))
            self.assertEqual(set(outcomes), {True, False})


class EveryShortage(Shortage):
    slow = True
    most = 5000


if __name__ == "__main__":
    ktap.main()
