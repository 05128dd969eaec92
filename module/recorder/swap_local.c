// SPDX-License-Identifier: GPL-2.0-only
/* One CPU's part in a swap of the rings: its logs, and its ring if that is its own. */
#include <linux/atomic.h>

#include "recorder/recorder.h"

enum cf_swap_mode cf_swap_mode;

static bool swap_keeps_logs(const struct cf_cpu *c)
{
	return cf_swap_mode == CF_SWAP_SINKS ||
	       (cf_swap_mode == CF_SWAP_FALLBACKS && !cf_logs_are_fallback(c));
}

/**
 * cf_swap_logs() - move a stopped CPU's logs to the taken set
 * @c: the CPU
 *
 * A log that stays live is described as it is now.
 *
 * Context: Any.
 */
void cf_swap_logs(struct cf_cpu *c)
{
	bool keeps_logs = swap_keeps_logs(c);
	unsigned int kind;

	for_each_log_kind(kind) {
		struct cpuflight_cpu_log *taken = &cf_taken.logs[c->cpu].of[kind];
		const struct cpuflight_cpu_log *live = c->logs[kind].desc;

		taken->log.written = live->log.written;
		taken->head = live->head;
		cf_table_publish(&taken->log.slots, (void *)live->log.slots.address,
				 live->log.slots.count, live->log.slots.record_size);
		smp_wmb();	/* at every instant, one set or the other has the log */
		if (!keeps_logs)
			cf_log_swap(&c->logs[kind]);
	}
}

/**
 * cf_swap_local() - hand over the calling CPU's own ring and its logs, if that is asked for
 * @c: the CPU
 *
 * A freeze comes first, since its trace must stay in the live set.
 *
 * Context: That of cf_cpu_update().
 */
void cf_swap_local(struct cf_cpu *c)
{
	if (READ_ONCE(c->request) != CF_REQUEST_PENDING || cf_frozen() ||
	    cmpxchg(&c->request, CF_REQUEST_PENDING, CF_REQUEST_RUNNING) != CF_REQUEST_PENDING)
		return;

	cf_cpu_stop_on_request(cf_taken.trigger.cause);
	cf_taken.cpus[c->cpu] = *c->desc;
	cf_swap_logs(c);
	cf_stream_swap(c->stream);
	smp_store_release(&c->request, CF_REQUEST_NONE);	/* after all of the above */
}
