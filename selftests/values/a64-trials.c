// SPDX-License-Identifier: GPL-2.0-or-later
/* A64's forms are the rows of the tables of semantics, and one for all that no row has. */
#include <stdio.h>

/* NOLINTNEXTLINE(bugprone-suspicious-include): for its table */
#include "code/a64-semantics.c"
#include "trials.h"

#define WEIGHT		160

/* In some rows, chance would seldom find what user mode can run. Each has a register at @shift. */
static const struct {
	u32 word, shift;
} rarities[] = {
	{ 0xd61f0000, 5 }, { 0xd63f0000, 5 }, { 0xd65f0000, 5 },	/* BR, BLR, RET */
	{ 0xd71f0801, 5 }, { 0xd73f0801, 5 }, { 0xd65f0bff, 0 },	/* BRAA, BLRAA, RETAA */
	{ 0xd50b7b20 }, { 0xd50b7e20 }, { 0xd50b7520 },			/* DC CVAU, CIVAC, IC */
	{ 0xd53b4200 }, { 0xd51b4200 },					/* NZCV */
	{ 0xd53bd040 }, { 0xd51bd040 },					/* TPIDR_EL0 */
	{ 0xd53be040 }, { 0xd53b2400 }, { 0xd53b2420 },			/* CNTVCT, RNDR(RS) */
	{ 0xd500401f }, { 0xd500403f }, { 0xd500405f },			/* CFINV, XAFLAG... */
	{ 0xd503415f }, { 0xd503413f },					/* DIT, SSBS */
	{ 0xdac10020 }, { 0xf8200420 }, { 0x3a00080d, 5 },		/* PACIA, LDRAA, SETF8 */
};

static u32 word_of(const struct trial *trial)
{
	u32 word;

	memcpy(&word, trial->code, sizeof(word));
	return word;
}

static bool is_of_memory(u32 word)
{
	return (word & 0x0a000000) == 0x08000000;
}

static u64 pattern_of(const struct cf_a64_class *class)
{
	return (u64)class->mask << 32 | class->value;
}

static const struct cf_a64_class *class_of(u32 word)
{
	const struct cf_a64_class *class = is_of_memory(word) ? cf_a64_memory_classes : classes;

	while ((word & class->mask) != class->value)
		class++;
	return class;
}

static int add_form(struct trial_forms *list, const struct cf_a64_class *class)
{
	struct trial_form *form = vec_grow(list, 1);
	u64 pattern = pattern_of(class);

	if (!form)
		return -1;
	*form = (struct trial_form) { .is_modelled = class->translate, .weight = WEIGHT };
	snprintf(form->name, sizeof(form->name), "%08x/%08x", class->value, class->mask);
	return vec_append(&form->patterns, &pattern, 1);
}

static int list_forms(struct trial_forms *list)
{
	const struct cf_a64_class *class;
	int err = 0;

	for (class = classes; !err && class->translate; class++)
		err = add_form(list, class);
	for (class = cf_a64_memory_classes; !err && class->translate; class++)
		err = add_form(list, class);
	return err ?: add_form(list, class);
}

/* Register 31, and one register twice, are the special cases. */
static u32 any_word(void)
{
	static const u8 fields[] = { 0, 5, 10, 16 };
	u32 word = any_bits(), favourite = one_in(2) ? SP : any_below(32);
	size_t rarity = any_below(ARRAY_SIZE(rarities));

	for (size_t i = 0; i < ARRAY_SIZE(fields); i++) {
		if (one_in(6))
			word = (word & ~(31U << fields[i])) | favourite << fields[i];
	}
	return one_in(2) ? word : rarities[rarity].word | RD(word) << rarities[rarity].shift;
}

static bool is_store_exclusive(u32 word)
{
	return (word & 0x3fe00000) == 0x08000000 || (word & 0xbfe00000) == 0x88200000;
}

/* What the Arm ARM calls CONSTRAINED UNPREDICTABLE */
static bool is_unpredictable(u32 word)
{
	bool is_pair = (word & 0x3e000000) == 0x28000000;
	bool is_exclusive_pair = (word & 0xbfa00000) == 0x88200000;
	bool has_base = RN(word) != SP &&
			(RN(word) == RD(word) || (is_pair && RN(word) == RA(word)));

	if (is_store_exclusive(word))
		return RM(word) == RD(word) || (RM(word) == RN(word) && RN(word) != SP) ||
		       (is_exclusive_pair && RM(word) == RA(word));
	if ((is_pair || is_exclusive_pair) && (word & BIT(22)) && RD(word) == RA(word))
		return true;
	return has_base && (is_pair ? word & BIT(23) : (word & 0x3f200400) == 0x38000400);
}

static bool is_direct_branch(u32 word, s64 *offset)
{
	if ((word & 0x7c000000) == 0x14000000)
		*offset = cf_a64_offset(word, 0, 26);
	else if ((word & 0x7e000000) == 0x36000000)
		*offset = cf_a64_offset(word, 5, 14);
	else if ((word & 0x7e000000) == 0x34000000 || (word & 0xff000000) == 0x54000000)
		*offset = cf_a64_offset(word, 5, 19);
	else
		return false;
	return true;
}

static bool encode(const struct trial_form *form, struct trial *trial)
{
	u64 pattern = form->patterns.data[0];
	u32 mask = pattern >> 32, word = any_word();
	s64 offset;

	if ((word & mask) != (u32)pattern || !mask)
		word = ((one_in(2) ? any_bits() : word) & ~mask) | (u32)pattern;
	memcpy(trial->code, &word, sizeof(word));
	trial->length = sizeof(word);

	/* A branch to itself would never end, and one to the next instruction cannot be seen. */
	if (is_direct_branch(word, &offset) && (offset == 0 || offset == 1))
		return false;
	/* SVC would enter the kernel. */
	return pattern_of(class_of(word)) == pattern && !is_unpredictable(word) &&
	       (word & 0xffe0001f) != 0xd4000001;
}

/* Only a literal has its address in the instruction. */
static void displace(struct trial *trial, u64 distance)
{
	u32 word = word_of(trial), field = (BIT(19) - 1) << 5;

	if ((word & 0x3b000000) != 0x18000000)
		return;
	word = (word & ~field) | ((word + (distance / 4 << 5)) & field);
	memcpy(trial->code, &word, sizeof(word));
}

/* An exclusive store succeeds only after its load, which is into XZR here. */
static bool prepare(struct trial *trial)
{
	u32 word = word_of(trial);

	trial->prelude = is_store_exclusive(word) && !one_in(4) ? word | 0x005f7c1f : 0;
	return true;
}

const struct trial_arch a64_trials = {
	CPUFLIGHT_ARCH_ARM64, 32, 0xf0000000, list_forms, encode, displace, prepare,
};
