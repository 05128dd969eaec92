// SPDX-License-Identifier: GPL-2.0-or-later
/* Groups of calls as JSON: stat's tables of them, and a report's leads. */
#include "view/json/json.h"

static void add_call(struct cf_json *json, const struct cf_invocation *call, u64 count, u64 total)
{
	cf_json_location(json, CF_LOCATION_KEYS(""), call->function, call->function->address);
	cf_json_unsigned(json, "calls", count);
	cf_json_unsigned(json, "of", total);
	cf_json_signed(json, "cpu", call->cpu);
	if (call->thread)
		cf_json_thread(json, call->thread);
	cf_json_time(json, call->time);
}

static void add_parting(struct cf_json *json, const struct cf_invocation *call,
			const struct cf_parting *parting)
{
	const struct cf_function *function = call->function;
	const struct cf_turn *turn = parting->turn;

	cf_json_bool(json, "finished", !call->is_unfinished);
	if (!turn)
		return;
	cf_json_location(json, CF_LOCATION_KEYS("branch_"), function, turn->from);
	cf_json_location(json, CF_LOCATION_KEYS("target_"),
			 cf_function_contains(function, turn->to) ? function : turn->callee,
			 turn->to);
	cf_json_bool(json, "went_there", !parting->is_missing);
	if (parting->called)
		cf_json_location(json, CF_LOCATION_KEYS("called_"), parting->called,
				 parting->called->address);
	if (parting->skipped)
		cf_json_location(json, CF_LOCATION_KEYS("skipped_"), parting->skipped,
				 parting->skipped->address);
	cf_json_origin(json, "source", cf_origin_of(json->view->debuginfo, function, turn->from));
}

int cf_json_groups(const struct cf_view *view, const struct cf_groups *groups)
{
	struct cf_json json;

	vec_for_each(row, &groups->rows) {
		const struct cf_group *group = *row;
		const struct cf_invocation *call = &group->last;

		json = cf_json_begin(view, groups->by == CF_BY_PATH ? "path" : "caller");
		add_call(&json, call, group->count, group->total);
		if (groups->by == CF_BY_PATH) {
			add_parting(&json, call, &group->parting);
		} else if (call->from) {
			cf_json_location(&json, CF_LOCATION_KEYS("from_"), call->from_function,
					 call->from);
			cf_json_origin(&json, "source", cf_origin_of(view->debuginfo,
								     call->from_function,
								     call->from));
		}
		if (cf_json_end(&json))
			return -1;
	}

	json = cf_json_begin(view, "total");
	cf_json_unsigned(&json, "calls", groups->calls);
	if (groups->by == CF_BY_PATH)
		cf_json_unsigned(&json, "unfinished", groups->unfinished);
	cf_json_unsigned(&json, "gaps", groups->gaps);
	return cf_json_end(&json);
}

static void add_lead(struct cf_json *json, const struct cf_group *lead)
{
	cf_json_open_object(json, NULL);
	cf_json_string(json, "type", "lead");
	add_call(json, &lead->last, lead->alike, lead->rivals);
	add_parting(json, &lead->last, &lead->oddity);
	cf_json_close_object(json);
}

void cf_json_leads(struct cf_json *json, const struct cf_leads *leads)
{
	const struct cf_suspects *suspects = &leads->suspects;

	if (suspects->module)
		cf_json_name(json, "compared_module", suspects->module, SIZE_MAX);
	else
		cf_json_name(json, "compared_near", suspects->functions[0]->name, SIZE_MAX);
	cf_json_unsigned(json, "compared_calls", leads->groups.calls);
	cf_json_bool(json, "compared_all", !leads->is_partial);
	if (leads->examined)
		cf_json_duration(json, "compared_ns", (s64)leads->examined);

	cf_json_open_list(json, "leads");
	for (size_t i = 0; i < leads->count; i++)
		add_lead(json, leads->list[i]);
	cf_json_close_list(json);
}
