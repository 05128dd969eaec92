// SPDX-License-Identifier: GPL-2.0-or-later
/* Opens a file of any kind, by its content. */
#include <assert.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/unpack.h"
#include "source/parts.h"

union file_start {
	struct cpuflight_capture_header header;
	u8 bytes[CF_DUMP_MAGIC_SIZE];
};

static_assert(sizeof(union file_start) <= CF_UNPACK_MAX_START, "cf_unpack() must have room");

/* A source may be read a second time. A pipe cannot be, and to unpack a dump takes long. */
static struct {
	char path[PATH_MAX];
	FILE *file;
} copy;

static int refuse_empty(const char *path)
{
	if (cf_starts_with(path, CF_DEBUGFS "/incident"))
		return cf_fail("no incident has been kept");
	if (!strcmp(path, CF_DEBUGFS "/previous"))
		return cf_fail("the boot before has left no recording");
	return cf_fail("the file is empty");
}

static int read_start(FILE *file, const char *path, union file_start *start)
{
	size_t size = fread(start, 1, sizeof(*start), file);

	if (ferror(file))
		return cf_fail("%m");
	if (!size)
		return refuse_empty(path);
	if (size < sizeof(*start))
		return cf_fail("too short to be a vmcore or a cpuflight capture");
	if (!memcmp(start->bytes, "cpuflight\n\x1a", 11) ||
	    !memcmp(start->bytes, "cpuflight\r\r", 11))
		return cf_fail("damaged: a capture whose line ends were converted; copy it as binary");
	return 0;
}

static bool is_capture(const union file_start *start)
{
	return !memcmp(start->header.magic, CPUFLIGHT_CAPTURE_MAGIC, sizeof(start->header.magic));
}

static int use_descriptor(struct cf_bulk *bulk, int fd)
{
	if (bulk->file)
		fclose(bulk->file);
	bulk->file = fd < 0 ? NULL : fdopen(fd, "r");
	if (bulk->file)
		return 0;
	cf_error_set("%m");
	if (fd >= 0)
		close(fd);
	return -1;
}

static int open_path(const char *path)
{
	bool is_copied = copy.file && !strcmp(path, copy.path);
	int fd;

	if (!is_copied && strcmp(path, "-") != 0)
		return open(path, O_RDONLY | O_CLOEXEC);
	fd = fcntl(is_copied ? fileno(copy.file) : STDIN_FILENO, F_DUPFD_CLOEXEC, 0);
	if (fd >= 0)
		lseek(fd, 0, SEEK_SET);
	return fd;
}

static int keep_copy(const char *path, const union file_start *start, FILE *file)
{
	if (copy.file)
		fclose(copy.file);
	snprintf(copy.path, sizeof(copy.path), "%s", path);
	copy.file = cf_copy_to_scratch(start, sizeof(*start), file);
	return copy.file ? 0 : -1;
}

/* Returns 1 for a dump, which is then in the copy. */
static int read_unpacked(struct cf_capture *capture, const char *path, struct cf_bulk *bulk,
			 union file_start *start)
{
	const union file_start outer = *start;
	char damage[CF_ERROR_SIZE];
	FILE *content = cf_unpack(&outer, sizeof(outer), bulk->file, damage);
	struct stat status;
	int result;

	if (!content)
		return -1;
	if (read_start(content, path, start))
		result = *damage ? cf_fail("it cannot be unpacked") : -1;
	else if (is_capture(start))
		result = cf_capture_read(capture, &start->header, content, UINT64_MAX);
	else if (cf_is_dump(start))
		result = keep_copy(path, start, content) ?: 1;
	else if (fstat(fileno(bulk->file), &status))
		result = cf_fail("%m");
	else
		result = cf_console_read(capture, &(struct cf_console) {
			start->bytes, sizeof(*start), content, status.st_size, bulk->code_path,
		});
	if (*damage)
		cf_warn("%s: its compression is damaged: %s", path, damage);
	fclose(content);
	return result;
}

int cf_open_file(struct cf_capture *capture, const char *path, struct cf_bulk *bulk)
{
	union file_start start;
	int result = 0;

	if (!strcmp(path, "-") && isatty(STDIN_FILENO))
		return cf_fail("the standard input is a terminal: give a file, or a pipe");
	if (use_descriptor(bulk, open_path(path)) || read_start(bulk->file, path, &start))
		return -1;
	if (is_capture(&start))
		return cf_capture_read(capture, &start.header, bulk->file, UINT64_MAX);

	if (!cf_is_dump(&start)) {
		result = read_unpacked(capture, path, bulk, &start);
		if (result <= 0)
			return result;
	} else if (lseek(fileno(bulk->file), 0, SEEK_CUR) < 0) {
		result = keep_copy(path, &start, bulk->file) ?: 1;
	}
	if (result < 0 || (result && use_descriptor(bulk, open_path(path))))
		return -1;
	bulk->is_dump = true;
	return cf_dump_open(&bulk->dump, start.bytes, fileno(bulk->file));
}

static int starts_as_dump(FILE *file)
{
	char damage[CF_ERROR_SIZE];
	union file_start start, inner;
	FILE *content;
	bool is_dump;

	if (fread(&start, sizeof(start), 1, file) != 1)
		return ferror(file) ? cf_fail("%m") : false;
	if (is_capture(&start) || cf_is_dump(&start))
		return cf_is_dump(&start);

	content = cf_unpack(&start, sizeof(start), file, damage);
	if (!content)
		return -1;
	is_dump = fread(&inner, sizeof(inner), 1, content) && cf_is_dump(&inner);
	fclose(content);
	return cf_check_memory() ?: is_dump;
}

int cf_file_is_dump(const char *path)
{
	FILE *file = fopen(path, "re");
	int result = file ? starts_as_dump(file) : cf_fail("%m");

	if (file)
		fclose(file);
	return result;
}
