// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * The address space is cut wherever a change starts or ends. A range then has one
 * version for each change that covers it, which is that change's old code, and the
 * current one. Several versions may fit a moment, and that will do if they agree.
 */
#include <stdlib.h>
#include <string.h>
#include <zlib.h>

#include "code/changes.h"
#include "code/versions.h"

/* More versions than this in one moment are not compared, and nor are more bytes. */
#define MAX_RIVALS	32
#define MAX_COMPARED	64

static u64 change_end(const struct cpuflight_change *change)
{
	return change->address + min_u64(change->size, UINT64_MAX - change->address);
}

/* The first format's records say only that the code was different before. */
static bool is_a(const struct cpuflight_change *change, enum cpuflight_change_kind kind)
{
	return change->since && change->kind == kind;
}

/* No two entries share a byte, which bounds the work of checking them. */
static int find_kept(struct cf_versions *versions)
{
	const struct cf_capture *capture = versions->capture;
	u64 left = capture->text_store.size;

	vec_for_each(change, &capture->changes.list) {
		const struct cpuflight_kept *kept = &change->kept;
		const struct cf_code_range *range = cf_code_find(&capture->text_store,
								 kept->position);
		const u8 *entry = NULL;

		if (range && !(change->flags & CPUFLIGHT_CHANGE_OLD_INLINE) && kept->size &&
		    kept->size <= min_u64(left, cf_code_range_end(range) - kept->position)) {
			left -= kept->size;
			entry = range->bytes.data + (kept->position - range->address);
			if (crc32(0, entry, kept->size) != kept->crc ||
			    ((change->flags & CPUFLIGHT_CHANGE_OLD_KEPT) &&
			     kept->size < change->size))
				entry = NULL;
		}
		if (vec_append(&versions->kept, &entry, 1))
			return -1;
	}
	return 0;
}

static int compare_ranges(const void *a, const void *b)
{
	const struct cf_version_range *first = a, *second = b;

	return compare_u64(first->address, second->address);
}

static int cut_ranges(struct cf_versions *versions, const struct cf_text_changes *history)
{
	struct cf_version_range *range = vec_grow(&versions->ranges, 1 + 2 * history->list.count);
	struct cf_version_range *last = range;

	if (!range)
		return -1;
	vec_for_each(change, &history->list) {
		(++range)->address = change->address;
		(++range)->address = change_end(change);
	}

	vec_sort(&versions->ranges, compare_ranges);
	vec_for_each(cut, &versions->ranges) {
		if (cut->address != last->address)
			*++last = *cut;
	}
	versions->ranges.count = last - versions->ranges.data + 1;
	return 0;
}

static struct cf_version_range *range_at(const struct cf_versions *versions, u64 address)
{
	return &versions->ranges.data[vec_rank(&versions->ranges, address, address) - 1];
}

/* The ranges that a change covers */
struct cover {
	struct cf_version_range *first, *end;
};

static struct cover cover_of(const struct cf_versions *versions,
			     const struct cpuflight_change *change)
{
	return (struct cover) {
		range_at(versions, change->address), range_at(versions, change_end(change)),
	};
}

/* Counts each range's changes, from the newest back. Returns the oldest that there is room for. */
static size_t count_changes(struct cf_versions *versions, const struct cf_text_changes *changes)
{
	size_t oldest = changes->list.count, total = 0;

	for (; oldest; oldest--) {
		struct cover cover = cover_of(versions, &changes->list.data[oldest - 1]);

		total += cover.end - cover.first;
		if (total > CF_MAX_VERSIONS)
			break;
		while (cover.first < cover.end)
			cover.first++->count++;
	}
	for (size_t i = 0; i < oldest; i++)
		versions->floor = max_u64(versions->floor, changes->list.data[i].time);
	return oldest;
}

/*
 * The range's newest version is the old code of this change, and a current one follows.
 * The @index is in the capture's list. One that stands for a forgotten range has no use for it.
 */
static void add_version(struct cf_versions *versions, struct cf_version_range *range,
			const struct cpuflight_change *change, size_t index)
{
	struct cf_version *old = &versions->list.data[range->first + range->count++ - 1];
	u64 offset = range->address - change->address;

	old[1] = (struct cf_version) {
		.since = max_u64(change->since, old->since),
		.until = UINT64_MAX,
		.was_loaded = is_a(change, CPUFLIGHT_CHANGE_LOADED),
	};
	old->until = change->time;
	old->has_sw_timestamp = change->flags & CPUFLIGHT_CHANGE_MARKED;
	old->freed_by = is_a(change, CPUFLIGHT_CHANGE_FREED) ? index + 1 : 0;

	/* What follows a breakpoint or a wipe was settled by that. */
	if (!change->since) {
		old->state = CF_VERSION_UNRECORDED;
	} else if (old->state == CF_VERSION_CURRENT) {
		if ((change->flags & CPUFLIGHT_CHANGE_OLD_INLINE) &&
		    change->size <= sizeof(change->old))
			old->bytes = versions->capture->changes.list.data[index].old + offset;
		else if ((change->flags & CPUFLIGHT_CHANGE_OLD_KEPT) && versions->kept.data[index])
			old->bytes = versions->kept.data[index] + offset;
		old->state = old->bytes ? CF_VERSION_KEPT : CF_VERSION_DROPPED;
	}

	/* A breakpoint never completes, so whatever ran there was the code that it covers. */
	if (change->flags & CPUFLIGHT_CHANGE_BREAKPOINT) {
		old[1].state = old->state;
		old[1].bytes = old->bytes;
	} else if (change->flags & CPUFLIGHT_CHANGE_WIPED) {
		old[1].state = CF_VERSION_ABSENT;
	}
}

/* What a loading or a freeing says of the versions before it */
static void settle_versions(struct cf_version *first, struct cf_version *last)
{
	u64 deadline = UINT64_MAX;
	bool absent = false;
	u32 freed_by = 0;

	for (struct cf_version *version = last; version-- > first;) {
		if (version->freed_by || version[1].was_loaded) {
			deadline = min_u64(deadline, version->until);
			freed_by = version->freed_by;
			absent = !freed_by;
		}
		version->until = min_u64(version->until, deadline);
		version->freed_by = freed_by;
		if (absent)
			version->state = CF_VERSION_ABSENT;
	}
	for (struct cf_version *version = first + 1; version < last; version++)
		version->until = max_u64(version->until, version[-1].until);
}

static int add_versions(struct cf_versions *versions, const struct cf_text_changes *history)
{
	size_t oldest = count_changes(versions, history);

	vec_for_each(range, &versions->ranges) {
		range->first = versions->list.count;
		if (!vec_grow(&versions->list, range->count + 1))
			return -1;
		versions->list.data[range->first].until = UINT64_MAX;
		range->count = 1;
	}
	for (size_t i = oldest; i < history->list.count; i++) {
		const struct cpuflight_change *change = &history->list.data[i];

		for (struct cover cover = cover_of(versions, change); cover.first < cover.end;)
			add_version(versions, cover.first++, change, i - history->nr_forgotten);
	}
	vec_for_each(range, &versions->ranges)
		settle_versions(&versions->list.data[range->first],
				&versions->list.data[range->first + range->count - 1]);
	return 0;
}

int cf_versions_init(struct cf_versions *versions, const struct cf_capture *capture)
{
	struct cf_text_changes history;
	int err = cf_text_changes_init(&history, capture);

	*versions = (struct cf_versions) { .capture = capture, .floor = history.floor };
	err = err ?: find_kept(versions) ?: cut_ranges(versions, &history) ?:
	      add_versions(versions, &history);
	free(history.list.data);
	return err;
}

void cf_versions_free(struct cf_versions *versions)
{
	free(versions->ranges.data);
	free(versions->list.data);
	free(versions->kept.data);
}

static const struct cf_version *oldest_in(const struct cf_versions *versions,
					  const struct cf_version_range *range, u64 earliest)
{
	const struct {
		const struct cf_version *data;
		size_t count, capacity;
	} past = { &versions->list.data[range->first], range->count - 1 };

	return past.data + vec_rank(&past, until, earliest);
}

bool cf_has_changed(const struct cf_versions *versions, u64 address)
{
	return range_at(versions, address)->count > 1;
}

struct cf_bounds cf_settled_bounds(const struct cf_versions *versions, u64 address)
{
	const struct cf_version_range *range = range_at(versions, address);

	if (range->count > 1)
		return (struct cf_bounds) { address, address };
	return (struct cf_bounds) {
		range->address, range < vec_last(&versions->ranges) ? range[1].address : UINT64_MAX,
	};
}

bool cf_is_settled(const struct cf_versions *versions, u64 address, u64 size)
{
	struct cf_bounds bounds = cf_settled_bounds(versions, address);

	return bounds.end > address && bounds.end - address >= size;
}

const struct cf_version *cf_versions_at(const struct cf_versions *versions, u64 address,
					u64 earliest, const struct cf_version **first,
					const struct cf_version **last)
{
	const struct cf_version_range *range = range_at(versions, address);

	*first = &versions->list.data[range->first];
	*last = *first + range->count - 1;
	return oldest_in(versions, range, earliest);
}

/* Gives the window the version's code round @address, or else the reason. */
static bool look_at(struct cf_window *window, const struct cf_versions *versions,
		    const struct cf_version_range *range, const struct cf_version *version,
		    u64 address)
{
	const struct cf_code_range *code;

	*window = (struct cf_window) {
		.code = version->bytes,
		.start = range->address,
		.end = range < vec_last(&versions->ranges) ? range[1].address : UINT64_MAX,
		.why_not = CF_GAP_NO_CODE,
	};
	switch (version->state) {
	case CF_VERSION_CURRENT:
		code = cf_code_find(&versions->capture->code, address);
		if (!code)
			return false;
		window->start = max_u64(window->start, code->address);
		window->end = min_u64(window->end, cf_code_range_end(code));
		window->code = code->bytes.data + (window->start - code->address);
		return true;
	case CF_VERSION_UNRECORDED:
		window->why_not = CF_GAP_CODE_CHANGED;
		return false;
	case CF_VERSION_DROPPED:
		window->why_not = CF_GAP_HISTORY_FULL;
		return false;
	default:
		return version->state == CF_VERSION_KEPT;
	}
}

/* Narrows the window to the bytes from @address on that the other has too. */
static bool narrow_to_common(struct cf_window *window, const struct cf_window *other, u64 address)
{
	u64 size = min_u64(min_u64(window->end, other->end) - address, MAX_COMPARED), same = 0;
	const u8 *theirs = other->code + (address - other->start);

	window->code += address - window->start;
	while (same < size && window->code[same] == theirs[same])
		same++;
	window->start = address;
	window->end = address + same;
	return same;
}

static bool fail_window(struct cf_window *window, enum cf_gap why)
{
	*window = (struct cf_window) { .why_not = why };
	return false;
}

bool cf_window_move(struct cf_window *window, const struct cf_versions *versions, u64 address,
		    struct cf_moment moment, bool saw_sw_timestamps)
{
	const struct cf_version *version, *last;
	const struct cf_version_range *range;
	bool found = false, replaced = false;
	struct cf_window other;

	if (address >= window->start && address < window->end &&
	    moment.latest <= window->next_since)
		return true;
	if (moment.earliest < versions->floor)
		return fail_window(window, cf_changes_are_lost(&versions->capture->changes) ||
				   cf_is_untracked(versions->capture) ?
				   CF_GAP_CODE_CHANGED : CF_GAP_HISTORY_FULL);

	range = range_at(versions, address);
	last = &versions->list.data[range->first + range->count - 1];
	version = oldest_in(versions, range, moment.earliest);
	for (int rivals = 0; rivals < MAX_RIVALS; rivals++, version++) {
		replaced |= found && version->was_loaded;
		if (look_at(&other, versions, range, version, address)) {
			if (!found)
				*window = other;
			else if (replaced || !narrow_to_common(window, &other, address))
				break;
			found = true;
		} else if (other.why_not != CF_GAP_NO_CODE) {
			return fail_window(window, other.why_not);
		}

		if (version < last && version[1].since < moment.latest &&
		    !(saw_sw_timestamps && version->has_sw_timestamp))
			continue;
		if (!found)
			return fail_window(window, CF_GAP_NO_CODE);
		window->next_since = version == last ? UINT64_MAX : version[1].since;
		return true;
	}
	return fail_window(window, CF_GAP_CODE_CHANGING);
}

size_t cf_versions_read(const struct cf_versions *versions, u64 address, u64 earliest, void *to,
			size_t size)
{
	size_t done = 0, part;

	for (; done < size; address += part, done += part) {
		const struct cf_version_range *range = range_at(versions, address);
		const struct cf_version *version = oldest_in(versions, range, earliest);
		struct cf_window window;

		for (int i = 0; i < MAX_RIVALS && version->state == CF_VERSION_ABSENT &&
		     version < &versions->list.data[range->first + range->count - 1]; i++)
			version++;
		if (!look_at(&window, versions, range, version, address) || window.end == address)
			break;
		part = min_u64(size - done, window.end - address);
		memcpy((u8 *)to + done, window.code + (address - window.start), part);
	}
	return done;
}
