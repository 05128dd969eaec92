/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Follows each path through a function, to find its stack frame at every instruction. */
#ifndef CF_GDB_UNWINDING_H
#define CF_GDB_UNWINDING_H

#include "code/functions.h"

#define CF_MAX_PRESERVED	12
#define CF_NO_DEPTH		(-1)

/* Registers have the numbers of struct cpuflight_registers. */
struct cf_abi {
	u8 sp, fp;
	u8 entry_depth;			/* what a call has pushed */
	u8 nr_preserved;
	u8 preserved[CF_MAX_PRESERVED];	/* a caller's registers; on arm64 the last is the link */
};

/* A depth is how far below the canonical frame address something is. */
struct cf_layout {
	s32 sp, fp;			/* the depths that they point to, or CF_NO_DEPTH */
	s32 slots[CF_MAX_PRESERVED];	/* where each is saved, or 0 */
	u16 changed;			/* a bit for each that no longer has the caller's value */
	u8 length;			/* of the instruction here; 0 if none is known */
	bool is_trap, is_guess;
};

struct cf_arrival {
	u64 address;
	struct cf_layout layout;
};

struct cf_unwinding {
	const struct cf_functions *functions;
	const struct cf_abi *abi;
	const struct cf_function *function;
	struct cf_span code;
	DECLARE_VEC(layouts, struct cf_layout);	/* the result: before each byte of that code */

	DECLARE_VEC(pending, struct cf_arrival);
	DECLARE_VEC(visited, u32);
	DECLARE_VEC(cold, struct cf_arrival);	/* the jumps to parts that were split off */
	bool is_cold_sorted;
};

void cf_unwinding_init(struct cf_unwinding *unwinding, const struct cf_functions *functions);
void cf_unwinding_free(struct cf_unwinding *unwinding);

static inline bool cf_is_cold_part(const struct cf_function *function)
{
	return strstr(function->name, ".cold");
}

/* Cold parts must come after all other functions. Returns 0, or -1 for want of memory. */
int cf_unwind_function(struct cf_unwinding *unwinding, const struct cf_function *function);

#endif
