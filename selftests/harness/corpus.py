# SPDX-License-Identifier: GPL-2.0-or-later
"""Crashes of busy guests, with their register logs. A seed chooses the bug, loads and kernel."""

import random
from dataclasses import dataclass
from pathlib import Path

from lablib.guest import Guest, boot
from lablib.host import LabError

from . import SELFTESTS
from .guest import ETR, SHELL_LIBRARY, TRBE

ARCHES = ["x86", "arm64"]
# Values are scored on these. Whoever tunes the engine takes other seeds.
SCORED_SEEDS = range(20)
LOADS = ["files", "proc", "pipes", "forks", "faults", "network", "migration", "signals"]
# Tracepoints, each with a load that reaches it and the most times that it is let pass
PLACES = [("kmem_cache_alloc", "files", 200), ("kfree", "proc", 100),
          ("mm_page_alloc", "faults", 50), ("sched_process_fork", "forks", 3),
          ("kmem_cache_free", "pipes", 50), ("signal_deliver", "signals", 20)]
IN_HARDIRQ = [("hrtimer_expire_entry", "signals", 5)]
IN_SOFTIRQ = [("netif_receive_skb", "network", 50)]


@dataclass
class Bug:
    """Writing the text to the parameter sets it off."""

    name: str
    module: str
    parameter: str
    text: str
    options: str = ""
    load: str = ""      # one that it needs


def _bugs(chance: random.Random) -> list[Bug]:
    def ambush(name: str, crash: str, places: list[tuple[str, str, int]]) -> Bug:
        place, load, most = chance.choice(places)
        return Bug(name, "crashtest", "ambush_after", str(chance.randint(1, most)),
                   f"ambush_at={place} ambush_by={crash}", load)

    return [
        ambush("null", "null", PLACES),
        Bug("smash", "smash", "request", "384"),
        Bug("use-after-free", "bugs", "provoke", chance.choice(["reused-peer", "freed-page"])),
        ambush("bug", "bug", PLACES),
        ambush("hardirq", "null", IN_HARDIRQ),
        ambush("panic", "panic", PLACES),
        ambush("softirq", "null", IN_SOFTIRQ),
        Bug("freed-callback", "bugs", "provoke", "freed-callback"),
        ambush("bad-call", "call", PLACES),
        Bug("worker", "crashtest", "run", "null-in-worker"),
    ]


class Crash:
    def __init__(self, arch: str, seed: int) -> None:
        chance = random.Random(f"{arch} {seed}")
        bugs = _bugs(chance)
        lap, index = divmod(seed, len(bugs))
        bug = bugs[index]
        self.kernel = ["6.1", "6.12"][(lap + index) % 2]
        self.machine = "x86" if arch == "x86" else ETR if (lap + index) % 5 == 3 else TRBE
        self.name = f"{self.machine}-{self.kernel}-{bug.name}-{seed}"

        def mix(*needed: str) -> str:
            chosen = {*needed, *chance.sample(LOADS, chance.randint(2, 4))}
            return ",".join(load for load in LOADS if load in chosen)

        self.variables = {
            "module": bug.module, "options": bug.options, "parameter": bug.parameter,
            "text": bug.text, "seed": 2 * seed, "cpu": chance.randrange(2),
            "loads": mix(bug.load), "other_loads": mix(), "rounds": chance.randint(100, 300)}

    def make(self, out: Path, insn_log: bool = False) -> None:
        """Leaves vmcore and cpuN.registers there, and what the guest did in scenario."""
        variables = [f"{name}={value}" for name, value in self.variables.items()]
        if boot(Guest(out, SELFTESTS / "guest/values/busy-crash.sh", self.machine,
                      kernel=self.kernel, files=[SHELL_LIBRARY], variables=variables,
                      register_log=True, insn_log=insn_log)):
            raise LabError(f"the guest did not crash: see {out}/console.log")
        (out / "scenario").write_text("".join(f"{line}\n" for line in variables))

    def keep_in(self, directory: Path) -> Path:
        """Its folder there, which is made unless it is whole already"""
        out = directory / self.name
        if not (out / "done").exists():
            self.make(out)
            (out / "done").touch()
        return out
