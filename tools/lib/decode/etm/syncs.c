// SPDX-License-Identifier: GPL-2.0-or-later
/* The synchronisation points of ETMv4 and ETE trace, and their times. */
#include <string.h>

#include "decode/etm/events.h"

/* How many segments back we look for a context switch to check the clock by */
#define CLOCK_SEARCH	64

#define IDR_MAX_SPECULATION		8

/* INSTP0, COND, DA and DV */
#define CONFIGR_NOT_ONLY_BRANCHES	0x30706

struct cf_span cf_etm_segment(const struct cf_trace *trace, size_t sync)
{
	struct cf_span segment = cf_trace_segment(trace, sync);

	segment.size = cf_find_hole(segment);
	return segment;
}

struct header_scan {
	struct cf_etm_header *header;
	u64 probe;
};

static int scan_header(void *context, const struct cf_etm_event *event)
{
	struct header_scan *scan = context;
	struct cf_etm_header *header = scan->header;
	bool is_first = !header->has_address;

	switch (event->kind) {
	case CF_ETM_TRACE_ON:
		/* A Cortex-A53 states an address even while its trace is off. */
		if (header->waypoints)
			return CF_DONE;
		header->trace_on = true;
		header->has_address = false;
		return 0;
	case CF_ETM_ADDRESS:
		if (is_first) {
			header->address = event->address;
			header->has_address = true;
		}
		/* A time from after a context switch would put us in the wrong thread. */
		return !is_first && event->address == scan->probe ? CF_DONE : 0;
	case CF_ETM_TIME:
		if (!header->waypoints || !header->time)
			header->time = event->time;
		return header->waypoints ? CF_DONE : 0;
	case CF_ETM_END:
		return 0;
	default:
		if (is_first) {
			header->lead_in = event->offset;
			return 0;
		}
		return ++header->waypoints > CF_ETM_TIME_LAG ? CF_DONE : 0;
	}
}

struct cf_etm_header cf_etm_read_header(const struct cf_trace *trace, size_t sync)
{
	struct cf_etm_header header = {};
	struct header_scan scan = { &header, trace->capture->system.switch_probe };
	struct cf_span bytes = cf_trace_segment(trace, sync);

	bytes.size = min_u64(bytes.size, CF_ETM_HEADER_SIZE);
	cf_etm_walk(trace, bytes, scan_header, NULL, &scan);
	return header;
}

static int check_settings(const struct cpuflight_cpu *desc)
{
	/* What its packets say might be taken back, long after. */
	if (desc->settings.etm.idr[IDR_MAX_SPECULATION])
		return cf_fail("CPU %u's trace is speculative (TRCIDR8 is not 0), which cpuflight cannot decode",
			       desc->cpu);
	if (desc->settings.etm.configr & CONFIGR_NOT_ONLY_BRANCHES)
		return cf_fail("CPU %u's trace has data, loads, stores or conditions (see TRCCONFIGR), which cpuflight cannot decode",
			       desc->cpu);
	return 0;
}

int cf_etm_find_syncs(struct cf_trace *trace)
{
	static const u8 a_sync[12] = { [11] = 0x80 };
	const u8 *at = trace->bytes.data, *end = at + trace->bytes.size;

	if (check_settings(&trace->cpu->desc))
		return -1;
	for (; (at = memmem(at, end - at, a_sync, sizeof(a_sync))); at += sizeof(a_sync)) {
		if (cf_trace_add_sync(trace, at - trace->bytes.data))
			return -1;
	}
	return 0;
}

int cf_etm_read_time(const struct cf_trace *trace, size_t sync, u64 *time)
{
	*time = cf_etm_read_header(trace, sync).time;
	return 0;
}

/* The timestamps round a segment's last call of the switch probe, and its very last */
struct times {
	u64 probe;
	bool switched;
	u64 before, after, last;
};

static int scan_times(void *context, const struct cf_etm_event *event)
{
	struct times *times = context;

	if (event->kind == CF_ETM_ADDRESS && event->address == times->probe) {
		times->switched = true;
		times->before = times->last;
		times->after = 0;
	} else if (event->kind == CF_ETM_TIME) {
		/* The first may still be from inside the probe. */
		if (times->last > times->before && !times->after)
			times->after = event->time;
		times->last = event->time;
	}
	return 0;
}

static int read_times(const struct cf_trace *trace, size_t sync, struct times *times)
{
	*times = (struct times) { .probe = trace->capture->system.switch_probe };
	return cf_etm_walk(trace, cf_etm_segment(trace, sync), scan_times, NULL, times);
}

static u64 last_switch(const struct cf_cpu *cpu)
{
	for (size_t i = cpu->switches.count; i--;) {
		if (!(cpu->switches.data[i].flags & CPUFLIGHT_SWITCH_PAUSE))
			return cpu->switches.data[i].time;
	}
	return 0;
}

/*
 * Before Armv8.4 the timestamps come from a counter of the SoC's choosing. We
 * take it for the CPU's if it agrees on the stop and on the last context switch.
 */
int cf_etm_check_clock(struct cf_trace *trace)
{
	const struct cpuflight_cpu *desc = &trace->cpu->desc;
	u64 hz = trace->capture->system.clock_hz, switched = last_switch(trace->cpu), end = 0;
	size_t count = trace->syncs.count;
	struct times times = {};

	if (!hz || !count || (desc->settings.etm.flags & CPUFLIGHT_ETM_CPU_COUNTER))
		return 0;

	for (size_t age = 0; age < min_u64(count, CLOCK_SEARCH) && !times.switched; age++) {
		if (read_times(trace, count - 1 - age, &times))
			return -1;
		end = end ?: times.last;
	}

	/* A CPU that did not stop itself may have been silent for long. */
	if (desc->stop_cause)
		trace->foreign_clock = end > desc->stop_time ||
				       (desc->stop_cause != CPUFLIGHT_CAUSE_UNANSWERED &&
					desc->stop_time - end > hz);
	if (times.switched && switched && cf_was_stopped(trace))
		trace->foreign_clock |= switched < times.before ||
					(times.after && switched > times.after);
	return 0;
}
