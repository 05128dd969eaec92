// SPDX-License-Identifier: GPL-2.0-or-later
/* Reads a capture that the module has left in the kernel's memory. */
#include <stdio.h>
#include <string.h>

#include "anchor/anchor.h"

#define MAX_BLANK	(4ULL * CPUFLIGHT_CHUNK_MAX)

struct inner_file {
	struct cf_dump *dump;
	u64 address, left;
	u64 blank;		/* bytes in a row that were zeros, or unreadable */
};

/* Zeros stand for a page that cannot be read. They will fail their chunk's checksum. */
static ssize_t read_inner_bytes(void *context, char *to, size_t size)
{
	struct inner_file *file = context;

	size = min_u64(min_u64(size, file->left), CF_PAGE_SIZE - file->address % CF_PAGE_SIZE);
	if (cf_dump_read(file->dump, file->address, to, size))
		memset(to, 0, size);

	/* Even among zeros a capture has a chunk's header every so often. */
	file->blank = cf_is_zeros(to, size) ? file->blank + size : 0;
	if (file->blank > MAX_BLANK)
		return 0;
	file->address += size;
	file->left -= size;
	return (ssize_t)size;
}

int cf_anchor_read_capture(struct cf_dump *dump, const struct cpuflight_table *table,
			   struct cf_capture *capture)
{
	struct inner_file bytes = {
		dump, table->address, (u64)table->count * table->record_size,
	};
	struct cpuflight_capture_header header;
	FILE *file;
	int err;

	file = fopencookie(&bytes, "r", (cookie_io_functions_t) { .read = read_inner_bytes });
	if (!file)
		return cf_no_memory();

	cf_dump_begin_part(dump);
	if (fread(&header, sizeof(header), 1, file) &&
	    !memcmp(header.magic, CPUFLIGHT_CAPTURE_MAGIC, sizeof(header.magic)))
		err = cf_capture_read(capture, &header, file, dump->allowance);
	else
		err = cf_fail("damaged: its beginning cannot be read");
	fclose(file);
	return err;
}
