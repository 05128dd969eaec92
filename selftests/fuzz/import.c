// SPDX-License-Identifier: GPL-2.0-or-later
/* The importers. Each piece is one file of a directory. */
#include <limits.h>

#include "fuzz.h"
#include "import/import.h"

static int allow(const void *context, const char *path)
{
	return 0;
}

int LLVMFuzzerTestOneInput(const u8 *data, size_t size)
{
	static const char * const names[] = {
		"kallsyms", "trace.bin", "text.bin",
		"snapshot.ini", "trace.ini", "core.ini", "etm.ini", "core2.ini", "etm2.ini",
	};
	static char paths[ARRAY_SIZE(names)][PATH_MAX];
	struct cf_image_file images[] = { { paths[2], 0x1000 }, { paths[2], 0x1020 } };
	struct cf_import import = {
		.check_input = allow,
		.kallsyms = paths[0],
		.trace = paths[1],
		.images = { images, ARRAY_SIZE(images) },
		.directory = scratch_directory(),
	};
	struct piece rest = { data, size }, piece = {};
	struct cf_capture capture = {};
	bool is_snapshot = false;

	for (size_t i = 0; i < ARRAY_SIZE(names); i++) {
		if (!next_piece(&rest, &piece))
			piece.size = 0;
		is_snapshot |= i > 2 && piece.size;
		snprintf(paths[i], PATH_MAX, "%s", scratch_file(names[i], piece.data, piece.size));
	}

	if (!(is_snapshot ? cf_import_opencsd : cf_import_pt)(&capture, &import))
		successes++;
	cf_capture_free(&capture);
	return 0;
}
