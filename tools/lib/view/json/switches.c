// SPDX-License-Identifier: GPL-2.0-or-later
/* A timeslice as JSON. */
#include "stack/names.h"
#include "view/json/json.h"

static void add_wakeup(struct cf_json *json, const struct cf_wakeup *wakeup)
{
	const struct cpuflight_thread *thread = wakeup->thread;

	cf_json_signed(json, "waker_cpu", wakeup->cpu);
	if (wakeup->context)
		cf_json_string(json, "waker_context", cf_context_name(wakeup->context));
	if (thread && wakeup->context <= CF_CONTEXT_TASK) {
		cf_json_signed(json, "waker_pid", thread->pid);
		cf_json_name(json, "waker_comm", thread->comm, sizeof(thread->comm));
	}
	if (wakeup->function)
		cf_json_location(json, CF_LOCATION_KEYS("waker_"), wakeup->function,
				 wakeup->function->address);
}

int cf_json_timeslice(const struct cf_view *view, const struct cf_timeslice *slice)
{
	const struct cpuflight_switch *record = cf_timeslice_record(slice);
	const char *state = record ? cf_departure_name(record) : "running";
	struct cf_json json = cf_json_begin(view, "timeslice");

	cf_json_signed(&json, "cpu", view->cpu);
	cf_json_thread(&json, slice->thread);
	cf_json_time(&json, slice->start);
	cf_json_instant(&json, "end_ns", slice->end);
	if (state)
		cf_json_string(&json, "state", state);
	cf_json_counters(&json, slice->counts);
	if (slice->wakeup)
		add_wakeup(&json, slice->wakeup);
	return cf_json_end(&json);
}
