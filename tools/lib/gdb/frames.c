// SPDX-License-Identifier: GPL-2.0-or-later
/* The format is that of section 6.4 of DWARF 5, in the first version of its entries. */
#include <dwarf.h>

#include "gdb/frames.h"
#include "gdb/unwinding.h"

#define WORD			8
#define X86_RETURN_ADDRESS	16

/* Besides a depth, and 0 for a register that still has its caller's value */
#define UNDEFINED		(-1)

/* A row of the table. With no depth, gdb takes the frame for the outermost. */
struct rules {
	u8 base;
	s32 depth;
	s32 saved[CF_MAX_PRESERVED];
};

/* Want of memory is left for cf_check_memory(). */
static void put(struct cf_bytes *to, u64 value, size_t size)
{
	vec_append(to, (u8 *)&value, size);
}

static void put_uleb(struct cf_bytes *to, u32 value)
{
	for (; value > 0x7f; value >>= 7)
		put(to, value | 0x80, 1);
	put(to, value, 1);
}

static void put_rule(struct cf_bytes *to, u8 rule, u8 column)
{
	put(to, rule, 1);
	put_uleb(to, column);
}

/* The entry began at @start, with room for its length. */
static void end_entry(struct cf_bytes *to, size_t start)
{
	u32 length;

	put(to, DW_CFA_nop, -to->count % WORD);
	length = to->count - start - sizeof(length);
	if (!cf_check_memory())
		memcpy(to->data + start, &length, sizeof(length));
}

static bool is_x86(const struct cf_abi *abi)
{
	return abi->entry_depth;
}

static u8 column_of(const struct cf_abi *abi, u8 reg)
{
	static const u8 x86[] = { 0, 2, 1, 3, 7, 6, 4, 5 };

	return is_x86(abi) && reg < ARRAY_SIZE(x86) ? x86[reg] : reg;
}

static void put_common_entry(struct cf_bytes *to, const struct cf_abi *abi)
{
	put(to, 0, sizeof(u32));
	put(to, DW_CIE_ID_32, sizeof(u32));
	put(to, 1, 1);		/* the version */
	put(to, 0, 1);		/* no augmentation */
	put(to, 1, 1);		/* the unit of code, */
	put(to, 0x7f, 1);	/* and of depths, which is -1 */
	put(to, is_x86(abi) ? X86_RETURN_ADDRESS : abi->preserved[abi->nr_preserved - 1], 1);
	for (int i = 0; i < abi->nr_preserved; i++)
		put_rule(to, DW_CFA_same_value, column_of(abi, abi->preserved[i]));
	end_entry(to, 0);
}

static struct rules rules_of(const struct cf_abi *abi, const struct cf_layout *layout)
{
	struct rules rules = { abi->sp, layout->length ? layout->sp : CF_NO_DEPTH };

	if (layout->length && layout->sp == CF_NO_DEPTH && layout->fp != CF_NO_DEPTH)
		rules = (struct rules) { abi->fp, layout->fp };
	/* The register is better than its slot, which a bug may have overwritten. */
	for (int i = 0; i < abi->nr_preserved; i++) {
		if (rules.depth == CF_NO_DEPTH)
			rules.saved[i] = UNDEFINED;
		else if (layout->changed & BIT(i))
			rules.saved[i] = layout->slots[i] ?: UNDEFINED;
	}
	return rules;
}

static void put_saved(struct cf_bytes *to, u8 column, s32 depth)
{
	put_rule(to, depth == UNDEFINED ? DW_CFA_undefined :
		 depth ? DW_CFA_offset_extended : DW_CFA_same_value, column);
	if (depth > 0)
		put_uleb(to, depth);
}

/* With no @old, all of them */
static void put_changes(struct cf_bytes *to, const struct cf_abi *abi, const struct rules *old,
			const struct rules *rules)
{
	bool is_lost = rules->depth == CF_NO_DEPTH, was_lost = old && old->depth == CF_NO_DEPTH;

	if (!old || old->base != rules->base || old->depth != rules->depth) {
		put_rule(to, DW_CFA_def_cfa, column_of(abi, rules->base));
		put_uleb(to, is_lost ? 0 : rules->depth);
	}
	if (is_x86(abi) && (!old || is_lost != was_lost))
		put_saved(to, X86_RETURN_ADDRESS, is_lost ? UNDEFINED : WORD);
	for (int i = 0; i < abi->nr_preserved; i++) {
		if (rules->saved[i] != (old ? old->saved[i] : 0))
			put_saved(to, column_of(abi, abi->preserved[i]), rules->saved[i]);
	}
}

static void put_function(struct cf_bytes *to, const struct cf_unwinding *unwinding)
{
	const struct cf_layout *layouts = unwinding->layouts.data;
	size_t start = to->count, size = unwinding->layouts.count, stated = 0;
	struct rules old;

	put(to, 0, sizeof(u32));
	put(to, 0, sizeof(u32));	/* where the common entry is */
	put(to, unwinding->function->address, WORD);
	put(to, size, WORD);

	for (size_t offset = 0; offset < size; offset += layouts[offset].length ?: 1) {
		struct rules rules = rules_of(unwinding->abi, &layouts[offset]);

		if (offset && old.base == rules.base && old.depth == rules.depth &&
		    !memcmp(old.saved, rules.saved, sizeof(old.saved)))
			continue;
		put(to, DW_CFA_advance_loc4, 1);
		put(to, offset - stated, sizeof(u32));
		put_changes(to, unwinding->abi, offset ? &old : NULL, &rules);
		old = rules;
		stated = offset;
	}
	end_entry(to, start);
}

int cf_describe_frames(struct cf_bytes *to, const struct cf_functions *functions,
		       const char *module)
{
	struct cf_unwinding unwinding;
	int err = 0;

	cf_unwinding_init(&unwinding, functions);
	put_common_entry(to, unwinding.abi);
	for (int is_cold = 0; is_cold < 2; is_cold++) {
		for (size_t i = 0; !err && i < functions->present; i++) {
			const struct cf_function *function = &functions->list.data[i];

			if (strcmp(function->module, module) != 0 ||
			    cf_is_cold_part(function) != is_cold)
				continue;
			err = cf_unwind_function(&unwinding, function);
			if (!err && unwinding.layouts.count)
				put_function(to, &unwinding);
		}
	}
	cf_unwinding_free(&unwinding);
	return err ?: cf_check_memory();
}
