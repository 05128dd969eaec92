// SPDX-License-Identifier: GPL-2.0-or-later
/* The capture reader. Whatever it accepts must be written and read back as it is. */
#include <string.h>

#include "fuzz.h"
#include "source/source.h"

static void write_capture(const struct cf_capture *capture, struct cf_bytes *file)
{
	FILE *stream = open_memstream((char **)&file->data, &file->count);
	static struct cf_cpu_set cpus;

	choose_all(&cpus);
	require(stream && !cf_capture_write(capture, &cpus, stream) && !fclose(stream));
}

static void check_round_trip(const struct cf_capture *capture)
{
	struct cf_bytes first = {}, second = {};
	struct cf_capture again = {};

	write_capture(capture, &first);
	require(!read_capture(&again, &first) && !again.damaged);
	write_capture(&again, &second);
	require(first.count == second.count && !memcmp(first.data, second.data, first.count));
	cf_capture_free(&again);
	free(first.data);
	free(second.data);
}

/* Gives its code to a snapshot of the same recording that has seen other changes. */
static void lend_code(struct cf_capture *capture, const struct cf_bytes *file)
{
	char *code_path = strdup(scratch_file("code", file->data, file->count));
	struct cf_bytes snapshot = {};

	cf_code_free(&capture->code);
	capture->changes.lost ^= capture->trigger.cpu % 8;
	write_capture(capture, &snapshot);
	cf_capture_free(capture);
	require(code_path);
	cf_source_open(capture, scratch_file("snapshot", snapshot.data, snapshot.count), code_path,
		       file->count & 8);
	free(snapshot.data);
	free(code_path);
}

int LLVMFuzzerTestOneInput(const u8 *data, size_t size)
{
	struct cf_capture capture = {};
	struct cf_bytes file = {};

	pack_capture((struct piece) { data, size }, true, &file);
	if (!read_capture(&capture, &file)) {
		check_round_trip(&capture);
		if (capture.code.ranges.count)
			check_tail_only(scratch_file("capture", file.data, file.count),
					16 << size % 8);
		if (capture.changes.list.count)
			lend_code(&capture, &file);
		successes++;
	}
	cf_capture_free(&capture);
	free(file.data);
	return 0;
}
