#!/usr/bin/env python3
# SPDX-License-Identifier: GPL-2.0-or-later
"""The other folders' tests on Debian's kernels with PREEMPT_RT."""

from guest.accuracy import code_changes_test, insn_log_test
from guest.crash import console_test, demo_test, matrix_test, nmi_test
from guest.incident import incident_test, several_test, survival_test
from guest.kselftest import kselftest_test
from guest.lifecycle import module_test
from harness import ktap
from harness.guest import on_kernel
from stress import stress_test

globals().update(on_kernel(
    "6.12-rt", Demo=demo_test.DemoX86, Exact=insn_log_test.Exact612,
    Changing=code_changes_test.ChangingX86On612, Stacks=code_changes_test.X86On612,
    Matrix=matrix_test.X86On612, Race=matrix_test.RaceX86On612, Console=console_test.X86,
    PmuMatrix=matrix_test.PmuX86On612, Nmis=nmi_test.X86On612,
    Incidents=incident_test.Incidents, Several=several_test.X86, Survival=survival_test.X86,
    Kselftests=kselftest_test.X86, Stress=stress_test.Stress,
    ExactTrbe=insn_log_test.ExactTrbe612, MatrixEtr=matrix_test.EtrOn612,
    StressEtr=stress_test.StressEtr, KexecEtr=module_test.KexecEtr))

# Before Linux 6.12 it is a set of patches, with a printk() of its own.
globals().update(on_kernel(
    "6.1-rt", Matrix=matrix_test.X86On61, Incidents=incident_test.IncidentsOn61,
    Stress=stress_test.Stress))

if __name__ == "__main__":
    ktap.main()
