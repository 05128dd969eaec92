// SPDX-License-Identifier: GPL-2.0-or-later
/* What the anchor says of changes to the code. A running kernel adds to that while we read. */
#include <stdlib.h>
#include <string.h>

#include "anchor/parts.h"

/*
 * Where the pinned entries go in the text store: past any position that the module's own can have
 */
#define PINNED_POSITION	BIT(62)

#define MAX_ATTEMPTS	4

static int read_anchor_again(struct cf_dump *dump, struct cpuflight_anchor *anchor)
{
	cf_dump_begin_part(dump);
	return cf_dump_read(dump, anchor->self, anchor, sizeof(*anchor));
}

/* Their slots may have held newer records by the time that we read them. */
static void drop_overwritten(struct cf_changes *changes, const struct cpuflight_log *now)
{
	u64 first = now->written - min_u64(now->written, now->slots.count - 1);
	u64 count = min_u64(first - min_u64(first, changes->lost), changes->list.count);

	if (!count)
		return;
	changes->lost += count;
	changes->list.count -= count;
	memmove(changes->list.data, changes->list.data + count,
		changes->list.count * sizeof(*changes->list.data));
}

static int read_forgotten_once(struct cf_dump *dump, const struct cpuflight_table *table,
			       struct cf_changes *changes)
{
	if (table->count > CF_MAX_AREAS)
		return -1;
	for (u32 i = 0; i < table->count; i++) {
		if (!vec_grow(&changes->forgotten, 1) ||
		    cf_table_read_one(dump, table, i, vec_last(&changes->forgotten)) ||
		    vec_last(&changes->forgotten)->address >= vec_last(&changes->forgotten)->end)
			return -1;
	}
	return 0;
}

/* Without them, what the log has dropped costs all of the code, and not just their ranges. */
static void read_forgotten(struct cf_dump *dump, struct cpuflight_anchor now,
			   struct cf_changes *changes)
{
	for (int attempt = 0; attempt < MAX_ATTEMPTS; attempt++) {
		u32 sequence = now.forgotten_sequence;
		int err = read_forgotten_once(dump, &now.forgotten, changes);

		if (!read_anchor_again(dump, &now) && !err && !(sequence % 2) &&
		    now.forgotten_sequence == sequence)
			return;
		changes->forgotten.count = 0;
	}
}

static int read_pages(struct cf_dump *dump, const struct cpuflight_pinned *pinned,
		      struct cf_bytes *bytes)
{
	struct {
		u64 next;
		u8 bytes[CPUFLIGHT_PINNED_PAGE - sizeof(u64)];
	} page = { pinned->first_page };

	if (pinned->size > CF_MAX_PINNED || pinned->change_size < sizeof(struct cpuflight_change) ||
	    pinned->forgotten_size < sizeof(struct cpuflight_forgotten) ||
	    pinned->nr_forgotten > CF_MAX_AREAS ||
	    (u64)pinned->nr_forgotten * pinned->forgotten_size > pinned->size)
		return cf_fail("damaged: their description makes no sense");

	while (bytes->count < pinned->size) {
		if (cf_dump_read(dump, page.next, &page, sizeof(page)) ||
		    vec_append(bytes, page.bytes,
			       min_u64(sizeof(page.bytes), pinned->size - bytes->count)))
			return -1;
	}
	return 0;
}

static int parse_pinned(const struct cpuflight_pinned *pinned, const struct cf_bytes *bytes,
			struct cf_changes *changes, struct cf_code *text_store)
{
	size_t at = 0;

	for (u32 i = 0; i < pinned->nr_forgotten; i++, at += pinned->forgotten_size) {
		if (!vec_grow(&changes->forgotten, 1))
			return -1;
		memcpy(vec_last(&changes->forgotten), bytes->data + at,
		       sizeof(*changes->forgotten.data));
	}

	while (at < bytes->count) {
		struct cpuflight_change change;

		if (bytes->count - at < pinned->change_size)
			return cf_fail("damaged: they end within a change");
		memcpy(&change, bytes->data + at, sizeof(change));
		at += pinned->change_size;

		if (!(change.flags & (CPUFLIGHT_CHANGE_OLD_INLINE | CPUFLIGHT_CHANGE_NEW_INLINE))) {
			if (bytes->count - at < change.kept.size)
				return cf_fail("damaged: they end within some code");
			change.kept.position = PINNED_POSITION + at;
			if (cf_code_add(text_store, change.kept.position, bytes->data + at,
					change.kept.size))
				return -1;
			at += change.kept.size;
		}
		if (vec_append(&changes->list, &change, 1))
			return -1;
	}
	return 0;
}

/* The changes from the number @next on. The module falls behind the log if it has no memory. */
static int add_rest(struct cf_changes *changes, const struct cf_changes *log, u64 next)
{
	u64 skip = min_u64(next - min_u64(next, log->lost), log->list.count);

	if (log->lost > next && !cf_knows_forgotten(log))
		return cf_fail("the log has gone on too far without them");
	return (log->lost > next ? cf_mark_forgotten_lost(changes, log, next) : 0) ?:
	       vec_append(&changes->list, log->list.data + skip, log->list.count - skip);
}

/* They take the place of the log's oldest records. */
static void read_pinned(struct cf_dump *dump, const struct cpuflight_pinned *pinned,
			struct cf_capture *capture)
{
	struct cf_changes changes = { .lost = pinned->nr_forgotten > 0, .is_pinned = true };
	struct cf_bytes bytes = {};

	cf_dump_begin_part(dump);
	if (read_pages(dump, pinned, &bytes) ||
	    parse_pinned(pinned, &bytes, &changes, &capture->text_store) ||
	    add_rest(&changes, &capture->changes, pinned->next)) {
		cf_warn("going on without the changes that were saved for the incident: %s",
			cf_error());
		cf_changes_free(&changes);
	} else {
		cf_changes_free(&capture->changes);
		capture->changes = changes;
	}
	free(bytes.data);
}

int cf_anchor_read_changes(struct cf_dump *dump, const struct cpuflight_anchor *anchor,
			   struct cf_capture *capture)
{
	struct cf_changes *changes = &capture->changes;
	struct cpuflight_anchor now = *anchor;
	struct cf_anchor_incident incident;

	if (cf_table_read_log(dump, &anchor->changes, 0, CF_MAX_CHANGES, UINT64_MAX,
			      (struct cf_vec *)&changes->list, sizeof(*changes->list.data),
			      CF_MIN_CHANGE_SIZE, &changes->lost)) {
		cf_warn("going on without some changes to the code: %s", cf_error());
		if (!changes->list.count)
			return cf_mark_changes_lost(changes);
	}

	cf_dump_begin_part(dump);
	if (cf_table_read_bytes(dump, &anchor->attic, CF_MAX_TEXT_STORE - CF_MAX_PINNED,
				&capture->text_store))
		cf_warn("going on without some code that had been freed: %s", cf_error());

	if (read_anchor_again(dump, &now))
		now = *anchor;
	drop_overwritten(changes, &now.changes);
	if (changes->lost && !changes->list.count)
		return cf_mark_changes_lost(changes);
	read_forgotten(dump, now, changes);
	if (cf_find_incident(dump, &now, capture->incident_time, &incident) && incident.pinned.size)
		read_pinned(dump, &incident.pinned, capture);
	return 0;
}
