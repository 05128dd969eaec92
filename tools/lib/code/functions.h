/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Which function was at an address, and when. Names are bytes from a dump: escape them. */
#ifndef CF_CODE_FUNCTIONS_H
#define CF_CODE_FUNCTIONS_H

#include "code/roles.h"
#include "code/versions.h"

enum cf_fate {
	CF_FATE_PRESENT,
	CF_FATE_UNLOADED,
	CF_FATE_FREED,		/* a module's init section, or a BPF program */
};

struct cf_function {
	u64 address;
	u64 size;
	u32 padding;		/* so many bytes before its address are its own too */
	u32 nr_aliases;
	const char * const *aliases;
	const char *name;
	const char *module;	/* "" for the kernel itself */
	const u8 *build_id;	/* of a module that has gone; the capture has the others' */
	enum cf_fate fate;
	enum cf_role role;
};

/* The functions that one change freed */
struct cf_freed {
	size_t first, count;
};

struct cf_functions {
	const struct cf_versions *versions;
	DECLARE_VEC(list, struct cf_function);	/* those present, and then the others */
	size_t present;
	DECLARE_VEC(freed, struct cf_freed);	/* one for each change */
	DECLARE_VEC(owned, void *);		/* names, and lists of them */
	u32 *recent;				/* by address, some that have never changed */
};

/* The caller calls cf_functions_free() after a failure too. */
int cf_functions_init(struct cf_functions *functions, const struct cf_versions *versions);
void cf_functions_free(struct cf_functions *functions);

/* Each of these may give NULL. @earliest is from the flow that came to @address. */
const struct cf_function *cf_function_at(const struct cf_functions *functions, u64 address,
					 u64 earliest);
const struct cf_function *cf_function_now_at(const struct cf_functions *functions, u64 address);

/* Where there was no code any more: the function that had been there */
const struct cf_function *cf_function_gone_from(const struct cf_functions *functions, u64 address,
						u64 earliest);

/* Where there was code: another function that had begun at this very address before it came */
const struct cf_function *cf_function_replaced_at(const struct cf_functions *functions,
						  u64 address, u64 earliest);

static inline bool cf_function_contains(const struct cf_function *function, u64 address)
{
	return function &&
	       address - function->address + function->padding < function->size + function->padding;
}

#endif
