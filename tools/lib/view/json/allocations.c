// SPDX-License-Identifier: GPL-2.0-or-later
/* An object's history as JSON: one line for the object, and then one for each event. */
#include "stack/threads.h"
#include "view/json/json.h"

static void add_stack(struct cf_json *json, const struct cf_object_event *event)
{
	cf_json_open_list(json, "stack");
	vec_for_each(site, &event->stack) {
		cf_json_open_object(json, NULL);
		cf_json_location(json, CF_LOCATION_KEYS(""), site->function, site->address);
		cf_json_origin(json, "source",
			       cf_origin_of(json->view->debuginfo, site->function, site->address));
		cf_json_close_object(json);
	}
	cf_json_close_list(json);
}

static int print_event(const struct cf_view *view, const struct cf_object_event *event)
{
	static const char * const kinds[] = {
		[CPUFLIGHT_OBJECT_ALLOC]	= "alloc",
		[CPUFLIGHT_OBJECT_FREE]		= "free",
		[CPUFLIGHT_OBJECT_PAGE_ALLOC]	= "page_alloc",
		[CPUFLIGHT_OBJECT_PAGE_FREE]	= "page_free",
		[CPUFLIGHT_OBJECT_RCU_FREE]	= "rcu_free",
	};
	const struct cpuflight_thread *thread = cf_thread_at(event->cpu, event->record.time);
	struct cf_json json = cf_json_begin(view, "object_event");

	cf_json_string(&json, "kind", kinds[event->record.kind]);
	cf_json_address(&json, "start", event->record.address);
	if (event->record.size)
		cf_json_unsigned(&json, "size", event->record.size);
	if (event->is_repeat)
		cf_json_bool(&json, "double_free", true);
	cf_json_signed(&json, "cpu", event->cpu->desc.cpu);
	if (thread)
		cf_json_thread(&json, thread);
	cf_json_time(&json, cf_time_of_event(view, event));
	if (event->caller.address)
		cf_json_location(&json, CF_LOCATION_KEYS("caller_"), event->caller.function,
				 event->caller.address);
	cf_json_origin(&json, "source", cf_origin_of_event(view, event));
	if (event->stack.count > 1)
		add_stack(&json, event);
	return cf_json_end(&json);
}

static void add_access(struct cf_json *json, const struct cf_access *access)
{
	char name[CF_REGISTER_NAME_SIZE];

	cf_json_location(json, CF_LOCATION_KEYS("at_"), access->site.function,
			 access->site.address);
	cf_register_name(name, json->view->recording->capture, access->base_register);
	cf_json_string(json, "register", name);
}

int cf_json_object(const struct cf_view *view, const struct cf_object_verdict *verdict)
{
	static const char * const roles[] = {
		[CF_OBJECT_ASKED]	= "asked",
		[CF_OBJECT_ACCESSED]	= "accessed",
		[CF_OBJECT_LOADED_FROM]	= "loaded_from",
		[CF_OBJECT_FREED_AGAIN]	= "freed_again",
	};
	static const char * const states[] = {
		[CF_OBJECT_UNKNOWN]	= "unknown",
		[CF_OBJECT_ALLOCATED]	= "allocated",
		[CF_OBJECT_FREED]	= "freed",
		[CF_OBJECT_MAYBE_FREED]	= "maybe_freed",
	};
	struct cf_json json = cf_json_begin(view, "object");

	cf_json_address(&json, "address", verdict->history.address);
	cf_json_string(&json, "role", roles[verdict->role]);
	cf_json_string(&json, "state", states[verdict->state]);
	if (verdict->has_changed_hands)
		cf_json_bool(&json, "changed_hands", true);
	if (verdict->start)
		cf_json_address(&json, "start", verdict->start);
	if (verdict->size)
		cf_json_unsigned(&json, "size", verdict->size);
	if (verdict->access.address)
		add_access(&json, &verdict->access);
	cf_json_unsigned(&json, "events", verdict->history.events.count);
	cf_json_instant(&json, "complete_since_ns",
			cf_objects_logged_since(view->recording->capture));
	if (cf_json_end(&json))
		return -1;

	vec_for_each(event, &verdict->history.events) {
		if (event->is_shown && print_event(view, event))
			return -1;
	}
	return 0;
}
