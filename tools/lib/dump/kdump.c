// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * A dump in makedumpfile's compressed format. libkdumpfile 0.5.1 unpacks its pages,
 * but believes every size and makes up zeros past the end of the file, so we look first.
 */
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include <libkdumpfile/kdumpfile.h>

#include "dump/formats.h"

/* The file has this header, a sub-header, two bitmaps, page descriptors and pages. */
struct header {
	char signature[8];
	s32 version;
	u8 identity[404];
	u64 microseconds;
	u32 status;
	u32 block_size;
	u32 sub_header_blocks;
	u32 bitmap_blocks;
	u32 max_pfn;
};

struct sub_header {
	u64 phys_base;
	u32 dump_level;
	u32 split;
	u64 split_pfns[2];
	u64 vmcoreinfo_offset, vmcoreinfo_size;
	u64 notes_offset, notes_size;
	u64 erased_offset, erased_size;
	u64 split_pfns_64[2];
	u64 max_pfn;
};

struct descriptor {
	u64 offset;
	u32 size;
	u32 flags;
	u64 page_flags;
};

#define STATUS_INCOMPLETE	0x8
#define FIRST_WITH_NOTES	4
#define FIRST_WITH_64_BITS	6

/* A part of the second bitmap, which has a bit for each page that has a descriptor */
struct group {
	u64 words[8];
	u64 pages_before;
};

#define PAGES_PER_GROUP		512

struct cf_kdump {
	kdump_ctx_t *library;
	int blank_part;
	u64 block_size;
	u64 descriptors;		/* their offset */
	u64 nr_pages;
	DECLARE_VEC(groups, struct group);
};

/* It reports some failures to allocate as damage. The caller has cleared errno. */
static int library_failed(const struct cf_kdump *kdump)
{
	return errno == ENOMEM ? cf_no_memory() : cf_fail("%s", kdump_get_err(kdump->library));
}

static int read_descriptor(struct cf_dump *dump, u64 index, struct descriptor *page)
{
	if (cf_read_at(dump->fd, page, sizeof(*page),
		       dump->kdump->descriptors + index * sizeof(*page)))
		return -1;
	if (!page->offset || !cf_dump_holds(dump, page->offset, page->size))
		return cf_fail("the dump ends before it");
	if (!page->size || page->size > dump->kdump->block_size)
		return cf_fail("its descriptor is damaged");
	return 0;
}

static int read_kdump(struct cf_dump *dump, u64 phys, void *to, size_t size)
{
	const struct cf_kdump *kdump = dump->kdump;
	u64 pfn = phys / kdump->block_size, bit = pfn % PAGES_PER_GROUP, index;
	const struct group *group;
	struct descriptor page;

	if (pfn / PAGES_PER_GROUP >= kdump->groups.count)
		return CF_LEFT_OUT;
	group = &kdump->groups.data[pfn / PAGES_PER_GROUP];
	if (!(group->words[bit / 64] & BIT(bit % 64)))
		return CF_LEFT_OUT;

	index = group->pages_before +
		__builtin_popcountll(group->words[bit / 64] & (BIT(bit % 64) - 1));
	for (u64 i = 0; i < bit / 64; i++)
		index += __builtin_popcountll(group->words[i]);
	if (read_descriptor(dump, index, &page))
		return -1;
	errno = 0;
	if (kdump_read(kdump->library, KDUMP_MACHPHYSADDR, phys, to, &size) != KDUMP_OK)
		return library_failed(kdump);
	return 0;
}

static u64 next_in_kdump(const struct cf_dump *dump, u64 phys)
{
	const struct cf_kdump *kdump = dump->kdump;
	u64 pfn = phys / kdump->block_size;

	for (; pfn / PAGES_PER_GROUP < kdump->groups.count; pfn++) {
		if (kdump->groups.data[pfn / PAGES_PER_GROUP].words[pfn % PAGES_PER_GROUP / 64] &
		    BIT(pfn % 64))
			return max_u64(phys, pfn * kdump->block_size);
	}
	return CF_NO_PAGE;
}

/* A flattened file that is cut short may lack the bitmap's end. */
static int read_bitmap(struct cf_dump *dump, u64 offset, u64 size)
{
	struct cf_kdump *kdump = dump->kdump;
	u64 words[CF_PAGE_SIZE / sizeof(u64)];

	for (u64 end = offset + size; offset < end; offset += sizeof(words)) {
		if (cf_read_at(dump->fd, words, sizeof(words), offset))
			return -1;
		for (size_t i = 0; i < ARRAY_SIZE(words); i++) {
			size_t word = i % ARRAY_SIZE(kdump->groups.data->words);

			if (!word && !vec_grow(&kdump->groups, 1))
				return -1;
			if (!word)
				vec_last(&kdump->groups)->pages_before = kdump->nr_pages;
			vec_last(&kdump->groups)->words[word] = words[i];
			kdump->nr_pages += __builtin_popcountll(words[i]);
		}
	}
	return 0;
}

/* Pages are written in order, except that all pages of zeros share the first. */
static bool has_last_page(struct cf_dump *dump)
{
	const struct cf_kdump *kdump = dump->kdump;
	struct descriptor page;

	for (u64 i = kdump->nr_pages; i--;) {
		if (read_descriptor(dump, i, &page))
			return false;
		if (page.offset != kdump->descriptors + kdump->nr_pages * sizeof(page))
			break;
	}
	return true;
}

/* libkdumpfile tries that first, in either order of bytes, and finds a size of block here. */
static bool looks_like_32_bits(const struct header *header)
{
	u32 little = header->microseconds, big = __builtin_bswap32(little);

	return (little >= 4 * KIB && little <= 256 * KIB) || (big >= 4 * KIB && big <= 256 * KIB);
}

static int check_headers(struct cf_dump *dump, const struct header *header,
			 const struct sub_header *sub)
{
	u64 block = header->block_size, bitmap = header->bitmap_blocks / 2 * block;
	u64 headers = (1ULL + header->sub_header_blocks) * block;
	u64 max_pfn = header->version >= FIRST_WITH_64_BITS ? sub->max_pfn : header->max_pfn;

	if (sub->split)
		return cf_fail("one part of a split dump: join them with makedumpfile --reassemble");

	if ((block != 4 * KIB && block != 16 * KIB && block != 64 * KIB) ||
	    header->version < FIRST_WITH_NOTES || looks_like_32_bits(header) ||
	    header->bitmap_blocks % 2 || header->bitmap_blocks > INT32_MAX ||
	    header->sub_header_blocks >= INT32_MAX || max_pfn > 8 * bitmap ||
	    header->max_pfn > 8 * bitmap)
		return cf_fail("damaged: the dump's header makes no sense");
	if (headers + bitmap > dump->input_size || !cf_dump_holds(dump, headers, 2 * bitmap))
		return cf_fail("truncated: the dump ends before its first page");
	return 0;
}

/*
 * Damaged notes crash libkdumpfile, and we need nothing that it gets from them. It
 * reads those of a split dump's last part, so we add a part with no notes and no pages.
 */
static int open_library(struct cf_dump *dump, struct header header, u64 max_pfn)
{
	const struct sub_header sub = { .split = 1, .max_pfn = max_pfn };
	struct cf_kdump *kdump = dump->kdump;
	int parts[] = { dump->fd, memfd_create("blank", MFD_CLOEXEC) };

	kdump->blank_part = parts[1];
	memset(header.identity, 0, sizeof(header.identity));
	if (parts[1] < 0 || pwrite(parts[1], &header, sizeof(header), 0) < 0 ||
	    pwrite(parts[1], &sub, sizeof(sub), header.block_size) < 0 ||
	    ftruncate(parts[1], (off_t)kdump->descriptors))
		return cf_fail("%m");

	kdump->library = kdump_new();
	if (!kdump->library)
		return cf_no_memory();
	errno = 0;
	if (kdump_open_fdset(kdump->library, ARRAY_SIZE(parts), parts) == KDUMP_OK)
		return 0;
	library_failed(kdump);
	/* It would crash in freeing what it could not finish. */
	if (cf_check_memory())
		kdump->library = NULL;
	return cf_fail_in("cannot read the dump");
}

int cf_kdump_open(struct cf_dump *dump)
{
	struct cf_kdump *kdump = cf_alloc(1, sizeof(*kdump));
	struct sub_header sub;
	struct header header;
	u64 bitmap;

	if (!kdump)
		return -1;
	kdump->blank_part = -1;
	dump->kdump = kdump;
	dump->read = read_kdump;
	dump->next = next_in_kdump;
	if (cf_read_at(dump->fd, &header, sizeof(header), 0) ||
	    cf_read_at(dump->fd, &sub, sizeof(sub), header.block_size) ||
	    check_headers(dump, &header, &sub))
		return -1;
	if (!sub.vmcoreinfo_size)
		return 0;

	kdump->block_size = header.block_size;
	bitmap = header.bitmap_blocks / 2 * kdump->block_size;
	kdump->descriptors = (1ULL + header.sub_header_blocks) * kdump->block_size + 2 * bitmap;
	if (cf_dump_load_vmcoreinfo(dump, sub.vmcoreinfo_offset, sub.vmcoreinfo_size) ||
	    read_bitmap(dump, kdump->descriptors - bitmap, bitmap))
		return -1;
	dump->truncated |= (header.status & STATUS_INCOMPLETE) || !has_last_page(dump);
	return open_library(dump, header, sub.max_pfn);
}

void cf_kdump_close(struct cf_kdump *kdump)
{
	if (!kdump)
		return;
	if (kdump->library)
		kdump_free(kdump->library);
	if (kdump->blank_part >= 0)
		close(kdump->blank_part);
	free(kdump->groups.data);
	free(kdump);
}
