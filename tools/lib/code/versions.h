/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What each byte of the code has been, and when. */
#ifndef CF_CODE_VERSIONS_H
#define CF_CODE_VERSIONS_H

#include "flow/flow.h"

/* Changes that overlap multiply versions. Beyond this many, the oldest changes are dropped. */
#define CF_MAX_VERSIONS	(2 * MIB)

enum cf_version_state {
	CF_VERSION_CURRENT,	/* whatever the capture's code has there */
	CF_VERSION_KEPT,
	CF_VERSION_ABSENT,	/* nothing could run there */
	CF_VERSION_UNRECORDED,
	CF_VERSION_DROPPED,	/* for want of room */
};

struct cf_version {
	u64 since, until;	/* it ran only between these; its neighbours' may overlap */
	const u8 *bytes;	/* if it is kept: those at the start of its range */
	u32 freed_by;		/* one more than the index of a change, or 0 if it is still there */
	u8 state;
	bool was_loaded;	/* and so is other code than the last, whatever its bytes */
	bool has_sw_timestamp;
};

/* From @address up to the next one's */
struct cf_version_range {
	u64 address;
	u32 first, count;
};

struct cf_versions {
	const struct cf_capture *capture;
	DECLARE_VEC(ranges, struct cf_version_range);
	DECLARE_VEC(list, struct cf_version);
	DECLARE_VEC(kept, const u8 *);	/* each change's entry in the text store, if intact */
	u64 floor;			/* changes before this were not kept */
};

/* The addresses from @start, and short of @end */
struct cf_bounds {
	u64 start, end;
};

static inline bool cf_bounds_contain(struct cf_bounds bounds, u64 address)
{
	return address - bounds.start < bounds.end - bounds.start;
}

/* A range of code that was there at some moment */
struct cf_window {
	const u8 *code;
	u64 start, end;
	u64 next_since;			/* other code may be there from then on */
	enum cf_gap why_not;		/* the last move failed */
};

/**
 * cf_versions_init() - work out what each byte of the code has been
 * @versions: the caller frees them after a failure too
 * @capture: the capture
 *
 * Return: 0, or -1 for want of memory.
 */
int cf_versions_init(struct cf_versions *versions, const struct cf_capture *capture);

/**
 * cf_versions_free() - free the versions
 * @versions: the versions of the capture's code
 */
void cf_versions_free(struct cf_versions *versions);

/**
 * cf_window_move() - make a window hold the code that was at an address
 * @window: zeros at first
 * @versions: the versions of the capture's code
 * @address: a virtual address
 * @moment: when. It must not go back from one call to the next.
 * @saw_sw_timestamps: the CPU has written none later than @moment's earliest
 *
 * Return: false if that code is not known, with the reason in the window.
 */
bool cf_window_move(struct cf_window *window, const struct cf_versions *versions, u64 address,
		    struct cf_moment moment, bool saw_sw_timestamps);

/**
 * cf_versions_read() - copy code that a decoder has followed
 * @versions: the versions of the capture's code
 * @address: a virtual address
 * @earliest: the moment.earliest of the flow that came there
 * @to: the buffer
 * @size: in bytes
 *
 * Return: how many bytes were copied.
 */
size_t cf_versions_read(const struct cf_versions *versions, u64 address, u64 earliest, void *to,
			size_t size);

/**
 * cf_has_changed() - ask whether an address has had more than one version
 * @versions: the versions of the capture's code
 * @address: a virtual address
 *
 * Return: whether it has.
 */
bool cf_has_changed(const struct cf_versions *versions, u64 address);

/* The addresses round this one that have never changed; none if it has */
struct cf_bounds cf_settled_bounds(const struct cf_versions *versions, u64 address);

/* Whether it is sure that none of so many bytes has */
bool cf_is_settled(const struct cf_versions *versions, u64 address, u64 size);

/* Of the address's versions, from *@first to *@last, the oldest that may run at @earliest */
const struct cf_version *cf_versions_at(const struct cf_versions *versions, u64 address,
					u64 earliest, const struct cf_version **first,
					const struct cf_version **last);

#endif
