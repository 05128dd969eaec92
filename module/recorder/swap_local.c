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

/* Of a CPU that is stopped. A log that stays is described as it is now. */
void cf_swap_logs(struct cf_cpu *c)
{
	struct cpuflight_log *taken = &cf_taken.logs[c->cpu].log, *live = c->switch_log;
	struct cpuflight_table spare = c->spare_switches;

	taken->written = live->written;
	cf_table_publish(&taken->slots, c->switches, live->slots.count, live->slots.record_size);
	if (swap_keeps_logs(c))
		return;

	smp_wmb();	/* at every instant, one set or the other has the log */
	c->spare_switches = live->slots;
	cf_switches_use(c, &spare);
}

/* For cf_cpu_update(). A freeze comes first, since its trace must stay in the live set. */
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
