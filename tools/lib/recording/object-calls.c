// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Between two gaps, the calls of the writer and the records match one for one. So only the number
 * of the first call's record is unknown. Each call narrows that down, since its record's time must
 * lie within what the trace allows. A context switch or the last stop settles it, since the same
 * CPU has read the same clock for those.
 */
#include "recording/object-calls.h"
#include "stack/threads.h"
#include "trace/reading.h"

struct call {
	u64 place;
	struct cf_moment moment;
	bool is_unsure;		/* an interrupt may have written its records first */
};

struct search {
	const struct cf_trace *trace;
	const struct cf_function *writer;
	s64 index;
	size_t last_sync;	/* we go further only to settle the number */
	struct cf_threads threads;
	DECLARE_VEC(calls, struct call);	/* since the last gap */
	s64 lowest, highest;	/* the number of the first one's record */
	bool is_inside;		/* the last block was the writer's */
	bool is_interrupted;	/* in the writer, */
	size_t interrupted;	/* in this call */
	bool has_doubt;
	struct cf_places *places;
	struct cf_object_calls *all;	/* or NULL */
};

/* How many records are older than @time */
static s64 count_before(const struct cf_cpu *cpu, u64 time)
{
	return time ? (s64)vec_rank(&cpu->objects, time, time - 1) : 0;
}

static void narrow(struct search *search, s64 lowest, s64 highest, s64 number)
{
	/* Its own record may be among those that are lost. */
	if ((lowest || !search->trace->cpu->objects.lost) && lowest - number > search->lowest)
		search->lowest = lowest - number;
	if (highest - number < search->highest)
		search->highest = highest - number;
}

static void narrow_by_last_call(struct search *search)
{
	const struct call *call = search->calls.count ? vec_last(&search->calls) : NULL;
	const struct cf_cpu *cpu = search->trace->cpu;
	u64 slack = cf_trace_slack(search->trace);

	if (call && !call->is_unsure)
		narrow(search, count_before(cpu, cf_time_minus(call->moment.earliest, slack)),
		       count_before(cpu, min_u64(call->moment.latest, INT64_MAX) + slack + 1) - 1,
		       call - search->calls.data);
}

/* All calls so far came before the CPU read this @time, and no other did. */
static void narrow_by_time(struct search *search, u64 time)
{
	const struct cf_cpu *cpu = search->trace->cpu;

	if (!search->is_inside && !search->is_interrupted)
		narrow(search, count_before(cpu, time), count_before(cpu, time + 1),
		       (s64)search->calls.count);
}

static void begin_run(struct search *search)
{
	search->calls.count = 0;
	search->lowest = INT32_MIN;
	search->highest = INT32_MAX;
	search->is_inside = false;
	search->is_interrupted = false;
}

/* Want of memory shows in cf_check_memory(). */
static void list_calls(struct search *search)
{
	for (size_t i = 0; i < search->calls.count && search->lowest == search->highest; i++) {
		const struct call *call = &search->calls.data[i];
		const struct cf_object_call sure = { call->place, search->lowest + i };

		if (!call->is_unsure && sure.index < search->trace->cpu->objects.count)
			vec_append(search->all, &sure, 1);
	}
}

/* There is doubt if the record may be among these calls, but may also be outside them. */
static void match_calls(struct search *search)
{
	s64 first, last, count = (s64)search->calls.count;
	struct cf_places *places = search->places;

	if (count && search->is_inside)
		vec_last(&search->calls)->is_unsure = true;
	narrow_by_last_call(search);
	if (search->all)
		list_calls(search);
	first = search->index - search->highest;
	last = search->index - search->lowest;

	if (count && first <= last && last >= 0 && first < count) {
		search->has_doubt |= first < 0 || last >= count ||
				     places->count + last - first >= CF_MAX_PLACES;
		for (s64 i = first; i <= last && !search->has_doubt; i++) {
			places->at[places->count++] = search->calls.data[i].place;
			search->has_doubt = search->calls.data[i].is_unsure;
		}
	}
	begin_run(search);
}

static bool is_in_midst(const struct cf_function *writer, u64 address)
{
	return cf_function_contains(writer, address) && address != writer->address;
}

static int add_block(struct search *search, const struct cf_flow *flow)
{
	const struct call call = { flow->place, flow->moment, search->is_interrupted };

	search->is_inside = cf_function_contains(search->writer, flow->address);
	if (flow->address == search->writer->address) {
		if (search->is_interrupted)
			search->calls.data[search->interrupted].is_unsure = true;
		narrow_by_last_call(search);
		return vec_append(&search->calls, &call, 1);
	}
	if (search->is_inside && search->calls.count)
		vec_last(&search->calls)->moment.latest = flow->moment.latest;

	if (flow->branch == CF_BRANCH_SYSTEM_RETURN && flow->has_target &&
	    is_in_midst(search->writer, flow->target)) {
		/* A call from before we were looking may have yet to write its record. */
		if (!search->is_interrupted)
			match_calls(search);
		search->is_interrupted = false;
	}
	return 0;
}

static bool is_last_stop(const struct cf_trace *trace, const struct cf_flow *flow)
{
	return flow->kind == CF_FLOW_STOP && cf_flow_sync(flow) + 1 == trace->syncs.count &&
	       cf_was_stopped(trace) && !cf_end_is_lost(trace) && trace->cpu->desc.stop_cause &&
	       trace->cpu->desc.stop_cause != CPUFLIGHT_CAUSE_UNANSWERED;
}

static int search_step(void *context, const struct cf_flow *flow)
{
	struct search *search = context;
	const struct cf_cpu *cpu = search->trace->cpu;

	if (cf_flow_sync(flow) > search->last_sync &&
	    (search->lowest >= search->highest || !search->calls.count))
		return CF_DONE;

	cf_threads_step(&search->threads, flow);
	if (search->threads.switched)
		narrow_by_time(search, cpu->switches.data[search->threads.next - 1].time);
	else if (is_last_stop(search->trace, flow))
		narrow_by_time(search, cpu->desc.stop_time);
	if (flow->kind == CF_FLOW_BLOCK)
		return add_block(search, flow);

	if (flow->kind == CF_FLOW_GAP || flow->kind == CF_FLOW_STOP) {
		match_calls(search);
	} else if (flow->kind == CF_FLOW_INTERRUPT && is_in_midst(search->writer, flow->address) &&
		   search->calls.count && !search->is_interrupted) {
		search->is_interrupted = true;
		search->interrupted = search->calls.count - 1;
	}
	return 0;
}

const struct cf_function *cf_find_object_writer(const struct cf_recording *recording)
{
	vec_for_each(function, &recording->decoding.functions.list) {
		if (cf_in_recorder(recording->capture, function->address) && !function->fate &&
		    !strcmp(function->name, CPUFLIGHT_OBJECT_WRITER))
			return function;
	}
	return NULL;
}

static int search_from(struct search *search, size_t first)
{
	int err;

	search->places->count = 0;
	cf_threads_init(&search->threads, search->trace);
	begin_run(search);
	err = cf_trace_decode(search->trace, first, search_step, search);
	match_calls(search);
	free(search->calls.data);
	return err;
}

int cf_list_object_calls(const struct cf_trace *trace, const struct cf_function *writer,
			 size_t first, size_t last, struct cf_object_calls *calls)
{
	struct cf_places unused;
	struct search search = { trace, writer, -1, last, .places = &unused, .all = calls };

	return search_from(&search, first) ?: cf_check_memory();
}

int cf_place_object(const struct cf_trace *trace, const struct cf_function *writer, size_t index,
		    struct cf_places *places)
{
	u64 time = trace->cpu->objects.data[index].time;
	size_t first = cf_segment_at(trace, time), last = first;
	struct search search = { trace, writer, (s64)index, .places = places };
	int err;

	while (cf_segment_deadline(trace, last) < time)
		last++;
	search.last_sync = last + 1;

	err = search_from(&search, first - !!first);
	if (search.has_doubt)
		places->count = 0;
	return err;
}
