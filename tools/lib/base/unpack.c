// SPDX-License-Identifier: GPL-2.0-or-later
#include <archive.h>
#include <archive_entry.h>
#include <errno.h>
#include <lzma.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/library.h"
#include "base/scratch.h"
#include "base/unpack.h"

#define BLOCK_SIZE	(64 * KIB)
#define XZ_MAGIC	"\3757zXZ"

static void *library;

struct unpacking {
	struct archive *archive;
	struct archive_entry *entry;
	lzma_stream xz;
	FILE *file;
	char *damage;
	bool has_ended;
	size_t unread;		/* of the first block */
	u8 block[BLOCK_SIZE];
};

static la_ssize_t unpack_supply(struct archive *archive, void *context, const void **bytes)
{
	struct unpacking *from = context;
	size_t size = from->unread ?: fread(from->block, 1, sizeof(from->block), from->file);

	*bytes = from->block;
	from->unread = 0;
	return (la_ssize_t)size;
}

static void note_damage(struct unpacking *from)
{
	bool lacks_memory = errno == ENOMEM;
	int cause = cf_lookup(library, archive_errno)(from->archive);

	if (lacks_memory || cause == ENOMEM)
		cf_note_no_memory();
	snprintf(from->damage, CF_ERROR_SIZE, "%s",
		 cf_lookup(library, archive_error_string)(from->archive) ?: "it is cut short");
	from->has_ended = true;
}

static ssize_t read_content(void *context, char *to, size_t size)
{
	struct unpacking *from = context;
	ssize_t got;

	errno = 0;
	got = from->has_ended ? 0 : cf_lookup(library, archive_read_data)(from->archive, to, size);
	if (got <= 0 && ferror(from->file))
		return -1;
	if (got < 0)
		note_damage(from);
	return got < 0 ? 0 : got;
}

static ssize_t read_xz(void *context, char *to, size_t size)
{
	struct unpacking *from = context;
	lzma_stream *xz = &from->xz;
	lzma_ret result = LZMA_OK;

	xz->next_out = (u8 *)to;
	xz->avail_out = size;
	while (!from->has_ended && xz->avail_out == size) {
		if (!xz->avail_in)
			xz->avail_in = unpack_supply(NULL, from, (const void **)&xz->next_in);
		if (ferror(from->file))
			return -1;
		result = lzma_code(xz, xz->avail_in ? LZMA_RUN : LZMA_FINISH);
		from->has_ended = result != LZMA_OK;
	}
	if (result == LZMA_MEM_ERROR)
		cf_note_no_memory();
	if (result != LZMA_OK && result != LZMA_STREAM_END)
		snprintf(from->damage, CF_ERROR_SIZE, "%s",
			 result == LZMA_BUF_ERROR ? "it is cut short" : "its xz data is corrupt");
	return (ssize_t)(size - xz->avail_out);
}

static int unpack_close(void *context)
{
	struct unpacking *from = context;

	if (library) {
		cf_lookup(library, archive_read_free)(from->archive);
		cf_lookup(library, archive_entry_free)(from->entry);
	}
	lzma_end(&from->xz);
	free(from);
	return 0;
}

/* libarchive reads xz too, but crashes if it runs out of memory as it begins. */
static int begin_xz(struct unpacking *from)
{
	return lzma_stream_decoder(&from->xz, UINT64_MAX, LZMA_CONCATENATED) ? cf_no_memory() : 0;
}

/*
 * Not all of its filters: some run other programs, and one looks for uuencode in any text.
 * archive_read_open() and archive_read_next_header() would crash after a failed allocation.
 */
static int begin_archive(struct unpacking *from)
{
	struct archive *archive;
	int result;

	if (cf_load_library("libarchive.so.13", &library))
		return -1;
	archive = cf_lookup(library, archive_read_new)();
	from->archive = archive;
	from->entry = cf_lookup(library, archive_entry_new)();
	if (!archive || !from->entry ||
	    cf_lookup(library, archive_read_support_filter_gzip)(archive) ||
	    cf_lookup(library, archive_read_support_filter_bzip2)(archive) ||
	    cf_lookup(library, archive_read_support_filter_lz4)(archive) ||
	    cf_lookup(library, archive_read_support_filter_zstd)(archive) ||
	    cf_lookup(library, archive_read_support_format_raw)(archive) ||
	    cf_lookup(library, archive_read_support_format_empty)(archive) ||
	    cf_lookup(library, archive_read_set_read_callback)(archive, unpack_supply) ||
	    cf_lookup(library, archive_read_set_callback_data)(archive, from))
		return cf_no_memory();

	errno = 0;
	result = cf_lookup(library, archive_read_open1)(archive) ?:
		 cf_lookup(library, archive_read_next_header2)(archive, from->entry);
	from->has_ended = result;
	if (result < 0)
		note_damage(from);
	return 0;
}

FILE *cf_unpack(const void *start, size_t size, FILE *file, char damage[CF_ERROR_SIZE])
{
	struct unpacking *from = cf_alloc(1, sizeof(*from));
	cookie_io_functions_t functions = { .close = unpack_close };
	FILE *content = NULL;
	bool is_xz;

	*damage = '\0';
	if (!from)
		return NULL;
	memcpy(from->block, start, size);
	from->unread = size + fread(from->block + size, 1, sizeof(from->block) - size, file);
	from->file = file;
	from->damage = damage;

	is_xz = !memcmp(from->block, XZ_MAGIC, sizeof(XZ_MAGIC));
	functions.read = is_xz ? read_xz : read_content;
	if (!(is_xz ? begin_xz(from) : begin_archive(from))) {
		content = fopencookie(from, "r", functions);
		if (!content)
			cf_note_no_memory();
	}
	if (!content)
		unpack_close(from);
	return content;
}

/* Most of an unfiltered dump is zeros, which take no room this way. */
static int copy_sparsely(const void *start, size_t size, FILE *file, FILE *scratch)
{
	u8 block[BLOCK_SIZE];

	if (size && fwrite(start, size, 1, scratch) != 1)
		return -1;
	while ((size = fread(block, 1, sizeof(block), file))) {
		if (cf_is_zeros(block, size) ? fseeko(scratch, (off_t)size, SEEK_CUR) :
					       fwrite(block, size, 1, scratch) != 1)
			return -1;
	}
	return fflush(scratch) ?: ftruncate(fileno(scratch), ftello(scratch));
}

FILE *cf_copy_to_scratch(const void *start, size_t size, FILE *file)
{
	FILE *scratch = cf_scratch_file();

	if (!scratch || copy_sparsely(start, size, file, scratch))
		cf_error_set("cannot make a copy to work on in %s: %m (set TMPDIR)",
			     cf_scratch_directory());
	else if (ferror(file))
		cf_error_set("%m");
	else
		return scratch;
	if (scratch)
		fclose(scratch);
	return NULL;
}
