/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * The PMU model's code generation; part of QEMU's translate-a64.c. An instruction is
 * counted where it completes, so one that faults or is restarted is not.
 */

#define LAB_INSN_SB	0xd50330ff
#define LAB_INSN_WFI	0xd503207f

/* These leave their block or their exception level, so they are counted before they run. */
static bool lab_pmu_leaves(uint32_t insn)
{
	return lab_cs_class_of(insn) != LAB_CS_NONE || insn == LAB_INSN_SB ||
	       (insn & 0xffe0001c) == 0xd4000000;	/* svc, hvc, smc */
}

static void lab_pmu_gen_insn(DisasContext *s)
{
	enum lab_cs_class class = lab_cs_class_of(s->insn);

	if (!lab_tally_wanted() || !lab_pmu_leaves(s->insn))
		return;

	lab_tally_gen_insn(class != LAB_CS_NONE && class != LAB_CS_ISB && class != LAB_CS_WAIT);

	/* No block follows, before which an overflow would be noticed. */
	if (s->insn == LAB_INSN_WFI)
		gen_helper_lab_pmu_alarm(cpu_env);
}

static void lab_pmu_gen_insn_end(DisasContext *s)
{
	if (s->base.is_jmp != DISAS_NORETURN && !lab_pmu_leaves(s->insn))
		lab_tally_gen_insn(false);
}
