// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * makedumpfile -F, and so kdump over ssh, writes a dump as a series of "put these
 * bytes at that offset". libkdumpfile 0.5.1 cannot read that, so we carry it out.
 */
#include <endian.h>
#include <stdlib.h>
#include <unistd.h>

#include "source/dump.h"

#define HEADER_SIZE	4096
#define END_MARK	UINT64_MAX

/* It has no name, so it goes when we do. /tmp is often too small for a dump. */
static FILE *create_scratch(const char *directory)
{
	FILE *file = NULL;
	char *path;
	int fd;

	if (asprintf(&path, "%s/cpuflight-XXXXXX", directory) < 0)
		return NULL;
	fd = mkstemp(path);
	if (fd >= 0) {
		unlink(path);
		file = fdopen(fd, "w+");
	}
	free(path);
	return file;
}

static int scratch_failed(const char *directory)
{
	return cf_fail("cannot rearrange the flattened dump in %s: %m (set TMPDIR)", directory);
}

static int rearrange(int fd, FILE *scratch, const char *directory)
{
	u64 record[2], from = HEADER_SIZE;
	u8 buffer[64 * KIB];

	for (;;) {
		if (cf_read_at(fd, record, sizeof(record), from))
			return -1;
		if (record[0] == END_MARK)
			return fflush(scratch) ? scratch_failed(directory) : 0;
		if (fseeko(scratch, (off_t)be64toh(record[0]), SEEK_SET))
			return cf_fail("damaged: the record at offset %llu leads nowhere", from);
		from += sizeof(record);

		for (u64 left = be64toh(record[1]), part; left; left -= part, from += part) {
			part = min_u64(left, sizeof(buffer));
			if (cf_read_at(fd, buffer, part, from))
				return -1;
			if (fwrite(buffer, 1, part, scratch) != part)
				return scratch_failed(directory);
		}
	}
}

FILE *cf_unflatten(int fd)
{
	const char *directory = getenv("TMPDIR") ?: "/var/tmp";
	FILE *scratch = create_scratch(directory);

	if (!scratch) {
		scratch_failed(directory);
		return NULL;
	}
	if (rearrange(fd, scratch, directory)) {
		fclose(scratch);
		return NULL;
	}
	return scratch;
}
