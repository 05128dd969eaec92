// SPDX-License-Identifier: GPL-2.0-or-later
#include "flow/superblock.h"

/* A kernel's trace has less than one, but a TNT may be cut in pieces. */
#define LINKS_PER_BYTE	4

/* So that a chain's blocks can be counted in 32 bits */
#define MAX_LINKS	(16 * MIB)

int cf_links_init(struct cf_links *links, size_t bytes)
{
	size_t count = min_u64(bytes * LINKS_PER_BYTE + KIB, MAX_LINKS);

	links->data = malloc(count * sizeof(void *));
	if (!links->data)
		return cf_no_memory();
	links->next = links->data;
	links->end = links->data + count;
	return 0;
}
