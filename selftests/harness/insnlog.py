# SPDX-License-Identifier: GPL-2.0-or-later
"""Reads the lab's instruction log, in the form that the tool prints, and its register log."""

import array
import mmap
import re

LINE = len("ffffffff81000000\n")
WORD = 8
STOP = bytes(WORD)
# The period that a fatal oops ends. In the last, the spares record its report.
UNTIL_OOPS = -2


class InsnLog:
    def __init__(self, directory, cpu):
        with open(directory / f"cpu{cpu}.insns", "rb") as file:
            self.words = mmap.mmap(file.fileno(), 0, prot=mmap.PROT_READ)
        self.periods = []
        start = 0
        while (end := self.words.find(STOP, start)) >= 0:
            self.periods.append((start, end))
            start = end + WORD
        self.still_tracing = start != len(self.words)
        if self.still_tracing:
            self.periods.append((start, len(self.words)))

    def length(self, period):
        start, end = self.periods[period]
        return (end - start) // WORD

    def last(self, period, count=None):
        """The instructions between a start of tracing and the next stop, or the last so many."""
        start, end = self.periods[period]
        return array.array("Q", self.words[max(start, end - WORD * count) if count else start:end])

    def text(self, period, last=None):
        return _as_text(self.last(period, last))

    def beginning(self, period, count):
        """The text of the first so many"""
        start, end = self.periods[period]
        return _as_text(array.array("Q", self.words[start:min(end, start + WORD * count)]))


def _as_text(words):
    words.byteswap()
    return words.tobytes().hex("\n", WORD) + "\n"


def registers(directory, cpu):
    """The register log's periods. Each instruction is its address, and the registers it finds."""
    words = iter(array.array("Q", (directory / f"cpu{cpu}.registers").read_bytes()))

    def period(count):
        values = [0] * 32
        for _ in range(count):
            address, changed = next(words), next(words)
            while changed:
                values[(changed & -changed).bit_length() - 1] = next(words)
                changed &= changed - 1
            yield address, tuple(values)

    return [list(period(count)) for count in words]


def pauses(directory, cpu):
    """With --count-pauses, how many instructions each one had"""
    return [int(line) for line in (directory / f"cpu{cpu}.pauses").read_text().split()]


def difference(decoded, logged):
    """Where two lists that end together last differ, or None."""
    if decoded == logged:
        return None
    pairs = zip(reversed(decoded.splitlines()), reversed(logged.splitlines()))
    return next((f"{back} from the end: decoded '{ours}', logged '{theirs}'"
                 for back, (ours, theirs) in enumerate(pairs) if ours != theirs),
                "one list is longer")


def stretches(decoded):
    """The runs of instructions between gaps."""
    return [stretch for stretch in re.split(r"CPU \d+: gap .*\n", decoded) if stretch]


def invented(decoded, logged):
    """The first stretch that the log lacks, in its order, or None."""
    at = 0
    for stretch in stretches(decoded):
        at = logged.find(stretch, at)
        if at < 0:
            return stretch[:10 * LINE]
        at += len(stretch)
    return None


def only(log, is_wanted, near):
    """Of all periods, the wanted addresses, which are in the same 64 KiB as one of those near"""
    highs = {(address >> 16).to_bytes(WORD - 2, "little") for address in near}
    found = sorted(match.start() - 2 for high in highs
                   for match in re.finditer(re.escape(high), log.words))
    words = (int.from_bytes(log.words[at:at + WORD], "little") for at in found if not at % WORD)
    return "".join(f"{word:x}\n" for word in words if is_wanted(word))
