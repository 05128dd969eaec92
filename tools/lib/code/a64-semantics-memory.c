// SPDX-License-Identifier: GPL-2.0-or-later
/* What A64's loads and stores do. */
#include "code/a64-semantics.h"

#define IS_VECTOR	BIT(26)
#define IS_LOAD		BIT(22)

/* How a load or a store uses its offset */
enum { INDEX_AFTER = 1, INDEX_BEFORE = 3 };

static u8 size_of(u32 word)
{
	return BIT(word >> 30);
}

static struct cf_address base_of(struct cf_insn *insn, u32 word, s64 offset)
{
	return (struct cf_address) { emit_get(insn, RN(word), WORD), offset };
}

static struct cf_address saving(struct cf_address address, u32 word, u8 reg, u8 size)
{
	address.saves = RN(word) == SP && reg != SP && size == WORD ? CF_SAVED(reg) : 0;
	return address;
}

static void write_back(struct cf_insn *insn, u32 word, u8 base, s64 offset, unsigned int index)
{
	if (index == INDEX_AFTER || index == INDEX_BEFORE)
		emit_set(insn, RN(word), emit_with(insn, CF_OP_ADD, WORD, base, offset));
}

/* The log of the size of a single load or store */
static unsigned int scale_of(u32 word)
{
	return (word & IS_VECTOR) && (word & BIT(23)) ? 4 : word >> 30;
}

static bool transfer(struct cf_insn *insn, u32 word, struct cf_address address)
{
	enum { STORE, LOAD, LOAD_SIGNED, LOAD_SIGNED_32 } opcode = FIELD(word, 22, 2);
	u8 size = size_of(word), value;

	if (word & IS_VECTOR) {
		if (!(word & IS_LOAD))
			emit_unknown_store(insn, address, BIT(scale_of(word)));
		return true;
	}
	if (size == WORD && opcode >= LOAD_SIGNED)
		return opcode == LOAD_SIGNED;	/* a prefetch */

	address = saving(address, word, RD(word), size);
	if (opcode == STORE) {
		emit_store(insn, address, size, a64_read(insn, RD(word), size));
		return true;
	}
	value = emit_load(insn, address, size);
	if (opcode != LOAD)
		value = emit_unary(insn, CF_OP_SIGN_EXTEND, size, value);
	a64_write(insn, RD(word), opcode == LOAD_SIGNED_32 ? 4 : WORD, value);
	return true;
}

static bool scaled(struct cf_insn *insn, u32 word, u64 address)
{
	s64 offset = (s64)FIELD(word, 10, 12) << scale_of(word);

	return transfer(insn, word, base_of(insn, word, offset));
}

static bool unscaled(struct cf_insn *insn, u32 word, u64 address)
{
	unsigned int index = FIELD(word, 10, 2);
	s64 offset = cf_a64_offset(word, 12, 9);
	struct cf_address memory = base_of(insn, word, index == INDEX_AFTER ? 0 : offset);

	if (!transfer(insn, word, memory))
		return false;
	write_back(insn, word, memory.base, offset, index);
	return true;
}

static bool indexed(struct cf_insn *insn, u32 word, u64 address)
{
	u8 index = a64_extended(insn, word, WORD, word & BIT(12) ? scale_of(word) : 0);

	return transfer(insn, word, (struct cf_address) {
		emit_binary(insn, CF_OP_ADD, WORD, emit_get(insn, RN(word), WORD), index),
	});
}

static bool literal(struct cf_insn *insn, u32 word, u64 address)
{
	enum { LOAD_32, LOAD_64, LOAD_SIGNED, PREFETCH } opcode = word >> 30;
	struct cf_address memory = {
		emit_constant(insn, address), 4 * cf_a64_offset(word, 5, 19),
	};
	u8 value;

	if ((word & IS_VECTOR) || opcode == PREFETCH)
		return true;
	value = emit_load(insn, memory, opcode == LOAD_64 ? WORD : 4);
	a64_write(insn, RD(word), WORD,
		  opcode == LOAD_SIGNED ? emit_unary(insn, CF_OP_SIGN_EXTEND, 4, value) : value);
	return true;
}

static void transfer_pair(struct cf_insn *insn, u32 word, struct cf_address memory, u8 size,
			  bool is_signed)
{
	const u8 regs[] = { RD(word), RA(word) };

	for (size_t i = 0; i < ARRAY_SIZE(regs); i++, memory.offset += size) {
		struct cf_address slot = saving(memory, word, regs[i], size);
		u8 value;

		if (!(word & IS_LOAD)) {
			emit_store(insn, slot, size, a64_read(insn, regs[i], size));
			continue;
		}
		value = emit_load(insn, slot, size);
		a64_write(insn, regs[i], WORD,
			  is_signed ? emit_unary(insn, CF_OP_SIGN_EXTEND, size, value) : value);
	}
}

static bool pair(struct cf_insn *insn, u32 word, u64 address)
{
	u8 size = 4 << (word & IS_VECTOR ? word >> 30 : word >> 31);
	bool is_signed = !(word & IS_VECTOR) && word >> 30 == 1;
	s64 offset = cf_a64_offset(word, 15, 7) * size;
	unsigned int index = FIELD(word, 23, 2);
	struct cf_address memory = base_of(insn, word, index == INDEX_AFTER ? 0 : offset);

	/* STGP, and later extensions */
	if (word >> 30 == 3 || (is_signed && !(word & IS_LOAD)))
		return false;
	if (!(word & IS_VECTOR))
		transfer_pair(insn, word, memory, size, is_signed);
	else if (!(word & IS_LOAD))
		emit_unknown_store(insn, memory, 2ULL * size);
	write_back(insn, word, memory.base, offset, index);
	return true;
}

static bool load_plain(struct cf_insn *insn, u32 word, u64 address)
{
	a64_write(insn, RD(word), WORD, emit_load(insn, base_of(insn, word, 0), size_of(word)));
	return true;
}

static bool store_plain(struct cf_insn *insn, u32 word, u64 address)
{
	u8 size = size_of(word), value = a64_read(insn, RD(word), size);

	emit_store(insn, base_of(insn, word, 0), size, value);
	return true;
}

static bool load_exclusive_pair(struct cf_insn *insn, u32 word, u64 address)
{
	transfer_pair(insn, word, base_of(insn, word, 0), size_of(word), false);
	return true;
}

/* If it fails, the memory has whatever it has. */
static bool store_exclusive(struct cf_insn *insn, u32 word, u64 address)
{
	u8 size = size_of(word), status = emit_with(insn, CF_OP_AND, 1, emit_unknown(insn, 1), 1);
	struct cf_address memory = base_of(insn, word, 0);
	const u8 regs[] = { RD(word), RA(word) };

	for (size_t i = 0; i <= FIELD(word, 21, 1); i++, memory.offset += size) {
		u8 value = a64_read(insn, regs[i], size);

		emit_store(insn, memory, size,
			   emit_select(insn, status, emit_unknown(insn, size), value));
	}
	a64_write(insn, RM(word), WORD, status);
	return true;
}

static bool compare_and_swap(struct cf_insn *insn, u32 word, u64 address)
{
	struct cf_address memory = base_of(insn, word, 0);
	u8 size = size_of(word), old = emit_load(insn, memory, size);
	u8 is_equal = emit_binary(insn, CF_OP_EQUAL, size, old, a64_read(insn, RM(word), size));

	emit_store(insn, memory, size,
		   emit_select(insn, is_equal, a64_read(insn, RD(word), size), old));
	a64_write(insn, RM(word), WORD, old);
	return true;
}

/* CASP has even registers, each with the next. */
static bool compare_and_swap_pair(struct cf_insn *insn, u32 word, u64 address)
{
	u8 size = word & BIT(30) ? WORD : 4, old[2], is_equal = emit_constant(insn, 1);
	struct cf_address memory = base_of(insn, word, 0);

	for (size_t i = 0; i < ARRAY_SIZE(old); i++) {
		memory.offset = i * size;
		old[i] = emit_load(insn, memory, size);
		is_equal = emit_binary(insn, CF_OP_AND, 1, is_equal,
				       emit_binary(insn, CF_OP_EQUAL, size, old[i],
						   a64_read(insn, RM(word) + i, size)));
	}
	for (size_t i = 0; i < ARRAY_SIZE(old); i++) {
		memory.offset = i * size;
		emit_store(insn, memory, size,
			   emit_select(insn, is_equal, a64_read(insn, RD(word) + i, size), old[i]));
	}
	for (size_t i = 0; i < ARRAY_SIZE(old); i++)
		a64_write(insn, RM(word) + i, WORD, old[i]);
	return true;
}

/* LDADD, LDCLR, LDEOR, LDSET, the maxima and minima, and SWP */
static bool atomic(struct cf_insn *insn, u32 word, u64 address)
{
	static const u8 codes[] = {
		CF_OP_ADD, CF_OP_AND, CF_OP_XOR, CF_OP_OR, CF_OP_LESS, CF_OP_LESS, CF_OP_BELOW,
		CF_OP_BELOW,
	};
	struct cf_address memory = base_of(insn, word, 0);
	u8 size = size_of(word), opcode = FIELD(word, 12, 4);
	u8 value = a64_read(insn, RM(word), size), old = emit_load(insn, memory, size);

	if (opcode == 1)
		value = emit_with(insn, CF_OP_XOR, size, value, UINT64_MAX);
	if (opcode < 4) {
		value = emit_binary(insn, codes[opcode], size, old, value);
	} else if (opcode < ARRAY_SIZE(codes)) {
		u8 is_less = emit_binary(insn, codes[opcode], size, old, value);

		value = opcode & 1 ? emit_select(insn, is_less, old, value) :
				     emit_select(insn, is_less, value, old);
	}
	emit_store(insn, memory, size, value);
	a64_write(insn, RD(word), WORD, old);
	return true;
}

/* Up to four vectors, and the base may move on. */
static bool vector_structures(struct cf_insn *insn, u32 word, u64 address)
{
	if (!(word & IS_LOAD))
		emit_unknown_store(insn, base_of(insn, word, 0), 64);
	if (word & BIT(23))
		emit_unknown_registers(insn, BIT(RN(word)));
	insn->is_modelled = false;
	return true;
}

const struct cf_a64_class cf_a64_memory_classes[] = {
	{ 0x3b000000, 0x39000000, scaled },
	{ 0x3a000000, 0x28000000, pair },
	{ 0x3b200000, 0x38000000, unscaled },
	{ 0x3f200c00, 0x19000000, unscaled },			/* LDAPUR and STLUR */
	{ 0x3b204c00, 0x38204800, indexed },
	{ 0x3b000000, 0x18000000, literal },
	{ 0x3ffffc00, 0x38bfc000, load_plain },			/* LDAPR */
	{ 0x3f208c00, 0x38200000, atomic },
	{ 0x3f20fc00, 0x38208000, atomic },			/* SWP */
	{ 0x3f600000, 0x08400000, load_plain },			/* LDXR and LDAR */
	{ 0x3fe00000, 0x08800000, store_plain },		/* STLR */
	{ 0x3fe00000, 0x08000000, store_exclusive },
	{ 0xbfe00000, 0x88200000, store_exclusive },		/* STXP */
	{ 0xbfe00000, 0x88600000, load_exclusive_pair },
	{ 0x3fa07c00, 0x08a07c00, compare_and_swap },
	{ 0xbfa17c01, 0x08207c00, compare_and_swap_pair },
	{ 0xbe000000, 0x0c000000, vector_structures },
	{}
};
