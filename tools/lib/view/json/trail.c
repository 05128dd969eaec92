// SPDX-License-Identifier: GPL-2.0-or-later
/* A value's trail, and the writes to an address, as JSON. */
#include "view/datum.h"
#include "view/json/json.h"

static void add_site(struct cf_json *json, const struct cf_location_keys *keys, const char *source,
		     struct cf_site site)
{
	cf_json_location(json, keys, site.function, site.address);
	cf_json_origin(json, source,
		       cf_origin_of(json->view->debuginfo, site.function, site.address));
}

static int print_hop(const struct cf_view *view, const char *type, const struct cf_hop *hop)
{
	const struct cf_line line = { .moment.earliest = hop->time };
	struct cf_json json = cf_json_begin(view, type);

	cf_json_string(&json, "kind", cf_hop_name(hop->kind));
	cf_json_grade(&json, hop->grade);
	cf_json_signed(&json, "cpu", hop->cpu);
	if (hop->thread)
		cf_json_thread(&json, hop->thread);
	cf_json_instant(&json, "time_ns", hop->time);
	add_site(&json, CF_LOCATION_KEYS(""), "source", hop->site);
	if (hop->caller.address)
		add_site(&json, CF_LOCATION_KEYS("caller_"), "caller_source", hop->caller);
	cf_json_value(&json, "data", &line, hop->value);
	cf_json_value(&json, "memory", &line, hop->address);
	cf_json_value(&json, "length", &line, hop->size);
	if (hop->hits_saved)
		cf_json_bool(&json, "overwrites_saved", true);
	return cf_json_end(&json);
}

static int print_hops(const struct cf_view *view, const char *type, const struct cf_hops *hops)
{
	vec_for_each(hop, hops) {
		if (print_hop(view, type, hop))
			return -1;
	}
	return 0;
}

int cf_json_trail(const struct cf_view *view, const struct cf_trail *trail, bool is_brief)
{
	static const char * const ends[] = {
		[CF_END_ORIGIN]		= "origin",
		[CF_END_READ_ONLY]	= "read_only",
		[CF_END_UNTRACED]	= "untraced",
		[CF_END_NO_ADDRESS]	= "no_address",
		[CF_END_CHANGED]	= "changed",
		[CF_END_HISTORY]	= "history",
		[CF_END_LIMIT]		= "limit",
		[CF_END_LENGTH]		= "length",
		[CF_END_ASSUMED]	= "assumed",
	};
	const struct cf_line line = { .moment.earliest = UINT64_MAX };
	struct cf_json json = cf_json_begin(view, "why");
	char name[CF_REGISTER_NAME_SIZE];

	cf_json_string(&json, "bad", cf_bad_value_name(trail->bad));
	cf_json_signed(&json, "cpu", trail->cpu);
	add_site(&json, CF_LOCATION_KEYS(""), "source", trail->use);
	if (trail->reg >= 0)
		cf_json_name(&json, "register",
			     cf_register_name(name, view->recording->capture, trail->reg),
			     SIZE_MAX);
	cf_json_value(&json, "data", &line, trail->value);
	cf_json_string(&json, "end", ends[trail->end]);
	cf_json_instant(&json, "since_ns", trail->since);
	return cf_json_end(&json) ?: print_hops(view, "hop", &trail->hops) ?:
	       trail->end == CF_END_CHANGED ? print_hop(view, "write", &trail->last_write) : 0;
}

int cf_json_last_writes(const struct cf_view *view, const struct cf_last_writes *writes)
{
	struct cf_json json = cf_json_begin(view, "writes");

	cf_json_address(&json, "address", writes->address);
	cf_json_instant(&json, "since_ns", writes->since);
	cf_json_unsigned(&json, "stores", writes->stores);
	cf_json_unsigned(&json, "unplaced", writes->unplaced);
	return cf_json_end(&json) ?: print_hops(view, "write", &writes->hops);
}
