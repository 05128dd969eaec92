// SPDX-License-Identifier: GPL-2.0-or-later
/* The kernel's code as it stands in memory, its symbols, and the end of its log. */
#include <stdlib.h>
#include <string.h>

#include "kernel/kernel.h"

struct copy {
	struct cf_code *code;
	u64 end;
	struct cf_code piece;	/* for the callbacks, if there are any */
};

static void text_flush_piece(struct cf_dump *dump, struct copy *copy)
{
	if (copy->piece.size)
		dump->callbacks->code(dump->callbacks->context, &copy->piece);
	cf_code_free(&copy->piece);
}

static int copy_page(struct cf_dump *dump, const struct cf_page *page, void *context)
{
	struct copy *copy = context;
	size_t size = min_u64(CF_PAGE_SIZE, copy->end - page->address);
	u8 bytes[CF_PAGE_SIZE];

	/* A page that the dump lacks becomes a gap, if the trace goes there. */
	if (cf_dump_read_phys(dump, page->phys, bytes, sizeof(bytes)))
		return 0;
	if (copy->piece.size >= CPUFLIGHT_CHUNK_MAX)
		text_flush_piece(dump, copy);
	if (cf_dump_spend(dump, sizeof(bytes)) ||
	    cf_code_add(copy->code, page->address, dump->callbacks ? NULL : bytes, size))
		return -1;
	return dump->callbacks ? cf_code_add(&copy->piece, page->address, bytes, size) : 0;
}

static void copy_code(struct cf_dump *dump, struct cf_area area, struct cf_capture *capture)
{
	struct copy copy = { &capture->code, area.end };

	if (cf_paging_walk(dump, area, CF_EXECUTABLE, copy_page, &copy)) {
		cf_warn("going on without some code above 0x%llx: %s", area.start, cf_error());
		capture->damaged = true;
	}
	text_flush_piece(dump, &copy);
}

static int add_kernel_build(struct cf_dump *dump, struct cf_capture *capture)
{
	const char *hex = cf_dump_info_text(dump, "BUILD-ID");
	struct cpuflight_build build = {};

	if (!hex || !cf_parse_hex(hex, build.id, sizeof(build.id)))
		return 0;
	return vec_append(&capture->builds, &build, 1);
}

/* A crash may well have damaged any of these, and none is to cost another. */
int cf_dump_read_text(struct cf_dump *dump, struct cf_capture *capture)
{
	const struct cf_area *near = &dump->modules, *all = &dump->other_code;
	struct cf_area text;
	u64 bpf_list = 0;

	cf_dump_begin_part(dump);
	if (cf_kallsyms_read(dump, capture, &text, &bpf_list)) {
		cf_warn("going on without the kernel's symbols: %s", cf_error());
		cf_symbols_free(&capture->symbols);
		cf_symbols_free(&capture->variables);
		text = dump->image;
	}

	/* On arm64 the kernel lies among the modules. What matters most comes first. */
	cf_dump_begin_part(dump);
	if (text.end <= all->start)
		copy_code(dump, text, capture);
	copy_code(dump, *near, capture);
	copy_code(dump, (struct cf_area) { all->start, near->start }, capture);
	copy_code(dump, (struct cf_area) { near->end, all->end }, capture);
	if (cf_code_finish(&capture->code) || add_kernel_build(dump, capture))
		return -1;

	cf_dump_begin_part(dump);
	if (cf_modules_read(dump, capture))
		cf_warn("going on without some modules' symbols: %s", cf_error());
	cf_dump_begin_part(dump);
	if (cf_bpf_read(dump, capture, bpf_list))
		cf_warn("going on without some BPF programs' names: %s", cf_error());
	cf_symbols_finish(&capture->symbols);
	cf_symbols_finish(&capture->variables);

	cf_dump_begin_part(dump);
	if (cf_printk_read(dump, &capture->log))
		cf_warn("going on without %sthe kernel log: %s", capture->log.count ? "part of " : "",
			cf_error());
	return 0;
}
