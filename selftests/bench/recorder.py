# SPDX-License-Identifier: GPL-2.0-or-later
"""What the recorder costs, in a guest's instructions, from what cost.sh leaves."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path

from harness.distance import Symbols
from harness.insnlog import InsnLog, pauses

CPUS = 0, 1
# No tracepoint's own code is longer.
REACH = 1000
# Unloading and loading take each CPU more instructions than this.
BETWEEN_LOADS = 500_000


def switch_costs(log: Sequence[int], symbols: Symbols,
                 name: str = "cf_probe_sched_switch") -> list[int]:
    """From the tracepoint's patched jump to the probe's return and on to the way that is common.

    The compiler puts a tracepoint's code out of line, so it is one range of the scheduler that
    only that jump leads to. What is counted ends where that range is left for good.
    """
    probe, costs = symbols.address(name), []
    for at in (at for at, address in enumerate(log) if address == probe):
        around = log[max(at - REACH, 0):at + REACH]
        at = min(at, REACH)
        own = [i for i, address in enumerate(around) if symbols.name(address) == "__schedule"]
        steps = [(i, j) for i, j in zip(own, own[1:]) if not 0 < around[j] - around[i] < 64]
        before, after = [i for i, j in steps if j <= at], [j for i, j in steps if i > at]
        if before and after:
            costs.append(after[0] - before[-1])
    return costs


def idling(log: Sequence[int], symbols: Symbols) -> Sequence[int]:
    """From the first time that the CPU is idle to the last, less the request to stop"""
    idle = symbols.address("default_idle_call")
    times = [at for at, address in enumerate(log) if address == idle]
    return log[times[1]:times[-3]]


def untraced(folder: Path) -> list[int]:
    """For each load after the first, the most that any CPU missed in all of its pauses"""
    loads: list[list[int]] = []
    for cpu in CPUS:
        loads.append([])
        for count in pauses(folder, cpu):
            if count > BETWEEN_LOADS:
                loads[-1].append(0)
            else:
                loads[-1][-1] += count
    return [max(counts) for counts in zip(*loads, strict=True)]


def describe(folder: Path) -> list[tuple[str, str]]:
    symbols = Symbols(folder / "kallsyms")
    # perf's timer would run for the event that reserves the hardware.
    ours = {int(address, 16): name or timer for address, name, timer in re.findall(
        r"^(\w+) [tT] (?:(\w+)\s+\[cpuflight\]|(perf_mux_hrtimer_handler))",
        (folder / "kallsyms").read_text(), re.MULTILINE)}
    logs = [idling(InsnLog(folder, cpu).last(0), symbols) for cpu in CPUS]
    costs = Counter(cost for log in logs for cost in switch_costs(log, symbols))
    entered = {ours[address] for log in logs for address in log if address in ours}
    interrupts = sum(address in symbols.handlers for log in logs for address in log)
    return [
        ("added to a context switch", f"{costs.most_common(1)[0][0]} instructions"),
        *((f"untraced in {what}", "{:,} instructions with 4 MiB, {:,} with 40".format(
            *untraced(folder)[at::2])) for at, what in enumerate(["a snapshot", "an incident"])),
        (f"ran among {interrupts} interrupts of an idle kernel", ", ".join(sorted(entered))),
    ]


def detour(log: Sequence[int], at: int, hosts: Sequence[str], symbols: Symbols) -> int:
    """How long the CPU is away, round that instruction, from the nearest of these functions"""
    before = next(i for i in range(at, 0, -1) if symbols.name(log[i]) in hosts)
    return next(i for i in range(at, len(log)) if symbols.name(log[i]) in hosts) - before - 1


def warning_cost(folder: Path) -> str:
    """The least of each part over several repeats, since an interrupt may come in any"""
    symbols, logged = Symbols(folder / "kallsyms"), InsnLog(folder, 1)
    log = logged.last(len(logged.periods) - 1)
    warn, hook, probe = map(symbols.address,
                            ["crashtest_warn", "hook_ftrace_handler", "cf_probe_console"])
    starts = [at for at, address in enumerate(log) if address == warn]

    def hook_calls(start: int, end: int, handler: str) -> list[int]:
        return [at for at in range(start, end) if log[at] == hook
                and any(symbols.name(address).startswith(handler) for address in log[at:at + 64])]

    hooks, lines = [], []
    for start, end in zip(starts, starts[1:]):
        hooks.append(sum(detour(log, at, ["__warn", "__warn_printk"], symbols)
                         for at in hook_calls(start, end, "hook_warn")))
        lines.append([detour(log, at, ["printk_sprint", "vprintk_store"], symbols)
                      for at in [*hook_calls(start, end, "hook_vprintk_store"),
                                 *(at for at in range(start, end) if log[at] == probe)]])
    printed = min(lines, key=sum)
    whole = min(end - start for start, end in zip(starts, starts[1:]))
    return (f"{min(hooks)} in its two hooks, and {sum(printed):,} to look at its "
            f"{len(printed)} messages, of {whole:,} in all")


def onset_cost(folder: Path) -> str:
    """The hook's share is exact. The totals also differ by chance."""
    symbols, logged = Symbols(folder / "kallsyms"), InsnLog(folder, 1)
    without, log = (logged.last(len(logged.periods) - back) for back in (2, 1))
    tick = symbols.address("hook_tick")
    costs = [detour(log, at, ["update_process_times"], symbols)
             for at, address in enumerate(log) if address == tick]
    before, after = (sum(address in symbols.handlers for address in each)
                     for each in (without, log))
    return (f"{sum(costs) // len(costs)} instructions a tick, or {sum(costs) / len(log):.3%} of "
            f"{len(log):,}; {len(log) / len(without) - 1:+.2%} in all; "
            f"{after} interrupts, and {before} without")


def object_costs(folder: Path) -> list[str]:
    """For each kind of work, from what objects.sh leaves. The totals also differ by chance."""
    symbols, logged = Symbols(folder / "kallsyms"), InsnLog(folder, 1)
    periods = [each for each in range(len(logged.periods)) if logged.length(each) > BETWEEN_LOADS]
    writer, costs = symbols.address("cf_log_object"), []
    for before, after in zip(periods[-4:-2], periods[-2:]):
        without, total = logged.length(before), logged.length(after)
        records = logged.last(after).count(writer)
        costs.append(f"{total / without - 1:+.1%} of {without:,} instructions, for {records:,} "
                     f"records: {(total - without) / records:.0f} each")
    return costs


def counter_costs(folder: Path) -> list[int]:
    """Of a context switch, for each load in counters.sh"""
    logged = InsnLog(folder, 1)
    periods = [each for each in range(len(logged.periods)) if logged.length(each) > BETWEEN_LOADS]
    return [Counter(switch_costs(logged.last(period), Symbols(folder / f"kallsyms{load}"),
                                 "cf_probe_counted_switch" if load else "cf_probe_sched_switch")
                    ).most_common(1)[0][0] for load, period in enumerate(periods[-3:])]


def overheads(folder: Path) -> Iterator[tuple[str, str]]:
    """For each kind of work in overhead.sh, by the least of its runs with and without the module"""
    for work in "forks", "packets", "switches":
        (without, switches), (total, _) = (
            min(tuple(int(line.split(",")[0]) for line in file.read_text().splitlines()
                      if line[:1].isdigit()) for file in folder.glob(f"{work}-{state}-*"))
            for state in ("without", "with"))
        yield work, (f"{total / without - 1:+.2%} of {without:,} instructions, "
                     f"with {switches:,} context switches")
