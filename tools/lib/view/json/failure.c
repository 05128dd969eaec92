// SPDX-License-Identifier: GPL-2.0-or-later
/* A call that failed, as JSON. */
#include "base/errnos.h"
#include "view/json/json.h"

static void add_way_back(struct cf_json *json, const struct cf_failure *failure)
{
	struct json_object *list = json_object_new_array();

	vec_for_each(stage, &failure->way_back) {
		struct cf_json entry = { json->view, json_object_new_object() };
		const struct cf_site *site = &stage->site;

		cf_json_location(&entry, CF_LOCATION_KEYS(""), site->function, site->address);
		cf_json_origin(&entry, "source", cf_origin_of(json->view->debuginfo, site->function,
							      site->address - stage->is_return));
		cf_json_append(json, list, &entry);
	}
	cf_json_add(json, "way_back", list);
}

int cf_json_failure(const struct cf_view *view, const struct cf_failure *failure)
{
	static const char * const guesses[] = {
		[CF_AROSE_CONSTANT]	= "set",
		[CF_AROSE_COMPUTED]	= "computed",
		[CF_AROSE_READ]		= "read",
		[CF_AROSE_FAULT]	= "fault",
	};
	const char *traced = failure->was_refused ? "refused" : !failure->last ? "none" :
			     failure->is_partial ? "end" : "all";
	struct cf_json json = cf_json_begin(view, "failure");
	char text[CF_TEXT_SIZE];

	cf_json_thread(&json, failure->thread);
	if (*cf_failure_name(text, failure))
		cf_json_add(&json, "call", json_object_new_string(text));
	if (failure->is_system_call)
		cf_json_add(&json, "system_call", json_object_new_int64(failure->number));
	cf_json_add(&json, "errno", json_object_new_int(failure->error));
	if (cf_errno_name(failure->error))
		cf_json_add(&json, "error", json_object_new_string(cf_errno_name(failure->error)));
	cf_json_add(&json, "traced", json_object_new_string(traced));
	if (failure->last) {
		cf_json_add(&json, "switches", json_object_new_int64(failure->switches));
		cf_json_add(&json, "migrations", json_object_new_int64(failure->migrations));
	}
	if (failure->arising) {
		cf_json_add(&json, "guess", json_object_new_string(guesses[failure->arising]));
		add_way_back(&json, failure);
	}
	return cf_json_end(&json);
}
