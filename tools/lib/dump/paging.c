// SPDX-License-Identifier: GPL-2.0-or-later
/* Follows the kernel's page tables, on any architecture. */
#include "dump/dump.h"

/* Damaged tables may lead to each other, and so map without end. */
#define MAX_STEPS	(4 * MIB)

#define ENTRIES_PER_READ	(CF_PAGE_SIZE / sizeof(u64))
#define STEPS_PER_READ		16

struct walk {
	struct cf_dump *dump;
	struct cf_area area;
	unsigned int rights;
	cf_page_visitor *visit;
	void *context;
	u64 steps;
};

static u64 nr_entries(const struct cf_paging *paging, unsigned int level)
{
	return BIT(min_u64(cf_level_shift(paging, level + 1), paging->address_bits) -
		   cf_level_shift(paging, level));
}

static struct cf_page root_of(const struct cf_paging *paging)
{
	return (struct cf_page) {
		.address = -BIT(paging->address_bits),
		.phys = paging->root_table,
		.rights = CF_WRITABLE | CF_EXECUTABLE,
	};
}

static struct cf_area area_of_orphan(const struct cf_paging *paging)
{
	u64 start = paging->orphan.address;
	u64 size = paging->orphan.phys ? BIT(cf_level_shift(paging, paging->orphan_level + 1)) : 0;

	return (struct cf_area) { start, start + min_u64(size, UINT64_MAX - start) };
}

static bool area_contains(struct cf_area area, u64 address)
{
	return address >= area.start && address < area.end;
}

static int translate_from(struct cf_dump *dump, struct cf_page page, unsigned int level,
			  u64 address, u64 *phys);

static int translate_without_table(struct cf_dump *dump, unsigned int level, u64 address, u64 *phys)
{
	const struct cf_paging *paging = &dump->paging;

	if (area_contains(paging->image, address)) {
		*phys = address - paging->image_offset;
		return 0;
	}
	if (level > paging->orphan_level && area_contains(area_of_orphan(paging), address))
		return translate_from(dump, paging->orphan, paging->orphan_level, address, phys);
	return cf_fail_in("the page table for 0x%llx", address);
}

static int translate_from(struct cf_dump *dump, struct cf_page page, unsigned int level,
			  u64 address, u64 *phys)
{
	const struct cf_paging *paging = &dump->paging;
	enum cf_entry_kind kind = address < page.address ? CF_ENTRY_ABSENT : CF_ENTRY_TABLE;
	u64 entry, span = 1;

	for (; kind == CF_ENTRY_TABLE; level--) {
		u64 index;

		span = BIT(cf_level_shift(paging, level));
		index = address / span % nr_entries(paging, level);
		if (cf_dump_read_phys(dump, page.phys + index * sizeof(entry), &entry,
				      sizeof(entry)))
			return translate_without_table(dump, level, address, phys);
		kind = paging->decode(paging, entry, level, &page);
	}
	if (kind != CF_ENTRY_MEMORY)
		return cf_fail("the address 0x%llx is not mapped", address);

	*phys = (page.phys & -span) + address % span;
	return 0;
}

int cf_paging_translate(struct cf_dump *dump, u64 address, u64 *phys)
{
	return translate_from(dump, root_of(&dump->paging), cf_top_level(&dump->paging), address,
			      phys);
}

static int charge_steps(struct walk *walk, u64 steps)
{
	walk->steps += steps;
	if (walk->steps > MAX_STEPS || cf_dump_spend(walk->dump, steps * CF_READ_COST))
		return cf_fail("damaged: the page tables have no end");
	return 0;
}

/* The addresses from @first to @last lie @offset above their memory. */
static int visit_memory(struct walk *walk, u64 first, u64 last, u64 offset, unsigned int rights)
{
	struct cf_page page = { max_u64(first, walk->area.start) & -CF_PAGE_SIZE, 0, rights };
	int result = 0;

	last = min_u64(last, walk->area.end - 1);
	if (page.address > last || (walk->rights & ~rights))
		return 0;
	for (u64 left = (last - page.address) / CF_PAGE_SIZE + 1; left && !result; left--) {
		page.phys = page.address - offset;
		result = charge_steps(walk, 1) ?: walk->visit(walk->dump, &page, walk->context);
		page.address += CF_PAGE_SIZE;
	}
	return result;
}

static int visit_text(struct walk *walk, u64 first, u64 last)
{
	const struct cf_paging *paging = &walk->dump->paging;

	if (!paging->text.end)
		return 0;
	return visit_memory(walk, max_u64(first, paging->text.start),
			    min_u64(last, paging->text.end - 1), paging->image_offset,
			    CF_EXECUTABLE);
}

static int walk_table(struct walk *walk, const struct cf_page *table, unsigned int level);

/* Of what a missing table would have mapped, all but the kernel's text and the orphan is lost. */
static int walk_without_table(struct walk *walk, u64 first, u64 last, unsigned int level)
{
	const struct cf_paging *paging = &walk->dump->paging;
	struct cf_area orphan = area_of_orphan(paging);

	if (level <= paging->orphan_level || orphan.start < first || orphan.start > last)
		return visit_text(walk, first, last);
	return visit_text(walk, first, orphan.start - 1) ?:
	       walk_table(walk, &paging->orphan, paging->orphan_level) ?:
	       visit_text(walk, orphan.end, last);
}

static int walk_table(struct walk *walk, const struct cf_page *table, unsigned int level)
{
	const struct cf_paging *paging = &walk->dump->paging;
	u64 span = BIT(cf_level_shift(paging, level)), count = nr_entries(paging, level);
	u64 entries[ENTRIES_PER_READ], loaded = UINT64_MAX;
	int result = 0;

	for (u64 i = 0; i < count && !result; i++) {
		struct cf_page page = { table->address + i * span, .rights = table->rights };
		enum cf_entry_kind kind;

		if (page.address >= walk->area.end || page.address + (span - 1) < walk->area.start)
			continue;
		if (loaded != i / ENTRIES_PER_READ) {
			loaded = i / ENTRIES_PER_READ;
			if (charge_steps(walk, STEPS_PER_READ))
				return -1;
			if (cf_dump_read_sparse_phys(walk->dump,
						     table->phys + loaded * CF_PAGE_SIZE,
						     entries, sizeof(entries)))
				return walk_without_table(walk, page.address,
							  table->address + (count * span - 1),
							  level);
		}

		kind = paging->decode(paging, entries[i % ENTRIES_PER_READ], level, &page);
		if (kind == CF_ENTRY_ABSENT || (walk->rights & ~page.rights))
			continue;
		result = kind == CF_ENTRY_TABLE ? walk_table(walk, &page, level - 1) :
			 visit_memory(walk, page.address, page.address + (span - 1),
				      page.address - (page.phys & -span), page.rights);
	}
	return result;
}

int cf_paging_walk(struct cf_dump *dump, struct cf_area area, unsigned int rights,
		   cf_page_visitor *visit, void *context)
{
	struct walk walk = { dump, area, rights, visit, context };
	struct cf_page root = root_of(&dump->paging);

	return area.start < area.end ? walk_table(&walk, &root, cf_top_level(&dump->paging)) : 0;
}
