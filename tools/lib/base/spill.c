// SPDX-License-Identifier: GPL-2.0-or-later
#include <errno.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

#include "base/scratch.h"
#include "base/spill.h"

/* Of addresses only. The smallest arm64 kernels give a process twice this. */
#define MAP_SIZE	(256 * GIB)

static int spill_open_file(struct cf_spill *spill)
{
	void *map;

	spill->file = cf_scratch_file();
	if (!spill->file)
		return -1;
	map = mmap(NULL, MAP_SIZE, PROT_READ | PROT_WRITE, MAP_SHARED, fileno(spill->file), 0);
	if (map == MAP_FAILED)
		return -1;
	spill->map = map;
	return 0;
}

static int spill_file_append(struct cf_spill *spill, const u8 *bytes, size_t size)
{
	struct rlimit limit;

	/* Writing past the limit would be fatal. */
	if (getrlimit(RLIMIT_FSIZE, &limit) ||
	    spill->size + size > min_u64(limit.rlim_cur, MAP_SIZE)) {
		errno = EFBIG;
		return -1;
	}
	for (ssize_t part; size; size -= part, bytes += part) {
		part = pwrite(fileno(spill->file), bytes, size, (off_t)spill->size);
		if (part < 0)
			return -1;
		spill->size += part;
	}
	return 0;
}

static bool spill_write(struct cf_spill *spill, const void *bytes, size_t size)
{
	if (spill->has_failed)
		return false;
	spill->has_failed = (!spill->map && spill_open_file(spill)) ||
			    spill_file_append(spill, bytes, size);
	if (spill->has_failed)
		cf_warn("keeping all of the trace in memory: no temporary file in %s (TMPDIR): %m",
			cf_scratch_directory());
	return !spill->has_failed;
}

void cf_spill_vec(struct cf_spill *spill, struct cf_vec *vec, size_t size)
{
	u64 bytes = vec->count * size;

	if (!bytes || !vec->capacity)
		return;
	if (spill->on_heap + bytes <= CF_HEAP_SHARE) {
		spill->on_heap += bytes;
		return;
	}

	spill->size += -spill->size % __alignof__(max_align_t);
	if (!spill_write(spill, vec->data, bytes))
		return;
	free(vec->data);
	*vec = (struct cf_vec) { spill->map + spill->size - bytes, vec->count };
}

static bool ends_file(const struct cf_spill *spill, const struct cf_vec *vec, size_t size)
{
	return spill->map && !vec->capacity && vec->count &&
	       (u8 *)vec->data + vec->count * size == spill->map + spill->size;
}

/* It moves only as it passes the limit. Damage that brings it back does not send it to and fro. */
int cf_spill_append(struct cf_spill *spill, struct cf_vec *vec, size_t size, const void *from,
		    size_t n)
{
	u64 limit = CF_HEAP_SHARE - spill->on_heap;
	bool was_small = vec->count * size <= limit;

	if (ends_file(spill, vec, size) && spill_write(spill, from, n * size)) {
		vec->count += n;
		return 0;
	}
	if (cf_vec_append(vec, size, from, n))
		return -1;
	if (was_small && vec->count * size > limit)
		cf_spill_vec(spill, vec, size);
	return 0;
}

void cf_spill_drop_pages(const struct cf_spill *spill)
{
	if (spill->map)
		madvise(spill->map, spill->size, MADV_DONTNEED);
}

void cf_spill_free(struct cf_spill *spill)
{
	if (spill->map)
		munmap(spill->map, MAP_SIZE);
	if (spill->file)
		fclose(spill->file);
	*spill = (struct cf_spill) {};
}
