# SPDX-License-Identifier: GPL-2.0-or-later
"""What the test programs share."""

import sys
from pathlib import Path

SELFTESTS = Path(__file__).resolve().parent.parent
CHECKOUT = SELFTESTS.parent
BUILD = CHECKOUT / "build"

sys.path.insert(0, str(SELFTESTS / "lab"))
