# SPDX-License-Identifier: GPL-2.0-or-later
"""Reads the lab's instruction log, in the form that the tool prints addresses."""

import array
import mmap

LINE = len("ffffffff81000000\n")
STOP = bytes(4)


class InsnLog:
    def __init__(self, directory, cpu):
        with open(directory / f"cpu{cpu}.insns", "rb") as file:
            self.words = mmap.mmap(file.fileno(), 0, prot=mmap.PROT_READ)
        self.periods = []
        start = 0
        while (end := self.words.find(STOP, start)) >= 0:
            self.periods.append((start, end))
            start = end + len(STOP)
        self.still_tracing = start != len(self.words)

    def length(self, period):
        start, end = self.periods[period]
        return (end - start) // 4

    def text(self, period, last=None):
        """The instructions between a start of tracing and the next stop, or the last so many."""
        start, end = self.periods[period]
        words = array.array("I", self.words[max(start, end - 4 * last) if last else start:end])
        words.byteswap()
        return "ffffffff" + words.tobytes().hex("\n", 4).replace("\n", "\nffffffff") + "\n"


def difference(decoded, logged):
    """Where two lists that end together last differ, or None."""
    if decoded == logged:
        return None
    pairs = zip(reversed(decoded.splitlines()), reversed(logged.splitlines()))
    return next((f"{back} from the end: decoded '{ours}', logged '{theirs}'"
                 for back, (ours, theirs) in enumerate(pairs) if ours != theirs),
                "one list is longer")
