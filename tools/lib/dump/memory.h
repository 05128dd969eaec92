/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A dump that another program has open, and reads for us. */
#ifndef CF_DUMP_MEMORY_H
#define CF_DUMP_MEMORY_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct cf_memory {
	const char *vmcoreinfo;
	uint64_t size;		/* of its file, which bounds how much of it is believed */

	/* From one page of RAM. Returns whether the dump has that. */
	bool (*read)(uint64_t phys, void *to, size_t size);
};

#endif
