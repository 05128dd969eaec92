# SPDX-License-Identifier: GPL-2.0-or-later
"""Small recordings from the lab; compat_test.py says how they were made."""

import lzma

from . import SELFTESTS


class Fixtures:
    def fixture(self, name, version=1):
        packed = (SELFTESTS / f"fixtures/v{version}-{name}.xz").read_bytes()
        (self.tmp / name).write_bytes(lzma.decompress(packed))
        return self.tmp / name
