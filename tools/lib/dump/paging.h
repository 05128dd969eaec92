/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The page tables of a dumped kernel. */
#ifndef CF_DUMP_PAGING_H
#define CF_DUMP_PAGING_H

#include "base/base.h"

/* The smallest that any machine has */
#define CF_PAGE_SIZE	4096ULL

/* From @start to before @end */
struct cf_area {
	u64 start, end;
};

struct cf_page {
	u64 address;
	u64 phys;
	unsigned int rights;
};

#define CF_WRITABLE	1
#define CF_EXECUTABLE	2

enum cf_entry_kind { CF_ENTRY_ABSENT, CF_ENTRY_TABLE, CF_ENTRY_MEMORY };

/* The kernel's page tables. Level 0 is the one that maps pages. */
struct cf_paging {
	u64 root_table;
	unsigned int page_shift;
	unsigned int address_bits;
	u64 phys_mask;
	/* Gives where the entry leads, and takes away the rights that it denies. */
	enum cf_entry_kind (*decode)(const struct cf_paging *paging, u64 entry, unsigned int level,
				     struct cf_page *page);

	/*
	 * For where the dump lacks a table. The kernel's image is in one piece, which lies
	 * @image_offset below its addresses. These two are the parts of it that we are sure of.
	 */
	u64 image_offset;
	struct cf_area image, text;

	/* A table that has been found without the one above it, if its @phys is not 0 */
	struct cf_page orphan;
	unsigned int orphan_level;
};

struct cf_dump;

/*
 * paging.c: the walk visits each CF_PAGE_SIZE that has the @rights, in order. It
 * ends when @visit returns other than 0, and returns that.
 */
typedef int cf_page_visitor(struct cf_dump *dump, const struct cf_page *page, void *context);

int cf_paging_translate(struct cf_dump *dump, u64 address, u64 *phys);

/**
 * cf_paging_walk() - visit each mapped CF_PAGE_SIZE of an area, in order
 * @dump: the dump
 * @area: virtual addresses
 * @rights: CF_WRITABLE and CF_EXECUTABLE, as a page must have them
 * @visit: returns 0 for more
 * @context: for @visit
 *
 * Return: 0; what @visit ended it with; or -1 if the tables have no end.
 */
int cf_paging_walk(struct cf_dump *dump, struct cf_area area, unsigned int rights,
		   cf_page_visitor *visit, void *context);

/* An entry of this level maps 1 << this many bytes. */
static inline unsigned int cf_level_shift(const struct cf_paging *paging, unsigned int level)
{
	return paging->page_shift + level * (paging->page_shift - 3);
}

static inline unsigned int cf_top_level(const struct cf_paging *paging)
{
	return (paging->address_bits - paging->page_shift - 1) / (paging->page_shift - 3);
}

/* paging-x86.c and paging-arm64.c */
int cf_paging_init_x86(struct cf_dump *dump);
int cf_paging_init_arm64(struct cf_dump *dump);

#endif
