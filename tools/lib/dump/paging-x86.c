// SPDX-License-Identifier: GPL-2.0-or-later
/* The kernel's page tables on x86-64, with four levels or five. */
#include "dump/dump.h"

#define KERNEL_MAP	0xffffffff80000000ULL
#define MODULES_END	0xffffffffff000000ULL

#define PRESENT		BIT(0)
#define WRITABLE	BIT(1)
#define LARGE		BIT(7)
#define NO_EXECUTE	BIT(63)
#define ADDRESS_BITS	0x000ffffffffff000ULL

static enum cf_entry_kind x86_decode_entry(const struct cf_paging *paging, u64 entry,
					   unsigned int level, struct cf_page *page)
{
	if (!(entry & PRESENT))
		return CF_ENTRY_ABSENT;

	page->phys = entry & paging->phys_mask;
	if (!(entry & WRITABLE))
		page->rights &= ~CF_WRITABLE;
	if (entry & NO_EXECUTE)
		page->rights &= ~CF_EXECUTABLE;
	return !level || (entry & LARGE) ? CF_ENTRY_MEMORY : CF_ENTRY_TABLE;
}

int cf_paging_init_x86(struct cf_dump *dump)
{
	u64 root, phys_base, image_size, five_levels = 0, encryption_bit = 0;

	if (cf_dump_info(dump, "SYMBOL(init_top_pgt)", &root) ||
	    cf_dump_info(dump, "NUMBER(phys_base)", &phys_base) ||
	    cf_dump_info(dump, "NUMBER(KERNEL_IMAGE_SIZE)", &image_size))
		return cf_fail_in("damaged");
	if (image_size >= MODULES_END - KERNEL_MAP)
		return cf_fail("damaged: VMCOREINFO leaves no room for modules");

	/* A kernel built without these does not mention them. */
	cf_dump_info(dump, "NUMBER(pgtable_l5_enabled)", &five_levels);
	cf_dump_info(dump, "NUMBER(sme_mask)", &encryption_bit);

	dump->paging = (struct cf_paging) {
		.root_table = root - KERNEL_MAP + phys_base,
		.page_shift = 12,
		.address_bits = five_levels ? 57 : 48,
		.phys_mask = ADDRESS_BITS & ~encryption_bit,
		.decode = x86_decode_entry,
		.image_offset = KERNEL_MAP - phys_base,
		.image = { KERNEL_MAP, KERNEL_MAP + image_size },
	};
	dump->image = dump->paging.image;
	dump->modules = (struct cf_area) { dump->image.end, MODULES_END };
	dump->other_code = dump->modules;
	return 0;
}
