/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A64 instructions as text. Once it is prepared, any thread may ask. */
#ifndef CF_CODE_A64_TEXT_H
#define CF_CODE_A64_TEXT_H

#include "base/base.h"

int cf_a64_text_prepare(void);

/* Returns as cf_disassemble() does. */
u64 cf_a64_text(u32 word, u64 address, char *text, size_t size);

/* The registers that ADRP has set, since the last instruction that was not the next in memory */
struct cf_a64_pages {
	u64 next, known;
	u64 at[32];
};

/* Takes instructions as they ran. Returns the address that this one makes of a page, or 0. */
u64 cf_a64_complete_address(struct cf_a64_pages *pages, u32 word, u64 address);

#endif
