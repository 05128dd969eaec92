/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What one CPU has done, from which its performance counters are worked out. */
#ifndef LAB_TALLY_H
#define LAB_TALLY_H

/* A step of the guest's clock takes 2 ns, and a CPU runs at 1 GHz. */
#define LAB_CYCLES_PER_STEP	2

struct lab_tally {
	uint64_t steps;		/* instructions and stalls */
	uint64_t stalls;	/* time in which no instruction completes */
	uint64_t branches;
};

/* The variant "pmu". Without it, no code is generated for a tally. */
bool lab_tally_wanted(void);

void lab_tally_gen_insn(bool is_branch);
void lab_tally_gen_stall(unsigned int steps);

/*
 * Between blocks, calls the model's helper_lab_pmu_alarm() once the steps have
 * reached the alarm, which is a uint64_t at that offset in the CPU's state.
 */
void lab_tally_gen_alarm(size_t offset);

#endif
