// SPDX-License-Identifier: GPL-2.0-or-later
/* Reads what the module has kept of a hang: the onsets of stalls, and the blocked tasks. */
#include "anchor/parts.h"

static int read_onset_bytes(struct cf_dump *dump, const struct cpuflight_onset_store *store,
			    struct cf_spill *spill, struct cf_bytes *trace)
{
	u8 page[CF_PAGE_SIZE];

	if (store->size > store->bytes.count || store->bytes.record_size != 1)
		return cf_fail("damaged: its table makes no sense");
	while (trace->count < store->size) {
		size_t size = min_u64(store->size - trace->count, sizeof(page));

		if (cf_dump_read_sparse(dump, store->bytes.address + trace->count, page, size) ||
		    cf_dump_spend(dump, size) || vec_spill_append(spill, trace, page, size))
			return -1;
	}
	return 0;
}

static int read_onset(struct cf_dump *dump, const struct cf_sets *sets, struct cf_capture *capture,
		      struct cf_stream *stream)
{
	struct cpuflight_onset_store store;

	if (cf_table_read_one(dump, &sets->onsets, stream->desc.id, &store))
		return -1;
	if (!cf_onset_is_current(capture, &store.onset))
		return 0;
	if (store.onset.stream != stream->desc.id)
		return cf_fail("damaged: it claims to be that of stream %u", store.onset.stream);
	return cf_stream_add_onset(stream, &store.onset) ?:
	       read_onset_bytes(dump, &store, &capture->spill, &stream->onset->stream.trace);
}

int cf_anchor_read_onset(struct cf_dump *dump, const struct cf_sets *sets,
			 struct cf_capture *capture, struct cf_stream *stream)
{
	if (stream->desc.id < sets->onsets.count && read_onset(dump, sets, capture, stream))
		cf_warn("going on without some of any stall's onset in stream %u: %s",
			stream->desc.id, cf_error());
	return cf_check_memory();
}

int cf_anchor_read_sleepers(struct cf_dump *dump, const struct cpuflight_anchor *anchor,
			    struct cf_capture *capture)
{
	struct cpuflight_sleeper sleeper;

	cf_dump_begin_part(dump);
	for (u32 i = 0; i < min_u64(anchor->sleepers.count, CF_MAX_SLEEPERS); i++) {
		if (cf_table_read_one(dump, &anchor->sleepers, i, &sleeper) ||
		    (!sleeper.thread.pid && cf_fail("damaged: record %u is blank", i))) {
			cf_warn("going on without some blocked tasks: %s", cf_error());
			break;
		}
		if (vec_append(&capture->sleepers, &sleeper, 1))
			return -1;
	}
	return 0;
}
