// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * The page tables that are made at boot lie at the top of RAM, so a truncated dump loses them
 * first. Those below them are most often there, with nothing that leads to them. The anchor
 * states its own address: the table that maps it is the one with its page in that address's
 * place, and so on upwards.
 */
#include <stdlib.h>

#include "anchor/parts.h"
#include "base/progress.h"

#define ENTRIES_PER_PAGE	(CF_PAGE_SIZE / sizeof(u64))
#define MAX_ANCHORS		16

union page {
	struct cpuflight_anchor anchor;
	u64 entries[ENTRIES_PER_PAGE];
};

struct search {
	struct cf_dump *dump;
	DECLARE_VEC(anchors, struct cf_page);
	DECLARE_VEC(tables, u64);	/* pages that may be such */
};

/*
 * The linear map has the anchor's page too, and once in 512 times in the same place. Its
 * tables map memory in order and with no guard pages.
 */
static bool may_be_table(const struct cf_paging *paging, const union page *page)
{
	size_t in_order = 0, used = 0;
	u64 next = 0;

	for (size_t i = 0; i < ENTRIES_PER_PAGE; i++) {
		struct cf_page target = {};

		if (!page->entries[i])
			continue;
		if (paging->decode(paging, page->entries[i], 1, &target) == CF_ENTRY_ABSENT)
			return false;
		in_order += target.phys == next;
		next = target.phys + BIT(paging->page_shift);
		used++;
	}
	return used && in_order < ENTRIES_PER_PAGE - 1;
}

static int classify_page(struct search *search, u64 phys, const union page *page)
{
	const struct cpuflight_anchor *anchor = &page->anchor;
	const struct cf_dump *dump = search->dump;

	if (memcmp(anchor->magic, CPUFLIGHT_ANCHOR_MAGIC, sizeof(anchor->magic)) != 0)
		return may_be_table(&dump->paging, page) ?
		       vec_append(&search->tables, &phys, 1) : 0;
	if (anchor->self < dump->modules.start || anchor->self >= dump->modules.end ||
	    search->anchors.count == MAX_ANCHORS)
		return 0;
	return vec_append(&search->anchors, (&(struct cf_page) { anchor->self, phys }), 1);
}

static int read_every_page(struct search *search)
{
	struct cf_dump *dump = search->dump;
	u64 total = 0, phys;
	union page page;
	int err = 0;

	for (phys = 0; total < dump->allowance && (phys = dump->next(dump, phys)) != CF_NO_PAGE;
	     phys += CF_PAGE_SIZE)
		total += CF_READ_COST;

	cf_progress_begin("Searching", total);
	for (phys = 0; total && !err; phys += CF_PAGE_SIZE, total -= CF_READ_COST) {
		phys = dump->next(dump, phys);
		err = cf_dump_read_phys(dump, phys, &page, sizeof(page)) ? cf_check_memory() :
		      classify_page(search, phys, &page);
		cf_progress_add(CF_READ_COST);
	}
	cf_progress_end();
	return err;
}

/* Makes *@page the table of the @level that leads to it, if there is exactly one. */
static bool find_parent(const struct search *search, struct cf_page *page, unsigned int level)
{
	const struct cf_paging *paging = &search->dump->paging;
	u64 table_size = BIT(paging->page_shift), span = BIT(cf_level_shift(paging, level));
	u64 place = page->address / span * sizeof(u64) % table_size, parent = 0, entry;
	size_t found = 0;

	vec_for_each(part, &search->tables) {
		struct cf_page target = {};

		if (*part % table_size == (place & -CF_PAGE_SIZE) &&
		    !cf_dump_read_phys(search->dump, *part + place % CF_PAGE_SIZE, &entry,
				       sizeof(entry)) &&
		    paging->decode(paging, entry, level, &target) ==
		    (level ? CF_ENTRY_TABLE : CF_ENTRY_MEMORY) &&
		    target.phys == (page->phys & -table_size)) {
			parent = *part & -table_size;
			found++;
		}
	}
	if (found != 1 || !parent)
		return false;
	*page = (struct cf_page) {
		page->address & -BIT(cf_level_shift(paging, level + 1)), parent,
		CF_WRITABLE | CF_EXECUTABLE,
	};
	return true;
}

/* Free memory may hold an earlier load's anchor, which no table maps any more. */
static bool choose_orphan(const struct search *search)
{
	struct cf_paging *paging = &search->dump->paging;
	struct cf_page table = {};
	unsigned int level = 0;
	size_t mapped = 0;

	vec_for_each(anchor, &search->anchors) {
		cf_dump_begin_part(search->dump);
		if (find_parent(search, anchor, 0)) {
			table = *anchor;
			mapped++;
		}
	}
	if (mapped != 1)
		return false;

	while (level + 1 < cf_top_level(paging) && find_parent(search, &table, level + 1))
		level++;
	paging->orphan = table;
	paging->orphan_level = level;
	return true;
}

int cf_find_orphan(struct cf_dump *dump)
{
	struct search search = { dump };
	int result;

	cf_dump_begin_part(dump);
	result = read_every_page(&search) ?: choose_orphan(&search);
	free(search.anchors.data);
	free(search.tables.data);
	return result;
}
