// SPDX-License-Identifier: GPL-2.0-or-later
#include "code/emit.h"

bool cf_translate(union cf_insn_buffer *buffer, u32 arch, struct cf_span code, u64 address)
{
	buffer->insn = (struct cf_insn) {};
	return (arch == CPUFLIGHT_ARCH_ARM64 ? cf_translate_a64 : cf_translate_x86)
		(&buffer->insn, code, address);
}

static u64 reverse_bits(u64 value)
{
	value = (value & 0x5555555555555555) << 1 | (value >> 1 & 0x5555555555555555);
	value = (value & 0x3333333333333333) << 2 | (value >> 2 & 0x3333333333333333);
	value = (value & 0x0f0f0f0f0f0f0f0f) << 4 | (value >> 4 & 0x0f0f0f0f0f0f0f0f);
	return __builtin_bswap64(value);
}

/* @a and @b are zero above their @size. The result need not be. */
static u64 compute(enum cf_opcode code, unsigned int size, u64 a, u64 b)
{
	s64 signed_a = cf_sign_extend(a, size), signed_b = cf_sign_extend(b, size);
	unsigned int bits = 8 * size;

	switch (code) {
	case CF_OP_ADD:
		return a + b;
	case CF_OP_SUB:
		return a - b;
	case CF_OP_MUL:
		return a * b;
	case CF_OP_AND:
		return a & b;
	case CF_OP_OR:
		return a | b;
	case CF_OP_XOR:
		return a ^ b;
	case CF_OP_SHL:
		return a << b % 64;
	case CF_OP_SHR:
		return a >> b % 64;
	case CF_OP_SAR:
		return signed_a >> b % 64;
	case CF_OP_ROR:
		return b % bits ? a >> b % bits | a << (bits - b % bits) : a;
	case CF_OP_UMULH:
		return (u64)((__uint128_t)a * b >> bits);
	case CF_OP_SMULH:
		return (u64)((__int128_t)signed_a * signed_b >> bits);
	case CF_OP_UDIV:
		return b ? a / b : 0;
	case CF_OP_SDIV:
		return signed_b == -1 ? -a : signed_b ? (u64)(signed_a / signed_b) : 0;
	case CF_OP_EQUAL:
		return a == b;
	case CF_OP_BELOW:
		return a < b;
	case CF_OP_LESS:
		return signed_a < signed_b;
	case CF_OP_SWAP_BYTES:
		return __builtin_bswap64(a) >> (64 - bits);
	case CF_OP_REVERSE_BITS:
		return reverse_bits(a) >> (64 - bits);
	case CF_OP_LEADING_ZEROS:
		return a ? __builtin_clzll(a) - (64 - bits) : bits;
	case CF_OP_TRAILING_ZEROS:
		return a ? (unsigned int)__builtin_ctzll(a) : bits;
	case CF_OP_COUNT_ONES:
		return __builtin_popcountll(a);
	default:
		return a;
	}
}

u64 cf_compute(enum cf_opcode code, unsigned int size, u64 a, u64 b)
{
	u64 mask = cf_size_mask(size);

	if (code == CF_OP_SIGN_EXTEND)
		return cf_sign_extend(a, size);
	return compute(code, size, a & mask, b & mask) & mask;
}
