// SPDX-License-Identifier: GPL-2.0-or-later
/* The kernel's page tables on x86-64, with four levels or five. */
#include "source/dump.h"

#define KERNEL_MAP	0xffffffff80000000ULL
#define MODULES_END	0xffffffffff000000ULL

#define ENTRIES		512
#define PRESENT		BIT(0)
#define WRITABLE	BIT(1)
#define LARGE		BIT(7)
#define NO_EXECUTE	BIT(63)
#define ADDRESS_BITS	0x000ffffffffff000ULL

int cf_paging_init(struct cf_dump *dump)
{
	u64 root, phys_base, image_size, five_levels = 0, encryption_bit = 0;

	if (cf_dump_info(dump, "SYMBOL(init_top_pgt)", &root) ||
	    cf_dump_info(dump, "NUMBER(phys_base)", &phys_base) ||
	    cf_dump_info(dump, "NUMBER(KERNEL_IMAGE_SIZE)", &image_size))
		return cf_fail_in("not a Linux kernel's dump, or one made without VMCOREINFO");
	if (image_size >= MODULES_END - KERNEL_MAP)
		return cf_fail("damaged: VMCOREINFO leaves no room for modules");

	/* A kernel built without these does not mention them. */
	cf_dump_info(dump, "NUMBER(pgtable_l5_enabled)", &five_levels);
	cf_dump_info(dump, "NUMBER(sme_mask)", &encryption_bit);

	dump->root_table = root - KERNEL_MAP + phys_base;
	dump->levels = five_levels ? 5 : 4;
	dump->address_mask = ADDRESS_BITS & ~encryption_bit;
	dump->image_start = KERNEL_MAP;
	dump->modules_start = KERNEL_MAP + image_size;
	dump->modules_end = MODULES_END;
	return 0;
}

/* Returns whether @address is mapped. If not, neither is the rest of its @span. */
static bool look_up(struct cf_dump *dump, u64 address, struct cf_page *page, u64 *span)
{
	u64 table = dump->root_table, entry;

	*page = (struct cf_page) { .address = address, .writable = true, .executable = true };
	for (int level = dump->levels - 1; ; level--) {
		*span = CF_PAGE_SIZE << (9 * level);
		if (cf_dump_read_phys(dump, table + address / *span % ENTRIES * sizeof(entry),
				      &entry, sizeof(entry)) || !(entry & PRESENT))
			return false;

		page->writable &= !!(entry & WRITABLE);
		page->executable &= !(entry & NO_EXECUTE);
		table = entry & dump->address_mask;
		if (!level || (entry & LARGE)) {
			page->phys = (table & ~(*span - 1)) + address % *span;
			return true;
		}
	}
}

int cf_paging_translate(struct cf_dump *dump, u64 address, u64 *phys)
{
	struct cf_page page;
	u64 span;

	if (!look_up(dump, address, &page, &span))
		return cf_fail("the address 0x%llx is not mapped", address);
	*phys = page.phys;
	return 0;
}

int cf_paging_walk(struct cf_dump *dump, u64 start, u64 end, cf_page_visitor *visit, void *context)
{
	u64 address = start - start % CF_PAGE_SIZE, span;
	struct cf_page page;
	int result = 0;

	while (!result && address < end) {
		if (look_up(dump, address, &page, &span)) {
			result = visit(dump, &page, context);
			span = CF_PAGE_SIZE;
		}
		address += min_u64(span - address % span, end - address);
	}
	return result;
}
