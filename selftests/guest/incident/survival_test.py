#!/usr/bin/env python3
# SPDX-License-Identifier: GPL-2.0-or-later
"""An incident costs no later crash its trace, waits for nothing, and stays whole."""

import re

from harness import ktap, tool
from harness.guest import EBUSY, ETR, TRBE, ResumedTest, spare_ram
from harness.insnlog import LINE, difference, invented

WARNING = "warn", 1, ["crashtest_warn", "__warn_printk"]
OOPS = "oops", 1, ["crashtest_null"]
PANIC = "panic", 1, ["crashtest_panic", "panic"]
REQUEST = "request", 1, ["crashtest_step_a"]


class Survival(ResumedTest):
    scenario = "test-modules"
    tool = tool.DIFFERENTIAL
    timeout = 120

    def report(self, *args):
        return self.records("report", *args)

    def assert_tells(self, records, cause, cpu, last, exact=(True, True)):
        self.assertEqual((records[0]["cause"], records[0]["cpu"]), (cause, cpu))
        ends = {record["cpu"]: record["exact_end"] for record in records if record["type"] == "cpu"}
        self.assertEqual((ends[0], ends[1]), exact)
        self.assertEqual(tool.functions(records, cpu)[-len(last):], last)

    def assert_pair(self, variables, incident, crash, **changes):
        self.resume("pair", variables, **{"dump": "qemu"} | changes)
        self.assert_tells(self.report("--incident", self.vmcore), *incident)
        self.assert_tells(self.report(self.vmcore), *crash)


class Pairs:
    def test_a_warning_and_an_oops_in_one_system_call(self):
        self.assert_pair("second='warn loop null'", WARNING, OOPS)
        self.assertIn("crashtest_loop", self.run_tool("show", self.vmcore, "--cpu", 1).stdout)

    def test_a_warning_and_at_once_an_oops_on_the_other_cpu(self):
        self.assert_pair("second='warn null-on-cpu0'", WARNING,
                         ("oops", 0, ["crashtest_elsewhere", "crashtest_null"]))

    def test_an_oops_and_at_once_a_panic(self):
        self.assert_pair("first=null second=panic", OOPS, PANIC)

    def test_an_oops_in_a_worker_and_later_a_panic(self):
        self.assert_pair("first=null-in-worker patience=1 second=panic",
                         ("oops", 1, ["crashtest_in_worker", "crashtest_null"]), PANIC)
        self.assert_recording("between")

    def test_a_warning_that_panics_is_the_crash(self):
        self.run_script(". ./lib.sh; insmod cpuflight.ko\n"
                        "put 1 /proc/sys/kernel/panic_on_warn; on 1 warn", dump="qemu")
        self.assert_tells(self.records("report", self.vmcore), *WARNING)


class Stuck:
    def assert_is_not_waited_for(self, station, last, is_deaf):
        self.resume("looping-cpu", f"station={station}", dump="none")
        code = "--code", self.out / "code"
        self.assert_tells(self.report(self.out / "incident", *code), "request", 1, last)
        for name in ["status", "status-again"] if is_deaf else ["status"]:
            status = self.status(name)
            self.assertEqual((status["state"], status["incident"], status["cpu0"][:9]),
                             ("running", "kept", "recording"))
        shown = self.records("show", self.out / "snapshot", *code, "--cpu", 0)
        self.assertIn("crashtest_loop", tool.functions(shown, 0))
        if is_deaf:
            self.assertIn(EBUSY, self.step("disable").output)
        else:
            self.said("disable")
        self.assert_recording("released")

    def test_a_cpu_that_loops_for_good(self):
        self.assert_is_not_waited_for("accused", REQUEST[2], False)

    def test_a_cpu_that_loops_for_good_with_interrupts_off(self):
        self.assert_is_not_waited_for("accused-masked", REQUEST[2], True)

    def seconds_to_reboot(self, variables):
        """From when the other CPU is stuck and the reboot is under way"""
        self.resume("reboot", variables, dump="none")
        begin, end = (float(re.findall(rf"\[ *([\d.]+)\] .*(?:{words})", self.console)[-1])
                      for words in ("about to reboot|other CPUs are masked", "Restarting system"))
        return end - begin

    def test_a_reboot_waits_no_longer_for_such_a_cpu(self):
        for station in "bystanders", "masked-at-shutdown":
            without, loaded = (self.seconds_to_reboot(f"station={station} load={load}")
                               for load in ("", "1"))
            ktap.note(f"{station}: {without:.3f} s without the module, {loaded:.3f} s with it")
            self.assertLess(loaded, without + 0.02)


class Shortage:
    def test_100_incidents_with_no_memory(self):
        self.resume("no-memory", dump="none")
        status = self.status("short")
        self.assertEqual((self.said("kills"), status["memory_incidents"], status["cpu0"][:9]),
                         ("oom_kill 0", "0", "recording"))
        self.assertEqual((self.out / "short").read_bytes(), (self.out / "plenty").read_bytes())
        records = self.report(self.out / "short", "--code", self.out / "code")
        self.assert_tells(records, "request", records[0]["cpu"], REQUEST[2])
        self.assert_recording("plenty")

    def test_open_snapshots_are_few_and_charged_to_their_reader(self):
        self.resume("open-snapshots", dump="none")
        count, charged = map(int, self.said("hoard").split())
        self.assertEqual((count, self.status("after")["memory_snapshots"]), (4, "0"))
        self.assertGreater(charged, count * 8 << 20)


class Churn:
    def assert_churn_costs_only_what_changed(self, variables):
        self.resume("churn", variables, dump="qemu", timeout=3000)
        incident, rings = ([self.addresses(self.out / f"{kind}-{name}", "--cpu", 1)
                            for name in ("before", "after-filters", "after-ftrace")]
                           for kind in ("incident", "rings"))
        self.assertGreater(len(incident[0]), 100_000 * LINE)
        for later in *incident[1:], self.addresses("--incident", self.vmcore, "--cpu", 1):
            self.assertIsNone(difference(later, incident[0]))
        for later in rings[1:]:
            self.assertIn("code history full", later)
            self.assertIsNone(invented(later, rings[0]))
            self.assertGreater(len(later), 0.8 * len(rings[0]))

    def test_churn_costs_the_incident_nothing_and_the_rings_only_what_changed(self):
        self.assert_churn_costs_only_what_changed("history=64K processes=700 rounds=1")


class Methods:
    def assert_crashes_in(self, method):
        self.resume("method", f"method={method}", dump="qemu")
        records = self.records("report", self.vmcore)
        self.assert_tells(records, "oops", records[0]["cpu"],
                          [f"crashtest_{method}", "crashtest_null"])

    def test_a_crash_in_a_drivers_shutdown(self):
        self.assert_crashes_in("shutdown")

    def test_a_crash_in_a_drivers_suspend(self):
        self.assert_crashes_in("suspend")

    def test_a_crash_in_a_drivers_resume(self):
        self.assert_crashes_in("resume")


class X86(Pairs, Stuck, Shortage, Churn, Methods, Survival):
    kernel = "6.12"

    def test_churn_that_fills_a_history_of_the_default_size(self):
        # The log has 16,384 records. A filter's loading takes one only where the kernel packs BPF.
        processes = 17200 if self.kernel == "5.10" else 8600
        self.assert_churn_costs_only_what_changed(f"history=4M processes={processes} rounds=6")

    def test_an_event_in_an_nmi_on_a_cpu_that_loops_for_good(self):
        self.assert_is_not_waited_for("accused-by-nmi", ["crashtest_nmi_requester"], True)

    def test_a_spare_that_is_smaller_than_its_ring(self):
        self.assert_pair("parameters=buffer_size=48M first=warn patience=1 second=null", WARNING,
                         OOPS)
        status = self.status("loaded")
        self.assertIn("a quarter of RAM", status["spare"])
        self.assertLess(int(status["spare_size"]), int(status["buffer_size"]))

    def test_a_clock_that_restarts_after_sleep_costs_no_module_its_code(self):
        self.resume("clock")
        self.assertIn("Waking up from system sleep state S3", self.console)
        records = self.records("report", self.vmcore)
        self.assertIn("smash_pad_label", tool.functions(records, records[0]["cpu"]))

    def test_a_machine_check_freezes_before_it_prints(self):
        self.resume("machine-check", dump="qemu")
        records = self.records("report", self.vmcore)
        self.assertEqual((records[0]["cause"], records[0]["reason"]), ("panic", "machine check"))
        self.assertIn("crashtest_bystander", tool.functions(records, 1))
        for cpu in 0, 1:
            shown = self.records("show", self.vmcore, "--cpu", cpu, "--last", 200)
            self.assertNotIn("_printk", tool.functions(shown, cpu))


class Trbe(Pairs, Stuck, Shortage, Churn, Methods, Survival):
    machine, kernel = TRBE, "6.12"


class Etr(Pairs, Stuck, Shortage, Methods, Survival):
    machine = ETR


class NmiStorm(Survival):
    kernel, threads = "6.12", True

    def test_1000_incidents_leave_no_nmi_unclaimed(self):
        self.resume("nmi-storm", dump="none")
        self.assertGreater(int(self.said("nmis").split()[1]), 10_000)
        self.assertNotIn("NMI received", self.console)
        self.assert_recording("after")


class Reserved:
    @classmethod
    def setUpClass(cls):
        _, argument, _, variable = spare_ram(cls.machine)
        cls.append, cls.address = [argument], variable.partition("=")[2]
        super().setUpClass()

    def test_kdump_has_both(self):
        self.assert_pair(f"parameters=reserved=16M@{self.address} second='warn null'", WARNING,
                         OOPS, dump="-l -d 31")

    def test_with_no_room_there_for_a_spare(self):
        self.assert_pair(f"parameters='reserved=4200K@{self.address} buffer_size=1536K' "
                         "first=warn patience=1 second=null", WARNING, OOPS, dump="-l -d 31")
        self.assertIn("reserved RAM has no", self.status("loaded")["spare"])


class ReservedX86(Reserved, Survival):
    kernel = "6.12"


class ReservedTrbe(Reserved, Survival):
    machine = TRBE


class ReservedEtr(Reserved, Survival):
    machine = ETR


if __name__ == "__main__":
    ktap.main()
