// SPDX-License-Identifier: GPL-2.0-or-later
#include <stdlib.h>

#include "stats/leads.h"

/*
 * In bytes of trace and not in seconds, so that a report is the same on any machine. A CPU's share
 * lies within the tail that a report reads.
 */
#define BUDGET		(8 * MIB)
#define CULPRITS_SHARE	(256 * KIB)

/* The functions of one source file lie together, within about so many bytes. */
#define NEIGHBOURHOOD	(8 * KIB)

bool cf_is_suspect(const struct cf_suspects *suspects, const struct cf_function *function)
{
	if (function->role != CF_ROLE_FUNCTION)
		return false;
	if (suspects->module)
		return !strcmp(function->module, suspects->module);
	for (size_t i = 0; i < CF_NEAR_CALLERS && suspects->functions[i]; i++) {
		if (function->address - suspects->functions[i]->address + NEIGHBOURHOOD <=
		    2 * NEIGHBOURHOOD)
			return true;
	}
	return false;
}

static struct cf_stretch share_of(const struct cf_scope *scope, const struct cf_history *history)
{
	const struct cf_trace *trace = &history->trace;
	u64 share = max_u64(BUDGET / trace->capture->cpus.count,
			    cf_is_culprit(trace->capture, trace->cpu) ? CULPRITS_SHARE : 0);

	return (struct cf_stretch) {
		cf_trace_tail(trace, cf_ending_offset(trace, &history->ending), share), 0,
		UINT64_MAX, history->ending.place,
	};
}

static void note_examined(struct cf_leads *leads, const struct cf_history *history, size_t first)
{
	u64 examined;

	if (!first)
		return;
	examined = cf_time_minus(history->ending.time,
				 history->trace.syncs.data[first].moment.latest);
	leads->examined = leads->is_partial ? min_u64(leads->examined, examined) : examined;
	leads->is_partial = true;
}

struct candidate {
	const struct cf_group *group;
	double weight;
};

static int compare_by_function(const void *a, const void *b)
{
	const struct cf_group *first = ((const struct candidate *)a)->group;
	const struct cf_group *second = ((const struct candidate *)b)->group;

	return compare_u64((uintptr_t)first->last.function, (uintptr_t)second->last.function);
}

static int compare_best_first(const void *a, const void *b)
{
	const struct candidate *first = a, *second = b;
	const struct cf_invocation *left = &first->group->last, *right = &second->group->last;

	return (first->weight < second->weight) - (first->weight > second->weight) ?:
	       compare_u64(right->time, left->time) ?: compare_u64(left->cpu, right->cpu) ?:
	       compare_u64(right->first_place, left->first_place);
}

/* The more kinds of odd call a function has, the less any of them means. */
static void weigh(struct candidate *candidates, size_t count)
{
	for (size_t first = 0, end; first < count; first = end) {
		for (end = first; end < count &&
		     !compare_by_function(&candidates[end], &candidates[first]);)
			end++;
		for (size_t i = first; i < end; i++) {
			const struct cf_group *group = candidates[i].group;

			candidates[i].weight = (double)group->rivals / (double)group->alike /
					       (double)((end - first) * (end - first));
		}
	}
}

static bool is_inside(const struct cf_invocation *inner, const struct cf_invocation *outer)
{
	return inner->cpu == outer->cpu && inner->first_place >= outer->first_place &&
	       inner->first_place <= outer->last_place &&
	       (inner->thread && outer->thread ? inner->thread->pid == outer->thread->pid :
						 inner->thread == outer->thread);
}

/* An error makes each caller on its way take an odd turn. The first such turn is the lead. */
static void consider(struct cf_leads *leads, const struct cf_group *group)
{
	for (size_t i = 0; i < leads->count; i++) {
		const struct cf_group *lead = leads->list[i];

		if (is_inside(&group->last, &lead->last) || is_inside(&lead->last, &group->last)) {
			if (group->oddity.turn->place < lead->oddity.turn->place)
				leads->list[i] = group;
			return;
		}
		if (lead->last.function == group->last.function &&
		    lead->oddity.turn->from == group->oddity.turn->from)
			return;
	}
	if (leads->count < CF_MAX_LEADS)
		leads->list[leads->count++] = group;
}

static int choose_leads(struct cf_leads *leads)
{
	DECLARE_VEC(candidates, struct candidate) = {};

	if (vec_reserve(&candidates, leads->groups.rows.count + 1))
		return -1;
	vec_for_each(row, &leads->groups.rows) {
		if ((*row)->oddity.turn)
			candidates.data[candidates.count++] = (struct candidate) { *row };
	}
	vec_sort(&candidates, compare_by_function);
	weigh(candidates.data, candidates.count);
	vec_sort(&candidates, compare_best_first);
	vec_for_each(candidate, &candidates)
		consider(leads, candidate->group);
	free(candidates.data);
	return 0;
}

int cf_find_leads(const struct cf_recording *recording, struct cf_leads *leads)
{
	static const struct cf_scope all;
	const struct cf_functions *functions = &recording->decoding.functions;
	u8 *marks;
	int err;

	if (!leads->suspects.module && !*leads->suspects.functions)
		return 0;
	marks = cf_alloc(functions->list.count + 1, 1);
	if (!marks)
		return -1;
	for (size_t i = 0; i < functions->list.count; i++)
		marks[i] = cf_is_suspect(&leads->suspects, &functions->list.data[i]) *
			   CF_MARK_WANTED;

	vec_for_each(history, &recording->cpus)
		note_examined(leads, history, share_of(&all, history).first_sync);
	leads->groups.by = CF_BY_PATH;
	err = cf_group_chosen_calls(recording, &(struct cf_call_choice) { &all, marks, share_of },
				    &leads->groups);
	free(marks);
	return err ?: choose_leads(leads);
}
