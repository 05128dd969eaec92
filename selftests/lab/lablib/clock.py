# SPDX-License-Identifier: GPL-2.0-or-later
"""How time passes in a guest: by its own instructions, or with the host's."""

from pathlib import Path

# An instruction lasts 2 ns, which is about what it takes to emulate one.
SHIFT = 1
OWN_TSC_KHZ = 1_000_000


def qemu_options(threads: bool) -> list[str]:
    if threads:
        return ["-accel", "tcg,thread=multi"]
    return ["-accel", "tcg,thread=single", "-icount", f"shift={SHIFT},sleep=off",
            "-rtc", "clock=vm"]


def tsc_khz(threads: bool) -> int:
    """An x86 guest is told this: on a busy host its own measurement can be out many times."""
    if not threads:
        return OWN_TSC_KHZ
    # The host's kernel has worked out BogoMIPS from the rate of its TSC.
    lines = Path("/proc/cpuinfo").read_text().splitlines()
    bogomips = next(line for line in lines if line.startswith("bogomips"))
    return round(float(bogomips.split(":")[1]) * 500)
