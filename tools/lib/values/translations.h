/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Each instruction is translated once, however often it ran. */
#ifndef CF_VALUES_TRANSLATIONS_H
#define CF_VALUES_TRANSLATIONS_H

#include "code/moves.h"
#include "code/semantics.h"

#define CF_NONE		UINT32_MAX
#define CF_TRANSLATION_BITS	16

struct cf_translation {
	u64 address;
	const struct cf_insn *insn;	/* NULL if no code is known there */
	u32 next;			/* one more than the index of another with the same hash */
	bool has_changed;		/* so it is the same only while it has these bytes */
	bool runs_later;		/* in the sequel */
	u8 bytes[CF_MAX_INSN_SIZE];
};

/* All zeros to begin with, but for @versions */
struct cf_translations {
	const struct cf_versions *versions;
	DECLARE_VEC(list, struct cf_translation);
	u32 heads[BIT(CF_TRANSLATION_BITS)];
};

/* Gives the index of what a flow ran that came there at @earliest; CF_NONE for want of memory. */
u32 cf_find_translation(struct cf_translations *codes, u64 address, u64 earliest);
void cf_translations_free(struct cf_translations *codes);

#endif
