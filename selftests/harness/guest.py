# SPDX-License-Identifier: GPL-2.0-or-later
"""Runs the scripts in scenarios/ in the lab, and reads what they leave."""

import os
import re
import shutil
import subprocess
from types import SimpleNamespace

from . import BUILD, SELFTESTS
from .tool import ToolTest

SCENARIOS = SELFTESTS / "scenarios"
TRBE, ETR = "arm64-trbe", "arm64-etr"
EINVAL, EBUSY, ENOMEM = "Invalid parameters", "Device or resource busy", "Cannot allocate memory"
ENODEV = "No such device"
NOTHING_LEFT = "tracing 00\n0"


class GuestTest(ToolTest):
    """Tests of one run of a guest. KEEP=1 keeps its dump and instruction log."""

    scenario = None
    machine = "x86"
    hardware = None
    kernel = "6.1"
    options = ()

    @classmethod
    def setUpClass(cls):
        cls.out = BUILD / "selftests" / f"{cls.scenario}-{cls.__name__}"
        shutil.rmtree(cls.out, ignore_errors=True)
        cls.addClassCleanup(cls.remove_large_files)
        variants = ["--hardware", cls.hardware] if cls.hardware else []
        status = subprocess.run([SELFTESTS / "lab/run", "--machine", cls.machine, *variants,
                                 "--kernel", cls.kernel, *cls.options,
                                 "--file", SCENARIOS / "lib.sh", "--out", cls.out,
                                 SCENARIOS / f"{cls.scenario}.sh"]).returncode
        cls.console = (cls.out / "console.log").read_text(errors="replace")
        assert status == 0, f"the guest ended with {status}:\n{cls.console[-3000:]}"
        cls.vmcore = cls.out / "vmcore"

    @classmethod
    def remove_large_files(cls):
        for file in cls.out.rglob("*"):
            if file.is_file() and file.stat().st_size > 10e6 and not os.environ.get("KEEP"):
                file.unlink()

    def step(self, name):
        """What lib.sh's step() recorded."""
        def read(suffix):
            return (self.out / f"{name}.{suffix}").read_text()

        # A busy host makes the kernel say things of its own, as of slow timers.
        log = re.findall(r"^\[.*?\] (.*)", read("log"), re.MULTILINE)
        ours = [line for line in log if line.startswith("cpuflight:") and "taint" not in line]
        return SimpleNamespace(status=int(read("status")), output=read("output"), log=log,
                               ours="\n".join(ours))

    def said(self, name):
        """The output of a step that must have succeeded."""
        step = self.step(name)
        self.assertEqual(step.status, 0, step.output)
        return step.output.strip()

    def assert_load_refused(self, name, errno, cause):
        """What lib.sh's refuse() recorded."""
        step = self.step(name)
        self.assertIn(errno, step.output)
        self.assertRegex(step.ours, rf"\Acpuflight: .*{cause}.*\Z")
        self.assertEqual(self.said(f"{name}-after"), NOTHING_LEFT)

    def assert_busy(self, name):
        self.assertNotEqual(self.step(name).status, 0)
        self.assertIn(EBUSY, self.step(name).output)

    def symbol(self, name, folder="."):
        kallsyms = (self.out / folder / "kallsyms").read_text()
        return int(re.search(rf"^(\w+) \w {name}\b(?!\.)", kallsyms, re.MULTILINE)[1], 16)
