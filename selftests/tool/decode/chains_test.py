#!/usr/bin/env python3
# SPDX-License-Identifier: GPL-2.0-or-later
"""Chains of superblocks give the stacks and counts that their blocks give, on random programs.

The vendors' decoders make no chains, so what the tool prints with them is the reference.
"""

import random
import struct

from harness import capture, etm, ktap, pt
from harness.program import ARM64, Program
from harness.tool import PLAIN, ToolTest

FUNCTIONS, BLOCKS, BRANCHES = 12, 5, 6000
DIS_RETC = 1 << 11
COMMANDS = [("show",), ("show", "--function", "f3", "--depth", "2"),
            ("stat", "--by", "function", "--format", "json"),
            ("stat", "--by", "function", "--function", "f[2-5]", "--last", "2us"),
            ("stat", "--by", "thread", "--format", "json")]
KINDS = ["conditional"] * 5 + ["call"] * 3 + ["jump", "return", "thunk", "indirect call",
                                              "indirect jump"]


class Run:
    """A program in which only the trace can lead backwards, and a random way through it"""

    def __init__(self, seed):
        self.random = random.Random(seed)
        self.blocks = {(f, b): self.choose_branch(f, b)
                       for f in range(FUNCTIONS) for b in range(BLOCKS)}
        self.program = Program("".join(map(self.source_of, self.blocks)) + self.thunk, self.prefix)
        self.trace, self.outcomes, self.last = b"", "", 0

    def choose_branch(self, function, block):
        kind = self.random.choice(KINDS if block < BLOCKS - 1 else ["return", "thunk"])
        if kind == "conditional":
            within = self.random.random() < 0.8
            return kind, (function, self.random.randrange(BLOCKS)) if within else self.any_block()
        if kind in ("call", "jump") and function == FUNCTIONS - 1:
            return "return", None
        return kind, self.any_block(min(function + 1, FUNCTIONS - 1))

    def any_block(self, least=0):
        return self.random.randrange(least, FUNCTIONS), self.random.choice([0] * 6 + [2])

    def source_of(self, block):
        kind, target = self.blocks[block]
        # One function has a context of its own.
        name = "handle_softirqs" if block[0] == 7 else f"f{block[0]}"
        return (f".globl {name}\n{name}:\n" * (not block[1]) + f"{label(block)}:\n"
                + "nop\n" * self.random.choice([0, 0, 1, 3, 10, 11, 30, 300])
                + self.branches[kind].format(target and label(target)) + "\n")

    def address(self, block):
        return getattr(self.program, label(block))

    def go(self, strays=0, dive=0):
        """That share of returns goes astray. At first so many indirect calls lead to another."""
        calls = [block for block, (kind, _) in self.blocks.items() if kind == "indirect call"]
        here, stack = (0, 0), []
        self.sync(1, self.address(here))
        for step in range(2, BRANCHES):
            kind, target = self.blocks[here]
            after = here[0], here[1] + 1
            stack += [after] * kind.endswith("call")
            if kind in ("call", "jump"):
                self.direct()
                here = target
                continue
            if kind == "conditional":
                taken = self.random.random() < 0.5
                self.outcomes += "nt"[taken]
                here = target if taken else after
            else:
                is_return = kind in ("return", "thunk")
                is_right = is_return and stack and self.random.random() >= strays
                here = stack.pop() if is_right else self.any_block()
                if kind == "indirect call" and dive:
                    here, dive = self.random.choice(calls), dive - 1
                if kind == "thunk":
                    self.direct()
                self.indirect(self.address(here))
            if self.random.random() < 0.002:
                self.sync(step, self.address(here))
            elif self.random.random() < 0.01:
                self.stamp(step)
        self.sync(BRANCHES, self.address(here))
        assert not dive
        return self


def label(block):
    return "at_{}_{}".format(*block)


class IntelPt(Run):
    prefix, reference = "", "libipt"
    thunk = ".globl __x86_return_thunk\n__x86_return_thunk: ret\n"
    branches = {"conditional": "jz {}", "call": "call {}", "jump": "jmp {}", "return": "ret",
                "thunk": "jmp __x86_return_thunk", "indirect call": "call *%rax",
                "indirect jump": "jmp *%rax"}

    def put(self, packets):
        pads = bytes(self.random.choice([0] * 20 + [1, 3, 9]))
        self.trace += pt.tnt(self.outcomes) + pads + packets
        self.outcomes = ""

    def direct(self):
        pass

    def indirect(self, address):
        form = self.random.choice([1, 2, 3] * 10 + [6])
        assert address >> 16 == self.last >> 16
        self.put(struct.pack("<BQ", form << 5 | 0x0d, address)[:min(1 + 2 * form, 9)])

    def stamp(self, time):
        self.put(pt.tsc(time))

    def sync(self, time, address):
        self.put(pt.sync(time, address))
        self.last = address

    def chunks(self):
        settings = struct.pack("<Q", self.random.choice([0, DIS_RETC]))
        return [capture.system(),
                *capture.cpu(0, self.trace + pt.stop(self.last), pt=settings, timing=capture.FINE)]


class CoreSight(Run):
    prefix, reference = ARM64, "opencsd"
    thunk = "thunk: ret\n"
    branches = {"conditional": "cbz x0, {}", "call": "bl {}", "jump": "b {}", "return": "ret",
                "thunk": "b thunk", "indirect call": "blr x0", "indirect jump": "br x0"}
    history = [0] * 3

    def put(self, packets):
        while self.outcomes:
            count = min(self.random.randint(1, 3), len(self.outcomes))
            bits = int(self.outcomes[:count][::-1].replace("t", "1").replace("n", "0"), 2)
            self.trace += bytes([(0xf6, 0xd8, 0xf8)[count - 1] | bits])
            self.outcomes = self.outcomes[count:]
        self.trace += packets

    def direct(self):
        self.outcomes += "t"

    def indirect(self, address):
        whole, low = etm.address(address), address >> 2 & 0x7f
        forms = [whole, b"\x9a" + whole[1:5], bytes([0x95, low | 0x80, address >> 9 & 0xff])]
        forms += [bytes([0x95, low])] * (address >> 9 == self.history[0] >> 9)
        forms += [bytes([0x90 + age]) for age in range(3) if self.history[age] == address]
        self.history = [address, *self.history[:2]]
        self.direct()
        self.put(self.random.choice(forms))

    def stamp(self, time):
        self.put(etm.timestamp(time))

    def sync(self, time, address):
        self.put(etm.sync(time, address))
        self.history = [address, 0, 0]

    def chunks(self):
        return [capture.system(arch=capture.ARM64), *etm.stream(self.trace),
                capture.Chunk(capture.CPU, etm.cpu_record(stop_time=BRANCHES))]


class Chains(ToolTest):
    def check(self, run, seed, **how):
        run = run(seed).go(**how)
        code, *symbols = run.program.chunks()
        for names in symbols, []:
            path = capture.write(self.tmp / "capture", [*run.chunks(), code, *names,
                                                        capture.Chunk(capture.END, count=0)])
            for command in COMMANDS if names else COMMANDS[::2]:
                ours, theirs = (self.run_tool(*command, path, "--decoder", decoder)
                                for decoder in ("fast", run.reference))
                self.assertEqual(ours.returncode, 0, ours.stderr)
                self.assertNotIn("gap (", ours.stdout)
                if command in COMMANDS[::2]:
                    self.assertGreater(len(ours.stdout), 100)
                self.assertTrue(ours.stdout == theirs.stdout, (seed, command, bool(names)))

    def test_returns_to_their_callers(self):
        for run in IntelPt, CoreSight:
            self.check(run, 1)

    def test_stray_returns(self):
        for run in IntelPt, CoreSight:
            self.check(run, 2, strays=0.02)

    def test_a_stack_that_grows_too_deep(self):
        for run in IntelPt, CoreSight:
            self.check(run, 3, dive=700)


class Spin(ToolTest):
    tool = PLAIN

    def test_counts_do_not_overflow_however_long_the_time_stands_still(self):
        program = Program(".globl spin\nspin:\n" + "nop\n" * 10 + "jz spin\n")
        for segments, size in (40, 10_000), (1, 400_000):
            trace = (pt.sync(1, program.spin) + pt.tnt("t" * 6) * size) * segments
            path = capture.write(self.tmp / "capture", [
                capture.system(), *capture.cpu(0, trace + pt.stop(program.spin)),
                *program.chunks(), capture.Chunk(capture.END, count=0)])
            row = self.records("stat", path, "--by", "function", "--untrimmed")[0]
            self.assertEqual((row["instructions"], row["branches"], row["calls"]),
                             (11 * 2_400_000, 2_400_000, 0))


if __name__ == "__main__":
    ktap.main()
