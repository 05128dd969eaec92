/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What the object logs say of one address, and how much they prove. */
#ifndef CF_OBJECTS_HISTORY_H
#define CF_OBJECTS_HISTORY_H

#include "listing/lines.h"

struct cf_object_event {
	struct cpuflight_object record;		/* a free has its size, if that can be told */
	const struct cf_cpu *cpu;
	size_t index;				/* in that CPU's log */
	bool is_shown;
	bool is_repeat;				/* a free of what was certainly free */

	/* From cf_find_object_stacks(): the allocator's function, and then each call outwards */
	DECLARE_VEC(stack, struct cf_site);
	struct cf_site caller;			/* the record's return address */
};

enum cf_object_state {
	CF_OBJECT_UNKNOWN,
	CF_OBJECT_ALLOCATED,
	CF_OBJECT_FREED,
	CF_OBJECT_MAYBE_FREED,	/* a free is the last event, but an allocation may be missing */
};

struct cf_object_history {
	u64 address;
	DECLARE_VEC(events, struct cf_object_event);	/* the oldest first */
};

static inline bool cf_has_object_log(const struct cf_capture *capture)
{
	return capture->system.flags & CPUFLIGHT_SYSTEM_OBJECTS;
}

static inline bool cf_is_free(const struct cf_object_event *event)
{
	return event->record.kind == CPUFLIGHT_OBJECT_FREE ||
	       event->record.kind == CPUFLIGHT_OBJECT_PAGE_FREE;
}

static inline bool cf_is_of_pages(const struct cpuflight_object *record)
{
	return record->kind == CPUFLIGHT_OBJECT_PAGE_ALLOC ||
	       record->kind == CPUFLIGHT_OBJECT_PAGE_FREE;
}

/**
 * cf_object_history_find() - collect the events of all CPUs that concern an address
 * @history: gets them. The caller frees it, after a failure too.
 * @capture: the capture
 * @address: a virtual address
 * @base: where its object begins, for a free whose size the logs do not tell
 * @until: later events are left out
 *
 * Return: 0, or -1 for want of memory.
 */
int cf_object_history_find(struct cf_object_history *history, const struct cf_capture *capture,
			   u64 address, u64 base, u64 until);

void cf_object_history_free(struct cf_object_history *history);

/**
 * cf_object_state() - find what had become of the memory
 * @history: its events up to @until
 * @capture: the capture
 * @until: a time
 *
 * Return: no more than the logs prove.
 */
enum cf_object_state cf_object_state(const struct cf_object_history *history,
				     const struct cf_capture *capture, u64 until);

/* Sets is_repeat in the events that are shown. */
void cf_mark_double_frees(struct cf_object_history *history, const struct cf_capture *capture);

/**
 * cf_objects_logged_since() - find how far back every CPU's log goes, with no hole
 * @capture: the capture
 *
 * Return: a time, or UINT64_MAX if some CPU's newest events are missing.
 */
u64 cf_objects_logged_since(const struct cf_capture *capture);

#endif
