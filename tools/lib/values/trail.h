/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Where a crash's bad value came from, and who last wrote to an address. */
#ifndef CF_VALUES_TRAIL_H
#define CF_VALUES_TRAIL_H

#include "values/replay.h"

enum cf_hop_kind {
	CF_HOP_READ,
	CF_HOP_WRITTEN,
	CF_HOP_RETURNED,	/* by the function of its site */
	CF_HOP_SET,		/* to a constant */
	CF_HOP_COMPUTED,
};

/* One thing that happened to the value */
struct cf_hop {
	enum cf_hop_kind kind;
	enum cf_grade grade;	/* of its being on the trail */
	u32 cpu;
	const struct cpuflight_thread *thread;	/* or NULL */
	u64 time;
	struct cf_site site;
	struct cf_value value;

	/* Of a read or a write */
	struct cf_value address, size;
	struct cf_site caller;	/* of a write's function */
	bool hits_saved;	/* it wrote over a saved register or return address */
	u32 rank;		/* among its CPU's writes to an address, from the newest */
};

struct cf_hops {
	struct cf_hop *data;	/* the newest first */
	size_t count, capacity;
};

enum cf_bad_value {
	CF_BAD_NOTHING,		/* the crash is of another kind */
	CF_BAD_POINTER,
	CF_BAD_INDEX,
	CF_BAD_CALL_TARGET,
	CF_BAD_RETURN_ADDRESS,
	CF_BAD_CANARY,
};

/* Why a trail goes no further */
enum cf_trail_end {
	CF_END_ORIGIN,		/* its last hop made the value */
	CF_END_READ_ONLY,	/* that read it from the kernel's constants */
	CF_END_UNTRACED,	/* user mode or other untraced code had it in a register */
	CF_END_NO_ADDRESS,	/* it is not known where it was read from */
	CF_END_CHANGED,		/* the last write that we see was of another value */
	CF_END_HISTORY,		/* it is older than the trace, or than a gap */
	CF_END_LIMIT,		/* it is older than what was searched */
	CF_END_LENGTH,		/* it has so many hops that more would not help */
	CF_END_ASSUMED,		/* only certain hops were wanted */
};

struct cf_trail {
	enum cf_bad_value bad;
	struct cf_value value;
	int reg;		/* that held it, or -1 */
	u32 cpu, pid;		/* that crashed */
	struct cf_site use;
	struct cf_hops hops;
	enum cf_trail_end end;
	struct cf_hop last_write;	/* with CF_END_CHANGED */
	u64 since;		/* the time back to which its CPU was searched, or 0 */
};

struct cf_search {
	bool is_quick;		/* it is for a report */
	bool is_certain;	/* it leaves out what is assumed */
};

/**
 * cf_find_trail() - follow a crash's bad value back
 * @recording: the recording
 * @search: how
 * @trail: gets it. The caller frees its hops, after a failure too.
 *
 * Return: 0; or -1 as cf_replay_new() fails, which a quick search does only for want of memory or
 * by a fault of decoding.
 */
int cf_find_trail(const struct cf_recording *recording, struct cf_search search,
		  struct cf_trail *trail);

struct cf_last_writes {
	u64 address;
	struct cf_hops hops;
	u64 since;		/* all CPUs were searched back to this time; 0 if it is not known */
	u64 stores, unplaced;	/* in what was searched, and those whose address is not known */
};

/**
 * cf_find_writes() - find the last writes to a byte, by any CPU
 * @recording: the recording
 * @search: how
 * @most: so many are wanted
 * @writes: has the address, and gets the rest. The caller frees its hops, after a failure too.
 *
 * Return: as cf_find_trail().
 */
int cf_find_writes(const struct cf_recording *recording, struct cf_search search, size_t most,
		   struct cf_last_writes *writes);

#endif
