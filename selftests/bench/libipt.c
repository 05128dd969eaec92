// SPDX-License-Identifier: GPL-2.0-or-later
/* libipt at its fastest: the block decoder, with its cache, which needs the code in a file. */
#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

#include "bench.h"
#include "decode/pt/libipt.h"

/* One for all CPUs, so that the later ones find it warm */
static struct pt_image *image;

static int make_image(const struct cf_capture *capture)
{
	struct pt_image_section_cache *cache = pt_iscache_alloc(NULL);
	int file = memfd_create("code", 0);
	u64 offset = 0;
	char path[32];

	image = pt_image_alloc(NULL);
	if (!cache || !image || file < 0)
		return cf_fail("cannot make libipt's image");
	snprintf(path, sizeof(path), "/proc/self/fd/%d", file);
	pt_iscache_set_limit(cache, 4 * GIB);

	/* libipt refuses a file that has grown since it was told of it. */
	vec_for_each(range, &capture->code.ranges) {
		if (write(file, range->bytes.data, range->bytes.count) !=
		    (ssize_t)range->bytes.count)
			return cf_fail("cannot write libipt's image: %m");
	}
	vec_for_each(range, &capture->code.ranges) {
		size_t size = range->bytes.count;

		if (pt_image_add_cached(image, cache, pt_iscache_add_file(cache, path, offset, size,
									  range->address), NULL))
			return cf_fail("cannot add to libipt's image");
		offset += size;
	}
	return 0;
}

static void follow(struct pt_block_decoder *decoder, int status, struct tally *tally)
{
	struct pt_event event;
	struct pt_block block;
	uint64_t tsc;

	while (status >= 0) {
		if (status & pts_event_pending) {
			status = pt_blk_event(decoder, &event, sizeof(event));
			continue;
		}
		block.ninsn = 0;
		status = pt_blk_next(decoder, &block, sizeof(block));
		tally->insns += block.ninsn;
		if (!pt_blk_time(decoder, &tsc, NULL, NULL))
			tally->last_time = tsc;
	}
}

int count_by_libipt(const struct cf_trace *trace, struct tally *tally)
{
	struct pt_block_decoder *decoder;
	struct pt_config config;

	if (!image && make_image(trace->capture))
		return -1;
	cf_pt_config(trace, trace->bytes, &config);
	decoder = pt_blk_alloc_decoder(&config);
	if (!decoder)
		return cf_fail("out of memory");

	pt_blk_set_image(decoder, image);
	for (int status; (status = pt_blk_sync_forward(decoder)) != -pte_eos;)
		follow(decoder, status, tally);
	pt_blk_free_decoder(decoder);
	return 0;
}
