// SPDX-License-Identifier: GPL-2.0-or-later
/* A call that failed, as JSON. */
#include "base/errnos.h"
#include "view/json/json.h"

static void add_way_back(struct cf_json *json, const struct cf_failure *failure)
{
	cf_json_open_list(json, "way_back");
	vec_for_each(stage, &failure->way_back) {
		const struct cf_site *site = &stage->site;

		cf_json_open_object(json, NULL);
		cf_json_location(json, CF_LOCATION_KEYS(""), site->function, site->address);
		cf_json_origin(json, "source", cf_origin_of(json->view->debuginfo, site->function,
							    site->address - stage->is_return));
		cf_json_close_object(json);
	}
	cf_json_close_list(json);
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
		cf_json_string(&json, "call", text);
	if (failure->is_system_call)
		cf_json_signed(&json, "system_call", failure->number);
	cf_json_signed(&json, "errno", failure->error);
	if (cf_errno_name(failure->error))
		cf_json_string(&json, "error", cf_errno_name(failure->error));
	cf_json_string(&json, "traced", traced);
	if (failure->last) {
		cf_json_signed(&json, "switches", failure->switches);
		cf_json_signed(&json, "migrations", failure->migrations);
	}
	if (failure->arising) {
		cf_json_string(&json, "guess", guesses[failure->arising]);
		add_way_back(&json, failure);
	}
	return cf_json_end(&json);
}
