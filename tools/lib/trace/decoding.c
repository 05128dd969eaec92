// SPDX-License-Identifier: GPL-2.0-or-later
#include <stdlib.h>

#include "trace/decoding.h"

#define MAX_TOUCHED	(32 * MIB)

/* Of the indexes and the copies of traces, so much is not spilled. */
#define HEAP_SHARE	(8 * MIB)

/* Linux may map all of a file's folio when one page is touched. */
#define FOLIO_SIZE	(2 * MIB)

static bool protocol_is_used(const struct cf_capture *capture, const struct cf_protocol *protocol)
{
	vec_for_each(cpu, &capture->cpus) {
		if (cpu->desc.protocol == protocol->id)
			return true;
	}
	return false;
}

static int open_protocol(struct cf_decoding *decoding, const struct cf_protocol *protocol)
{
	struct cf_protocol_instance instance = { protocol };

	/* With its place reserved, a state that has been made cannot go unrecorded. */
	if (vec_reserve(&decoding->protocols, 1) ||
	    (protocol->open && protocol->open(decoding, &instance.state)))
		return -1;
	return vec_append(&decoding->protocols, &instance, 1);
}

int cf_decoding_init(struct cf_decoding *decoding, const struct cf_capture *capture,
		     enum cf_decoder decoder, const struct cf_protocol * const *protocols)
{
	*decoding = (struct cf_decoding) {
		.capture = capture,
		.is_fast = decoder == CF_DECODER_FAST,
		.pool = { PTHREAD_MUTEX_INITIALIZER },
		.lock = PTHREAD_MUTEX_INITIALIZER,
		.spill.on_heap = CF_HEAP_SHARE - HEAP_SHARE,
	};
	if (cf_versions_init(&decoding->versions, capture) ||
	    cf_functions_init(&decoding->functions, &decoding->versions))
		return -1;

	for (; *protocols; protocols++) {
		if (protocol_is_used(capture, *protocols) && open_protocol(decoding, *protocols))
			return -1;
	}
	return 0;
}

void cf_decoding_close(struct cf_decoding *decoding)
{
	vec_for_each(instance, &decoding->protocols) {
		if (instance->ops->close)
			instance->ops->close(instance->state);
	}
	vec_free(&decoding->protocols);
	cf_flow_pool_free(&decoding->pool);
	cf_frames_free(&decoding->frames);
	cf_functions_free(&decoding->functions);
	cf_versions_free(&decoding->versions);
	cf_spill_free(&decoding->spill);
}

void cf_decoding_touch(struct cf_decoding *decoding, const void *start, size_t size)
{
	static _Thread_local uintptr_t last;
	uintptr_t first = (uintptr_t)start / FOLIO_SIZE;
	u64 bytes = first == last ? 0 : FOLIO_SIZE;

	last = ((uintptr_t)start + size) / FOLIO_SIZE;
	bytes += (last - first) * FOLIO_SIZE;
	if (!bytes || atomic_fetch_add(&decoding->touched, bytes) + bytes < MAX_TOUCHED)
		return;
	decoding->touched = 0;
	cf_spill_drop_pages(&decoding->capture->spill);
	pthread_mutex_lock(&decoding->lock);
	cf_spill_drop_pages(&decoding->spill);
	pthread_mutex_unlock(&decoding->lock);
}
