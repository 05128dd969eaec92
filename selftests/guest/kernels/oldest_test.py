#!/usr/bin/env python3
# SPDX-License-Identifier: GPL-2.0-or-later
"""The other folders' tests on Linux 5.10, the oldest kernel that the module is for."""

from guest.accuracy import code_changes_test, insn_log_test, object_log_test, traced_functions_test
from guest.crash import (bugs_test, console_test, demo_test, dumps_test, matrix_test, nmi_test,
                         reset_test)
from guest.hang import hang_test, only_test
from guest.incident import incident_test, run_test, several_test, survival_test
from guest.kselftest import kselftest_test
from guest.lifecycle import degraded_test, kvm_test, module_test
from harness import ktap
from harness.guest import on_kernel
from stress import stress_test

globals().update(on_kernel(
    "5.10", Demo=demo_test.DemoX86, Exact=insn_log_test.Exact61, Patched=insn_log_test.Patched,
    Threads=insn_log_test.Threads, Changing=code_changes_test.ChangingX86On61,
    Stacks=code_changes_test.X86On612, Traced=traced_functions_test.X86On61,
    Matrix=matrix_test.X86On61, Race=matrix_test.RaceX86On61, Dumps=dumps_test.Dumps61,
    PmuMatrix=matrix_test.PmuX86On61, Nmis=nmi_test.X86On61,
    Console=console_test.X86, Resets=reset_test.X86, Bugs=bugs_test.X86,
    Objects=object_log_test.X86, Incidents=incident_test.IncidentsOn61,
    Several=several_test.X86, Survival=survival_test.X86, Run=run_test.X86On61,
    Hangs=hang_test.X86On61, Only=only_test.X86, Kselftests=kselftest_test.X86Linux61,
    Module=module_test.Module61, Degraded=degraded_test.DegradedX86,
    Kvm=kvm_test.Svm, Stress=stress_test.Stress,
    # Debian's arm64 kernel has no CoreSight, so TRBE must do without its drivers.
    DemoTrbe=demo_test.DemoTrbe, ExactTrbe=insn_log_test.ExactTrbe61,
    ChangingTrbe=code_changes_test.ChangingTrbeOn61, MatrixTrbe=matrix_test.TrbeOn61,
    IncidentsTrbe=incident_test.IncidentsTrbeOn61))

if __name__ == "__main__":
    ktap.main()
