// SPDX-License-Identifier: GPL-2.0-or-later
/* The kernel's code as it stands in memory, its symbols, and the end of its log. */
#include "source/dump.h"

struct copy {
	struct cf_code *code;
	u64 end;
};

static int copy_page(struct cf_dump *dump, const struct cf_page *page, void *context)
{
	const struct copy *copy = context;
	u8 bytes[CF_PAGE_SIZE];

	/* A page that the dump lacks becomes a gap, if the trace goes there. */
	if (cf_dump_read_phys(dump, page->phys, bytes, sizeof(bytes)))
		return 0;
	return cf_code_add(copy->code, page->address, bytes,
			   min_u64(sizeof(bytes), copy->end - page->address));
}

static int copy_code(struct cf_dump *dump, struct cf_area area, struct cf_code *code)
{
	return cf_paging_walk(dump, area, CF_EXECUTABLE, copy_page,
			      &(struct copy) { code, area.end });
}

/* Only the code is essential: a crash may well have damaged the rest. */
int cf_dump_read_text(struct cf_dump *dump, struct cf_capture *capture)
{
	struct cf_area text;

	if (cf_kallsyms_read(dump, &capture->symbols, &text)) {
		cf_warn("going on without the kernel's symbols: %s", cf_error());
		cf_symbols_free(&capture->symbols);
		text = dump->image;
	}

	/* On arm64 the kernel lies among the modules, trampolines and BPF programs. */
	if (text.end <= dump->other_code.start && copy_code(dump, text, &capture->code))
		return -1;
	if (copy_code(dump, dump->other_code, &capture->code))
		return -1;

	if (cf_modules_read(dump, capture))
		cf_warn("going on without some modules' symbols: %s", cf_error());
	if (cf_printk_read(dump, &capture->log))
		cf_warn("going on without the kernel log: %s", cf_error());
	return cf_symbols_finish(&capture->symbols);
}
