// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Generates the code that keeps a CPU's tally. QEMU's own count of instructions
 * will not do: it is one for all CPUs, it has a block's instructions before they
 * run, and it does not exist when each CPU has a thread.
 */
#include "qemu/osdep.h"
#include "cpu.h"
#include "tcg/tcg-op.h"
#include "exec/helper-proto.h"
#include "exec/helper-gen.h"

#define TALLY(member)	offsetof(CPUArchState, lab_tally.member)

bool lab_tally_wanted(void)
{
	static int wanted = -1;

	if (wanted < 0) {
		g_auto(GStrv) words = g_strsplit(getenv("LAB_HARDWARE") ?: "", ",", 0);

		wanted = g_strv_contains((const char * const *)words, "pmu");
	}
	return wanted;
}

static void gen_add(size_t offset, unsigned int amount)
{
	TCGv_i64 sum;

	if (!lab_tally_wanted())
		return;

	sum = tcg_temp_new_i64();
	tcg_gen_ld_i64(sum, cpu_env, offset);
	tcg_gen_addi_i64(sum, sum, amount);
	tcg_gen_st_i64(sum, cpu_env, offset);
	tcg_temp_free_i64(sum);
}

void lab_tally_gen_insn(bool is_branch)
{
	gen_add(TALLY(steps), 1);
	if (is_branch)
		gen_add(TALLY(branches), 1);
}

void lab_tally_gen_stall(unsigned int steps)
{
	gen_add(TALLY(steps), steps);
	gen_add(TALLY(stalls), steps);
}

void lab_tally_gen_alarm(size_t offset)
{
	TCGv_i64 steps, alarm;
	TCGLabel *not_yet;

	if (!lab_tally_wanted())
		return;

	steps = tcg_temp_new_i64();
	alarm = tcg_temp_new_i64();
	not_yet = gen_new_label();
	tcg_gen_ld_i64(steps, cpu_env, TALLY(steps));
	tcg_gen_ld_i64(alarm, cpu_env, offset);
	tcg_gen_brcond_i64(TCG_COND_LTU, steps, alarm, not_yet);
	gen_helper_lab_pmu_alarm(cpu_env);
	gen_set_label(not_yet);
	tcg_temp_free_i64(steps);
	tcg_temp_free_i64(alarm);
}
