#!/usr/bin/env python3
# SPDX-License-Identifier: GPL-2.0-or-later
"""make install and uninstall. integration/packages_test.py runs the packages and the units."""

import os
import re

from harness import BUILD, CHECKOUT, ktap
from harness.fixtures import Fixtures
from harness.kselftest import PROGRAMS
from harness.tool import PLAIN, ToolTest
from lablib.host import LabError, run
from lablib.kernel import module_sources


class Install(Fixtures, ToolTest):
    tool = PLAIN

    def test_everything_goes_under_destdir_and_prefix(self):
        stage, version = self.tmp / "a stage", self.output("--version").split()[1]
        run(["make", "-C", CHECKOUT, "install", f"DESTDIR={stage}", "PREFIX=/opt/x",
             "HAS_HEADERS="])
        root = stage / "opt/x"
        self.assertEqual((os.listdir(stage), os.listdir(stage / "opt")), (["opt"], ["x"]))
        for name in ("lib/crash/extensions/cpuflight.so", "share/man/man1/cpuflight.1",
                     "share/man/man4/cpuflight.4", "share/bash-completion/completions/cpuflight",
                     "share/doc/cpuflight/examples/modprobe.conf",
                     "lib/python3/dist-packages/cpuflight.py",
                     *(f"share/doc/cpuflight/{file.relative_to(CHECKOUT)}"
                       for pattern in ("*.md", "Documentation/**/*.rst", "Documentation/ABI/*",
                                       "Documentation/**/*.png", "Documentation/**/*.svg")
                       for file in CHECKOUT.glob(pattern)),
                     "lib/systemd/system/kdump-tools-dump.service.wants/cpuflight-kdump.service",
                     "lib/systemd/system/cpuflight.service.wants/cpuflight-code.service",
                     "lib/systemd/system/cpuflight.service.wants/cpuflight-code.timer",
                     f"src/cpuflight-{version}/dkms.conf",
                     *(f"src/cpuflight-{version}/{file.relative_to(CHECKOUT)}"
                       for file in module_sources() if "selftests/modules" not in str(file))):
            self.assertTrue((root / name).is_file(), name)

        texts = "".join(file.read_text() for folder in ("lib/systemd", "libexec", "share/man")
                        for file in (root / folder).rglob("*")
                        if file.is_file() and "selftests" not in file.relative_to(root).parts)
        self.assertNotRegex(texts, "@[A-Z]+@")
        for program in {*re.findall(r"/opt/x/((?:bin|libexec)/[\w/-]+)", texts)}:
            self.assertTrue(os.access(root / program, os.X_OK), program)

        self.assertEqual(sorted(run([root / "bin/cpuflight", "selftest", "--list"]).split()),
                         PROGRAMS)
        source = self.fixture("trbe")
        self.assertEqual(run([root / "bin/cpuflight", "report", source], cwd=self.tmp),
                         self.output("report", source))

    def make(self, target, *variables):
        run(["make", "-C", CHECKOUT, target, f"DESTDIR={self.tmp}/a stage", "PREFIX=/opt/x",
             "HAS_HEADERS=", *variables])

    def staged(self, *names):
        """Makes these files, and returns the names of all that are there."""
        stage = self.tmp / "a stage"
        for name in names:
            (stage / name).parent.mkdir(parents=True, exist_ok=True)
            (stage / name).write_text("somebody's")
        return {str(file.relative_to(stage)) for file in stage.rglob("*") if not file.is_dir()}

    def test_python_looks_where_its_module_goes(self):
        path = run(["/usr/bin/python3", "-I", "-c", "import site; print(*site.getsitepackages())"])
        for prefix in "/usr", "/usr/local":
            self.make("install-tools", f"PREFIX={prefix}")
            self.assertTrue(self.staged() & {f"{each[1:]}/cpuflight.py" for each in path.split()})
            self.make("uninstall", f"PREFIX={prefix}")

    def test_uninstall_removes_all_that_was_installed(self):
        self.make("install", "UNITDIR=/units")
        for _ in range(2):
            self.make("uninstall", "UNITDIR=/units")
            self.assertEqual(self.staged(), set())
            self.assertEqual(list(self.tmp.rglob("*cpuflight*")), [])

    def test_uninstall_keeps_configuration_recordings_and_others_files(self):
        kept = {"etc/modprobe.d/cpuflight.conf", "var/lib/cpuflight/code", "var/crash/cpuflight.1",
                "opt/x/share/doc/cpuflight/examples/modprobe.conf", "opt/x/bin/other",
                "opt/x/share/doc/cpuflight/notes",
                "opt/x/lib/systemd/system/kdump-tools-dump.service.wants/other.service"}
        self.make("install")
        self.staged(*kept)
        self.make("uninstall")
        self.assertEqual(self.staged(), kept)

    def test_uninstall_removes_the_module_of_one_kernel(self):
        headers = self.tmp / "include/generated"
        headers.mkdir(parents=True)
        (headers / "utsrelease.h").write_text('#define UTS_RELEASE "6.1.0-1"\n')
        kept = {"lib/modules/6.1.0-2/extra/cpuflight.ko", "lib/modules/6.1.0-1/extra/other.ko",
                "lib/modules/6.1.0-1/updates/dkms/cpuflight.ko"}
        self.staged(*kept, "lib/modules/6.1.0-1/extra/cpuflight.ko",
                    "lib/modules/6.1.0-1/updates/cpuflight.ko.xz")
        self.make("uninstall", "HAS_HEADERS=1", f"KDIR={self.tmp}")
        self.assertEqual(self.staged(), kept)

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
