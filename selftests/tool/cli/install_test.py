#!/usr/bin/env python3
# SPDX-License-Identifier: GPL-2.0-or-later
"""make install. The packages and the units are run by integration/packages_test.py."""

import os
import re

from harness import BUILD, CHECKOUT, ktap
from harness.fixtures import Fixtures
from harness.tool import ToolTest
from lablib.host import LabError, run
from lablib.kernel import module_sources


class Install(Fixtures, ToolTest):
    def test_everything_goes_under_destdir_and_prefix(self):
        stage, version = self.tmp / "a stage", self.output("--version").split()[1]
        run(["make", "-C", CHECKOUT, "install", f"DESTDIR={stage}", "PREFIX=/opt/x",
             "HAS_HEADERS="])
        root = stage / "opt/x"
        self.assertEqual((os.listdir(stage), os.listdir(stage / "opt")), (["opt"], ["x"]))
        for name in ("lib/crash/extensions/cpuflight.so", "share/man/man1/cpuflight.1",
                     "share/man/man4/cpuflight.4", "share/bash-completion/completions/cpuflight",
                     "share/doc/cpuflight/examples/modprobe.conf",
                     "lib/systemd/system/kdump-tools-dump.service.wants/cpuflight-kdump.service",
                     "lib/systemd/system/cpuflight.service.wants/cpuflight-code.service",
                     "lib/systemd/system/cpuflight.service.wants/cpuflight-code.timer",
                     f"src/cpuflight-{version}/dkms.conf",
                     *(f"src/cpuflight-{version}/{file.relative_to(CHECKOUT)}"
                       for file in module_sources() if "selftests/modules" not in str(file))):
            self.assertTrue((root / name).is_file(), name)

        texts = "".join(file.read_text() for folder in ("lib/systemd", "libexec", "share/man")
                        for file in (root / folder).rglob("*") if file.is_file())
        self.assertNotRegex(texts, "@[A-Z]+@")
        for program in {*re.findall(r"/opt/x/((?:bin|libexec)/[\w/-]+)", texts)}:
            self.assertTrue(os.access(root / program, os.X_OK), program)

        source = self.fixture("trbe")
        self.assertEqual(run([root / "bin/cpuflight", "report", source], cwd=self.tmp),
                         self.output("report", source))

    def test_headers_that_were_asked_for_must_be_there(self):
        with self.assertRaisesRegex(LabError, "No kernel headers in"):
            run(["make", "-C", CHECKOUT, "install", f"DESTDIR={self.tmp}", f"KDIR={self.tmp}"])

    def test_there_is_one_version(self):
        self.assertIn(f"cpuflight ({self.output('--version').split()[1]}) ",
                      (CHECKOUT / "debian/changelog").read_text().splitlines()[0])

    def test_the_extension_offers_crash_no_name_that_could_clash(self):
        self.assertEqual(run(["nm", "--dynamic", "--defined-only", BUILD / "cpuflight.so"]), "")


if __name__ == "__main__":
    ktap.main()
