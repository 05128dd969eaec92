// SPDX-License-Identifier: GPL-2.0-or-later
/* What A64's arithmetic, branches and system instructions compute. */
#include "code/a64-semantics.h"

#define SUBTRACTS	BIT(30)
#define SETS_FLAGS	BIT(29)

/* Bits 5 to 19 of MRS and MSR */
#define SYSTEM_REGISTER(op1, crn, crm, op2) \
	(BIT(14) | (op1) << 11 | (crn) << 7 | (crm) << 3 | (op2))
#define SP_EL0		SYSTEM_REGISTER(0, 4, 1, 0)
#define SPSEL		SYSTEM_REGISTER(0, 4, 2, 0)
#define DCZID_EL0	SYSTEM_REGISTER(3, 0, 0, 7)
#define NZCV		SYSTEM_REGISTER(3, 4, 2, 0)
#define TPIDR_EL1	SYSTEM_REGISTER(0, 13, 0, 4)
#define TPIDR_EL2	SYSTEM_REGISTER(4, 13, 0, 2)

/* What DC ZVA clears on nearly every CPU. Nothing certain rests on it. */
#define ZVA_SIZE	64ULL

static const u8 shifts[] = { CF_OP_SHL, CF_OP_SHR, CF_OP_SAR, CF_OP_ROR };

static u8 size_of(u32 word)
{
	return word >> 31 ? WORD : 4;
}

static bool set_result(struct cf_insn *insn, u32 word, u8 value)
{
	a64_write(insn, RD(word), size_of(word), value);
	return true;
}

static u8 condition_of(struct cf_insn *insn, unsigned int field)
{
	static const u8 conditions[] = {
		CF_IF_EQUAL, CF_IF_NOT_BELOW, CF_IF_NEGATIVE, CF_IF_OVERFLOW, CF_IF_ABOVE,
		CF_IF_NOT_LESS, CF_IF_GREATER,
	};

	return field / 2 < ARRAY_SIZE(conditions) ?
	       emit_condition(insn, conditions[field / 2] ^ (field & 1)) : emit_constant(insn, 1);
}

static bool pc_relative(struct cf_insn *insn, u32 word, u64 address)
{
	u64 offset = (u64)cf_a64_offset(word, 5, 19) << 2 | FIELD(word, 29, 2);

	a64_write(insn, RD(word), WORD,
		  emit_constant(insn, word >> 31 ? (address & -BIT(12)) + (offset << 12) :
						   address + offset));
	return true;
}

static u8 add_or_subtract(struct cf_insn *insn, u32 word, u8 a, u8 b)
{
	u8 size = size_of(word);
	u8 result = emit_binary(insn, word & SUBTRACTS ? CF_OP_SUB : CF_OP_ADD, size, a, b);

	if (word & SETS_FLAGS)
		emit_flags(insn, word & SUBTRACTS ? CF_FLAGS_SUB : CF_FLAGS_ADD, size, a, b,
			   result);
	return result;
}

static bool add_to_sp(struct cf_insn *insn, u32 word, u8 b)
{
	u8 result = add_or_subtract(insn, word, emit_get(insn, RN(word), size_of(word)), b);

	(word & SETS_FLAGS ? a64_write : a64_write_or_sp)(insn, RD(word), size_of(word), result);
	return true;
}

static bool add_immediate(struct cf_insn *insn, u32 word, u64 address)
{
	return add_to_sp(insn, word,
			 emit_constant(insn, FIELD(word, 10, 12) << 12 * FIELD(word, 22, 1)));
}

static bool add_extended(struct cf_insn *insn, u32 word, u64 address)
{
	return add_to_sp(insn, word, a64_extended(insn, word, size_of(word), FIELD(word, 10, 3)));
}

static u8 shifted(struct cf_insn *insn, u32 word)
{
	u8 value = a64_read(insn, RM(word), size_of(word)), count = FIELD(word, 10, 6);

	return count ? emit_with(insn, shifts[FIELD(word, 22, 2)], size_of(word), value, count) :
		       value;
}

static bool add_shifted(struct cf_insn *insn, u32 word, u64 address)
{
	u8 a = a64_read(insn, RN(word), size_of(word));

	return set_result(insn, word, add_or_subtract(insn, word, a, shifted(insn, word)));
}

static bool add_with_carry(struct cf_insn *insn, u32 word, u64 address)
{
	u8 size = size_of(word), code = word & SUBTRACTS ? CF_OP_SUB : CF_OP_ADD;
	u8 a = a64_read(insn, RN(word), size), b = a64_read(insn, RM(word), size);
	u8 carry = emit_condition(insn, word & SUBTRACTS ? CF_IF_BELOW : CF_IF_NOT_BELOW);
	u8 result = emit_binary(insn, code, size, emit_binary(insn, code, size, a, b), carry);

	if (word & SETS_FLAGS)
		emit_flags(insn, CF_FLAGS_RESULT, size, a, b, result);
	return set_result(insn, word, result);
}

static u8 combine(struct cf_insn *insn, u32 word, u8 b)
{
	static const u8 codes[] = { CF_OP_AND, CF_OP_OR, CF_OP_XOR, CF_OP_AND };
	u8 size = size_of(word), a = a64_read(insn, RN(word), size);
	u8 result = emit_binary(insn, codes[FIELD(word, 29, 2)], size, a, b);

	if (FIELD(word, 29, 2) == 3)
		emit_flags(insn, CF_FLAGS_LOGIC, size, a, b, result);
	return result;
}

static u64 low_bits(unsigned int count)
{
	return count < 64 ? BIT(count) - 1 : UINT64_MAX;
}

/* A run of ones, rotated within an element, which is repeated */
static bool logic_immediate(struct cf_insn *insn, u32 word, u64 address)
{
	unsigned int sizes = FIELD(word, 22, 1) << 6 | FIELD(~word, 10, 6), element, rotation;
	u64 mask;

	if (sizes < 2)
		return false;
	element = BIT(31 - __builtin_clz(sizes));
	rotation = FIELD(word, 16, 6) % element;
	mask = low_bits(FIELD(word, 10, 6) % element + 1);
	for (; element < 64; element *= 2)
		mask |= mask << element;
	mask = cf_compute(CF_OP_ROR, WORD, mask, rotation);

	(FIELD(word, 29, 2) == 3 ? a64_write : a64_write_or_sp)
		(insn, RD(word), size_of(word), combine(insn, word, emit_constant(insn, mask)));
	return true;
}

static bool logic_shifted(struct cf_insn *insn, u32 word, u64 address)
{
	u8 b = shifted(insn, word);

	if (word & BIT(21))
		b = emit_with(insn, CF_OP_XOR, size_of(word), b, UINT64_MAX);
	return set_result(insn, word, combine(insn, word, b));
}

/* @value, which is zero outside @field, goes there in RD. */
static bool insert(struct cf_insn *insn, u32 word, u8 value, u64 field)
{
	u8 size = size_of(word);
	u8 rest = emit_with(insn, CF_OP_AND, size, a64_read(insn, RD(word), size), ~field);

	return set_result(insn, word, emit_binary(insn, CF_OP_OR, size, rest, value));
}

static bool move_wide(struct cf_insn *insn, u32 word, u64 address)
{
	enum { MOVN, MOVZ = 2, MOVK } opcode = FIELD(word, 29, 2);
	unsigned int shift = 16 * FIELD(word, 21, 2);
	u64 value = FIELD(word, 5, 16) << shift;

	if (opcode == MOVK)
		return insert(insn, word, emit_constant(insn, value), 0xffffULL << shift);
	return set_result(insn, word, emit_constant(insn, opcode == MOVN ? ~value : value));
}

/* Bits @low to @high go to the bottom; or if @low is the greater, bits 0 to @high go up. */
static bool move_bitfield(struct cf_insn *insn, u32 word, u64 address)
{
	enum { SBFM, BFM, UBFM } opcode = FIELD(word, 29, 2);
	unsigned int size = size_of(word), bits = 8 * size;
	unsigned int low = FIELD(word, 16, 6) % bits, high = FIELD(word, 10, 6) % bits;
	unsigned int from = low <= high ? low : 0, to = low <= high ? 0 : bits - low;
	u8 value = a64_read(insn, RN(word), high < 32 ? 4 : WORD);

	if (opcode == SBFM) {
		value = emit_with(insn, CF_OP_SHL, size, value, bits - 1 - high);
		value = emit_with(insn, CF_OP_SAR, size, value, bits - 1 - high + from);
	} else {
		value = emit_with(insn, CF_OP_AND, size, value, low_bits(high + 1));
		value = emit_with(insn, CF_OP_SHR, size, value, from);
	}
	value = emit_with(insn, CF_OP_SHL, size, value, to);
	return opcode == BFM ? insert(insn, word, value, low_bits(high - from + 1) << to) :
			       set_result(insn, word, value);
}

static bool extract(struct cf_insn *insn, u32 word, u64 address)
{
	u8 size = size_of(word), count = FIELD(word, 10, 6);
	u8 high = a64_read(insn, RN(word), size), low = a64_read(insn, RM(word), size);

	if (!count)
		return set_result(insn, word, low);
	high = emit_with(insn, CF_OP_SHL, size, high, 8ULL * size - count);
	low = emit_with(insn, CF_OP_SHR, size, low, count);
	return set_result(insn, word, emit_binary(insn, CF_OP_OR, size, high, low));
}

static bool compare_if(struct cf_insn *insn, u32 word, u64 address)
{
	u8 size = size_of(word), holds = condition_of(insn, FIELD(word, 12, 4));
	u8 a = a64_read(insn, RN(word), size);

	add_or_subtract(insn, word, a, word & BIT(11) ? emit_constant(insn, RM(word)) :
							a64_read(insn, RM(word), size));
	emit(insn, (struct cf_op) { CF_OP_FLAGS_UNLESS, 1, holds, .constant = FIELD(word, 0, 4) });
	return true;
}

/* CSEL, CSINC, CSINV and CSNEG */
static bool select_if(struct cf_insn *insn, u32 word, u64 address)
{
	u8 size = size_of(word), a = a64_read(insn, RN(word), size);
	u8 b = a64_read(insn, RM(word), size);

	if (word & BIT(30))
		b = emit_with(insn, CF_OP_XOR, size, b, UINT64_MAX);
	if (word & BIT(10))
		b = emit_with(insn, CF_OP_ADD, size, b, 1);
	return set_result(insn, word,
			  emit_select(insn, condition_of(insn, FIELD(word, 12, 4)), a, b));
}

static bool divide(struct cf_insn *insn, u32 word, u64 address)
{
	u8 size = size_of(word), a = a64_read(insn, RN(word), size);

	return set_result(insn, word, emit_binary(insn, word & BIT(10) ? CF_OP_SDIV : CF_OP_UDIV,
						  size, a, a64_read(insn, RM(word), size)));
}

static bool shift_by_register(struct cf_insn *insn, u32 word, u64 address)
{
	u8 size = size_of(word), a = a64_read(insn, RN(word), size);
	u8 count = emit_with(insn, CF_OP_AND, 1, a64_read(insn, RM(word), 4), 8ULL * size - 1);

	return set_result(insn, word,
			  emit_binary(insn, shifts[FIELD(word, 10, 2)], size, a, count));
}

/* RBIT, REV and CLZ. REV16 and REV32 swap the bytes in each part of a register. */
static bool rearrange(struct cf_insn *insn, u32 word, u64 address)
{
	u8 size = size_of(word), opcode = FIELD(word, 10, 3);
	u8 code = !opcode ? CF_OP_REVERSE_BITS : opcode == 4 ? CF_OP_LEADING_ZEROS :
		  BIT(opcode) == size ? CF_OP_SWAP_BYTES : CF_OP_UNKNOWN;
	u8 a = a64_read(insn, RN(word), size), high, low;

	if (opcode != 1)
		return code && set_result(insn, word, emit_unary(insn, code, size, a));
	high = emit_with(insn, CF_OP_AND, size, emit_with(insn, CF_OP_SHL, size, a, 8),
			 0xff00ff00ff00ff00);
	low = emit_with(insn, CF_OP_AND, size, emit_with(insn, CF_OP_SHR, size, a, 8),
			0x00ff00ff00ff00ff);
	return set_result(insn, word, emit_binary(insn, CF_OP_OR, size, high, low));
}

/* MADD and MSUB, and their forms that widen */
static bool multiply_and_add(struct cf_insn *insn, u32 word, u64 address)
{
	u8 size = size_of(word), width = word & BIT(21) ? 4 : size;
	u8 extend = word & BIT(23) ? CF_OP_ZERO_EXTEND : CF_OP_SIGN_EXTEND;
	u8 a = a64_read(insn, RN(word), width), b = a64_read(insn, RM(word), width);

	if (width < size) {
		a = emit_unary(insn, extend, width, a);
		b = emit_unary(insn, extend, width, b);
	}
	b = emit_binary(insn, CF_OP_MUL, size, a, b);
	return set_result(insn, word, emit_binary(insn, word & BIT(15) ? CF_OP_SUB : CF_OP_ADD,
						  size, a64_read(insn, RA(word), size), b));
}

static bool multiply_high(struct cf_insn *insn, u32 word, u64 address)
{
	u8 a = a64_read(insn, RN(word), WORD), b = a64_read(insn, RM(word), WORD);
	u8 code = word & BIT(23) ? CF_OP_UMULH : CF_OP_SMULH;

	return set_result(insn, word, emit_binary(insn, code, WORD, a, b));
}

static bool branch(struct cf_insn *insn, u32 word, u64 address)
{
	if (word >> 31)
		emit_set(insn, LR, emit_constant(insn, address + CF_A64_SIZE));
	return true;
}

static u64 target_of(u32 word, u64 address)
{
	s64 words = 0;

	cf_a64_branch(word, &words);
	return address + words * CF_A64_SIZE;
}

static bool branch_if(struct cf_insn *insn, u32 word, u64 address)
{
	emit_branch_if(insn, condition_of(insn, FIELD(word, 0, 4)), target_of(word, address));
	return true;
}

/* CBZ, TBZ and their opposites */
static bool branch_if_zero(struct cf_insn *insn, u32 word, u64 address)
{
	u8 size = size_of(word), value = a64_read(insn, RD(word), size);

	if (word & BIT(25))
		value = emit_with(insn, CF_OP_AND, size, value,
				  BIT(word >> 31 << 5 | FIELD(word, 19, 5)));
	value = emit_with(insn, CF_OP_EQUAL, size, value, 0);
	emit_branch_if(insn, emit_with(insn, CF_OP_XOR, 1, value, FIELD(word, 24, 1)),
		       target_of(word, address));
	return true;
}

/* A target may have a tag in its top byte. With a key, it has a signature too. */
static bool branch_to_register(struct cf_insn *insn, u32 word, u64 address)
{
	enum cf_branch kind = cf_a64_indirect_branch(word);

	if (kind == CF_BRANCH_SYSTEM_RETURN)
		emit_unknown_flags(insn);
	else if (!FIELD(word, 10, 2))
		emit_unary(insn, CF_OP_BRANCH_TO, WORD, a64_read(insn, RN(word), WORD));
	if (kind == CF_BRANCH_INDIRECT_CALL)
		emit_set(insn, LR, emit_constant(insn, address + CF_A64_SIZE));
	return kind;
}

/* Those that sign, authenticate or strip a pointer, and CHKFEAT, write a register. */
static bool hint(struct cf_insn *insn, u32 word, u64 address)
{
	unsigned int number = FIELD(word, 5, 7);
	u8 reg = number / 8 == 1 ? 17 : LR;

	if (number == 7 || number / 8 == 1 || number / 8 == 3)
		emit_set(insn, reg, emit_unary(insn, CF_OP_SIGN_POINTER, WORD,
					       emit_get(insn, reg, WORD)));
	else if (number == 39)
		emit_unknown_registers(insn, BIT(LR));
	else if (number == 40)
		emit_unknown_registers(insn, BIT(16));
	return true;
}

static bool nothing(struct cf_insn *insn, u32 word, u64 address)
{
	return true;
}

/* With op1 of 0, an op2 below 3 changes the flags, and 5 chooses another stack. */
static bool set_state(struct cf_insn *insn, u32 word, u64 address)
{
	return FIELD(word, 16, 3) || (FIELD(word, 5, 3) >= 3 && FIELD(word, 5, 3) != 5);
}

static bool clear_block(struct cf_insn *insn, u32 word, u64 address)
{
	u8 start = emit_with(insn, CF_OP_AND, WORD, a64_read(insn, RD(word), WORD), -ZVA_SIZE);
	u8 zero = emit_constant(insn, 0);

	emit(insn, (struct cf_op) { CF_OP_FILL, 1, start, zero, emit_constant(insn, ZVA_SIZE) });
	return true;
}

static bool move_system_register(struct cf_insn *insn, u32 word, u64 address)
{
	u32 name = FIELD(word, 5, 15);
	u8 reg = name == SP_EL0 ? CF_REG_CURRENT : name == TPIDR_EL1 ? CF_REG_PER_CPU :
		 name == TPIDR_EL2 ? CF_REG_PER_CPU_EL2 : 0;

	if ((word & BIT(21)) && name == DCZID_EL0) {
		a64_write(insn, RD(word), WORD, emit(insn, (struct cf_op) {
			CF_OP_LIKELY, WORD, .constant = __builtin_ctz(ZVA_SIZE / 4),
		}));
	} else if (word & BIT(21)) {
		a64_write(insn, RD(word), WORD,
			  reg ? emit_get(insn, reg, WORD) : emit_unknown(insn, WORD));
		/* RNDR and RNDRRS say in the flags whether they have failed. */
		if (name / 2 == SYSTEM_REGISTER(3, 2, 4, 0) / 2)
			emit_unknown_flags(insn);
	} else if (reg) {
		emit_set(insn, reg, a64_read(insn, RD(word), WORD));
	} else if (name == NZCV) {
		emit_unknown_flags(insn);
	}
	return name != SPSEL;
}

/* Of the general registers, what else is in these groups writes at most RD. */
static bool forget_result(struct cf_insn *insn, u32 word, u64 address)
{
	emit_unknown_registers(insn, BIT(RD(word)));
	emit_unknown_flags(insn);
	insn->is_modelled = false;
	return true;
}

static const struct cf_a64_class classes[] = {
	{ 0x1f000000, 0x10000000, pc_relative },
	{ 0x1f800000, 0x11000000, add_immediate },
	{ 0x1f800000, 0x12000000, logic_immediate },
	{ 0x1f800000, 0x12800000, move_wide },
	{ 0x1f800000, 0x13000000, move_bitfield },
	{ 0x7fa00000, 0x13800000, extract },
	{ 0x1f000000, 0x0a000000, logic_shifted },
	{ 0x1f200000, 0x0b000000, add_shifted },
	{ 0x1fe00000, 0x0b200000, add_extended },
	{ 0x1fe0fc00, 0x1a000000, add_with_carry },
	{ 0x3fe00410, 0x3a400000, compare_if },
	{ 0x3fe00800, 0x1a800000, select_if },
	{ 0x7fe0f800, 0x1ac00800, divide },
	{ 0x7fe0f000, 0x1ac02000, shift_by_register },
	{ 0x7fe0e000, 0x1ac04000, forget_result },		/* CRC32 */
	{ 0x7fffe000, 0x5ac00000, rearrange },
	{ 0x7fe00000, 0x1b000000, multiply_and_add },
	{ 0xff600000, 0x9b200000, multiply_and_add },
	{ 0xff608000, 0x9b400000, multiply_high },
	{ 0x0e000000, 0x0e000000, forget_result },		/* floating point and SIMD */
	{ 0x7c000000, 0x14000000, branch },
	{ 0xff000000, 0x54000000, branch_if },
	{ 0x7c000000, 0x34000000, branch_if_zero },
	{ 0xfe000000, 0xd6000000, branch_to_register },
	{ 0xfffff01f, 0xd503201f, hint },
	{ 0xfffff01f, 0xd503301f, nothing },			/* barriers */
	{ 0xfff8f01f, 0xd500401f, set_state },
	{ 0xffffffe0, 0xd50b7420, clear_block },
	{ 0xfff80000, 0xd5080000, nothing },			/* caches and TLBs */
	{ 0xffd00000, 0xd5100000, move_system_register },
	{}
};

static bool translate_by(const struct cf_a64_class *class, struct cf_insn *insn, u32 word,
			 u64 address)
{
	while ((word & class->mask) != class->value)
		class++;
	return class->translate && class->translate(insn, word, address);
}

bool cf_translate_a64(struct cf_insn *insn, struct cf_span code, u64 address)
{
	bool is_of_memory;
	u32 word;

	if (code.size < sizeof(word))
		return false;
	memcpy(&word, code.data, sizeof(word));
	is_of_memory = (word & 0x0a000000) == 0x08000000;
	*insn = (struct cf_insn) { CF_A64_SIZE, .is_modelled = true };
	if (translate_by(is_of_memory ? cf_a64_memory_classes : classes, insn, word, address))
		return true;

	/* Among these are copies that take interrupts as they go. A call of firmware keeps SP. */
	*insn = (struct cf_insn) { CF_A64_SIZE, .is_piecemeal = is_of_memory };
	emit_unknown_registers(insn, (word & 0xff000000) == 0xd4000000 ? ~BIT(SP) & UINT32_MAX :
									 UINT32_MAX);
	emit_unknown_flags(insn);
	return true;
}
