// SPDX-License-Identifier: GPL-2.0-or-later
/* The symbols and build IDs of loaded modules, found by the offsets that the recording states. */
#include <elf.h>
#include <stdlib.h>
#include <string.h>

#include "kernel/kernel.h"

#define MODULE_NAME_SIZE	56
#define MAX_RODATA		(64 * MIB)

/* The offsets in struct list_head */
#define LIST_NEXT		0
#define LIST_PREV		8

struct search {
	DECLARE_VEC(seen, u64);
	u64 budget;		/* of symbols */
	int err;
};

static int add_symbol(struct cf_dump *dump, struct cf_capture *capture, const Elf64_Sym *symbol,
		      u64 strings, const char *module)
{
	const struct cf_code_range *range = cf_code_find(&capture->code, symbol->st_value);
	int type = ELF64_ST_TYPE(symbol->st_info);
	bool is_variable = !range && type == STT_OBJECT && symbol->st_size;
	char name[CF_MAX_NAME];

	/* An undefined symbol has the address of what it refers to. */
	if (symbol->st_shndx == SHN_UNDEF ||
	    (!is_variable && (!range || (type != STT_FUNC && type != STT_NOTYPE))))
		return 0;
	if (cf_dump_read_string(dump, strings + symbol->st_name, name, sizeof(name)))
		return -1;
	if (!cf_is_function_name(name))
		return 0;

	/* What follows a module's last page is not the module's. */
	return cf_symbols_add(is_variable ? &capture->variables : &capture->symbols,
			      symbol->st_value,
			      symbol->st_size ?: CF_PAGE_SIZE - symbol->st_value % CF_PAGE_SIZE,
			      name, module);
}

/* The ID only finds debuginfo, so a module does without one that cannot be read. */
static int add_build(struct cf_dump *dump, struct cf_capture *capture, u64 module, const char *name)
{
	const struct cpuflight_system *system = &capture->system;
	struct cpuflight_build build = {};
	const struct {
		Elf64_Nhdr header;
		char name[4];
	} head = { { sizeof(head.name), sizeof(build.id), NT_GNU_BUILD_ID }, "GNU" };
	const u8 *note = NULL;
	u8 piece[CF_PAGE_SIZE];
	u64 start, at;
	u32 size;

	if (!system->module_rodata ||
	    cf_dump_read(dump, module + system->module_rodata, &start, sizeof(start)) ||
	    cf_dump_read(dump, module + system->module_rodata_size, &size, sizeof(size)))
		return 0;

	/* The pieces overlap, so that none cuts the note. */
	for (at = 0; !note && at < min_u64(size, MAX_RODATA); at += sizeof(piece) - sizeof(head)) {
		size_t length = min_u64(sizeof(piece), size - at);

		if (cf_dump_read_sparse(dump, start + at, piece, length))
			return 0;
		note = memmem(piece, length, &head, sizeof(head));
		if (note && cf_dump_read(dump, start + at + (note - piece) + sizeof(head), build.id,
					 sizeof(build.id)))
			return 0;
	}
	snprintf(build.module, sizeof(build.module), "%s", name);
	return note && *name ? vec_append(&capture->builds, &build, 1) : 0;
}

static int read_module(struct cf_dump *dump, struct cf_capture *capture, u64 module, u64 *budget)
{
	const struct cpuflight_modules *layout = &capture->system.modules;
	u64 kallsyms, table, strings;
	char name[MODULE_NAME_SIZE];
	Elf64_Sym symbol;
	u32 count;

	if (cf_dump_read_string(dump, module + layout->name, name, sizeof(name)) ||
	    cf_dump_read(dump, module + layout->kallsyms, &kallsyms, sizeof(kallsyms)))
		return -1;
	/* It is still being loaded, and none of it has run. */
	if (!kallsyms)
		return 0;

	if (cf_dump_read(dump, kallsyms + layout->symtab, &table, sizeof(table)) ||
	    cf_dump_read(dump, kallsyms + layout->num_symtab, &count, sizeof(count)) ||
	    cf_dump_read(dump, kallsyms + layout->strtab, &strings, sizeof(strings)))
		return -1;
	if (count > *budget)
		return cf_fail("they are past the limit of %llu symbols", CF_MAX_SYMBOLS);
	*budget -= count;

	for (u64 i = 0; i < count; i++) {
		if (cf_dump_read(dump, table + i * sizeof(symbol), &symbol, sizeof(symbol)) ||
		    add_symbol(dump, capture, &symbol, strings, name))
			return -1;
	}
	return add_build(dump, capture, module, name);
}

static bool was_seen(const struct search *search, u64 node)
{
	vec_for_each(seen, &search->seen) {
		if (*seen == node)
			return true;
	}
	return false;
}

/* Fails unless the pointers at @link in each node lead back to the head. */
static int follow_list(struct cf_dump *dump, struct cf_capture *capture, struct search *search,
		       u64 link)
{
	const struct cpuflight_modules *layout = &capture->system.modules;
	u64 node = layout->list_head;

	while (!cf_dump_read(dump, node + link, &node, sizeof(node))) {
		if (node == layout->list_head)
			return 0;
		if (was_seen(search, node) || search->seen.count == CF_MAX_MODULES ||
		    vec_append(&search->seen, &node, 1))
			return -1;
		search->err |= read_module(dump, capture, node - layout->list, &search->budget);
	}
	return -1;
}

/* Reads what it can, and fails if that may not be everything. */
int cf_modules_read(struct cf_dump *dump, struct cf_capture *capture)
{
	struct search search = { .budget = CF_MAX_SYMBOLS };

	if (!capture->system.modules.list_head)
		return 0;

	/* Those beyond a break can be reached from the other end. */
	if (follow_list(dump, capture, &search, LIST_NEXT)) {
		follow_list(dump, capture, &search, LIST_PREV);
		search.err = cf_fail("the list of modules is broken, or past the limit of %d",
				     CF_MAX_MODULES);
	}
	free(search.seen.data);
	return search.err;
}
