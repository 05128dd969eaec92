/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The names of functions, or of variables. They are bytes from a dump: escape them to show them. */
#ifndef CF_CAPTURE_SYMBOLS_H
#define CF_CAPTURE_SYMBOLS_H

#include <cpuflight/capture.h>

#include "base/base.h"

#define CF_MAX_SYMBOLS	(8 * MIB)
#define CF_MAX_NAMES	(512 * MIB)
#define CF_MAX_NAME	512		/* the kernel's KSYM_NAME_LEN */

struct cf_symbols {
	DECLARE_VEC(list, struct cpuflight_symbol);
	struct cf_bytes names;
};

/**
 * cf_symbols_add() - add a symbol
 * @symbols: the symbols
 * @address: a virtual address
 * @size: a bound, since a symbol ends at the next one at the latest
 * @name: its name
 * @module: its module's, or ""
 *
 * Return: 0, or -1 past CF_MAX_SYMBOLS or for want of memory.
 */
int cf_symbols_add(struct cf_symbols *symbols, u64 address, u64 size, const char *name,
		   const char *module);

/**
 * cf_symbols_finish() - sort the symbols, and drop those whose names are lost
 * @symbols: the symbols
 */
void cf_symbols_finish(struct cf_symbols *symbols);

/**
 * cf_symbols_free() - free the symbols, and leave none
 * @symbols: the symbols
 */
void cf_symbols_free(struct cf_symbols *symbols);

/**
 * cf_symbols_find() - find the symbol that holds an address
 * @symbols: after cf_symbols_finish()
 * @address: a virtual address
 *
 * Return: the one with the best name of those at its address, or NULL.
 */
const struct cpuflight_symbol *cf_symbols_find(const struct cf_symbols *symbols, u64 address);

/* The address of one of the kernel's own by its name, or 0. It looks at each. */
u64 cf_symbols_lookup(const struct cf_symbols *symbols, const char *name);

static inline bool cf_symbol_is_alias(const struct cf_symbols *symbols,
				      const struct cpuflight_symbol *symbol)
{
	return symbol != vec_last(&symbols->list) && symbol[1].address == symbol->address;
}

static inline const char *cf_symbols_text(const struct cf_symbols *symbols, u32 offset)
{
	return (const char *)symbols->names.data + offset;
}

/* Arm's assembler marks where code and data begin with $x and $d. */
static inline bool cf_is_function_name(const char *name)
{
	return name[0] && name[0] != '$' && !cf_starts_with(name, ".L");
}

static inline bool cf_symbol_contains(const struct cpuflight_symbol *symbol, u64 address)
{
	return symbol && address - symbol->address < symbol->size;
}

#endif
