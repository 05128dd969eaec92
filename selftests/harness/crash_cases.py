# SPDX-License-Identifier: GPL-2.0-or-later
"""The crash matrix: each way to die on CPU 1, and what the report must then say of both CPUs."""

from dataclasses import dataclass

from .guest import ETR, TRBE

X86 = "x86"
MACHINES = [X86, TRBE, ETR]
KERNELS = ["6.1", "6.12"]
START = "put 1 $PARAMETERS/enable"


@dataclass
class End:
    """How a CPU stopped, and the last functions that its history has, the innermost last."""

    functions: list
    stopped_by: str = ""    # if not by the cause of the freeze
    loops: bool = False     # in the last of those functions, which may have called others


@dataclass
class Death:
    name: str
    title: str
    script: str
    cause: str
    culprit: End
    other: End = None
    fault: bool = False     # the history ends with an exception
    origin: str = ""        # the function from whose entry the distance is counted
    limit: int = 0          # to that distance, in instructions
    machines: tuple = (X86, TRBE, ETR)
    kernels: tuple = ("6.1", "6.12")
    is_race: bool = False   # so its CPUs need real threads
    hardware: str = None

    def exists_on(self, machine, kernel):
        return machine in self.machines and kernel in self.kernels


def among(station, action):
    return f"{START}; crashtest {station}; crashtest {action}"


def lockup(kind):
    return f"put 1 /proc/sys/kernel/{kind}_panic; put 1 /proc/sys/kernel/watchdog_thresh; "


BYSTANDER = End(["crashtest_bystander"])
PANIC = End(["crashtest_run", "crashtest_panic", "panic"])
SNAPSHOT = f"crashtest trap-snapshot; {START}; crashtest bystanders; : <$FILES/snapshot"
OFFLINE = "put 0 /sys/devices/system/cpu/cpu1/online"
NEAR = 5000


def fault(name, title, *functions, limit=NEAR):
    return Death(name, title, among("bystanders", name), "oops", End([*functions]), BYSTANDER,
                 fault=True, origin=functions[-1], limit=limit)


DEATHS = [
    Death("panic", "``panic()``", among("bystanders", "panic"), "panic", PANIC, BYSTANDER,
          origin="crashtest_panic", limit=NEAR),
    Death("idle", "``panic()``, other CPU idle", f"{START}; sleep 0.2; crashtest panic", "panic",
          PANIC, End([]), origin="crashtest_panic", limit=NEAR),
    fault("null", "NULL dereference", "crashtest_run", "crashtest_null"),
    fault("call", "Call through a bad pointer", "crashtest_run", "crashtest_call"),
    fault("bug", "``BUG()``", "crashtest_run", "crashtest_bug", limit=0),
    fault("overflow", "Stack overflow", "crashtest_recurse", "crashtest_recurse"),
    fault("irq", "Oops in an interrupt", "crashtest_in_irq", "crashtest_null"),
    Death("nmi", "NMI panic", among("bystanders", "nmi-panic"), "panic",
          End(["crashtest_nmi_panic", "nmi_panic"]), BYSTANDER,
          origin="crashtest_nmi_panic", limit=NEAR, machines=(X86,)),
    Death("softlockup", "Soft lockup", lockup("softlockup") + among("bystanders", "lockup"),
          "softlockup", End(["crashtest_lockup"], loops=True), BYSTANDER,
          origin="watchdog_timer_fn"),
    Death("hardlockup", "Hard lockup", lockup("hardlockup") + among("masked", "loiter"),
          "hardlockup", End(["crashtest_loiter"], loops=True),
          End(["crashtest_masked"], "unanswered"), origin="watchdog_hardlockup_check",
          machines=(TRBE, ETR), kernels=("6.12",)),
    Death("nmi_lockup", "Hard lockup", lockup("hardlockup") + among("bystanders", "loiter-masked"),
          "hardlockup", End(["crashtest_loiter_masked"], loops=True), BYSTANDER,
          origin="watchdog_overflow_callback", machines=(X86,), hardware="pmu"),
    Death("race", "Two CPUs at once", among("racers", "race"), "oops", End(["crashtest_null"]),
          End(["crashtest_racer?"]), fault=True, origin="crashtest_null", limit=NEAR, is_race=True),
    Death("masked", "Other CPU has interrupts off", among("masked", "panic"), "panic", PANIC,
          End(["crashtest_masked"]), origin="crashtest_panic", limit=NEAR, machines=(X86,)),
    Death("masked", "Other CPU has interrupts off", among("masked", "panic"), "panic", PANIC,
          End(["crashtest_masked"], "unanswered"), origin="crashtest_panic", limit=NEAR,
          machines=(TRBE, ETR)),
    Death("in_nmi", "Other CPU is stuck in an NMI", among("in-nmi", "panic"), "panic", PANIC,
          End(["crashtest_nmi_handler"], "unanswered"), origin="crashtest_panic", limit=NEAR,
          machines=(X86,)),
    Death("snapshot", "During a snapshot", SNAPSHOT, "panic", End(["crashtest_panic", "panic"]),
          BYSTANDER, origin="crashtest_panic", limit=NEAR),
    Death("hotplug", "During CPU hotplug", f"crashtest trap-hotplug; {START}; {OFFLINE}", "oops",
          End(["crashtest_going_down", "crashtest_null"]), BYSTANDER, fault=True,
          origin="crashtest_null", limit=NEAR),
]
