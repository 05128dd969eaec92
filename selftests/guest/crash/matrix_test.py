#!/usr/bin/env python3
# SPDX-License-Identifier: GPL-2.0-or-later
"""Every kind of death, on every machine, with and without kdump.

Each leaves its distances in build/selftests/, and --table prints the documentation's from them.
"""

import bisect
import ctypes
import json
import math
import re
import sys
import unittest

from harness import BUILD, CHECKOUT, capture, distance, ktap, tool
from harness.crash_cases import DEATHS, KERNELS, MACHINES, X86
from harness.guest import ETR, TRBE, ResumedTest
from harness.insnlog import InsnLog

MODES = {
    "kdump": "",
    "post_notifiers": "put Y /sys/module/kernel/parameters/crash_kexec_post_notifiers",
    "no_kdump": "",
}
OTHERS_LIMIT = 1000
BUG_LIMIT_KB = 16
CPU1_TRACE_ID = 0x6e
DISTANCES = BUILD / "selftests/distances"


def distances(death, machine, kernel):
    return DISTANCES / f"{death.name}-{machine}-{kernel}.json"


def unpacked(chunk):
    plain = ctypes.create_string_buffer(chunk.count)
    ctypes.CDLL("libzstd.so.1").ZSTD_decompress(plain, ctypes.c_size_t(chunk.count), chunk.payload,
                                                ctypes.c_size_t(len(chunk.payload)))
    return plain.raw if chunk.flags else chunk.payload


def share_of_frames(data, trace_id):
    """Of CoreSight's frames, how much is one source's. An odd byte at an even place is an ID."""
    owners, owner = [], trace_id
    for at in range(0, len(data), 2):
        if data[at] & 1:
            owner = data[at] >> 1
        owners.append(owner)
    return owners.count(trace_id) / len(owners)


class Matrix:
    scenario = "matrix"
    tool = tool.PLAIN
    threads = False
    hardware = None

    @classmethod
    def __init_subclass__(cls):
        """A capture kernel is slow to boot, so each of the two ways to one has a kernel's turn.

        What exists on one kernel alone has both there.
        """
        super().__init_subclass__()
        for death in (death for death in DEATHS if death.exists_on(cls.machine, cls.kernel)
                      and (death.is_race, death.hardware) == (cls.threads, cls.hardware)):
            for mode in [cls.capture, "no_kdump"] if len(death.kernels) > 1 else MODES:
                setattr(cls, f"test_{death.name}_{mode}",
                        lambda self, death=death, mode=mode: self.die(death, mode))

    @classmethod
    def setUpClass(cls):
        super().setUpClass()
        cls.symbols = distance.Symbols(cls.folder / "kallsyms")

    def die(self, death, mode):
        hypervisor = mode == "no_kdump"
        self.run_script(f". ./lib.sh\nleave_cpu0\n{MODES[mode]}\n{death.script}\nexit 1\n",
                        **(dict(dump="qemu", insn_log=True) if hypervisor else {}))
        # arm64's kexec warns of a CPU that does not stop.
        self.assertNotRegex(self.console, "WARNING:(?!.*machine_kexec)")
        self.report = self.records("report", self.vmcore)
        culprit = self.report[0].get("cpu")
        self.assertEqual(self.report[0]["cause"], death.cause)
        self.assertIn(culprit, (0, 1) if death.name == "race" else (1,))
        self.assertEqual([record for record in self.report if "object" in record["type"]], [])
        self.check_culprit(death, culprit)
        self.check_other(death, 1 - culprit)
        if hypervisor:
            self.measure(death, culprit)

    def lines(self, death, cpu, end):
        summary, *lines = [record for record in self.report[1:]
                           if record["cpu"] == cpu and not record.get("returned")]
        self.assertEqual((summary["stopped_by"], summary["exact_end"]),
                         (end.stopped_by or death.cause, end.stopped_by != "unanswered"))
        # Its handler is offered every NMI, a snapshot is its own work, and the second CPU to
        # crash may be asked to stop when it is already in a hook.
        if death.name != "snapshot" and not (death.name == "race" and end is death.other):
            ours = {line.get("function") for line in lines if line.get("module") == "cpuflight"}
            # The other CPU may be stopped in a softirq whose frees are being logged.
            if end is not death.other or "cf_log_object" not in ours:
                self.assertLessEqual(ours, {"cf_nmi_handler"} if "nmi" in death.name else set())
        return summary, lines

    def check_culprit(self, death, cpu):
        """It ends in the expected function, which the others enclose, and at the fault."""
        summary, lines = self.lines(death, cpu, death.culprit)
        if death.culprit.loops:
            self.assertEqual(summary["loop_function"], death.culprit.functions[-1])
            self.assertNotIn("irq", {line.get("context") for line in lines
                                     if line["type"] == "call"})
            return
        if death.name == "snapshot":
            calls = self.records("show", self.vmcore, "--cpu", cpu, "--untrimmed")
            self.assertIn("full_proxy_open", tool.functions(calls, cpu))

        stack = []
        for line in (line for line in lines if line["type"] in ("call", "outer")):
            stack = [frame for frame in stack if frame["depth"] < line["depth"]] + [line]
        self.assertRegex(" ".join(frame.get("function", "?") for frame in stack
                                  if not death.fault or frame["depth"] < lines[-1]["depth"]),
                         r"\b" + r"\b.* ".join(death.culprit.functions) + "$")
        self.assertEqual(lines[-1]["type"] == "interrupt", death.fault, lines[-1])
        if death.name == "call":
            self.assertEqual([lines[-2][key] for key in ("branch", "from_function", "address")],
                             ["indirect call", "crashtest_call", "0x0"])

    def check_other(self, death, cpu):
        summary, lines = self.lines(death, cpu, death.other)
        self.assertNotIn("NMI", {line.get("name") for line in lines
                                 if death.other.stopped_by != "unanswered"})
        if death.other.functions:
            self.assertRegex(" ".join(map(str, tool.functions(lines, cpu))),
                             rf"\b{death.other.functions[-1]}\b")
        else:
            # Now and then a kernel thread has just woken there.
            self.assertRegex(summary["comm"], "swapper/0|kworker|ksoftirqd|rcu_|kcompactd|migr")
            self.assertIn("default_idle_call",
                          tool.functions(self.records("show", self.vmcore, "--cpu", cpu), cpu))

    def bytes_since_bug(self):
        """The least tail of the trace, in KB, from which the call of the function decodes."""
        self.output("save", self.vmcore, "-o", self.tmp / "whole")
        chunks = capture.read(self.tmp / "whole")
        [*_, trace] = [chunk for chunk in chunks if chunk.type == capture.TRACE]
        rest = [chunk for chunk in chunks if chunk.type != capture.TRACE or chunk.id != trace.id]
        ring = unpacked(trace)

        def reaches(size):
            tail = capture.raw(capture.TRACE, ring[-1024 * size:], id=trace.id)
            cut = capture.write(self.tmp / "cut", [*rest[:-1], tail, rest[-1]])
            return f"{self.symbols.address('crashtest_bug'):x}\n" in self.addresses(cut, "--cpu", 1)

        sizes = range(1, 256)
        size = sizes[bisect.bisect_left(sizes, True, key=reaches)]
        if self.machine == ETR:
            return math.ceil(share_of_frames(ring[-1024 * size:], CPU1_TRACE_ID) * size)
        return size

    def measure(self, death, cpu):
        """The crashing CPU asks the others before it stops, so its log covers both."""
        answers = death.other.stopped_by != "unanswered"
        self.assertEqual((InsnLog(self.out, cpu).still_tracing,
                          InsnLog(self.out, 1 - cpu).still_tracing), (False, not answers))
        found = {}
        # Any cause but a panic takes the rings, and the spares then record until the panic.
        period = -1 if death.cause == "panic" else 0
        if death.origin:
            found["culprit"] = len(distance.since(self.out, cpu, self.symbols, death.origin,
                                                  period))
        if death.origin and answers and death.name != "race":
            request = ("asm_exc_nmi" if self.machine == X86 else
                       "el1_irq" if self.kernel == "5.10" else "el1h_64_irq")
            names = distance.since(self.out, 1 - cpu, self.symbols, request, period)
            # A tick that is under way notices the request too, at a time that we cannot know.
            if "hrtimer_interrupt" not in names:
                found["other"] = len(names)
        if death.name == "bug":
            found["kb"] = self.bytes_since_bug()
        DISTANCES.mkdir(exist_ok=True)
        distances(death, self.machine, self.kernel).write_text(json.dumps(found))
        ktap.note(f"{death.name}: {found}")

        if death.limit:
            self.assertLessEqual(found["culprit"], death.limit)
        self.assertLessEqual(found.get("other", 0), OTHERS_LIMIT)
        self.assertLessEqual(found.get("kb", 0), BUG_LIMIT_KB)


class Race(Matrix):
    machine = kernel = None
    threads = True


class X86On61(Matrix, ResumedTest):
    machine, kernel, capture = X86, "6.1", "kdump"


class X86On612(Matrix, ResumedTest):
    machine, kernel, capture = X86, "6.12", "post_notifiers"


class PmuX86On61(Matrix, ResumedTest):
    machine, kernel, capture, hardware = X86, "6.1", "post_notifiers", "pmu"


class PmuX86On612(Matrix, ResumedTest):
    machine, kernel, capture, hardware = X86, "6.12", "kdump", "pmu"


class TrbeOn61(Matrix, ResumedTest):
    machine, kernel, capture = TRBE, "6.1", "post_notifiers"


class TrbeOn612(Matrix, ResumedTest):
    machine, kernel, capture = TRBE, "6.12", "kdump"


class EtrOn61(Matrix, ResumedTest):
    machine, kernel, capture = ETR, "6.1", "kdump"


class EtrOn612(Matrix, ResumedTest):
    machine, kernel, capture = ETR, "6.12", "post_notifiers"


class RaceX86On61(Race, ResumedTest):
    machine, kernel, capture = X86, "6.1", "kdump"


class RaceX86On612(Race, ResumedTest):
    machine, kernel, capture = X86, "6.12", "post_notifiers"


class RaceTrbeOn61(Race, ResumedTest):
    machine, kernel, capture = TRBE, "6.1", "post_notifiers"


class RaceTrbeOn612(Race, ResumedTest):
    machine, kernel, capture = TRBE, "6.12", "kdump"


class RaceEtrOn61(Race, ResumedTest):
    machine, kernel, capture = ETR, "6.1", "kdump"


class RaceEtrOn612(Race, ResumedTest):
    machine, kernel, capture = ETR, "6.12", "post_notifiers"


def table(cell):
    """Rows for the deaths, with cell(death, machine, kernels) where one exists."""
    rows = {}
    for death in DEATHS:
        row = rows.setdefault(death.title, dict.fromkeys(MACHINES, "n/a"))
        for machine in death.machines:
            row[machine] = cell(death, machine, [k for k in KERNELS if k in death.kernels])
    return [[title, *row.values()] for title, row in rows.items()]


def measured(death, machine, kernels):
    runs = [json.loads(distances(death, machine, kernel).read_text()) for kernel in kernels]
    worst = {key: max(run.get(key, 0) for run in runs) for key in set().union(*runs)}
    other = death.other.stopped_by or (f"{worst['other']:,}" if "other" in worst else "its own")
    size = f" ({worst['kb']} KB)" if "kb" in worst else ""
    return f"{worst['culprit']:,}{size}; {other}"


def print_table():
    rows = [["Death", *(f"``{machine}``" for machine in MACHINES)], *table(measured)]
    widths = [max(map(len, column)) for column in zip(*rows)]
    rule = ["=" * width for width in widths]
    for row in rule, rows[0], rule, *rows[1:], rule:
        print("  ".join(map(str.ljust, row, widths)).rstrip())


class Documentation(unittest.TestCase):
    def test_the_table_has_the_cells_that_are_run(self):
        text = (CHECKOUT / "Documentation/internals/crashes.rst").read_text()
        body = re.search(r"^Death .*\n=.*\n((?:[^=].*\n)+)", text, re.MULTILINE)[1]
        self.assertEqual([[title, *(cell if cell == "n/a" else "run" for cell in cells)]
                          for title, *cells in (re.split("  +", row) for row in body.splitlines())],
                         table(lambda *_: "run"))


if __name__ == "__main__":
    print_table() if sys.argv[1:] == ["--table"] else ktap.main()
