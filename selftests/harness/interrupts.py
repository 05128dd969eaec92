# SPDX-License-Identifier: GPL-2.0-or-later
"""The interrupts of an isolated CPU 1, from the files that lib.sh's keep_interrupts() leaves."""

import re
from collections import Counter

ISOLATING = "nohz_full=1 isolcpus=domain,managed_irq,1 irqaffinity=0 nowatchdog"
CALLS = "function call IPI"
# The ends of the lines in /proc/interrupts. TLB shootdowns are among the function calls too.
CAUSES = {"Function call interrupts": CALLS, "Local timer interrupts": "timer interrupt",
          "arch_timer": "timer interrupt", "TLB shootdowns": None, "Machine check polls": None}


class Interrupts:
    def counted(self, name):
        counts = Counter()
        for count, text in re.findall(r"^ *\w+: +\d+ +(\d+) +(.*)$", (self.out / name).read_text(),
                                      re.MULTILINE):
            counts[next((CAUSES[end] for end in CAUSES if text.endswith(end)), "other")] += \
                int(count)
        del counts[None]
        return counts

    def between(self, first, second):
        return self.counted(second) - self.counted(first)
