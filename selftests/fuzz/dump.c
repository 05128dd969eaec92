// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Dumps in every form, and all that is read out of them. A dump is mostly zeros,
 * on which mutations would be wasted, so each piece is an offset and what goes there.
 */
#include <string.h>

#include "export/save.h"
#include "fuzz.h"
#include "source/source.h"

#define MAX_FILE	MIB

static void expand(struct piece input, struct cf_bytes *file)
{
	struct piece piece;
	u32 offset;

	while (next_piece(&input, &piece)) {
		if (piece.size <= sizeof(offset))
			continue;
		memcpy(&offset, piece.data, sizeof(offset));
		offset %= MAX_FILE;
		piece.size -= sizeof(offset);
		require(vec_grow(file, max_u64(offset + piece.size, file->count) - file->count));
		require(file->data);
		memcpy(file->data + offset, piece.data + sizeof(offset), piece.size);
	}
}

static int save(struct cf_capture *capture, const char *path, u64 last_ns)
{
	FILE *file = fopen("/dev/null", "we");
	static struct cf_cpu_set cpus;
	struct cf_bulk bulk = {};
	int err;

	require(file);
	choose_all(&cpus);
	err = cf_source_open_outline(capture, &bulk, path, NULL) ?:
	      cf_save(&(struct cf_saving) { capture, &bulk, &cpus, .last_ns = last_ns }, file);
	cf_bulk_close(&bulk);
	fclose(file);
	return err;
}

int LLVMFuzzerTestOneInput(const u8 *data, size_t size)
{
	struct cf_capture capture = {};
	struct cf_bytes file = {};

	/* The first byte chooses the incident or the live set, and that whole or in pieces. */
	if (size)
		expand((struct piece) { data + 1, size - 1 }, &file);
	if (file.count >= CF_DUMP_MAGIC_SIZE && cf_is_dump(file.data)) {
		const char *path = scratch_file("dump", file.data, file.count);

		successes += !(data[0] & 2 ? save(&capture, path, data[0] >> 2) :
					     cf_source_open(&capture, path, NULL, data[0] & 1));
		if (!(data[0] & 3))
			check_tail_only(path, BIT(data[0] >> 2 & 7) * 32);
	}
	cf_capture_free(&capture);
	free(file.data);
	return 0;
}
