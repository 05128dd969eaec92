#!/usr/bin/env python3
# SPDX-License-Identifier: GPL-2.0-or-later
"""What the tables of semantics say of single instructions, held against the emulator."""

import os
import re
import shutil
import struct
import subprocess
from pathlib import Path

from harness import BUILD, ktap
from harness.guest import TRBE, GuestTest, remove_large_files
from lablib.guest import Guest, boot

# struct trial: its head, the registers, pc, the flags and the memory
TRIAL = struct.Struct("<40s256sQQ512s")


def trials(*args):
    return subprocess.run([BUILD / "trials", *map(str, args)], check=True, text=True,
                          stdout=subprocess.PIPE).stdout.splitlines()


class X86(GuestTest):
    arch, rounds, cpu_flags = "x86", 2, ""
    # The trials run in user mode.
    privileged = ["cli(fa)", "sti(fb)", "clac(01)", "stac(01)"]

    @classmethod
    def setUpClass(cls):
        cls.out = BUILD / "selftests" / f"{Path(__file__).stem}-{cls.__name__}"
        shutil.rmtree(cls.out, ignore_errors=True)
        cls.out.mkdir(parents=True)
        cls.addClassCleanup(remove_large_files, cls.out)
        trials("make", cls.arch, cls.out / "trials", os.environ.get("SEED", cls.rounds), cls.rounds)
        status = boot(Guest(cls.out, cls.script("trials"), cls.machine,
                            [cls.hardware] if cls.hardware else (), cpu_flags=cls.cpu_flags,
                            dump="none"))
        assert status == 0, f"the guest ended with {status}: see {cls.out}/console.log"
        cls.verdict = trials("judge", cls.arch, cls.out / "trials", cls.out / "results")

    def lines(self, kind):
        return [line.partition(": ")[2] for line in self.verdict if line.startswith(kind)]

    def test_each_result_is_as_the_semantics_say(self):
        ktap.note(self.verdict[-1])
        self.assertEqual(self.lines("wrong"), [])

    def test_each_form_in_the_tables_has_run(self):
        ktap.note(f"need privilege, and so cannot run: {', '.join(self.privileged) or 'none'}")
        self.assertCountEqual(self.lines("never ran"), self.privileged)

    def share_noticed(self, field):
        """Of the trials that change it, if the change is undone in their results"""
        before, after = (TRIAL.iter_unpack((self.out / name).read_bytes())
                         for name in ("trials", "results"))
        count = 0
        with open(self.tmp / "spoilt", "wb") as file:
            for trial, result in zip(before, after):
                count += trial[field] != result[field]
                file.write(TRIAL.pack(*result[:field], trial[field], *result[field + 1:]))
        summary = trials("judge", self.arch, self.out / "trials", self.tmp / "spoilt")[-1]
        return int(re.search(r"(\d+) wrong", summary)[1]) / count

    def test_a_result_that_is_spoilt_is_noticed(self):
        """Semantics that left everything unknown would never be wrong."""
        for name, field in ("registers", 1), ("memory", 4):
            share = self.share_noticed(field)
            ktap.note(f"{name}: {share:.0%} of the changes are predicted")
            self.assertGreater(share, 0.6)


class Arm64(X86):
    arch, rounds, machine = "arm64", 3, TRBE
    # Every row has some that user mode can run. These of its instructions are not among them:
    # ERET, MSR to DAIF or SPSel, TLBI and AT, and moves of SP_EL0, TPIDR_EL1 and TPIDR_EL2.
    privileged = []


class LongX86(X86):
    """The lab's usual CPU takes TZCNT for BSF, and lacks much that is not modelled."""

    rounds = 20
    cpu_flags = "+abm,+adx,+aes,+avx,+avx2,+bmi1,+bmi2,+movbe,+rdrand,+rdtscp,+xsave,+xsaveopt"


class LongArm64(Arm64):
    rounds, hardware = 25, "pauth"


if __name__ == "__main__":
    ktap.main()
