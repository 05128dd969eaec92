#!/usr/bin/env python3
# SPDX-License-Identifier: GPL-2.0-or-later
"""A kernel whose code changes and whose threads switch, against the log and its own accounts."""

import re
from collections import Counter

from harness import SELFTESTS, ktap, tool
from harness.guest import ETR, TRBE, ResumedTest
from harness.insnlog import InsnLog, difference, invented
from lablib.kernel import Kernel
from lablib.machine import MACHINES

LONGEST_CALL = 7
# After that of an NMI, on x86
SPIN_SAMPLES = slice(1, 50)


def stacks(records, function):
    """Each call of the function, with its callers, innermost first. Folded lines are unfolded."""
    def unfold(at, callers):
        line, end, inner = records[at], at + 1, []
        path = callers if line["type"] == "loop" else [line, *callers]
        while end < len(records) and records[end]["depth"] > line["depth"]:
            end, found = unfold(end, path)
            inner += found
        if line["type"] == "call" and line.get("function") == function:
            inner.insert(0, path)
        return end, inner * line.get("count", 1)

    at = 0
    while at < len(records):
        at, found = unfold(at, [])
        yield from found


class Workload:
    scenario = "code-changes"
    tool = tool.DIFFERENTIAL

    def play(self, scenario, variables="", **changes):
        self.resume(scenario, variables, dump="qemu", **changes)


class Changing(Workload):
    """One CPU races through the code that the other patches."""

    threads = True
    has_kallsyms_all = True

    def check_against_log(self, decoded, log):
        self.assertIsNone(difference(decoded, log))

    def test_changing_code_decodes_as_it_ran(self):
        # An ETR's ring is in one piece, and both CPUs' must fit well within CMA's 64M.
        self.play("changing", f"ring={16 if self.machine == ETR else 32}M", insn_log=True)
        saved = self.tmp / "capture"
        self.output("save", self.vmcore, "-o", saved)
        for cpu in 0, 1:
            decoded = self.addresses(saved, "--cpu", cpu, "--untrimmed")
            log = InsnLog(self.out, cpu)
            gaps = Counter(re.findall(r"gap \((.*)\)", decoded))
            count = decoded.count("\n") - gaps.total()
            ktap.note(f"CPU {cpu}: {count} of {log.length(0)} instructions; gaps: {dict(gaps)}")
            self.check_against_log(decoded, log.text(0))
            self.assertGreater(count, 0.95 * log.length(0))
            self.assertLessEqual(set(gaps), {"code changing"})

        ran = {(re.sub("_[0-9a-f]{16}_", "_", row.get("function", "")), row.get("gone"))
               for row in self.records("stat", saved, "--by", "function")}
        self.assertLessEqual({("smash_handle_request", "unloaded"), ("forgetful_init", "freed"),
                              ("bpf_prog_first", "freed"), ("bpf_prog_second", "freed"),
                              ("bpf_classic_filter", "freed"), ("function_trace_call", None),
                              ("kprobe_dispatcher", None)}, ran)
        self.assertEqual(("bpf_prog_third", None) in ran, self.has_kallsyms_all)


class Bugs(Workload):
    def culprit_lines(self):
        heading, *records = self.records("report", self.vmcore)
        return [record for record in records if record["cpu"] == heading["cpu"]]

    def test_a_timer_of_a_module_that_has_gone(self):
        self.play("stale-timer")
        *_, call, fault = self.culprit_lines()
        self.assertEqual([call[key] for key in ("branch", "function", "module", "gone", "context")],
                         ["indirect call", "forgetful_tick", "forgetful", "unloaded", "softirq"])
        self.assertEqual((fault["type"], fault["from_function"]), ("interrupt", "forgetful_tick"))
        self.assertRegex(self.output("report", self.vmcore),
                         r"indirect call at call_timer_fn\S* -> forgetful_tick \[forgetful, unl")

    def test_a_timer_of_a_module_whose_address_another_has_taken(self):
        self.play("stale-timer", "USURPER=1")
        *_, call, fault = self.culprit_lines()
        self.assertEqual([call[key] for key in ("function", "replaced_function", "replaced_gone")],
                         ["usurper_count", "forgetful_tick", "unloaded"])
        self.assertEqual(fault["from_function"], "usurper_count")
        self.assertIn("usurper_count [usurper], where forgetful_tick [forgetful, unloaded] was",
                      self.output("report", self.vmcore))

    def test_the_merged_view_has_the_free_before_the_use(self):
        self.play("use-after-free")
        asked = ["show", self.vmcore, "--merge", "--function", "session_lookup",
                 "--function", "kfree_sensitive", "--function", "session_deliver"]
        calls = [record for record in self.records(*asked) if record["type"] == "call"
                 and record.get("function", "").split(".")[0] in asked]
        self.assertEqual([(call["cpu"], call["function"].split(".")[0]) for call in calls[-3:]],
                         [(1, "session_lookup"), (0, "kfree_sensitive"), (1, "session_deliver")])
        *_, free, use = calls
        self.assertFalse(use["unordered"])
        self.assertLessEqual(free["latest_ns"], use["earliest_ns"])

        log = self.output("report", self.vmcore, "--log")
        closing, oops = (re.search(rf"\[ *([\d.]+)\] {text}", log)[1]
                         for text in ("story: closing", "(BUG: kernel NULL|Unable to handle)"))
        self.assertEqual(sorted(times := [float(closing), free["log_time_ns"] / 1e9,
                                          use["log_time_ns"] / 1e9, float(oops)]), times)
        self.assertIn("devkmsg_emit",
                      self.output("show", self.vmcore, "--around", f"{closing},1ms"))

        self.assertRegex(self.output("report", self.vmcore),
                         r"read from offset 0 of an object that had been freed .*\n"
                         r".* allocated on CPU 0 by .*\n"
                         r".* freed +on CPU 0 by .* session_close > kfree_sensitive")
        self.check_source_line()

    def check_source_line(self):
        """With the build ID that the dump has for the module"""
        kernel = Kernel(self.kernel, MACHINES[self.machine].arch)
        [*_, fault] = self.records("show", self.vmcore, "--cpu", 1, "--last", 1,
                                   "--debuginfo", kernel.our_debuginfo())
        [source] = fault["source"]
        lines = (SELFTESTS / "modules/session.c").read_text().splitlines()
        self.assertEqual(lines[source["line"] - 1].strip(), "session->stats->frames++;")


class Switching:
    def frames_lacking(self, ours, theirs):
        """The unwinder has where each call returns to. All of ours must be among those."""
        def comes_next(frame):
            return theirs and 0 <= theirs[0] - int(frame["from_address"], 16) <= LONGEST_CALL

        theirs, folded = list(theirs), 0
        for at, frame in enumerate(ours):
            if frame.get("tail_call") or (at + 1 == len(ours) and "from_address" not in frame):
                continue
            # Calls from several places have folded. This one may have been a tail call.
            if "from_address" not in frame:
                folded += 1
                continue
            while folded and not comes_next(frame):
                theirs, folded = theirs[1:], folded - 1
            folded = 0
            if comes_next(frame):
                theirs.pop(0)
                # ORC does not describe retpolines, so the unwinder ends at an interrupt in one.
                if not theirs and frame["type"] == "interrupt":
                    return None
            # Arm's frame records leave out the caller of a function that has yet to make one.
            elif self.machine == "x86" or "interrupt" not in [f["type"] for f in ours[at - 2:at]]:
                self.fail(f"{[frame.get('function') for frame in ours]} at {at}: {theirs}")
        return len(theirs[folded:])

    def test_threads_contexts_and_stacks_agree_with_the_kernel(self):
        self.play("switching")
        samples = [line.split() for line in (self.out / "samples").read_text().splitlines()]
        switches, lacking = 0, Counter()
        for cpu in 0, 1:
            # Every turn begins with the second.
            records = self.records("show", self.vmcore, "--cpu", cpu, "--function", "sampler_take",
                                   "--function", "finish_task_switch")
            ours = [str(record["pid"]) for record in records
                    if record["type"] == "thread" and "time_ns" in record]
            theirs = re.findall(r"next_pid=(\d+)", (self.out / f"cpu{cpu}.ftrace").read_text())
            self.assertTrue(f" {' '.join(ours)} " in f" {' '.join(theirs)} ")
            switches += len(ours)

            taken = [sample for sample in samples if sample[0] == str(cpu)]
            found = list(stacks(records, "sampler_take"))[:len(taken)]
            self.assertEqual([(str(stack[0]["pid"]), stack[0]["context"]) for stack in found],
                             [(pid, context) for _, pid, context, *_ in taken])
            for stack, sample in zip(found, taken):
                # The unwinder begins in sampler_take() itself.
                lacking[self.frames_lacking(stack, [int(frame, 16) for frame in sample[4:]])] += 1
                if sample in samples[SPIN_SAMPLES]:
                    self.assertIn("sampler_spin sampler_write",
                                  " ".join(frame.get("function", "") for frame in stack))

        cut_short = lacking.pop(None, 0)
        contexts = dict(Counter(sample[2] for sample in samples))
        ktap.note(f"{switches} switches; samples by context {contexts}, "
                  f"and by outer frames unknown {dict(sorted(lacking.items()))}; "
                  f"{cut_short} that the unwinder cut short")
        self.assertGreaterEqual(switches, 10_000)
        self.assertGreaterEqual(lacking.total(), 1000)
        self.assertGreater(lacking[0] + lacking[1], len(samples) / 2)


class OnArm64:
    def check_against_log(self, decoded, log):
        self.assertIsNone(invented(decoded, log))


class X86On61(Bugs, ResumedTest):
    machine, kernel = "x86", "6.1"


class X86On612(Switching, Bugs, ResumedTest):
    machine, kernel = "x86", "6.12"


class TrbeOn61(Switching, Bugs, ResumedTest):
    machine, kernel = TRBE, "6.1"


class EtrOn612(Bugs, ResumedTest):
    machine, kernel = ETR, "6.12"


class ChangingX86On61(Changing, ResumedTest):
    machine, kernel = "x86", "6.1"


class ChangingX86On612(Changing, ResumedTest):
    machine, kernel = "x86", "6.12"


class ChangingTrbeOn61(OnArm64, Changing, ResumedTest):
    machine, kernel, has_kallsyms_all = TRBE, "6.1", False


class ChangingEtrOn612(OnArm64, Changing, ResumedTest):
    machine, kernel = ETR, "6.12"


if __name__ == "__main__":
    ktap.main()
