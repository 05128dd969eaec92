// SPDX-License-Identifier: GPL-2.0-or-later
/* Finds the module's anchor in a kernel's memory. */
#include <string.h>

#include "anchor/parts.h"

static int check_page(struct cf_dump *dump, const struct cf_page *page, void *context)
{
	struct cpuflight_anchor *anchor = context;

	return !cf_dump_read_phys(dump, page->phys, anchor, sizeof(*anchor)) &&
	       !memcmp(anchor->magic, CPUFLIGHT_ANCHOR_MAGIC, sizeof(anchor->magic)) &&
	       anchor->self == page->address;
}

int cf_anchor_find(struct cf_dump *dump, struct cpuflight_anchor *anchor)
{
	int found;

	cf_dump_begin_part(dump);
	found = cf_paging_walk(dump, dump->modules, CF_WRITABLE, check_page, anchor);
	if (!found && dump->truncated && !dump->paging.orphan.phys) {
		found = cf_find_orphan(dump);
		return found > 0 ? cf_anchor_find(dump, anchor) : found;
	}
	if (found <= 0)
		return found;
	if (!anchor->version || anchor->version > CPUFLIGHT_ANCHOR_VERSION)
		return cf_fail("anchor version %u needs a newer cpuflight", anchor->version);
	return 1;
}
