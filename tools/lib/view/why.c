// SPDX-License-Identifier: GPL-2.0-or-later
/* Where a crash's bad value came from, and who last wrote to an address. */
#include "view/formatter.h"

static void drop_assumed(struct cf_value *value)
{
	if (!cf_is_certain(*value))
		*value = (struct cf_value) {};
}

static void keep_certain(struct cf_hop *hop)
{
	drop_assumed(&hop->value);
	drop_assumed(&hop->address);
	drop_assumed(&hop->size);
}

static int check_crash(const struct cf_recording *recording, const struct cf_trail *trail)
{
	static const char remedy[] = "give --address A for the last writes to any memory";
	const struct cf_capture *capture = recording->capture;

	if (trail->bad)
		return 0;
	if (!cf_is_crash(capture->trigger.cause))
		return cf_fail("the recording does not end with a crash: %s", remedy);
	vec_for_each(history, &recording->cpus) {
		if (cf_is_culprit(capture, history->trace.cpu) && history->ending.exact)
			return cf_fail("no bad pointer, call or return is seen in this crash: %s",
				       remedy);
	}
	return cf_fail("the trace does not go up to the crash: %s", remedy);
}

int cf_why(struct cf_view *view, bool is_certain)
{
	struct cf_trail trail;
	const struct cf_search search = { .is_certain = is_certain };
	int err = cf_find_trail(view->recording, search, &trail) ?:
		  check_crash(view->recording, &trail);

	if (is_certain) {
		drop_assumed(&trail.value);
		keep_certain(&trail.last_write);
		vec_for_each(hop, &trail.hops)
			keep_certain(hop);
	}
	err = err ?: cf_say_filter(view) ?: view->formatter->trail(view, &trail, false);
	free(trail.hops.data);
	fflush(view->out);
	return err ?: cf_view_check(view);
}

int cf_last_writes(struct cf_view *view, u64 address, size_t most, bool is_certain)
{
	struct cf_last_writes writes = { address };
	const struct cf_search search = { .is_certain = is_certain };
	int err = cf_find_writes(view->recording, search, most, &writes);

	vec_for_each(hop, &writes.hops) {
		if (is_certain)
			keep_certain(hop);
	}
	err = err ?: cf_say_filter(view) ?: view->formatter->last_writes(view, &writes);
	free(writes.hops.data);
	fflush(view->out);
	return err ?: cf_view_check(view);
}
