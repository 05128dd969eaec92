#!/usr/bin/env python3
# SPDX-License-Identifier: GPL-2.0-or-later
"""only=, which traces some modules and nothing else."""

import re

from harness import insnlog, ktap, tool
from harness.guest import EINVAL, ETR, TRBE, GuestTest, ResumedTest, spare_ram
from harness.perf import Perf

PAGE, RING, TRACE_PER_SWITCH = 4096, 4 << 20, 64
CALL = re.compile(r"-(\d+) +\[(\d+)\] .* (\d+)\.(\d+): (\w+) <-crashtest_")
ERRANDS = """\
crashtest_errands
  bsearch
    crashtest_compare
      crashtest_step_a
  crashtest_hand_over
    skip_spaces
  crashtest_nest
    crashtest_nest
      crashtest_nest
        int_sqrt
      int_sqrt
    int_sqrt
  crashtest_step_b
  crashtest_be_interrupted
    irq_work_queue
    interrupt by crashtest_interrupter
  msleep
"""


def tree(records, root):
    """The first call of that function. A retpoline takes a level, on kernels that have them."""
    lines, levels = "", []
    start = [record.get("function") for record in records].index(root)
    for record in records[start:]:
        name = (record["handler_function"] if record["type"] == "interrupt" else
                record.get("function", ""))
        levels = [depth for depth in levels if depth < record["depth"]]
        if lines and not levels:
            break
        if name.startswith(("__x86_indirect_", "preempt_")):
            continue
        lines += "  " * len(levels) + "interrupt by " * (record["type"] == "interrupt")
        lines += f"{name}\n"
        levels.append(record["depth"])
    return lines


class Filtered:
    scenario, kernel = "hang", "6.12"

    def decoded_and_logged(self, cpu):
        """A module's text is whole pages, and its veneers come after its last function."""
        symbols = [int(address, 16) for address in
                   re.findall(r"^(\w+) [tT] .*\[crashtest\]",
                              (self.folder / "kallsyms").read_text(), re.MULTILINE)]
        text = range(min(symbols) // PAGE * PAGE, (max(symbols) // PAGE + 2) * PAGE)
        note, _, decoded = self.addresses(self.out / "capture", "--cpu", cpu).partition("\n")
        self.assertEqual(note, "cpuflight: filtered: only the code of crashtest was traced")
        return decoded, insnlog.only(insnlog.InsnLog(self.out, cpu), text.__contains__,
                                     (text[0], text[-1]))


class Lossy(Filtered):
    def test_no_path_is_invented_and_no_thread_is_wrong(self):
        self.resume("only", "rounds=30", insn_log=True)
        decoded, logged = self.decoded_and_logged(1)
        self.assertIn("gap (overflow)", decoded)
        self.assertGreater(len(decoded), len(logged) / 2)
        self.assertIsNone(insnlog.invented(decoded, logged))

        records = self.records("show", self.out / "capture")
        names = {record["pid"]: record["comm"] for record in records if "comm" in record}
        self.assertEqual({(record["from_function"], names[record["pid"]]) for record in records
                          if "pid" in record and "complet" in record.get("function", "")},
                         {("crashtest_serve", "bash"), ("crashtest_receiver", "receiver/0")})


class Exact(Filtered):
    seconds = 120

    def assert_instructions_are_the_logs(self, cpu):
        decoded, logged = self.decoded_and_logged(cpu)
        self.assertIsNone(insnlog.difference(decoded, logged))
        return decoded.count("\n")

    def assert_threads_and_times_are_ftraces(self):
        logged = [(int(cpu), int(pid), name, int(seconds + micro) * 1000) for
                  pid, cpu, seconds, micro, name in CALL.findall((self.out / "ftrace").read_text())]
        calls = [record for record in self.records("show", self.out / "capture", "--merge")
                 if record.get("function") in ("complete", "wait_for_completion")]
        calls.sort(key=lambda record: record["cpu"])
        logged.sort(key=lambda call: call[0])
        self.assertEqual([(call["cpu"], call["pid"], call["function"]) for call in calls],
                         [call[:3] for call in logged])
        self.assertEqual(len(calls), 20)

        # ftrace rounds to microseconds, and reads the clock a moment after the call.
        errors = []
        for call, (*_, time) in zip(calls, logged):
            time += call["time_ns"] - call["log_time_ns"]
            self.assertTrue(call["earliest_ns"] - 2000 <= time <= call["latest_ns"] + 2000, call)
            errors.append(abs(time - call["time_ns"]))
        self.assertLess(max(errors), 4e6)
        return max(errors)

    def check(self, variables="", **changes):
        self.resume("only", variables, insn_log=True, **changes)
        count = sum(map(self.assert_instructions_are_the_logs, (0, 1)))
        self.assertGreater(count, 15_000)
        ktap.note(f"{count:,} instructions, no difference; times within "
                  f"{self.assert_threads_and_times_are_ftraces() / 1000:.0f} us")
        records = self.records("show", self.out / "capture", "--cpu", 1)
        self.assertEqual(records[0], {"type": "filter", "only": "crashtest"})
        self.assertEqual(tree(records, "crashtest_errands"), ERRANDS)

    def test_path_threads_and_times(self):
        self.check()
        self.assertEqual(self.status("status")["only"], "crashtest")

    def test_history_outlasts_other_work(self):
        """At this rate the ring and the log of switches would be full after so long."""
        self.resume("only-history")
        capture = self.out / "capture"
        self.assertIn("crashtest_errands", tool.functions(self.records("show", capture), 1))
        span = max(record.get("history_ns", 0) for record in self.records("report", capture)) / 1e9
        switches = len(self.records("show", capture, "--level", "switches", "--cpu", 1))
        self.run_tool("export", capture, "--format", "raw", "-o", self.tmp / "raw")
        size = next((self.tmp / "raw").glob("cpu1.[pe]t*")).stat().st_size
        trace, log = span * RING / size, span * RING / TRACE_PER_SWITCH / switches
        ktap.note(f"at {switches / span:.0f} switches a second, the trace lasts {trace:.0f} s "
                  f"and the log {log:.0f} s")
        self.assertGreater(trace, self.seconds)
        self.assertGreater(log, 60)


class Deadlock(Filtered):
    def test_a_deadlock_has_both_threads_paths(self):
        self.resume("sleepers", "parameters=only=crashtest", dump="qemu")
        for source in [self.out / "incident", "--code", self.vmcore], [self.vmcore, "--incident"]:
            records = self.records("report", *source)
            [deadlock] = [record for record in records if record["type"] == "deadlock"]
            paths = {}
            for record in records:
                if record["type"] in ("task", "cpu"):
                    path = paths.setdefault(record["type"] == "task" and record["pid"], [])
                elif record["type"] == "call":
                    path.append(record["function"])
            self.assertCountEqual([paths[pid] for pid in deadlock["pids"]],
                                  [[f"crashtest_lock_{order}", "mutex_lock", "msleep", "mutex_lock"]
                                   for order in ("ab", "ba")])


class Only(Exact, Deadlock):
    ranges = 3

    def test_with_periodic_timestamps(self):
        self.check("parameters=timing=medium")

    def test_modules_that_come_and_go(self):
        self.resume("only-reload", dump="qemu")
        self.assert_load_refused("too-many", EINVAL,
                                 f"names 5 modules, .* have room for {self.ranges}")
        self.assert_load_refused("no-name", EINVAL, "only=a/b: give the names of other modules")
        self.assert_load_refused("ourselves", EINVAL, "give the names of other modules")
        self.assertEqual([self.status(name)["only"] for name in ("before", "after")],
                         ["smash (not loaded), crashtest", "smash, crashtest"])
        self.assertIn("nothing is traced but smash (not loaded), crashtest",
                      self.step("preflight").output)

        records = self.records("show", self.vmcore, "--incident", "--cpu", 1)
        self.assertEqual([record.get("gone") or record.get("cause") or record["function"]
                          for record in records if record["type"] == "gap" or
                          record.get("function") in ("smash_write", "crashtest_loop",
                                                     "crashtest_warn")
                          and record["type"] == "call"],
                         ["unloaded", "crashtest_loop", "smash_write", "crashtest_loop", "paused",
                          "crashtest_warn"])

        self.output("save", self.vmcore, "-o", self.tmp / "saved")
        report = self.output("report", self.vmcore)
        self.assertEqual(self.output("report", self.tmp / "saved"), report)
        # A return thunk is outside the filter, and so then is the branch to 0.
        last = self.records("show", self.vmcore, "--cpu", 1, "--level", "branches", "--last", 2)
        thunks = [record["function"] for record in last
                  if record.get("function", "").endswith("return_thunk")]
        target = f"{thunks[-1]}, and never reached" if thunks else "0x0, not to"
        # On arm64 a function's buffer lies above its own return address, and below its caller's.
        victim, caller = (("smash_pad_label", "smash_handle_request") if self.machine == "x86" else
                          ("smash_handle_request", "smash_write"))
        self.assertRegex(report, r"(?s)only the code of smash,crashtest was traced\n\nCPU 1 .*"
                                 rf"return at {victim}\S+ \[smash\] -> {target} {caller}")


class X86(Only, Perf, ResumedTest):
    ranges, append = 2, ["nopti"]

    def test_perf_finds_its_ranges_as_it_left_them(self):
        self.resume("only-perf", insn_log=True)
        self.assert_perf_saw_only_read_zero("after")


class X86Overflow(Lossy, ResumedTest):
    hardware = "overflow,long-tnt,loose-timing,padding,skl014,smi"


class Skl014(Exact, ResumedTest):
    """With page-table isolation, as on Skylake, each system call leaves two packets."""

    hardware, kernel, seconds = "skl014", "6.1", 5


class Trbe(Only, ResumedTest):
    machine = TRBE


class Etr(Only, ResumedTest):
    machine, kernel = ETR, "6.1"


class EagerTime(Exact, ResumedTest):
    """Each exception and each return from one leaves a timestamp."""

    machine, hardware, seconds = TRBE, "eager-time", 15


class TrbeOverflow(Lossy, ResumedTest):
    machine, hardware = TRBE, "overflow,markers,source-address"


class IdleLoss(Deadlock, ResumedTest):
    machine, hardware = ETR, "idle-loss"


class Reset(GuestTest):
    scenario, kernel = "only-reset", "6.12"
    options = ["--resets", "1", "--dump", "none", *spare_ram("x86")]

    def test_the_recording_is_still_known_to_be_filtered(self):
        records = self.records("show", self.out / "previous", "--code", self.out / "code")
        self.assertEqual(records[0], {"type": "filter", "only": "crashtest"})
        self.assertEqual(tree(records, "crashtest_errands"), ERRANDS)


if __name__ == "__main__":
    ktap.main()
