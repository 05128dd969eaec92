# SPDX-License-Identifier: GPL-2.0-or-later
"""What instructions a CPU ran before it stopped, by the instruction log."""

import bisect
import re

from .insnlog import InsnLog

FURTHEST = 2_000_000

# Where an interrupt's handler begins, and the function that returns from it
HANDLER = re.compile(r"asm_sysvec_\w+|asm_common_interrupt|el1h_64_irq")
RETURNS = {"native_irq_return_iret", "ret_to_kernel"}


class Symbols:
    def __init__(self, kallsyms):
        symbols = sorted((int(address, 16), name) for address, name
                         in re.findall(r"^(\w+) [tT] (\S+)", kallsyms.read_text(), re.MULTILINE))
        self.addresses = [address for address, _ in symbols]
        self.names = [name for _, name in symbols]
        self.handlers = {address for address, name in symbols if HANDLER.fullmatch(name)}

    def address(self, name):
        return self.addresses[self.names.index(name)]

    def name(self, address):
        return self.names[bisect.bisect(self.addresses, address) - 1]


def since(directory, cpu, symbols, origin, period):
    """Each instruction's function from the last entry to this one, less interrupts that ended."""
    addresses = InsnLog(directory, cpu).last(period, FURTHEST)
    addresses.reverse()
    names, interrupted_at, is_returning = [], [], False
    for address in addresses[addresses.index(symbols.address(origin))::-1]:
        name = symbols.name(address)
        if is_returning and name not in RETURNS and interrupted_at:
            del names[interrupted_at.pop():]
        if address in symbols.handlers:
            interrupted_at.append(len(names))
        names.append(name)
        is_returning = name in RETURNS
    return names
