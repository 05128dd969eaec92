/* SPDX-License-Identifier: GPL-2.0-only WITH Linux-syscall-note */
/*
 * The anchor: the object from which a reader of kernel memory finds all the
 * rest. It starts a writable page of the module area, and is valid at every
 * instant. Nothing that it leads to is in slab memory, which dump filters drop.
 */
#ifndef _UAPI_CPUFLIGHT_ANCHOR_H
#define _UAPI_CPUFLIGHT_ANCHOR_H

#include <cpuflight/records.h>

#define CPUFLIGHT_ANCHOR_MAGIC		"cpuflight-anchor"
#define CPUFLIGHT_ANCHOR_VERSION	2

/* An array of records at a kernel virtual address. */
struct cpuflight_table {
	__u64 address;
	__u32 count;
	__u32 record_size;
};

/*
 * A table used as a ring: record n is in slot n % count. The slot of record
 * @written may be half written, so a full log has count - 1 good records.
 */
struct cpuflight_log {
	struct cpuflight_table slots;
	__u64 written;
};

/* The logs that each CPU has beside its trace */
enum cpuflight_log_kind {
	CPUFLIGHT_LOG_SWITCHES		= 0,	/* cpuflight_switch */
	CPUFLIGHT_LOG_OBJECTS		= 1,	/* cpuflight_object */
	CPUFLIGHT_LOG_COUNTS		= 2,	/* cpuflight_counts */
	CPUFLIGHT_NR_LOG_KINDS
};

/*
 * One CPU's log of one kind. An interrupt may write records while the code that it has
 * interrupted is writing one, so the slots of all records from @log.written up to @head may be
 * half written. The good records are those from max(@head, @log.written + 1) - count on.
 */
struct cpuflight_cpu_log {
	struct cpuflight_log log;
	__u64 head;			/* one past the newest record that has been begun, or 0 */
};

/* A physically contiguous part of a ring. */
struct cpuflight_segment {
	__u64 phys;
	__u64 offset;			/* in the ring */
	__u64 size;
};

/* The ring is being cleared. Only its earlier trace counts. */
#define CPUFLIGHT_RING_EMPTY	(1U << 0)

/*
 * A ring starts out as zeros, so it has wrapped if there is anything else from
 * @head on. It then holds [head, size) followed by [0, head).
 *
 * Until it wraps, its trace continues the earlier trace, which is in another
 * ring: the @earlier_bytes that lead up to @earlier_head.
 */
struct cpuflight_ring {
	struct cpuflight_table segments;
	__u64 head;			/* as of the last stop */
	struct cpuflight_table earlier;	/* segments */
	__u64 earlier_head;
	__u64 earlier_bytes;
	__u64 flags;
};

/*
 * Record i of @rings belongs to record i of @streams; so with @switches and @cpus. A record of
 * @switches has all of a CPU's logs: a cpuflight_cpu_log for each kind, in the order of the kinds.
 */
struct cpuflight_set {
	struct cpuflight_table trigger;		/* one cpuflight_trigger */
	struct cpuflight_table streams;		/* cpuflight_stream */
	struct cpuflight_table rings;		/* cpuflight_ring */
	struct cpuflight_table cpus;		/* cpuflight_cpu */
	struct cpuflight_table switches;	/* arrays of cpuflight_cpu_log */
};

enum cpuflight_state {
	CPUFLIGHT_STATE_STARTING	= 0,
	CPUFLIGHT_STATE_RUNNING		= 1,
	CPUFLIGHT_STATE_STOPPING	= 2,
	/* In the states from here on, the live set's trigger is valid. */
	CPUFLIGHT_STATE_FROZEN		= 3,
	CPUFLIGHT_STATE_SURVIVED	= 4,
	CPUFLIGHT_STATE_DYING		= 5,
};

/*
 * What the taken set holds. An event moves the rings and logs there, and recording goes on
 * in the live set. A stream, CPU or log that is still blank there is read from the live set.
 */
enum cpuflight_taken_state {
	CPUFLIGHT_TAKEN_NOTHING		= 0,
	CPUFLIGHT_TAKEN_INCIDENT	= 1,	/* an event that the kernel has survived */
	CPUFLIGHT_TAKEN_CRASH		= 2,	/* one that it has not, so far */
};

/* The first word of each page of struct cpuflight_pinned is the address of the next. */
#define CPUFLIGHT_PINNED_PAGE		4096

/*
 * The changes that an incident needs, saved before the log drops them. The pages hold
 * @nr_forgotten of cpuflight_forgotten, and then changes, each followed by its entry of
 * the attic. Of the changes after the incident, only the first to each byte is here.
 */
struct cpuflight_pinned {
	__u64 first_page;
	__u64 size;			/* of what the pages hold; 0 if nothing has been saved */
	__u64 next;			/* the number of the first change not yet considered */
	__u32 nr_forgotten;
	__u16 forgotten_size;
	__u16 change_size;
};

/*
 * Room for one incident. Until it has a capture, its trace is in the taken set if that holds
 * anything, and if the set's trigger or its own CPU's stop is no earlier. Or else it is in the live
 * set. @trigger overrides that of the capture or the set.
 */
struct cpuflight_incident {
	struct cpuflight_table trigger;	/* one cpuflight_trigger; empty if the room is free */
	struct cpuflight_table capture;	/* as __u64s */
	struct cpuflight_pinned pinned;
};

/* Room for one stream's onset. It belongs to each recording that ends while the stall lasts. */
struct cpuflight_onset_store {
	struct cpuflight_table bytes;
	__u64 size;			/* how many of them are in use */
	struct cpuflight_onset onset;
};

struct cpuflight_anchor {
	char magic[16];
	__u64 self;			/* tells the anchor from a copy of it */
	__u32 version;
	__u32 state;
	struct cpuflight_table system;	/* one cpuflight_system */
	struct cpuflight_log changes;	/* cpuflight_change */
	struct cpuflight_set live;
	struct cpuflight_table incident;	/* in version 1 only: a capture, as __u64s */
	struct cpuflight_log attic;	/* bytes, which the changes lead to */
	struct cpuflight_table rescued;	/* a capture of the crash, if kdump cannot reach its set */
	struct cpuflight_set taken;
	__u32 taken_state;
	__u32 forgotten_sequence;	/* odd while @forgotten is being rearranged */
	struct cpuflight_table forgotten;	/* cpuflight_forgotten */
	struct cpuflight_table incidents;	/* cpuflight_incident, in no order */
	struct cpuflight_table onsets;	/* cpuflight_onset_store, by the number of a stream */
	struct cpuflight_table sleepers;	/* cpuflight_sleeper, as of a panic */
	__u64 reserved[20];		/* zeros */
};

#endif
