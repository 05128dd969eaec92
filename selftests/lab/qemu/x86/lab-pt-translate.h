/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The Intel PT model's code generation; part of QEMU's translate.c. */

static enum lab_pt_class lab_pt_class_of(CPUX86State *env, DisasContext *s, int opcode)
{
	static const enum lab_pt_class group5[8] = {
		[2] = LAB_PT_INDIRECT_CALL,
		[3] = LAB_PT_FAR,
		[4] = LAB_PT_INDIRECT_JUMP,
		[5] = LAB_PT_FAR,
	};
	int modrm;

	switch (opcode) {
	case 0x70 ... 0x7f:	/* jcc */
	case 0x180 ... 0x18f:
	case 0xe0 ... 0xe3:	/* loop, jrcxz */
		return LAB_PT_TAKEN;
	case 0xe8:
		return LAB_PT_CALL;
	case 0xe9:
	case 0xeb:
		return LAB_PT_JUMP;
	case 0xc2:
	case 0xc3:
		return LAB_PT_RETURN;
	case 0x9a:		/* lcall */
	case 0xea:		/* ljmp */
	case 0xca:		/* lret */
	case 0xcb:
	case 0xcf:		/* iret */
	case 0x105:		/* syscall */
	case 0x107:		/* sysret */
	case 0x134:		/* sysenter */
	case 0x135:		/* sysexit */
		return LAB_PT_FAR;
	case 0xff:
		modrm = x86_ldub_code(env, s);
		s->pc--;
		return group5[extract32(modrm, 3, 3)];
	default:
		return LAB_PT_NONE;
	}
}

static void lab_pt_gen_insn(CPUX86State *env, DisasContext *s, int opcode)
{
	s->lab_pt_start = s->base.pc_next;

	/* The WRMSR that sets TraceEn is translated with the flag still clear. */
	if (opcode == 0x130)
		s->lab_pt_class = LAB_PT_WRMSR;
	else if (s->flags & HF_LAB_PT_MASK)
		s->lab_pt_class = lab_pt_class_of(env, s, opcode);

	/* Blocks are position-independent, so addresses exist only at run time. */
	if (s->lab_pt_class != LAB_PT_NONE)
		tcg_gen_st_tl(eip_cur_tl(s), cpu_env, offsetof(CPUX86State, lab_pt_ip));
	else if (opcode == 0xf4 && (s->flags & HF_LAB_PT_MASK) && CPL(s) == 0)
		gen_helper_lab_pt_halt(cpu_env);
}

static void lab_pt_gen_branch(DisasContext *s, enum lab_pt_class class, TCGv to)
{
	gen_helper_lab_pt_branch(cpu_env, tcg_constant_i32(class),
				 tcg_constant_i32(s->pc - s->lab_pt_start), to);
}

/* QEMU gives the number 1 to the exit for a branch that is not taken. */
static void lab_pt_gen_direct(DisasContext *s, int diff, int exit_number)
{
	enum lab_pt_class class = s->lab_pt_class;
	TCGv to;

	if (class == LAB_PT_NONE || class >= LAB_PT_INDIRECT_JUMP)
		return;

	to = tcg_temp_new();
	tcg_gen_addi_tl(to, eip_next_tl(s), diff);
	lab_pt_gen_branch(s, exit_number == 1 ? LAB_PT_NOT_TAKEN : class, to);
	tcg_temp_free(to);
}

static void lab_pt_gen_block_end(DisasContext *s)
{
	if (s->lab_pt_class >= LAB_PT_INDIRECT_JUMP)
		lab_pt_gen_branch(s, s->lab_pt_class, cpu_eip);
}
