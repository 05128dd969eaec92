// SPDX-License-Identifier: GPL-2.0-or-later
#include "recording/object-calls.h"
#include "objects/stacks.h"
#include "trace/reading.h"

/* One of the places where an event may be */
struct stop {
	u64 place;
	struct cf_object_event *event;
};

struct walk {
	const struct cf_trace *trace;
	struct cf_follower follower;
	DECLARE_VEC(stops, struct stop);
	size_t next;
};

bool cf_is_allocator(const struct cf_function *function)
{
	static const char * const prefixes[] = {
		"alloc_frozen_pages", "alloc_pages", "do_kmalloc", "folio_alloc", "folio_put",
		"free_frozen_pages", "free_large_kmalloc", "free_pages", "free_pcp_prepare",
		"free_the_page", "free_unref_", "get_free_pages", "get_zeroed_page", "kfree_const",
		"kfree_sensitive", "kmalloc", "kmem_cache_", "kmemdup", "krealloc", "kstrdup",
		"kstrndup", "kvfree", "kvmalloc", "kvrealloc", "traceiter_",
	};
	const char *name = function && !*function->module ? function->name : "";

	name += strspn(name, "_");
	for (size_t i = 0; i < ARRAY_SIZE(prefixes); i++) {
		if (cf_starts_with(name, prefixes[i]))
			return true;
	}
	return cf_starts_with(name, "kfree") && (!name[5] || name[5] == '.');
}

/* The calls on the stack, from the outermost of the allocator's own outwards */
static size_t list_sites(const struct cf_stack *stack, struct cf_site *sites)
{
	bool has_left_allocator = false;
	size_t count = 0;

	for (size_t depth = stack->depth; depth--;) {
		const struct cf_frame *frame = &stack->frames[depth];
		const struct cf_site site = { frame->from, frame->from_function };

		if (frame->kind == CF_FRAME_INTERRUPT || frame->kind == CF_FRAME_SYSTEM_CALL)
			break;
		if (!frame->from || frame->kind == CF_FRAME_LOCAL || frame->kind == CF_FRAME_OUTER)
			continue;
		if (!has_left_allocator && cf_is_allocator(site.function)) {
			sites[0] = site;
			count = 1;
		} else if (count) {
			sites[count++] = site;
			has_left_allocator = true;
		}
	}
	return count;
}

/* A tracer may have changed the return address, and a stack that is short may not reach it. */
static bool belies_caller(const struct cf_stack *stack, const struct cf_site *sites, size_t count,
			  const struct cf_object_event *event)
{
	if (count < 2 || !event->caller.function || event->caller.function->role)
		return false;
	for (size_t depth = 0; depth < stack->depth; depth++) {
		if (stack->frames[depth].return_to == event->record.caller)
			return false;
	}
	return true;
}

static int take_stack(const struct cf_stack *stack, struct cf_object_event *event)
{
	struct cf_site sites[CF_MAX_DEPTH + 1];
	size_t count = list_sites(stack, sites), same = 0;

	if (belies_caller(stack, sites, count, event))
		return 0;
	if (!event->stack.data)
		return vec_reserve(&event->stack, 1) ?: vec_append(&event->stack, sites, count);

	while (same < min_u64(count, event->stack.count) &&
	       sites[same].address == event->stack.data[same].address)
		same++;
	event->stack.count = same;
	return 0;
}

static int walk_step(void *context, const struct cf_flow *flow)
{
	struct walk *walk = context;

	cf_threads_step(&walk->follower.threads, flow);
	if (flow->kind != CF_FLOW_SYNC && cf_follower_step(&walk->follower, flow))
		return -1;

	for (; walk->stops.data[walk->next].place <= flow->place; walk->next++) {
		if (take_stack(walk->follower.stack, walk->stops.data[walk->next].event))
			return -1;
		if (walk->next + 1 == walk->stops.count)
			return CF_DONE;
	}
	return 0;
}

static int compare_stops(const void *a, const void *b)
{
	const struct stop *first = a, *second = b;

	return compare_u64(first->place, second->place);
}

/* From before the switch to the first stop's thread, whose older frames the follower finds */
static int visit_stops(struct walk *walk, const struct cf_history *history)
{
	const struct cf_trace *trace = walk->trace;
	const struct cf_cpu *cpu = trace->cpu;
	size_t next, first;
	int err;

	vec_sort(&walk->stops, compare_stops);
	next = vec_rank(&cpu->switches, time, walk->stops.data->event->record.time);
	first = next ? cf_segment_at(trace, cpu->switches.data[next - 1].time) : 0;

	walk->follower = (struct cf_follower) {
		history->timeslices, trace->stream->is_tail_only ? CF_EFFORT_NONE : CF_EFFORT_FULL,
		.stack = cf_stack_new(trace->functions, NULL, NULL),
	};
	cf_threads_init(&walk->follower.threads, trace);
	err = walk->follower.stack ?
	      cf_trace_decode_coalesced(trace, first - !!first, walk_step, walk) : -1;
	free(walk->follower.stack);
	return err;
}

static int add_stops(struct walk *walk, const struct cf_function *writer,
		     struct cf_object_event *event, bool insists)
{
	const struct cf_trace *trace = walk->trace;
	struct cf_places places;

	if (event->record.time < trace->start_time)
		return 0;
	if (insists && cf_trace_check_start(trace, cf_segment_at(trace, event->record.time)))
		return -1;
	if (cf_place_object(trace, writer, event->index, &places))
		return -1;
	for (size_t i = 0; i < places.count; i++) {
		if (vec_append(&walk->stops, (&(struct stop) { places.at[i], event }), 1))
			return -1;
	}
	return 0;
}

static int search_cpu(const struct cf_history *history, const struct cf_function *writer,
		      struct cf_object_history *object, bool insists)
{
	struct walk walk = { &history->trace };
	int err = 0;

	if (!history->trace.syncs.count || history->trace.foreign_clock)
		return 0;
	vec_for_each(event, &object->events) {
		if (event->is_shown && event->cpu == history->trace.cpu && !event->stack.data)
			err = err ?: add_stops(&walk, writer, event, insists);
	}
	if (!err && walk.stops.count)
		err = visit_stops(&walk, history);
	free(walk.stops.data);
	return err;
}

int cf_find_object_stacks(const struct cf_recording *recording, struct cf_object_history *history,
			  bool insists)
{
	const struct cf_function *writer = cf_find_object_writer(recording);
	int err = 0;

	vec_for_each(event, &history->events) {
		const struct cpuflight_object *record = &event->record;

		if (event->is_shown && record->caller)
			event->caller = (struct cf_site) {
				record->caller, cf_function_at(&recording->decoding.functions,
							       record->caller - 1, record->time),
			};
	}
	vec_for_each(cpu, &recording->cpus) {
		if (writer && !cf_is_filtered(recording->capture))
			err = err ?: search_cpu(cpu, writer, history, insists);
	}
	return err;
}
