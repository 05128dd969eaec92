/* SPDX-License-Identifier: GPL-2.0-or-later */
/* ETMv4 and ETE trace, as events: what its packets say, and what follows from the code. */
#ifndef CF_DECODE_ETM_EVENTS_H
#define CF_DECODE_ETM_EVENTS_H

#include "decode/etm/bursts.h"
#include "trace/timeline.h"

enum cf_etm_kind {
	/* What packets say */
	CF_ETM_ADDRESS,		/* the CPU goes on at @address */
	CF_ETM_ATOMS,		/* it passed @count waypoints; a range should follow for each */
	CF_ETM_TIME,
	CF_ETM_CYCLES,		/* @count of them since the last; only if it follows the code */
	CF_ETM_TRACE_ON,	/* the next address follows something that was not traced */
	CF_ETM_EXCEPTION,	/* of the type @count, which will return to @address */
	CF_ETM_BURST,		/* one may begin here, and the sink may move @position past it */
	CF_ETM_END,		/* the rest of the segment cannot be read, because of @gap */

	/* What follows from them and the code */
	CF_ETM_RANGE,		/* @count instructions from @address, the last a waypoint */
	CF_ETM_PRELUDE,		/* the same, but up to the exception that is to come */
	CF_ETM_NO_CODE,		/* at @address */
	CF_ETM_GAP,		/* they cannot be followed, because of @gap */
};

struct cf_etm_event {
	enum cf_etm_kind kind;
	union {
		u64 address;
		u64 time;
		enum cf_gap gap;
		struct cf_etm_position *position;
	};
	u32 count;
	bool taken;		/* the waypoint */
	bool is_checked;	/* the range is known to fit the code, and to end in @last_insn */
	u32 last_insn;
	size_t start;		/* of the packet, */
	size_t offset;		/* and just after it */
};

/* Returns as a cf_flow_sink does. */
typedef int cf_etm_sink(void *context, const struct cf_etm_event *event);

/* The code from @address on, as far as it is in one piece: an instruction at least, or none */
typedef struct cf_span cf_etm_code(void *context, u64 address);

/*
 * The events of @bytes, which start at a synchronisation point: by our reading, and by
 * OpenCSD's. With no @code, ours gives only what packets say. They return as @sink does.
 */
typedef int cf_etm_reader(const struct cf_trace *trace, struct cf_span bytes, cf_etm_sink *sink,
			  cf_etm_code *code, void *context);

cf_etm_reader cf_etm_walk, cf_etm_read_by_opencsd;

/* path.c: a segment's flow */
int cf_etm_follow(const struct cf_trace *trace, size_t sync, cf_etm_reader *read,
		  cf_flows_sink *sink, void *context);

/* walk.c, for both readings */
struct cf_etm_atoms {
	u32 count;
	u32 taken;		/* the oldest is bit 0 */
};

/* In one packet */
#define CF_ETM_MAX_ATOMS	24

struct cf_etm_atoms cf_etm_atoms_of(u8 header);

/* For the marker that ends at @offset. *@time is the last timestamp's, and becomes the next's. */
bool cf_etm_find_marked_time(const struct cpuflight_cpu *cpu, struct cf_span bytes, size_t offset,
			     u64 *time);

/* So many instructions at most lie between two packets. A wrong address could lead far. */
#define CF_ETM_MAX_INSNS	(16 * KIB)

/* In an exception's second byte: what the address that follows is */
#define CF_ETM_HAS_ADDRESS	BIT(0)
#define CF_ETM_AT_TARGET	BIT(6)

#define CF_ETM_RETURN_STACK	BIT(12)		/* in TRCCONFIGR */

/* Then a timestamp is for the place of the marker before it. */
static inline bool cf_etm_has_markers(const struct cpuflight_cpu *cpu)
{
	return cpu->settings.etm.idr[0] & BIT(23);
}

/* syncs.c: how a segment begins */
struct cf_etm_header {
	u64 time;
	u64 address;
	bool has_address;
	bool trace_on;
	unsigned int waypoints;	/* packets of them after the address, as far as we looked */
	size_t lead_in;		/* those before it end here, and finish the previous segment */
};

#define CF_ETM_HEADER_SIZE	160

/* How many packets of waypoints a timestamp may come after its cause */
#define CF_ETM_TIME_LAG	8

struct cf_etm_header cf_etm_read_header(const struct cf_trace *trace, size_t sync);
int cf_etm_find_syncs(struct cf_trace *trace);
int cf_etm_read_time(const struct cf_trace *trace, size_t sync, u64 *time);
int cf_etm_check_clock(struct cf_trace *trace);

/* The segment up to its first hole */
struct cf_span cf_etm_segment(const struct cf_trace *trace, size_t sync);

/* timeline.c: the caller calls cf_timeline_free() after a failure too */
int cf_etm_timeline_read(struct cf_timeline *timeline, const struct cf_trace *trace, size_t sync);

/* Such as 0x43 for ETMv4.3, or 0x50 for the first ETE */
static inline unsigned int cf_etm_version(const struct cpuflight_cpu *desc)
{
	const struct cpuflight_etm_settings *etm = &desc->settings.etm;

	if (desc->protocol == CPUFLIGHT_PROTOCOL_ETE)
		return (etm->devarch >> 8 & 0xf0) | (etm->devarch >> 16 & 0xf);
	return etm->idr[1] >> 4 & 0xff;
}

#endif
