/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * The PMU model's code generation; part of QEMU's translate.c. An instruction is
 * counted where it completes, so one that faults or is restarted is not.
 */

/* Before QEMU looks for interrupts, so that one for an overflow precedes this block */
static void lab_pmu_gen_block(DisasContext *s)
{
	s->lab_pmu_uncounted = false;
	lab_tally_gen_alarm(offsetof(CPUX86State, lab_pmu_alarms[CPL(s) > 0]));
}

static void lab_pmu_begin_insn(DisasContext *s)
{
	s->lab_pmu_uncounted = lab_tally_wanted();
	s->lab_pmu_branch = false;
	s->lab_pmu_direct = false;
}

static void lab_pmu_classify(CPUX86State *env, DisasContext *s, int opcode)
{
	if (s->lab_pmu_uncounted)
		s->lab_pmu_branch = lab_pt_class_of(env, s, opcode) != LAB_PT_NONE;
}

/* Also for the instructions that complete in a helper which does not return */
static void lab_pmu_gen_complete(DisasContext *s)
{
	if (s->lab_pmu_uncounted && s->base.is_jmp != DISAS_NORETURN)
		lab_tally_gen_insn(s->lab_pmu_branch);
	s->lab_pmu_uncounted = false;
}

/* An instruction may have two such exits. A REP iterates by jumping to itself. */
static void lab_pmu_gen_direct(DisasContext *s, int diff)
{
	if (!s->lab_pmu_uncounted)
		return;

	s->lab_pmu_direct = true;
	if (diff && !s->lab_pmu_branch)
		lab_tally_gen_stall(1);
	else
		lab_tally_gen_insn(s->lab_pmu_branch);
}

static void lab_pmu_gen_block_end(DisasContext *s)
{
	if (s->lab_pmu_uncounted && !s->lab_pmu_direct)
		lab_tally_gen_insn(s->lab_pmu_branch);
}

static void lab_pmu_gen_pause(DisasContext *s)
{
	lab_pmu_gen_complete(s);
	lab_tally_gen_stall(LAB_RELAX_INSNS);
}

/* No block follows, before which an overflow would be noticed. */
static void lab_pmu_gen_halt(DisasContext *s)
{
	lab_pmu_gen_complete(s);
	if (lab_tally_wanted())
		gen_helper_lab_pmu_alarm(cpu_env);
}
