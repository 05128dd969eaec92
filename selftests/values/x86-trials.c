// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * x86-64's forms are found by decoding every opcode with every ModRM byte. A pattern is those
 * bytes with their prefixes, and a trial adds other prefixes, registers and constants to it.
 */
#include <stdio.h>

/* NOLINTNEXTLINE(bugprone-suspicious-include): for its table */
#include "code/x86-semantics.c"
#include "trials.h"

#define REX		0x40
#define REX_W		0x48
#define USER_CS		0x33
#define USER_SS		0x2b

union pattern {
	struct {
		u8 prefix, is_wide, is_vex, map, opcode, modrm;
	};
	u64 word;
};

static const u8 mandatory_prefixes[] = { 0, 0x66, 0xf3, 0xf2 };

static bool decode(struct x86 *x86, const struct trial *trial)
{
	ZydisDecoder decoder;

	ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
	return ZYAN_SUCCESS(ZydisDecoderDecodeFull(&decoder, trial->code, sizeof(trial->code),
						   &x86->decoded, x86->operands));
}

/* @extension has REX's R, X and B, and above them VEX's other register. */
static u8 *put_pattern(u8 *to, union pattern pattern, u8 extension, bool needs_rex)
{
	if (pattern.is_vex) {
		*to++ = 0xc4;
		*to++ = (~extension & 7) << 5 | pattern.map;
		*to++ = pattern.is_wide << 7 | (~extension & 0x78) | pattern.prefix;
	} else {
		if (pattern.prefix)
			*to++ = mandatory_prefixes[pattern.prefix];
		if (pattern.is_wide || needs_rex)
			*to++ = (pattern.is_wide ? REX_W : REX) | (extension & 7);
		if (pattern.map)
			*to++ = 0x0f;
		if (pattern.map > 1)
			*to++ = pattern.map == 2 ? 0x38 : 0x3a;
	}
	*to++ = pattern.opcode;
	*to++ = pattern.modrm;
	return to;
}

/* Such as "add(01) m32,r32". A CPU need not have all of the opcodes that are reserved as NOPs. */
static void name_form(const struct x86 *x86, char *name, size_t size)
{
	const ZydisDecodedInstruction *decoded = &x86->decoded;
	size_t length = snprintf(name, size, "%s", ZydisMnemonicGetString(decoded->mnemonic));

	if (decoded->mnemonic == ZYDIS_MNEMONIC_NOP)
		return;
	length += snprintf(name + length, size - length, "(%02x)%s", decoded->opcode,
			   decoded->attributes & ZYDIS_ATTRIB_HAS_REP ? " rep" : "");
	for (size_t i = 0; i < decoded->operand_count_visible; i++) {
		const ZydisDecodedOperand *operand = &x86->operands[i];

		length += snprintf(name + length, size - length, "%c%c%u", i ? ',' : ' ',
				   operand->type == ZYDIS_OPERAND_TYPE_MEMORY ? 'm' :
				   operand->type == ZYDIS_OPERAND_TYPE_REGISTER ? 'r' : 'i',
				   operand->size);
	}
}

/* They would enter the kernel, or take the guest's program's own FS or GS from it. */
static bool would_escape(const struct x86 *x86)
{
	for (size_t i = 0; i < x86->decoded.operand_count; i++) {
		const ZydisDecodedOperand *operand = &x86->operands[i];

		if (operand->type == ZYDIS_OPERAND_TYPE_REGISTER &&
		    (operand->actions & ZYDIS_OPERAND_ACTION_MASK_WRITE) &&
		    ZydisRegisterGetClass(operand->reg.value) == ZYDIS_REGCLASS_SEGMENT &&
		    x86->decoded.mnemonic != ZYDIS_MNEMONIC_IRETQ)
			return true;
	}
	return x86->decoded.meta.category == ZYDIS_CATEGORY_SYSCALL ||
	       x86->decoded.meta.category == ZYDIS_CATEGORY_INTERRUPT ||
	       x86->decoded.meta.category == ZYDIS_CATEGORY_RDWRFSGS;
}

/* Where QEMU 7.2 does not do as the SDM says */
static bool is_misemulated(const ZydisDecodedInstruction *decoded)
{
	/* Like AMD's processors, it takes this prefix to shorten a branch. */
	if (decoded->meta.branch_type && (decoded->attributes & ZYDIS_ATTRIB_HAS_OPERANDSIZE))
		return true;
	/* For these it uses the stack with the kernel's rights, so that a fault is an oops. */
	if (decoded->meta.branch_type == ZYDIS_BRANCH_TYPE_FAR ||
	    decoded->mnemonic == ZYDIS_MNEMONIC_IRET || decoded->mnemonic == ZYDIS_MNEMONIC_IRETD)
		return true;

	switch (decoded->mnemonic) {
	case ZYDIS_MNEMONIC_XABORT:	/* it takes these for MOV */
	case ZYDIS_MNEMONIC_XBEGIN:
		return true;
	case ZYDIS_MNEMONIC_RET:	/* it extends the count's sign */
		return decoded->raw.imm[0].value.u & BIT(15);
	case ZYDIS_MNEMONIC_PAUSE:	/* it takes this for XCHG */
		return decoded->raw.rex.B;
	case ZYDIS_MNEMONIC_FNSAVE:	/* it stores a wider image */
		return decoded->raw.rex.W;
	case ZYDIS_MNEMONIC_ADCX:	/* the upper halves spill into the flags */
	case ZYDIS_MNEMONIC_ADOX:
		return decoded->operand_width == 32;
	case ZYDIS_MNEMONIC_SHLD:	/* it leaves the count out of RIP */
	case ZYDIS_MNEMONIC_SHRD:
		return decoded->raw.imm[0].size && (decoded->attributes & ZYDIS_ATTRIB_IS_RELATIVE);
	default:
		return false;
	}
}

static bool is_modelled(struct x86 *x86)
{
	x86->size = x86->operands[0].size / 8;
	x86->form = &forms[x86->decoded.mnemonic];
	return is_ordinary(x86);
}

static struct trial_form *add_form(struct trial_forms *list, const char *name, bool modelled)
{
	struct trial_form *form;

	for (size_t i = list->count; i--;) {
		if (list->data[i].is_modelled == modelled && !strcmp(list->data[i].name, name))
			return &list->data[i];
	}
	form = vec_grow(list, 1);
	if (form) {
		*form = (struct trial_form) { .is_modelled = modelled, .weight = modelled ? 8 : 1 };
		snprintf(form->name, sizeof(form->name), "%s", name);
	}
	return form;
}

static int add_opcode(struct trial_forms *list, union pattern pattern, bool *is_found)
{
	struct trial_form *form;
	struct trial trial = {};
	char name[sizeof(form->name)];
	struct x86 x86;

	for (unsigned int modrm = 0; modrm < 256; modrm++) {
		/* Without a register there, the lowest bits tell no instructions apart. */
		if (modrm < 0xc0 ? modrm & 0xc7 : pattern.map > 1 && (modrm & 7))
			continue;
		pattern.modrm = modrm;
		put_pattern(trial.code, pattern, 0, false);
		if (!decode(&x86, &trial) || would_escape(&x86) ||
		    x86.decoded.opcode != pattern.opcode || x86.decoded.opcode_map != pattern.map)
			continue;
		name_form(&x86, name, sizeof(name));
		form = add_form(list, name, is_modelled(&x86));
		if (!form || vec_append(&form->patterns, &pattern.word, 1))
			return -1;
		is_found[x86.decoded.mnemonic] |= form->is_modelled;
		if (!(x86.decoded.attributes & ZYDIS_ATTRIB_HAS_MODRM))
			break;
	}
	return 0;
}

static int list_forms(struct trial_forms *list)
{
	bool is_found[ARRAY_SIZE(forms)] = {};

	for (unsigned int i = 0; i < BIT(14); i++) {
		union pattern pattern = { { i & 3, i >> 2 & 1, i >> 13, i >> 11 & 3, i >> 3 } };

		if (add_opcode(list, pattern, is_found))
			return -1;
	}
	/* With no pattern it gets no trial, and that is reported. */
	for (size_t i = 0; i < ARRAY_SIZE(forms); i++) {
		if (forms[i].translate && !is_found[i] &&
		    !add_form(list, ZydisMnemonicGetString(i), true))
			return -1;
	}
	return 0;
}

static void choose_constant(struct trial *trial, u8 offset, u8 bits)
{
	u64 value = any_value();

	memcpy(trial->code + offset, &value, bits / 8);
}

static bool encode(const struct trial_form *form, struct trial *trial)
{
	static const u8 prefixes[] = { 0x65, 0x65, 0x65, 0xf0, 0x2e, 0x3e, 0x67, 0x66 };
	union pattern pattern = { .word = form->patterns.data[any_below(form->patterns.count)] };
	char name[sizeof(form->name)];
	u8 *to = trial->code;
	struct x86 x86;

	for (size_t i = 0; i < sizeof(trial->code); i++)
		trial->code[i] = any_bits();
	if (one_in(4))
		*to++ = prefixes[any_below(sizeof(prefixes))];
	if (pattern.modrm < 0xc0)
		pattern.modrm |= any_below(3) << 6 | (one_in(4) ? RSP : any_below(8));
	put_pattern(to, pattern, any_below(one_in(2) ? 8 : 128), one_in(2));
	if (!decode(&x86, trial) || would_escape(&x86) || is_modelled(&x86) != form->is_modelled)
		return false;
	trial->length = x86.decoded.length;
	choose_constant(trial, x86.decoded.raw.disp.offset, x86.decoded.raw.disp.size);
	choose_constant(trial, x86.decoded.raw.imm[0].offset, x86.decoded.raw.imm[0].size);
	name_form(&x86, name, sizeof(name));
	return !strcmp(name, form->name);
}

static void displace(struct trial *trial, u64 distance)
{
	struct x86 x86;

	if (!decode(&x86, trial))
		return;
	distance += x86.decoded.raw.disp.value;
	memcpy(trial->code + x86.decoded.raw.disp.offset, &distance, x86.decoded.raw.disp.size / 8);
}

static void put_on_stack(struct trial *trial, const u64 *words, size_t count)
{
	u64 at = any_below(TRIAL_MEMORY_SIZE - count * WORD);

	trial->registers[RSP] = TRIAL_MEMORY + at;
	memcpy(trial->memory + at, words, count * WORD);
}

/* The semantics assume that flags are restored with the direction that is in force. */
static void put_flags(struct trial *trial, ZydisMnemonic mnemonic)
{
	u64 flags = trial->flags ^ (any_bits() & STATUS_FLAGS);
	u64 frame[] = { any_below(BIT(40)), USER_CS, flags, any_value(), USER_SS };

	if (mnemonic == ZYDIS_MNEMONIC_IRETQ)
		put_on_stack(trial, frame, ARRAY_SIZE(frame));
	else if (mnemonic == ZYDIS_MNEMONIC_POPFQ || mnemonic == ZYDIS_MNEMONIC_POPF)
		put_on_stack(trial, &flags, 1);
}

static bool prepare(struct trial *trial)
{
	const ZydisDecodedInstruction *decoded;
	struct x86 x86;
	s64 jump;

	if (!decode(&x86, trial) || is_misemulated(&x86.decoded))
		return false;
	decoded = &x86.decoded;
	/* A count whose bytes overflow 64 bits would fault. */
	if (decoded->attributes & ZYDIS_ATTRIB_HAS_REP)
		trial->registers[RCX] &= UINT32_MAX;
	put_flags(trial, decoded->mnemonic);
	if (decoded->mnemonic == ZYDIS_MNEMONIC_DIV && !one_in(4))
		trial->registers[RDX] = x86.operands[0].size < 64 ? any_bits() << 32 : 0;

	/* A jump into itself might never end, and one to the next instruction cannot be seen. */
	jump = decoded->raw.imm[0].value.s;
	return !decoded->raw.imm[0].is_relative || jump > 0 || jump < -decoded->length;
}

const struct trial_arch x86_trials = {
	CPUFLIGHT_ARCH_X86_64, NO_REGISTER, STATUS_FLAGS | ZYDIS_CPUFLAG_AF | ZYDIS_CPUFLAG_DF,
	list_forms, encode, displace, prepare,
};
