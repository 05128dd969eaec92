// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Nearly every live object lies in memory that was freed before, so an earlier free is no evidence
 * by itself. It is told only if the logs prove that the memory was still free, or as a lead if the
 * code at fault was the owner then and the present owner is of another kind.
 */
#include "objects/verdict.h"
#include "stack/threads.h"

/* So many kinds of earlier owner are looked up in the trace, and so many of those are shown. */
#define MAX_EXAMINED	12
#define MAX_OWNERS	3

/* A report of a double free may allocate before it comes to our hook. */
#define LAST_RECORDS	4

/* A field is taken to belong to the object at its base if it is no further off. */
#define MAX_OFFSET	(4 * KIB)

/* One owner's events: an allocation or a free, or both, with what lies between */
struct tenancy {
	struct cf_object_event *first, *last;
};

static bool is_allocation(const struct cf_object_event *event)
{
	return event->record.kind == CPUFLIGHT_OBJECT_ALLOC ||
	       event->record.kind == CPUFLIGHT_OBJECT_PAGE_ALLOC;
}

/* The one that ends with @last. A slab's page is no owner of its own. */
static struct tenancy tenancy_of(const struct cf_object_history *history,
				 struct cf_object_event *last)
{
	struct cf_object_event *first = last, *oldest = history->events.data;

	if (last->record.kind == CPUFLIGHT_OBJECT_PAGE_FREE && first > oldest &&
	    first[-1].record.kind == CPUFLIGHT_OBJECT_FREE)
		first--;
	if (first->record.kind == CPUFLIGHT_OBJECT_FREE && first > oldest &&
	    first[-1].record.kind == CPUFLIGHT_OBJECT_RCU_FREE)
		first--;
	if (!is_allocation(first) && first > oldest && is_allocation(first - 1) &&
	    cf_is_of_pages(&first[-1].record) == cf_is_of_pages(&first->record))
		first--;
	return (struct tenancy) { first, last };
}

static void show(struct tenancy tenancy, bool is_shown)
{
	for (struct cf_object_event *event = tenancy.first; event <= tenancy.last; event++)
		event->is_shown = is_shown;
}

/* As far as the logs tell. They have no callers for pages. */
static bool are_alike(struct tenancy one, struct tenancy other)
{
	return one.first->record.caller && one.first->record.caller == other.first->record.caller &&
	       one.last->record.caller == other.last->record.caller;
}

/* The newest of each kind, before @last. Returns how many. */
static size_t list_earlier(const struct cf_object_history *history, struct tenancy last,
			   struct tenancy *earlier)
{
	struct tenancy each = last;
	size_t count = 0;

	while (each.first > history->events.data && count < MAX_EXAMINED) {
		bool is_new;

		each = tenancy_of(history, each.first - 1);
		is_new = !is_allocation(each.last) && !are_alike(each, last);
		for (size_t i = 0; i < count; i++)
			is_new &= !are_alike(each, earlier[i]);
		if (is_new)
			earlier[count++] = each;
	}
	return count;
}

/* By its allocation, or by its free if the logs do not go back so far */
static bool is_of_suspects(const struct cf_suspects *suspects, struct tenancy tenancy)
{
	const struct cf_function *function = cf_asker_of(tenancy.first).function;

	return function && cf_is_suspect(suspects, function);
}

static bool is_same_owner(struct tenancy one, struct tenancy other)
{
	return is_allocation(one.first) && is_allocation(other.first) &&
	       cf_asker_of(one.first).address == cf_asker_of(other.first).address;
}

static bool is_by_thread(const struct cf_object_event *event, const struct cpuflight_thread *thread)
{
	const struct cpuflight_thread *own = cf_thread_at(event->cpu, event->record.time);

	return own && own->pid == thread->pid && own->pid;
}

static void describe_object(struct cf_object_verdict *verdict, const struct cf_object_event *event)
{
	verdict->start = event->record.address;
	verdict->size = event->record.size;
}

/* Of a live object, it helps to know who made the one that held a bad pointer. */
static bool is_worth_telling(const struct cf_object_verdict *verdict,
			     const struct cf_suspects *suspects, struct tenancy last)
{
	if (verdict->state == CF_OBJECT_ALLOCATED)
		return verdict->role == CF_OBJECT_LOADED_FROM &&
		       !cf_is_of_pages(&last.first->record);
	return verdict->state == CF_OBJECT_FREED || is_of_suspects(suspects, last);
}

/* Leaves only the last owner and the earlier ones that matter to be shown. */
static int weigh_owners(const struct cf_recording *recording, const struct cf_suspects *suspects,
			struct cf_object_verdict *verdict)
{
	struct cf_object_history *history = &verdict->history;
	struct tenancy last = tenancy_of(history, vec_last(&history->events));
	struct tenancy earlier[MAX_EXAMINED];
	size_t count = list_earlier(history, last, earlier), owners = 0;
	bool is_live = verdict->state == CF_OBJECT_ALLOCATED;

	/* A thread that has just allocated the memory has most likely used its own pointer. */
	if (is_live && is_by_thread(last.first, &recording->capture->trigger.thread))
		count = 0;
	show(last, true);
	for (size_t i = 0; i < count; i++)
		show(earlier[i], true);
	if (cf_find_object_stacks(recording, history, false))
		return -1;

	describe_object(verdict, last.first);
	for (size_t i = 0; i < count; i++) {
		bool matters = owners < MAX_OWNERS && is_of_suspects(suspects, earlier[i]) &&
			       !(is_live && is_same_owner(earlier[i], last));

		show(earlier[i], matters);
		if (matters && !owners++ && (is_live || !is_of_suspects(suspects, last)))
			describe_object(verdict, earlier[i].first);
	}
	verdict->has_changed_hands = owners;
	if (!owners && !is_worth_telling(verdict, suspects, last))
		verdict->state = CF_OBJECT_UNKNOWN;
	return 0;
}

static int judge_access(const struct cf_recording *recording, const struct cf_history *culprit,
			const struct cf_suspects *suspects, struct cf_object_verdict *verdict)
{
	const struct cf_capture *capture = recording->capture;
	const struct cf_access *access = &verdict->access;
	u64 base = access->address - access->base < MAX_OFFSET ? access->base : access->address;
	const struct cf_object_event *last;

	if (!cf_is_kernel_address(access->address) || access->base_register < 0)
		return 0;
	if (cf_object_history_find(&verdict->history, capture, access->address, base,
				   capture->trigger.time))
		return -1;
	verdict->state = cf_object_state(&verdict->history, capture, capture->trigger.time);
	if (!verdict->state)
		return 0;

	/* Another CPU may have freed it after the fault, and before we learnt of that. */
	last = vec_last(&verdict->history.events);
	if (verdict->state == CF_OBJECT_FREED && last->cpu != culprit->trace.cpu &&
	    last->record.time > culprit->ending.time)
		verdict->state = CF_OBJECT_MAYBE_FREED;
	return weigh_owners(recording, suspects, verdict);
}

static bool ends_in_allocator(const struct cf_suspects *suspects)
{
	for (size_t i = 0; i < CF_NEAR_CALLERS; i++) {
		if (cf_is_allocator(suspects->functions[i]))
			return true;
	}
	return false;
}

/* Without proof, it is told only if the allocator itself has complained. */
static int judge_free(const struct cf_capture *capture, const struct cpuflight_object *record,
		      bool has_complained, struct cf_object_verdict *verdict)
{
	struct cf_object_history *history = &verdict->history;
	struct cf_object_event *last;

	if (cf_object_history_find(history, capture, record->address, record->address,
				   record->time))
		return -1;
	if (history->events.count < 2)
		return 0;
	last = vec_last(&history->events);
	if (!cf_is_free(last) || !cf_is_free(last - 1))
		return 0;

	last->is_shown = true;
	show(tenancy_of(history, last - 1), true);
	describe_object(verdict, last);
	cf_mark_double_frees(history, capture);
	if (last->is_repeat || has_complained)
		verdict->state = last->is_repeat ? CF_OBJECT_FREED : CF_OBJECT_MAYBE_FREED;
	return 0;
}

static void begin_again(struct cf_object_verdict *verdict, enum cf_object_role role,
			struct cf_access access)
{
	cf_object_history_free(&verdict->history);
	*verdict = (struct cf_object_verdict) { role, .access = access };
}

static int judge_last_frees(const struct cf_capture *capture, const struct cf_cpu *cpu,
			    const struct cf_suspects *suspects, struct cf_object_verdict *verdict)
{
	size_t end = vec_rank(&cpu->objects, time, capture->trigger.time);
	int err = 0;

	for (size_t i = end; i-- && end - i <= LAST_RECORDS && !err && !verdict->state;) {
		if (cpu->objects.data[i].kind != CPUFLIGHT_OBJECT_FREE)
			continue;
		begin_again(verdict, CF_OBJECT_FREED_AGAIN, (struct cf_access) {});
		err = judge_free(capture, &cpu->objects.data[i],
				 i + 1 == end && ends_in_allocator(suspects), verdict);
	}
	return err;
}

int cf_judge_crash(const struct cf_recording *recording, const struct cf_history *culprit,
		   const struct cf_fault_accesses *accesses, const struct cf_suspects *suspects,
		   struct cf_object_verdict *verdict)
{
	int err = judge_last_frees(recording->capture, culprit->trace.cpu, suspects, verdict);

	if (!err && !verdict->state) {
		begin_again(verdict, CF_OBJECT_ACCESSED, accesses->own);
		err = judge_access(recording, culprit, suspects, verdict);
	}
	if (!err && !verdict->state) {
		begin_again(verdict, CF_OBJECT_LOADED_FROM, accesses->load);
		err = judge_access(recording, culprit, suspects, verdict);
	}
	if (err || !verdict->state)
		return err;

	cf_mark_double_frees(&verdict->history, recording->capture);
	/* An object that is merely in use is not worth reading all of a large recording for. */
	return cf_find_object_stacks(recording, &verdict->history, verdict->has_changed_hands ||
				     verdict->state != CF_OBJECT_ALLOCATED);
}

int cf_judge_address(const struct cf_recording *recording, u64 address, u64 newest,
		     struct cf_object_verdict *verdict)
{
	struct cf_object_history *history = &verdict->history;

	if (cf_object_history_find(history, recording->capture, address, address, UINT64_MAX))
		return -1;
	verdict->state = cf_object_state(history, recording->capture, UINT64_MAX);
	if (!verdict->state)
		return 0;

	describe_object(verdict, tenancy_of(history, vec_last(&history->events)).first);
	vec_for_each(event, &history->events)
		event->is_shown = (u64)(vec_end(&history->events) - event) <= newest;
	cf_mark_double_frees(history, recording->capture);
	return cf_find_object_stacks(recording, history, true);
}
