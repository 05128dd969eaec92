// SPDX-License-Identifier: GPL-2.0-only
/*
 * Reads the calling CPU's performance counters, and logs how far they have gone in each timeslice.
 *
 * perf exports no read that does not sleep. So this does what perf has a program in user mode do:
 * it adds to perf's count what the hardware has counted since. It writes nothing of perf's, and so
 * is safe in an NMI.
 *
 * Each function is called on the CPU that it is given, with interrupts off, while that is busy.
 */
#include <linux/perf_event.h>

#include "recorder/recorder.h"

/* Returns false if the event has no counter, as when a pinned one of somebody else's took it. */
static __always_inline bool counter_read(const struct cf_counter *counter, u64 *value)
{
	struct perf_event *event = READ_ONCE(counter->event);
	u64 count, since;

	if (unlikely(!event || READ_ONCE(event->state) != PERF_EVENT_STATE_ACTIVE))
		return false;

	/* The driver stops it to move it, and before the CPU is powered down. */
	if (unlikely(READ_ONCE(event->hw.state))) {
		*value = local64_read(&event->count);
		return event->hw.state & PERF_HES_UPTODATE;
	}

	/* An overflow's NMI may bring the count up to date, and set the counter back. */
	do {
		count = local64_read(&event->count);
		since = cf_counter_peek(event) - local64_read(&event->hw.prev_count);
		barrier();
	} while (unlikely(count != local64_read(&event->count)));
	*value = count + (since & counter->mask);
	return true;
}

/* Fills in @counts from @reading up to now, and makes @reading that of now. */
static __always_inline void counts_take(const struct cf_cpu *c, struct cf_reading *reading,
					struct cpuflight_counts *counts, u64 time,
					enum cpuflight_counts_kind kind)
{
	unsigned long i, count = cf_params.nr_counters;
	u32 was_known = reading->known, known = BIT(count) - 1;
	u64 value;
	s64 step;

	WRITE_ONCE(reading->known, 0);
	barrier();	/* an NMI finds all of a reading, or none */
	for (i = 0; i < count; i++) {
		if (unlikely(!counter_read(&c->counters[i], &value))) {
			known &= ~BIT(i);
			continue;
		}
		step = value - reading->values[i];
		counts->values[i] = step;
		reading->values[i] = value;

		/* It seems to go back if the halves of a chained counter were read at a carry. */
		if (unlikely(step < 0))
			known &= ~(was_known & BIT(i));
	}

	counts->time = time;
	counts->since = reading->time;
	counts->known = known & was_known;
	counts->kind = kind;
	reading->time = time;
	barrier();
	WRITE_ONCE(reading->known, known);
}

static __always_inline void counts_log(struct cf_cpu *c, struct cf_reading *reading, u64 time,
				       enum cpuflight_counts_kind kind)
{
	struct cf_log *log = &c->logs[CPUFLIGHT_LOG_COUNTS];
	struct cpuflight_counts *record;
	u64 end;

	record = cf_log_reserve(log, sizeof(*record), &end);
	if (unlikely(!record)) {
		reading->known = 0;
		return;
	}
	counts_take(c, reading, record, time, kind);
	cf_log_commit(log, end);
}

static void counts_read(const struct cf_cpu *c, struct cf_reading *reading)
{
	struct cpuflight_counts unused;

	counts_take(c, reading, &unused, cf_clock(), 0);
}

/**
 * cf_counts_begin() - count the current timeslice from now on, as the CPU starts
 * @c: the CPU
 *
 * Context: See above.
 */
void cf_counts_begin(struct cf_cpu *c)
{
	if (!cf_params.nr_counters)
		return;
	c->at_switch.known = 0;
	counts_read(c, &c->at_switch);
}

/**
 * cf_counts_log_switch() - log the counts of the timeslice that ends, and begin the next
 * @c: the CPU
 * @time: that of the record of the context switch
 *
 * Context: See above.
 */
void cf_counts_log_switch(struct cf_cpu *c, u64 time)
{
	counts_log(c, &c->at_switch, time, CPUFLIGHT_COUNTS_TIMESLICE);
}

/**
 * cf_counts_note_stop() - put the counts of the current timeslice into the CPU's record
 * @c: the CPU
 *
 * The timeslice goes on if the stop is only for a guest, or to power the CPU down.
 *
 * Context: See above. It may be an NMI that has interrupted any other function here.
 */
void cf_counts_note_stop(struct cf_cpu *c)
{
	struct cf_reading reading;

	if (!cf_params.nr_counters)
		return;
	reading = c->at_switch;
	counts_take(c, &reading, &c->desc->counts, c->desc->stop_time, CPUFLIGHT_COUNTS_TIMESLICE);
}

/**
 * cf_counts_log_pause() - log the counts of the last stop, and begin a timeslice
 * @c: the CPU
 *
 * Context: See above.
 */
void cf_counts_log_pause(struct cf_cpu *c)
{
	struct cf_log *log = &c->logs[CPUFLIGHT_LOG_COUNTS];
	struct cpuflight_counts *record;
	u64 end;

	record = c->desc->counts.kind ? cf_log_reserve(log, sizeof(*record), &end) : NULL;
	if (record) {
		*record = c->desc->counts;
		cf_log_commit(log, end);
	}
	/* The CPU may have been to user mode and back meanwhile. */
	c->at_entry.known = 0;
	cf_counts_begin(c);
}

/**
 * cf_counts_note_entry() - begin to count a visit to the kernel
 * @c: the CPU
 *
 * Context: See above.
 */
void cf_counts_note_entry(struct cf_cpu *c)
{
	c->at_entry.known = 0;
	counts_read(c, &c->at_entry);
}

/**
 * cf_counts_log_entry() - log the counts of a visit to the kernel, if its start was seen
 * @c: the CPU
 *
 * Context: See above.
 */
void cf_counts_log_entry(struct cf_cpu *c)
{
	if (c->at_entry.known)
		counts_log(c, &c->at_entry, cf_clock(), CPUFLIGHT_COUNTS_ENTRY);
	c->at_entry.known = 0;
}
