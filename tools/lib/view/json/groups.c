// SPDX-License-Identifier: GPL-2.0-or-later
/* Groups of calls as JSON: stat's tables of them, and a report's leads. */
#include "view/json/json.h"

static struct cf_json json_of(const struct cf_view *view, const char *type,
			      const struct cf_invocation *call, u64 count, u64 total)
{
	struct cf_json json = cf_json_begin(view, type);

	cf_json_location(&json, CF_LOCATION_KEYS(""), call->function, call->function->address);
	cf_json_add(&json, "calls", json_object_new_uint64(count));
	cf_json_add(&json, "of", json_object_new_uint64(total));
	cf_json_add(&json, "cpu", json_object_new_int64(call->cpu));
	if (call->thread)
		cf_json_thread(&json, call->thread);
	cf_json_time(&json, call->time);
	return json;
}

static void add_parting(struct cf_json *json, const struct cf_invocation *call,
			const struct cf_parting *parting)
{
	const struct cf_function *function = call->function;
	const struct cf_turn *turn = parting->turn;

	cf_json_add(json, "finished", json_object_new_boolean(!call->is_unfinished));
	if (!turn)
		return;
	cf_json_location(json, CF_LOCATION_KEYS("branch_"), function, turn->from);
	cf_json_location(json, CF_LOCATION_KEYS("target_"),
			 cf_function_contains(function, turn->to) ? function : turn->callee,
			 turn->to);
	cf_json_add(json, "went_there", json_object_new_boolean(!parting->is_missing));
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

		json = json_of(view, groups->by == CF_BY_PATH ? "path" : "caller", call,
			       group->count, group->total);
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
	cf_json_add(&json, "calls", json_object_new_uint64(groups->calls));
	if (groups->by == CF_BY_PATH)
		cf_json_add(&json, "unfinished", json_object_new_uint64(groups->unfinished));
	cf_json_add(&json, "gaps", json_object_new_uint64(groups->gaps));
	return cf_json_end(&json);
}

static void append_lead(struct cf_json *json, struct json_object *list, const struct cf_group *lead)
{
	struct cf_json entry = json_of(json->view, "lead", &lead->last, lead->alike, lead->rivals);

	add_parting(&entry, &lead->last, &lead->oddity);
	cf_json_append(json, list, &entry);
}

void cf_json_leads(struct cf_json *json, const struct cf_leads *leads)
{
	const struct cf_suspects *suspects = &leads->suspects;
	struct json_object *list = json_object_new_array();

	if (suspects->module)
		cf_json_name(json, "compared_module", suspects->module, SIZE_MAX);
	else
		cf_json_name(json, "compared_near", suspects->functions[0]->name, SIZE_MAX);
	cf_json_add(json, "compared_calls", json_object_new_uint64(leads->groups.calls));
	cf_json_add(json, "compared_all", json_object_new_boolean(!leads->is_partial));
	if (leads->examined)
		cf_json_duration(json, "compared_ns", (s64)leads->examined);

	for (size_t i = 0; list && i < leads->count; i++)
		append_lead(json, list, leads->list[i]);
	cf_json_add(json, "leads", list);
}
