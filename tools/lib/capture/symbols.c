// SPDX-License-Identifier: GPL-2.0-or-later
#include <fnmatch.h>
#include <stdlib.h>
#include <string.h>

#include "capture/symbols.h"

static int add_text(struct cf_symbols *symbols, const char *text, u32 *offset)
{
	*offset = symbols->names.count;
	return vec_append(&symbols->names, (const u8 *)text, strlen(text) + 1);
}

int cf_symbols_add(struct cf_symbols *symbols, u64 address, u64 size, const char *name,
		   const char *module)
{
	struct cpuflight_symbol symbol = { .address = address, .size = size };

	if (symbols->list.count >= CF_MAX_SYMBOLS || symbols->names.count >= CF_MAX_NAMES)
		return cf_fail("there are more symbols than the limit of %llu", CF_MAX_SYMBOLS);

	if (symbols->list.count)
		symbol.module = vec_last(&symbols->list)->module;
	if (!symbols->list.count || strcmp(cf_symbols_text(symbols, symbol.module), module) != 0) {
		if (add_text(symbols, module, &symbol.module))
			return -1;
	}
	return add_text(symbols, name, &symbol.name) ?: vec_append(&symbols->list, &symbol, 1);
}

/* Whether this is the name that people least want, of several for one address. */
static bool is_second_choice(const char *name)
{
	static const char * const patterns[] = {
		"_text", "_stext", "__*_start", "__*_end", "__*_array", "init_module",
		"cleanup_module", "__ia32_*", "__do_*sys_*", "__se_*sys_*", "__pi_*",
		"__kvm_nvhe_*",
	};

	for (size_t i = 0; i < ARRAY_SIZE(patterns); i++) {
		if (!fnmatch(patterns[i], name, 0))
			return true;
	}
	return false;
}

static int compare_symbols(const void *a, const void *b)
{
	const struct cpuflight_symbol *first = a, *second = b;

	return compare_u64(first->address, second->address) ?:
	       compare_u64(first->name, second->name) ?:
	       compare_u64(first->module, second->module) ?: compare_u64(first->size, second->size);
}

/* A name with no end is dropped, and one that is too long is cut. */
static void end_names(struct cf_bytes *names)
{
	while (names->count && *vec_last(names))
		names->count--;

	for (size_t at = 0; at < names->count; at++) {
		at += strnlen((char *)names->data + at, CF_MAX_NAME);
		names->data[at] = '\0';
	}
}

/* The first good name, as the source has them. Any order of the symbols gives the same. */
static void put_best_last(const struct cf_symbols *symbols, struct cpuflight_symbol *first,
			  struct cpuflight_symbol *last)
{
	struct cpuflight_symbol *best = first, chosen;

	while (best < last && is_second_choice(cf_symbols_text(symbols, best->name)))
		best++;
	chosen = *best;
	memmove(best, best + 1, (last - best) * sizeof(*best));
	*last = chosen;
}

/* A capture has them by address already, and then only aliases are out of order. */
static void sort_symbols(struct cf_symbols *symbols)
{
	struct cpuflight_symbol *first = symbols->list.data;

	for (size_t i = 1; i < symbols->list.count; i++) {
		if (first[i].address < first[i - 1].address) {
			vec_sort(&symbols->list, compare_symbols);
			return;
		}
	}
	vec_for_each(symbol, &symbols->list) {
		if (cf_symbol_is_alias(symbols, symbol))
			continue;
		if (symbol > first)
			qsort(first, symbol + 1 - first, sizeof(*first), compare_symbols);
		first = symbol + 1;
	}
}

/* A symbol whose name is lost is left out. */
void cf_symbols_finish(struct cf_symbols *symbols)
{
	struct cpuflight_symbol *kept = symbols->list.data, *first = kept;

	end_names(&symbols->names);
	vec_for_each(symbol, &symbols->list) {
		if (max_u64(symbol->name, symbol->module) < symbols->names.count &&
		    *cf_symbols_text(symbols, symbol->name))
			*kept++ = *symbol;
	}
	symbols->list.count = kept - first;
	sort_symbols(symbols);

	vec_for_each(symbol, &symbols->list) {
		if (cf_symbol_is_alias(symbols, symbol))
			continue;
		put_best_last(symbols, first, symbol);
		for (; first <= symbol; first++) {
			if (symbol != vec_last(&symbols->list))
				first->size = min_u64(first->size,
						      symbol[1].address - symbol->address);
		}
	}
}

void cf_symbols_free(struct cf_symbols *symbols)
{
	free(symbols->list.data);
	free(symbols->names.data);
	*symbols = (struct cf_symbols) {};
}

const struct cpuflight_symbol *cf_symbols_find(const struct cf_symbols *symbols, u64 address)
{
	size_t rank = vec_rank(&symbols->list, address, address);

	if (!rank || !cf_symbol_contains(&symbols->list.data[rank - 1], address))
		return NULL;
	return &symbols->list.data[rank - 1];
}

u64 cf_symbols_lookup(const struct cf_symbols *symbols, const char *name)
{
	vec_for_each(symbol, &symbols->list) {
		if (!strcmp(cf_symbols_text(symbols, symbol->name), name) &&
		    !*cf_symbols_text(symbols, symbol->module))
			return symbol->address;
	}
	return 0;
}
