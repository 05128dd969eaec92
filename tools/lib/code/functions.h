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

/* An instruction, if @address is not 0 */
struct cf_site {
	u64 address;
	const struct cf_function *function;	/* may be NULL */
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

/**
 * cf_functions_init() - list a capture's functions, those that were freed too
 * @functions: the caller frees them after a failure too
 * @versions: the versions of the capture's code
 *
 * Return: 0, or -1 if there are too many or memory is lacking.
 */
int cf_functions_init(struct cf_functions *functions, const struct cf_versions *versions);

/**
 * cf_functions_free() - free the list
 * @functions: the capture's functions
 */
void cf_functions_free(struct cf_functions *functions);

/**
 * cf_function_at() - find the function that ran at an address
 * @functions: the capture's functions
 * @address: a virtual address
 * @earliest: the moment.earliest of the flow that came there
 *
 * Context: Any thread.
 * Return: the function, or NULL.
 */
const struct cf_function *cf_function_at(const struct cf_functions *functions, u64 address,
					 u64 earliest);

/* The addresses round this one that no function has ever held. It may find none. */
struct cf_bounds cf_nameless_bounds(const struct cf_functions *functions, u64 address);

/* As cf_function_at(), for a caller that keeps the last @nameless code. Zeros are none. */
static inline const struct cf_function *cf_function_near(const struct cf_functions *functions,
							 struct cf_bounds *nameless, u64 address,
							 u64 earliest)
{
	const struct cf_function *function;

	if (cf_bounds_contain(*nameless, address))
		return NULL;
	function = cf_function_at(functions, address, earliest);
	if (!function)
		*nameless = cf_nameless_bounds(functions, address);
	return function;
}

/**
 * cf_function_now_at() - find the function that is at an address in the capture's code
 * @functions: the capture's functions
 * @address: a virtual address
 *
 * Return: the function, or NULL.
 */
const struct cf_function *cf_function_now_at(const struct cf_functions *functions, u64 address);

/**
 * cf_function_gone_from() - find the function that had been where there was no code any more
 * @functions: the capture's functions
 * @address: a virtual address
 * @earliest: the moment.earliest of the flow that came there
 *
 * Return: the function, or NULL.
 */
const struct cf_function *cf_function_gone_from(const struct cf_functions *functions, u64 address,
						u64 earliest);

/**
 * cf_function_replaced_at() - find an unloaded function that began where other code is
 * @functions: the capture's functions
 * @address: a virtual address
 * @earliest: the moment.earliest of the flow that came there
 *
 * Return: the function, or NULL.
 */
const struct cf_function *cf_function_replaced_at(const struct cf_functions *functions,
						  u64 address, u64 earliest);

/**
 * cf_leaves_filter() - ask whether a branch led out of the modules of a filtered recording
 * @functions: the capture's functions
 * @from: the branch
 * @to: its target
 * @earliest: the moment.earliest of the flow that has the branch
 *
 * Context: Any thread.
 * Return: whether the names say so. A veneer has none, and so counts as outside.
 */
bool cf_leaves_filter(const struct cf_functions *functions, u64 from, u64 to, u64 earliest);

/* In their list. Code with no name has the index after the last. */
static inline size_t cf_function_index(const struct cf_functions *functions,
				       const struct cf_function *function)
{
	return function ? (size_t)(function - functions->list.data) : functions->list.count;
}

/* Of a module other than ours */
static inline bool cf_is_driver(const struct cf_function *function)
{
	return function && *function->module && strcmp(function->module, "cpuflight") != 0 &&
	       strcmp(function->module, "bpf") != 0 &&
	       !cf_starts_with(function->module, "__builtin__");
}

static inline bool cf_function_contains(const struct cf_function *function, u64 address)
{
	return function &&
	       address - function->address + function->padding < function->size + function->padding;
}

#endif
