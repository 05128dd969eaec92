// SPDX-License-Identifier: GPL-2.0-or-later
#include "capture/clock.h"
#include "objects/history.h"
#include "recording/ending.h"

/* A bulk allocation is logged as it begins, and may take what is freed so much later. */
#define BULK_NS		(NS_PER_SECOND / 100)

/* From a CPU's stop until it is offline, and runs nothing */
#define DYING_NS	NS_PER_SECOND

/* With more starts than these, the address has been in slabs of many sizes. */
#define MAX_STARTS	32

/* Where objects that have the address in them may begin */
struct starts {
	u64 at[MAX_STARTS];
	size_t count;
	u64 lowest;
};

static bool has_start(const struct starts *starts, u64 address)
{
	for (size_t i = 0; i < starts->count; i++) {
		if (starts->at[i] == address)
			return true;
	}
	return false;
}

static void add_start(struct starts *starts, u64 address)
{
	if (starts->count == MAX_STARTS || has_start(starts, address))
		return;
	starts->at[starts->count++] = address;
	starts->lowest = min_u64(starts->lowest, address);
}

static bool has_size(const struct cpuflight_object *record)
{
	return record->size && record->kind >= CPUFLIGHT_OBJECT_ALLOC &&
	       record->kind <= CPUFLIGHT_OBJECT_PAGE_FREE;
}

static bool frees_object(const struct cpuflight_object *record)
{
	return record->kind == CPUFLIGHT_OBJECT_FREE || record->kind == CPUFLIGHT_OBJECT_RCU_FREE;
}

static int add_event(struct cf_object_history *history, const struct cf_cpu *cpu,
		     const struct cpuflight_object *record)
{
	const struct cf_object_event event = { *record, cpu, record - cpu->objects.data };

	return vec_append(&history->events, &event, 1);
}

static int collect_sized(struct cf_object_history *history, const struct cf_cpu *cpu, u64 until,
			 struct starts *starts)
{
	vec_for_each(record, &cpu->objects) {
		if (history->address - record->address >= record->size || !has_size(record) ||
		    record->time > until)
			continue;
		if (!cf_is_of_pages(record))
			add_start(starts, record->address);
		if (add_event(history, cpu, record))
			return -1;
	}
	return 0;
}

static int collect_frees(struct cf_object_history *history, const struct cf_cpu *cpu, u64 until,
			 const struct starts *starts)
{
	vec_for_each(record, &cpu->objects) {
		if (record->address - starts->lowest <= history->address - starts->lowest &&
		    frees_object(record) && !record->size && record->time <= until &&
		    has_start(starts, record->address) && add_event(history, cpu, record))
			return -1;
	}
	return 0;
}

/* Memory is freed before it is allocated again, however coarse the clock. */
static int compare_events(const void *a, const void *b)
{
	const struct cf_object_event *first = a, *second = b;

	if (first->cpu == second->cpu && first->record.time == second->record.time)
		return compare_u64(first->index, second->index);
	return compare_u64(first->record.time, second->record.time) ?:
	       compare_u64(cf_is_free(second), cf_is_free(first)) ?:
	       compare_u64(first->cpu->desc.cpu, second->cpu->desc.cpu);
}

/* The first slab object with a size from here on, unless the page changes hands before that */
static struct cpuflight_object next_slot(const struct cf_object_history *history, size_t first)
{
	for (size_t i = first; i < history->events.count; i++) {
		const struct cpuflight_object *record = &history->events.data[i].record;

		if (has_size(record))
			return cf_is_of_pages(record) ? (struct cpuflight_object) {} : *record;
	}
	return (struct cpuflight_object) {};
}

/* A slab's objects keep their places as long as it keeps its page. Other frees are dropped. */
static void match_frees(struct cf_object_history *history, u64 base)
{
	struct cpuflight_object slot = next_slot(history, 0);
	size_t kept = 0;

	for (size_t i = 0; i < history->events.count; i++) {
		struct cf_object_event event = history->events.data[i];
		u64 start = event.record.address;

		if (cf_is_of_pages(&event.record))
			slot = next_slot(history, i + 1);
		else if (has_size(&event.record))
			slot = event.record;
		else if (slot.size ? start == slot.address :
				     start == base || start == history->address)
			event.record.size = slot.size;
		else
			continue;
		history->events.data[kept++] = event;
	}
	history->events.count = kept;
}

int cf_object_history_find(struct cf_object_history *history, const struct cf_capture *capture,
			   u64 address, u64 base, u64 until)
{
	struct starts starts = { .lowest = address };
	int err = 0;

	*history = (struct cf_object_history) { address };
	add_start(&starts, address);
	add_start(&starts, min_u64(base, address));
	vec_for_each(cpu, &capture->cpus)
		err = err ?: collect_sized(history, cpu, until, &starts);
	vec_for_each(cpu, &capture->cpus)
		err = err ?: collect_frees(history, cpu, until, &starts);

	vec_sort(&history->events, compare_events);
	match_frees(history, base);
	return err;
}

void cf_object_history_free(struct cf_object_history *history)
{
	vec_for_each(event, &history->events)
		free(event->stack.data);
	free(history->events.data);
	*history = (struct cf_object_history) {};
}

static u64 logged_since(const struct cf_capture *capture, const struct cf_cpu *cpu)
{
	const struct cpuflight_cpu *desc = &cpu->desc;
	u64 since = desc->objects_since ?: UINT64_MAX;

	if (desc->stop_cause == CPUFLIGHT_CAUSE_OFFLINE)
		return desc->stop_time + cf_ticks_in(capture, DYING_NS);
	if (desc->stop_cause != CPUFLIGHT_CAUSE_IDLE && cf_stopped_earlier(capture, desc))
		return UINT64_MAX;
	if (cpu->objects.lost)
		return max_u64(since, cpu->objects.count ? cpu->objects.data->time : UINT64_MAX);
	return since;
}

u64 cf_objects_logged_since(const struct cf_capture *capture)
{
	u64 since = 0, online = 0, expected = 0;

	vec_for_each(cpu, &capture->cpus) {
		since = max_u64(since, logged_since(capture, cpu));
		if (cpu->desc.stop_cause == CPUFLIGHT_CAUSE_OFFLINE)
			continue;
		online++;
		expected = max_u64(expected, cpu->desc.nr_online);
	}
	return online < expected ? UINT64_MAX : since;
}

static bool may_have_taken_in_bulk(const struct cf_cpu *cpu, u32 size, u64 since, u64 until)
{
	for (size_t i = vec_rank(&cpu->objects, time, since); i < cpu->objects.count; i++) {
		const struct cpuflight_object *record = &cpu->objects.data[i];

		if (record->time > until)
			break;
		if (record->kind == CPUFLIGHT_OBJECT_BULK_ALLOC &&
		    (!size || !record->size || record->size == size))
			return true;
	}
	return false;
}

/* Never of pages: compaction, CMA and the bulk calls take those with no tracepoint. */
static bool stays_free(const struct cf_capture *capture, const struct cpuflight_object *record,
		       u64 until)
{
	u64 since = cf_time_minus(record->time, cf_ticks_in(capture, BULK_NS));

	if (record->kind != CPUFLIGHT_OBJECT_FREE ||
	    !(capture->system.flags & CPUFLIGHT_SYSTEM_ALL_OBJECTS) ||
	    cf_objects_logged_since(capture) > record->time)
		return false;
	vec_for_each(cpu, &capture->cpus) {
		if (may_have_taken_in_bulk(cpu, record->size, since, until))
			return false;
	}
	return true;
}

enum cf_object_state cf_object_state(const struct cf_object_history *history,
				     const struct cf_capture *capture, u64 until)
{
	if (!history->events.count)
		return CF_OBJECT_UNKNOWN;
	if (!cf_is_free(vec_last(&history->events)))
		return CF_OBJECT_ALLOCATED;
	return stays_free(capture, &vec_last(&history->events)->record, until) ?
	       CF_OBJECT_FREED : CF_OBJECT_MAYBE_FREED;
}

void cf_mark_double_frees(struct cf_object_history *history, const struct cf_capture *capture)
{
	for (size_t i = 1; i < history->events.count; i++) {
		struct cf_object_event *event = &history->events.data[i];

		event->is_repeat = event->is_shown && frees_object(&event->record) &&
				   stays_free(capture, &event[-1].record, event->record.time);
	}
}
