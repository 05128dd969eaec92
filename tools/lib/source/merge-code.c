// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Gives a trace code that was copied at another time. If both come from one load of the
 * module, their logs of changes are parts of one, and say how the code differs.
 */
#include <stdlib.h>

#include "capture/klog.h"
#include "source/parts.h"

void cf_change_invalidate(struct cpuflight_change *change)
{
	*change = (struct cpuflight_change) {
		CPUFLIGHT_CHANGE_UNDATED, change->address, change->size, change->kind,
		.forgotten = change->forgotten,
	};
}

/* Brings the code up to date with a change that was made after it was copied, if we can. */
static void apply_change(struct cf_code *code, struct cpuflight_change *change)
{
	const u64 with_both = CPUFLIGHT_CHANGE_OLD_INLINE | CPUFLIGHT_CHANGE_NEW_INLINE;
	const struct cf_code_range *range = cf_code_find(code, change->address);

	if (change->flags & CPUFLIGHT_CHANGE_BREAKPOINT)
		return;
	if ((change->flags & with_both) == with_both && change->size <= CPUFLIGHT_CHANGE_NEW_AT &&
	    range && change->size <= cf_code_range_end(range) - change->address)
		memcpy(range->bytes.data + (change->address - range->address),
		       change->old + CPUFLIGHT_CHANGE_NEW_AT, change->size);
	else
		cf_change_invalidate(change);
}

/* For the changes that are in neither log */
static int invalidate_areas(struct cf_changes *merged, const struct cf_changes *of_trace,
			    u64 copied)
{
	vec_for_each(area, &of_trace->areas) {
		if (area->changes > copied &&
		    cf_mark_range_lost(merged, area->address, area->end, CF_LOSS_UNRECORDED))
			return -1;
	}
	return 0;
}

static int merge_into(struct cf_changes *merged, struct cf_capture *capture,
		      const struct cf_changes *of_code)
{
	const struct cf_changes *of_trace = &capture->changes;
	u64 copied = cf_changes_seen(of_code), number = of_trace->lost;

	merged->lost = min_u64(of_code->lost, number);
	if (vec_append(&merged->list, of_code->list.data, min_u64(number, copied) - merged->lost) ||
	    (number > copied && invalidate_areas(merged, of_trace, copied)))
		return -1;

	vec_for_each(change, &of_trace->list) {
		if (number >= copied)
			apply_change(&capture->code, change);
		else if (number >= of_code->lost &&
			 !of_code->list.data[number - of_code->lost].since)
			cf_change_invalidate(change);
		number++;
	}
	return vec_append(&merged->list, of_trace->list.data, of_trace->list.count);
}

static int merge_with_older(struct cf_capture *capture, const struct cf_changes *of_code)
{
	struct cf_changes merged = {};
	int err = merge_into(&merged, capture, of_code);

	if (capture->changes.lost > cf_changes_seen(of_code)) {
		capture->notes |= CPUFLIGHT_NOTE_RENUMBERED;
		if (!capture->changes.areas.count) {
			cf_warn("the recording has lost its list of where the code has changed");
			capture->notes |= CPUFLIGHT_NOTE_UNTRACKED_CODE;
		}
	}
	swap(capture->changes.list, merged.list);
	capture->changes.lost = merged.lost;
	free(merged.list.data);
	return err;
}

/* The later log has dropped changes that the trace's own still has, and perhaps later ones. */
static int merge_with_later(struct cf_capture *capture, const struct cf_changes *later)
{
	struct cf_changes *own = &capture->changes;
	u64 seen = cf_changes_seen(own);

	if (later->lost > seen) {
		capture->notes |= CPUFLIGHT_NOTE_RENUMBERED;
		if (cf_mark_forgotten_lost(own, later, seen))
			return -1;
	} else {
		own->list.count = later->lost - own->lost;
	}
	return vec_append(&own->list, later->list.data, later->list.count);
}

static int merge_changes(struct cf_capture *capture, struct cf_capture *code_source, bool is_later)
{
	const struct cf_changes *own = &capture->changes, *other = &code_source->changes;
	u64 copied = cf_changes_seen(other), seen = cf_changes_seen(own);

	if (cf_changes_are_lost(own) && !is_later)
		return 0;
	if (!cf_changes_are_lost(own) && !other->is_pinned) {
		if (copied < seen ||
		    (copied == seen && (code_source->notes & CPUFLIGHT_NOTE_CODE_ONLY)))
			return merge_with_older(capture, other);
		if (other->lost > own->lost && cf_knows_forgotten(other))
			return merge_with_later(capture, other);
	}

	/* This log has all that the trace's own would have had. */
	swap(capture->changes, code_source->changes);
	return 0;
}

int cf_merge_code(struct cf_capture *capture, struct cf_capture *code_source, bool is_later)
{
	bool same_load = cf_same_id(capture->system.load_id, code_source->system.load_id);

	swap(capture->code, code_source->code);
	swap(capture->symbols, code_source->symbols);
	swap(capture->variables, code_source->variables);
	swap(capture->builds, code_source->builds);
	if (!capture->log.count) {
		swap(capture->log, code_source->log);
		cf_klog_end_at_incident(capture);
	}

	if (!same_load || (code_source->notes & CPUFLIGHT_NOTE_RENUMBERED)) {
		cf_warn("%s", same_load ?
			"that code was saved with the changes of only its own trace" :
			"cpuflight.ko was loaded anew between the trace and that code");
		capture->notes = CPUFLIGHT_NOTE_UNTRACKED_CODE;
		return 0;
	}

	swap(capture->text_store, code_source->text_store);
	capture->system.flags |= code_source->system.flags & CPUFLIGHT_SYSTEM_NO_FTRACE;
	capture->notes = code_source->notes & ~CPUFLIGHT_NOTE_CODE_ONLY;
	return merge_changes(capture, code_source, is_later);
}
