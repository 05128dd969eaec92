// SPDX-License-Identifier: GPL-2.0-only
/* One CPU's part in a swap of the rings: its logs, and its ring if that is its own. */
#include <linux/atomic.h>

#include "recorder/recorder.h"

enum cf_take cf_take_mode;

static bool is_to_stay(const struct cf_cpu *c)
{
	return cf_take_mode == CF_TAKE_SINKS || (cf_take_mode == CF_TAKE_SPARES && !cf_log_is_second_best(c));
}

/* Of a CPU that is stopped. A log that stays is described as it is now. */
void cf_take_log(struct cf_cpu *c)
{
	struct cpuflight_log *taken = &cf_taken.logs[c->cpu].log, *live = c->switch_log;
	struct cpuflight_table spare = c->spare_switches;

	taken->written = live->written;
	cf_table_publish(&taken->slots, c->switches, live->slots.count, live->slots.record_size);
	if (is_to_stay(c))
		return;

	smp_wmb();	/* at every instant, one set or the other has the log */
	c->spare_switches = live->slots;
	cf_switches_use(c, &spare);
}

/* For cf_cpu_update(). A freeze comes first, since its trace must stay in the live set. */
void cf_take_answer(struct cf_cpu *c)
{
	if (READ_ONCE(c->request) != CF_REQUEST_ASKED || cf_frozen() ||
	    cmpxchg(&c->request, CF_REQUEST_ASKED, CF_REQUEST_ANSWERING) != CF_REQUEST_ASKED)
		return;

	cf_cpu_stop_as_asked(cf_taken.trigger.cause);
	cf_taken.cpus[c->cpu] = *c->desc;
	cf_take_log(c);
	cf_stream_exchange(c->stream);
	smp_store_release(&c->request, CF_REQUEST_NONE);	/* after all of the above */
}
