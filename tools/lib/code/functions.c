// SPDX-License-Identifier: GPL-2.0-or-later
#include <stdlib.h>
#include <string.h>

#include "code/functions.h"

/* How many of an address's versions we pass, either way, in search of a name */
#define MAX_STEPS	64

#define RECENT_BITS	13

#define MAX_PADDING	64

/*
 * With retbleed=stuff or FineIBT, calls land in code that the kernel has put before the function.
 * Returns how much of it the @symbol is.
 */
static u32 padding_of(const struct cf_symbols *symbols, const struct cpuflight_symbol *symbol)
{
	const char *name = cf_symbols_text(symbols, symbol->name);

	if (symbol == vec_last(&symbols->list) ||
	    symbol[1].address - symbol->address > MAX_PADDING ||
	    !(cf_starts_with(name, "__pfx_") || cf_starts_with(name, "__cfi_")))
		return 0;
	return symbol[1].address - symbol->address;
}

static int add_functions(struct cf_functions *functions, const struct cf_symbols *symbols,
			 struct cf_function kind)
{
	const char **names = cf_alloc(symbols->list.count + 1, sizeof(*names));
	u32 padding = 0;

	if (!names || vec_append(&functions->owned, (void **)&names, 1)) {
		free(names);
		return -1;
	}

	if (vec_reserve(&functions->list, symbols->list.count))
		return -1;

	kind.aliases = names;
	vec_for_each(symbol, &symbols->list) {
		kind.name = cf_symbols_text(symbols, symbol->name);
		padding = padding ?: padding_of(symbols, symbol);
		if (cf_symbol_is_alias(symbols, symbol)) {
			*names++ = kind.name;
			continue;
		}

		kind.address = symbol->address;
		kind.size = min_u64(symbol->size, UINT64_MAX - MAX_PADDING);
		kind.nr_aliases = names - kind.aliases;
		kind.module = cf_symbols_text(symbols, symbol->module);
		kind.role = padding ? CF_ROLE_FUNCTION : cf_role_of(kind.name);
		if (!padding && vec_append(&functions->list, &kind, 1))
			return -1;
		kind.aliases = names;
		kind.padding = padding;
		padding = 0;
	}
	return 0;
}

static int read_symbols(const struct cpuflight_change *change, const u8 *at, const u8 *end,
			const char *module, struct cf_symbols *symbols)
{
	struct cpuflight_kept_symbol symbol;

	while ((size_t)(end - at) > sizeof(symbol) && symbols->list.count < CF_MAX_SYMBOLS) {
		const char *name = (const char *)at + sizeof(symbol);

		memcpy(&symbol, at, sizeof(symbol));
		at = memchr(name, '\0', end - (const u8 *)name);
		if (!at++)
			break;
		if (symbol.offset < change->size && cf_is_function_name(name) &&
		    cf_symbols_add(symbols, change->address + symbol.offset,
				   min_u64(symbol.size ?: UINT64_MAX, change->size - symbol.offset),
				   name, module))
			return -1;
	}
	cf_symbols_finish(symbols);
	return 0;
}

static int add_freed(struct cf_functions *functions, const struct cpuflight_change *change,
		     const u8 *entry)
{
	size_t code = change->flags & CPUFLIGHT_CHANGE_OLD_KEPT ? change->size : 0;
	struct cf_symbols symbols = {};
	struct cpuflight_build build;
	int err;

	if (!entry || change->kept.size - code < sizeof(build))
		return 0;
	memcpy(&build, entry + code, sizeof(build));
	build.module[sizeof(build.module) - 1] = '\0';

	err = read_symbols(change, entry + code + sizeof(build), entry + change->kept.size,
			   build.module, &symbols) ?:
	      add_functions(functions, &symbols, (struct cf_function) {
		.build_id = entry + code + offsetof(struct cpuflight_build, id),
		.fate = change->flags & CPUFLIGHT_CHANGE_UNLOADED ? CF_FATE_UNLOADED :
								    CF_FATE_FREED,
	      }) ?: vec_append(&functions->owned, (void **)&symbols.names.data, 1);
	if (!err)
		symbols.names.data = NULL;
	cf_symbols_free(&symbols);
	return err;
}

int cf_functions_init(struct cf_functions *functions, const struct cf_versions *versions)
{
	const struct cf_capture *capture = versions->capture;

	*functions = (struct cf_functions) {
		.versions = versions, .recent = cf_alloc(BIT(RECENT_BITS), sizeof(u32)),
	};
	if (!functions->recent ||
	    add_functions(functions, &capture->symbols, (struct cf_function) {}))
		return -1;
	functions->present = functions->list.count;

	for (size_t i = 0; i < capture->changes.list.count; i++) {
		struct cf_freed freed = { functions->list.count };

		if (add_freed(functions, &capture->changes.list.data[i], versions->kept.data[i]))
			return -1;
		freed.count = functions->list.count - freed.first;
		if (vec_append(&functions->freed, &freed, 1))
			return -1;
	}
	return 0;
}

void cf_functions_free(struct cf_functions *functions)
{
	vec_for_each(owned, &functions->owned)
		free(*owned);
	free(functions->recent);
	free(functions->owned.data);
	free(functions->freed.data);
	free(functions->list.data);
}

static const struct cf_function *find_in_range(const struct cf_functions *functions, size_t first,
					       size_t count, u64 address)
{
	const struct {
		const struct cf_function *data;
		size_t count, capacity;
	} some = { count ? &functions->list.data[first] : NULL, count };
	size_t rank = vec_rank(&some, address, address);

	if (rank < count && cf_function_contains(&some.data[rank], address))
		return &some.data[rank];
	if (!rank || !cf_function_contains(&some.data[rank - 1], address))
		return NULL;
	return &some.data[rank - 1];
}

const struct cf_function *cf_function_now_at(const struct cf_functions *functions, u64 address)
{
	return find_in_range(functions, 0, functions->present, address);
}

static const struct cf_function *find_freed(const struct cf_functions *functions,
					    const struct cf_version *version, u64 address)
{
	const struct cf_freed *freed;

	if (!version->freed_by)
		return NULL;
	freed = &functions->freed.data[version->freed_by - 1];
	return find_in_range(functions, freed->first, freed->count, address);
}

static const struct cf_version *version_that_ran(const struct cf_functions *functions, u64 address,
						 u64 earliest, const struct cf_version **first)
{
	const struct cf_version *last;
	const struct cf_version *version = cf_versions_at(functions->versions, address, earliest,
							  first, &last);

	for (int i = 0; i < MAX_STEPS && version < last && version->state == CF_VERSION_ABSENT; i++)
		version++;
	return version;
}

const struct cf_function *cf_function_at(const struct cf_functions *functions, u64 address,
					 u64 earliest)
{
	u32 *recent = &functions->recent[cf_hash(address, RECENT_BITS)];
	u32 rank = __atomic_load_n(recent, __ATOMIC_RELAXED);
	const struct cf_version *first, *version;
	const struct cf_function *function;

	if (rank && cf_function_contains(&functions->list.data[rank - 1], address))
		return &functions->list.data[rank - 1];

	version = version_that_ran(functions, address, earliest, &first);
	if (version->state == CF_VERSION_ABSENT)
		return NULL;
	if (version->freed_by)
		return find_freed(functions, version, address);

	function = cf_function_now_at(functions, address);
	if (function && cf_is_settled(functions->versions, function->address - function->padding,
				      function->size + function->padding))
		__atomic_store_n(recent, function - functions->list.data + 1, __ATOMIC_RELAXED);
	return function;
}

struct cf_bounds cf_nameless_bounds(const struct cf_functions *functions, u64 address)
{
	const struct {
		const struct cf_function *data;
		size_t count, capacity;
	} present = { functions->list.data, functions->present };
	struct cf_bounds bounds = cf_settled_bounds(functions->versions, address);
	size_t rank = vec_rank(&present, address, address);

	if (cf_function_now_at(functions, address))
		return (struct cf_bounds) {};
	if (rank)
		bounds.start = max_u64(bounds.start, present.data[rank - 1].address +
						     present.data[rank - 1].size);
	if (rank < present.count)
		bounds.end = min_u64(bounds.end,
				     present.data[rank].address - present.data[rank].padding);
	return bounds;
}

const struct cf_function *cf_function_gone_from(const struct cf_functions *functions, u64 address,
						u64 earliest)
{
	const struct cf_version *first, *last;
	const struct cf_version *version = cf_versions_at(functions->versions, address, earliest,
							  &first, &last);
	const struct cf_function *function = NULL;

	if (version->state != CF_VERSION_ABSENT &&
	    (version->state != CF_VERSION_CURRENT ||
	     cf_code_find(&functions->versions->capture->code, address)))
		return NULL;

	for (int i = 0; i < MAX_STEPS && version > first && !function; i++)
		function = find_freed(functions, --version, address);
	return function;
}

const struct cf_function *cf_function_replaced_at(const struct cf_functions *functions,
						  u64 address, u64 earliest)
{
	const struct cf_version *first;
	const struct cf_version *version = version_that_ran(functions, address, earliest, &first);
	const struct cf_function *now, *before;
	u32 own = version->freed_by;

	if (version == first)
		return NULL;

	now = cf_function_at(functions, address, earliest);
	for (int i = 0; i < MAX_STEPS && version > first; i++) {
		if ((--version)->freed_by == own)
			continue;
		before = find_freed(functions, version, address);
		if (!before || before->address != address || before->fate != CF_FATE_UNLOADED)
			continue;
		/* If it is the same module again, a call to here is no surprise. */
		if (now && now->address == address && !strcmp(now->name, before->name) &&
		    !strcmp(now->module, before->module))
			return NULL;
		return before;
	}
	return NULL;
}

/* A module's init section is in no address range. */
static bool is_in_filter(const struct cpuflight_system *system, const struct cf_function *function)
{
	const char *name = system->only, *end = name + strnlen(name, sizeof(system->only));

	while (function && function->fate != CF_FATE_FREED && name < end) {
		const char *comma = memchr(name, ',', end - name) ?: end;

		if (!strncmp(function->module, name, comma - name) &&
		    !function->module[comma - name])
			return true;
		name = comma + (comma < end);
	}
	return false;
}

bool cf_leaves_filter(const struct cf_functions *functions, u64 from, u64 to, u64 earliest)
{
	const struct cf_capture *capture = functions->versions->capture;
	const struct cf_function *target;

	if (!cf_is_filtered(capture) || !*capture->system.only)
		return false;
	target = cf_function_at(functions, to, earliest);
	return target ? !is_in_filter(&capture->system, target) :
			is_in_filter(&capture->system, cf_function_at(functions, from, earliest));
}
