#!/usr/bin/env python3
# SPDX-License-Identifier: GPL-2.0-or-later
"""Neither threads nor skimming change any result. With --decoder libipt the tool uses neither."""

import ctypes
import json
import os
import random
import resource
import subprocess
import time
from pathlib import Path

from harness import BUILD, CHECKOUT, capture, ktap, pt, tool
from harness.capture import switch, thread
from harness.fixtures import Fixtures
from harness.kernel import TICK, K, Story, StoryTest, at

ADDR_NO_RANDOMIZE = 0x40000
RARE = "c"
DIVIDED = (["show"], ["show", "--format", "json"], ["show", "--level", "branches"],
           ["show", "--level", "insns", "--format", "addresses"],
           ["show", "--level", "branches", "--format", "json", "--cpu", 1],
           ["export", "--format", "chrome", "-o", "-"])
OTHERS = (["show", "--merge"], ["show", "--last", 40], ["show", "--hide", "a", "--depth", 3],
          ["export", "--format", "perfetto", "-o", "-"], ["report"], ["stat", "--by", "thread"],
          ["stat", "--by", "function"], ["stat", "--by", "entry"],
          ["show", "--level", "insns", "--since", "-20us"], ["show", "--level", "switches"],
          ["stat", "--by", "path", "--function", "*"])


class Task:
    def __init__(self, pid):
        self.pid, self.turns, self.is_user = pid, 0, pid >= 20
        self.who = thread(pid, b"user" if self.is_user else b"kernel")
        self.stack = ["main" if self.is_user else "kthread"]
        self.is_known = False       # its stack, by what the trace has


class Machine:
    """Threads wander among the CPUs. They sleep anywhere, and a few make system calls."""

    def __init__(self, seed, cpus=4, steps=1500):
        self.random, self.now = random.Random(seed), 100
        self.waiting = [Task(pid) for pid in range(17, 27)]
        self.idle = [Task(0) for _ in range(cpus)]
        self.current = list(self.idle)
        self.stories = [Story(self.now, "kthread") for _ in range(cpus)]
        self.switches = [[] for _ in range(cpus)]
        self.rare_calls = []
        for _ in range(steps):
            self.now += 100
            cpu = self.random.randrange(cpus)
            self.stories[cpu].time(self.now)
            for _ in range(4):
                self.work(self.stories[cpu], self.current[cpu])
            if self.random.random() < 0.12:
                self.schedule(cpu)
            elif self.random.random() < 0.004:
                self.overflow(cpu)

    def work(self, story, task):
        choice = self.random.random()
        if choice < 0.006:
            self.rare_calls += [(task.pid, list(task.stack))] * task.is_known
            task.stack.append(RARE)
            story.call(RARE)
        elif choice < 0.3 and len(task.stack) < 7:
            task.stack.append(self.random.choice("ab"))
            story.call(task.stack[-1])
        elif choice < 0.55 and len(task.stack) > 1:
            task.stack.pop()
            story.ret()
        elif choice < 0.6 and task.is_user:
            story.ret(len(task.stack) - 1).go(at("main", "iret")).add(pt.PGD + pt.pge(K.main))
            story.ip, task.stack, task.is_known = at("main"), ["main"], True
        elif choice < 0.65:
            story.interrupt(TICK).leaf("handle_softirqs").iret()
        else:
            story.leaf(self.random.choice("ab"))

    def schedule(self, cpu):
        old = self.current[cpu]
        new = self.idle[cpu] if old.pid and self.random.random() < 0.3 else \
            self.waiting.pop(self.random.randrange(len(self.waiting)))
        self.waiting += [old] * bool(old.pid)
        old.turns += 1
        self.switches[cpu].append(switch(self.now + 50, old.who, new.pid, old.turns, new.turns))
        self.stories[cpu].switch(*new.stack).ret()
        self.current[cpu] = new

    def overflow(self, cpu):
        task, story = self.current[cpu], self.stories[cpu]
        returns = story.stack
        story.time(self.now + 50).overflow(task.stack[-1]).stack = returns
        task.is_known = False

    def chunks(self):
        for cpu, story in enumerate(self.stories):
            yield from story.cpu(cpu, who=self.current[cpu].who, stop_time=self.now + 99)
            yield capture.array(capture.SWITCHES, self.switches[cpu], id=cpu)


def is_blocked(pid):
    try:
        return all(stat.read_text().rpartition(") ")[2][0] in "SZ"
                   for stat in Path(f"/proc/{pid}/task").glob("*/stat"))
    except OSError:
        return False


class Parallel(Fixtures, StoryTest):
    def printed(self, threads, *args):
        result = self.run_tool(*args, env={"CPUFLIGHT_THREADS": str(threads)}, text=False,
                               stderr=subprocess.STDOUT)
        self.assertEqual(result.returncode, 0, result.stdout[-2000:])
        return result.stdout

    def assert_all_agree(self, source, commands, counts):
        for command in commands:
            alone = self.printed(1, *command, source)
            self.assertGreater(len(alone), 100, command)
            for threads in counts:
                self.assertTrue(self.printed(threads, *command, source) == alone,
                                (command, threads))


class Threads(Parallel):
    def test_the_output_is_that_of_one(self):
        self.assert_all_agree(self.write(*Machine(1).chunks()), DIVIDED + OTHERS, (2, 7))

    def test_parts_do_take_over_from_each_other(self):
        """While nobody reads the first part's output, the other threads start on theirs."""
        source = self.write(*Machine(2).chunks())
        environment = os.environ | tool.SANITIZERS | {"CPUFLIGHT_THREADS": "16",
                                                      "DIFFERENTIAL_SEAMS": "1"}
        for command in DIVIDED:
            with subprocess.Popen([self.tool, *map(str, command), source], env=environment,
                                  stdout=subprocess.PIPE, stderr=subprocess.STDOUT,
                                  pipesize=4096) as child:
                first = os.read(child.stdout.fileno(), 1000)
                while not all(is_blocked(child.pid) or time.sleep(0.01) for _ in range(3)):
                    pass
                output, tally = (first + child.stdout.read()).split(b"handed over: ")
            self.assertGreater(int(tally.split()[0]), 0, command)
            self.assertTrue(output == self.printed(1, *command, source), command)

    def test_a_failure_in_any_of_them_is_the_commands(self):
        source = self.write(*Machine(3).chunks())
        whole = self.printed(1, "show", source)
        for share in 0.2, 0.5, 0.8:
            size = int(len(whole) * share)
            with open(self.tmp / "output", "w") as output:
                self.assert_refused(
                    ["show", source], "File too large", stdout=output, restore_signals=False,
                    env={"CPUFLIGHT_THREADS": "4"},
                    preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (size, size)))
            self.assertTrue((self.tmp / "output").read_bytes() == whole[:size])

    def test_their_number_is_checked(self):
        source = self.write(*Story(1, "main").cpu())
        for number in "0", "-2", "two", "3x":
            self.assert_refused(["show", source], f"CPUFLIGHT_THREADS={number}: give a number",
                                env={"CPUFLIGHT_THREADS": number})


class Stacks(Parallel):
    def rare_calls(self, threads, *args):
        stacks = {}
        for line in self.printed(threads, "show", "--format", "json", *args).splitlines():
            record = json.loads(line)
            if "depth" in record:
                stack = stacks.setdefault(record["cpu"], [])
                stack[record["depth"]:] = [record.get("function")]
                if record["type"] == "call" and stack[-1] == RARE:
                    yield record.get("pid"), [call for call in stack[:-1] if call]

    def test_they_cross_cpus_whoever_gets_there_first(self):
        machine = Machine(4)
        source = self.write(*machine.chunks())
        self.assertGreater(len(machine.rare_calls), 10)
        for threads in 1, 5:
            for options in [], ["--function", RARE], ["--function", RARE, "--merge"]:
                found = list(self.rare_calls(threads, source, *options))
                for call in machine.rare_calls:
                    self.assertIn(call, found, (threads, options))


class Searches(Parallel):
    seeds = (156,)

    def test_skimming_misses_nothing(self):
        rare = "--function", RARE
        for seed in self.seeds:
            source = self.write(*Machine(seed).chunks())
            for search in (rare, [*rare, "--format", "json"], [*rare, "--depth", 3, "--hide", "b"],
                           [*rare, "--comm", "user"], [*rare, "--level", "branches"],
                           [*rare, "--last", 9], [*rare, "--since", "-90us", "--until", "-20us"],
                           ["--pid", 21], ["--pid", 17, "--level", "insns", "--format", "json"]):
                whole = self.printed(1, "show", source, *search, "--decoder", "libipt")
                self.assertTrue(self.printed(3, "show", source, *search) == whole, (seed, search))
                self.assertRegex(whole, rb'"call"|"insn"| c\b| a\b')


class ManySearches(Searches):
    slow = True
    tool = tool.PLAIN
    seeds = range(100, 160)


class Races(Parallel):
    """ThreadSanitizer makes the tool fail if it finds one."""
    slow = True
    tool = BUILD / "thread-sanitized" / "cpuflight"

    @classmethod
    def setUpClass(cls):
        subprocess.run(["make", "-s", "-j2", "-C", CHECKOUT, f"O={cls.tool.parent}",
                        "CFLAGS=-O1 -g -fsanitize=thread", cls.tool], check=True,
                       stdout=subprocess.DEVNULL, env=os.environ | {"MAKEFLAGS": ""})

    def run_tool(self, *args, **options):
        """Its runtime cannot cope with all of a newer kernel's randomisation."""
        return super().run_tool(*args, preexec_fn=no_randomisation, **options)

    def test_among_cpus_that_share_threads(self):
        searches = [["show", "--function", RARE], ["show", "--merge", "--pid", 21]]
        self.assert_all_agree(self.write(*Machine(5, 8, 8000).chunks()),
                              [*DIVIDED, *OTHERS, *searches], (4,))

    def test_in_a_kernels_trace(self):
        for name in "capture", "trbe", "etr":
            self.assert_all_agree(self.fixture(name), [
                *DIVIDED, *OTHERS, ["show", "--function", "kfree*"], ["show", "--level", "insns"]],
                (4,))


def no_randomisation():
    ctypes.CDLL(None).personality(ADDR_NO_RANDOMIZE)


if __name__ == "__main__":
    ktap.main()
