// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * makedumpfile -F, and so kdump over ssh, writes a dump as a series of "put these
 * bytes at that offset". libkdumpfile 0.5.1 cannot read that, so we carry it out.
 */
#include <endian.h>
#include <unistd.h>

#include "base/progress.h"
#include "base/scratch.h"
#include "dump/formats.h"

#define HEADER_SIZE	4096
#define END_MARK	UINT64_MAX
#define MAX_DUMP_SIZE	(8192 * GIB)

static int scratch_failed(const char *directory)
{
	return cf_fail("cannot rearrange the flattened dump in %s: %m (set TMPDIR)", directory);
}

/* A record that is cut short or makes no sense is the end: no later one can be found. */
static int unflatten_records(int fd, FILE *scratch, const char *directory, bool *truncated)
{
	u64 record[2], from = HEADER_SIZE;
	u8 buffer[64 * KIB];

	while (!cf_read_at(fd, record, sizeof(record), from)) {
		u64 to = be64toh(record[0]), left = be64toh(record[1]);

		if (to == END_MARK)
			return 0;
		if (to > MAX_DUMP_SIZE || left > MAX_DUMP_SIZE - to)
			break;
		if (fseeko(scratch, (off_t)to, SEEK_SET))
			return scratch_failed(directory);

		for (from += sizeof(record); left;) {
			ssize_t got = pread(fd, buffer, min_u64(left, sizeof(buffer)), (off_t)from);

			if (got <= 0) {
				*truncated = true;
				return 0;
			}
			if (fwrite(buffer, got, 1, scratch) != 1)
				return scratch_failed(directory);
			left -= got;
			from += got;
			cf_progress_add(got);
		}
	}
	*truncated = true;
	return 0;
}

FILE *cf_unflatten(int fd, bool *truncated)
{
	const char *directory = cf_scratch_directory();
	FILE *scratch;
	u8 last;

	if (cf_read_at(fd, &last, 1, HEADER_SIZE - 1))
		return NULL;
	scratch = cf_scratch_file();
	if (!scratch) {
		scratch_failed(directory);
		return NULL;
	}
	if (unflatten_records(fd, scratch, directory, truncated) ||
	    (fflush(scratch) && scratch_failed(directory))) {
		fclose(scratch);
		return NULL;
	}
	return scratch;
}
