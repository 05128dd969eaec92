// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Finds BTF in a dump. Only a kernel with CONFIG_KALLSYMS_ALL names the variables that lead to it.
 * In any other, the kernel's own is searched for, and the modules' cannot be found.
 */
#include "types/btf.h"

#define MAX_BTF			(64 * MIB)
#define MODULE_NAME_SIZE	56

/* No kernel's code and constants are larger. */
#define MAX_SEARCH		(256 * MIB)
#define SEARCH_STEP		(4 * KIB)

/* The members of the kernel's struct btf_module, and then of its struct btf */
struct layout {
	u64 list, btf;
	u64 name, data, data_size;
};

static int read_btf(struct cf_ram *ram, u64 address, u64 size, struct cf_btf *btf)
{
	if (size > MAX_BTF)
		return cf_fail("it is past the limit of %llu MiB", MAX_BTF / MIB);
	btf->bytes = cf_alloc(size, 1);
	if (!btf->bytes)
		return -1;
	if (!ram->read(ram, address, btf->bytes, size))
		return cf_fail("the dump does not have all of it");
	return cf_btf_parse(btf, size);
}

/* Or 0 */
static u64 dumped_symbol(const struct cf_ram *ram, const char *key)
{
	const char *line = ram->vmcoreinfo ? strstr(ram->vmcoreinfo, key) : NULL;

	return line ? strtoull(line + strlen(key), NULL, 16) : 0;
}

/* A BPF program that is built in has BTF too, but not of the kernel's functions. */
static bool try_candidate(struct cf_ram *ram, u64 address, u64 *budget, struct cf_btf *btf)
{
	const struct cf_btf_name *found;
	struct cf_btf_header header;
	u64 size;

	if (!ram->read(ram, address, &header, sizeof(header)))
		return false;
	size = (u64)header.size + header.strings + header.strings_size;
	if (size > *budget)
		return false;
	*budget -= size;
	if (!read_btf(ram, address, size, btf) && cf_btf_find(btf, "panic", true, &found))
		return true;
	cf_btf_free(btf);
	return false;
}

/* It is among the constants, which follow the code. The variables come after those. */
static void search_constants(const struct cf_capture *capture, struct cf_btf *btf)
{
	static const struct cf_btf_header start = { CF_BTF_MAGIC, CF_BTF_VERSION };
	struct cf_ram *ram = capture->ram;
	u64 text = dumped_symbol(ram, "SYMBOL(_stext)="), budget = MAX_BTF;
	u64 size = dumped_symbol(ram, "SYMBOL(init_uts_ns)=") - text;
	u8 piece[SEARCH_STEP];

	for (u64 offset = 0; size <= MAX_SEARCH && offset < size; offset += sizeof(piece)) {
		u64 address = (text & -SEARCH_STEP) + offset;

		if (cf_code_find(&capture->code, address + sizeof(piece) - 1) ||
		    !ram->read(ram, address, piece, sizeof(piece)))
			continue;
		for (size_t at = 0; at < sizeof(piece); at += sizeof(u32)) {
			if (!memcmp(piece + at, &start, sizeof(u32)) &&
			    try_candidate(ram, address + at, &budget, btf))
				return;
		}
	}
}

void cf_read_kernel_btf(const struct cf_capture *capture, struct cf_btf *btf)
{
	u64 start, stop;

	if (!capture->ram)
		return;
	start = cf_symbols_lookup(&capture->variables, "__start_BTF");
	stop = cf_symbols_lookup(&capture->variables, "__stop_BTF");
	if (!start || !stop) {
		search_constants(capture, btf);
	} else if (start != stop && read_btf(capture->ram, start, stop - start, btf)) {
		cf_warn("going on without the kernel's BTF: %s", cf_error());
		cf_btf_free(btf);
	}
}

static bool find_layout(const struct cf_btf *kernel, struct layout *layout)
{
	return cf_btf_member_offset(kernel, "btf_module", "list", &layout->list) &&
	       cf_btf_member_offset(kernel, "btf_module", "btf", &layout->btf) &&
	       cf_btf_member_offset(kernel, "btf", "name", &layout->name) &&
	       cf_btf_member_offset(kernel, "btf", "data", &layout->data) &&
	       cf_btf_member_offset(kernel, "btf", "data_size", &layout->data_size);
}

/* The address of its struct btf, or 0 */
static u64 find_module(struct cf_ram *ram, u64 head, const struct layout *layout,
		       const char *module)
{
	char name[MODULE_NAME_SIZE];
	u64 node = head, btf;

	for (int i = 0; i < CF_MAX_MODULES; i++) {
		if (!ram->read(ram, node, &node, sizeof(node)) || node == head)
			break;
		if (ram->read(ram, node - layout->list + layout->btf, &btf, sizeof(btf)) &&
		    ram->read(ram, btf + layout->name, name, sizeof(name)) &&
		    !strncmp(name, module, sizeof(name)))
			return btf;
	}
	return 0;
}

/*
 * The section that struct module points to is gone once the module has loaded. The copy on the
 * list btf_modules stays, and has been made to fit this kernel's numbering.
 */
void cf_read_module_btf(const struct cf_capture *capture, const struct cf_btf *kernel,
			const char *module, struct cf_btf *btf)
{
	struct cf_ram *ram = capture->ram;
	struct layout layout;
	u64 head, found, data;
	u32 size;

	head = cf_symbols_lookup(&capture->variables, "btf_modules");
	found = head && find_layout(kernel, &layout) ? find_module(ram, head, &layout, module) : 0;
	if (!found || !ram->read(ram, found + layout.data, &data, sizeof(data)) ||
	    !ram->read(ram, found + layout.data_size, &size, sizeof(size)))
		return;

	btf->base = kernel;
	if (!read_btf(ram, data, size, btf))
		return;
	cf_warn("going on without the BTF of %s: %s", module, cf_error());
	cf_btf_free(btf);
}
