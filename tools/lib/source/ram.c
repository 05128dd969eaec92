// SPDX-License-Identifier: GPL-2.0-or-later
/* Keeps a dump open beside the capture that was read from it, for the sake of its data. */
#include "source/parts.h"

/* Without VMCOREINFO's word, any bit above the smallest address space may hold a signature. */
#define WIDEST_SIGNATURE	(-BIT(36))

#define CACHE_BITS	12

struct cached_page {
	u64 address;
	bool is_read, is_present;
	bool is_judged, is_constant;
	u8 *bytes;
};

struct open_dump {
	struct cf_ram ram;
	struct cf_bulk bulk;
	struct cached_page cache[BIT(CACHE_BITS)];
};

static struct cf_dump *dump_of(struct cf_ram *ram)
{
	return &((struct open_dump *)ram)->bulk.dump;
}

/* Whoever asks for data has a limit of its own, and follows no chain without end. */
static struct cached_page *page_of(struct cf_ram *ram, u64 address)
{
	struct open_dump *open = (struct open_dump *)ram;
	struct cached_page *page = &open->cache[cf_hash(address / CF_PAGE_SIZE, CACHE_BITS)];

	open->bulk.dump.allowance = cf_allowance(open->bulk.dump.input_size);
	if (page->address != (address & -CF_PAGE_SIZE))
		*page = (struct cached_page) { address & -CF_PAGE_SIZE, .bytes = page->bytes };
	return page;
}

static bool ram_read(struct cf_ram *ram, u64 address, void *to, size_t size)
{
	for (size_t part; size; address += part, to = (u8 *)to + part, size -= part) {
		struct cached_page *page = page_of(ram, address);

		if (!page->is_read) {
			page->bytes = page->bytes ?: cf_alloc(1, CF_PAGE_SIZE);
			page->is_present = page->bytes && !cf_dump_read(dump_of(ram), page->address,
									page->bytes, CF_PAGE_SIZE);
			page->is_read = true;
		}
		if (!page->is_present)
			return false;
		part = min_u64(size, CF_PAGE_SIZE - address % CF_PAGE_SIZE);
		memcpy(to, page->bytes + address % CF_PAGE_SIZE, part);
	}
	return true;
}

static int judge_page(struct cf_dump *dump, const struct cf_page *page, void *context)
{
	return !page->rights;
}

/* Code is patched, and a module's pages have been other things before. */
static bool ram_is_constant(struct cf_ram *ram, u64 address)
{
	struct cf_dump *dump = dump_of(ram);
	struct cached_page *page;

	if (address < dump->paging.image.start || address >= dump->paging.image.end)
		return false;
	page = page_of(ram, address);
	if (!page->is_judged)
		page->is_constant = cf_paging_walk(dump, (struct cf_area) { address, address + 1 },
						   0, judge_page, NULL) > 0;
	page->is_judged = true;
	return page->is_constant;
}

static int ram_read_sequel(struct cf_ram *ram, struct cf_capture *sequel)
{
	return cf_read_sequel(dump_of(ram), sequel);
}

static void ram_close(struct cf_ram *ram)
{
	struct open_dump *open = (struct open_dump *)ram;

	for (size_t i = 0; i < ARRAY_SIZE(open->cache); i++)
		free(open->cache[i].bytes);
	cf_bulk_close(&open->bulk);
	free(open);
}

static void attach(struct cf_capture *capture, struct cf_ram *ram)
{
	struct cf_dump *dump = dump_of(ram);

	*ram = (struct cf_ram) {
		ram_read, ram_is_constant, ram_read_sequel, ram_close,
		.is_recent = !capture->is_chosen && cf_is_crash(capture->trigger.cause),
		.vmcoreinfo = dump->vmcoreinfo,
	};
	if (cf_dump_info(dump, "NUMBER(KERNELPACMASK)", &ram->signature_mask))
		ram->signature_mask = WIDEST_SIGNATURE;
	capture->ram = ram;
}

int cf_read_with_ram(struct cf_capture *capture, const char *path, const struct cf_memory *memory,
		     const char *code_path)
{
	struct open_dump *open = cf_alloc(1, sizeof(*open));
	struct cf_bulk *bulk;
	int err;

	if (!open)
		return -1;
	bulk = &open->bulk;
	bulk->code_path = code_path;
	bulk->is_dump = !path;
	err = path ? cf_open_file(capture, path, bulk) : cf_dump_open_memory(&bulk->dump, memory);
	if (!err && bulk->is_dump)
		err = cf_read_dump(&bulk->dump, capture);

	if (!err && bulk->is_dump)
		attach(capture, &open->ram);
	else
		ram_close(&open->ram);
	return err && path ? cf_fail_in("%s", path) : err;
}
