/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A capture made ready for questions: each CPU's trace, and where it ends. */
#ifndef CF_RECORDING_RECORDING_H
#define CF_RECORDING_RECORDING_H

#include "capture/clock.h"
#include "recording/ending.h"
#include "stack/timeslices.h"

struct cf_history {
	struct cf_trace trace;
	struct cf_ending ending;
	struct cf_timeslices *timeslices;	/* the recording's, or NULL */
	struct cf_onset_history *onset;		/* or NULL */
};

/* What a later layer keeps for as long as a recording is open */
struct cf_attachment {
	void *data;
	void (*free)(void *data);
};

struct cf_recording {
	const struct cf_capture *capture;
	struct cf_decoding decoding;
	struct cf_timeslices *timeslices;
	struct cf_capture *sequel;	/* empty until it is needed: see sequel.h */
	struct cf_attachment *replays;	/* what they share */
	struct cf_types *types;		/* from the BTF of its dump alone */
	DECLARE_VEC(cpus, struct cf_history);	/* the chosen ones, in order */
	u64 zero_time;			/* the fault, the panic or the snapshot */
};

/* When a CPU's history ends, or else its trace */
static inline u64 cf_end_of(const struct cf_history *history, bool untrimmed)
{
	return max_u64(history->ending.time, untrimmed ? history->trace.cpu->desc.stop_time : 0);
}

static inline u64 cf_time_minus(u64 time, u64 ticks)
{
	return time - min_u64(time, ticks);
}

/**
 * cf_recording_open() - index the CPUs' traces, and find where each history ends
 * @recording: the caller closes it after a failure too
 * @capture: the capture
 * @cpus: those that are wanted
 * @decoder: our decoders, or the vendors'
 *
 * Return: 0, with a warning of any CPU that cannot be decoded; or -1 if none can be, or if
 * decoding.needs_more is set.
 */
int cf_recording_open(struct cf_recording *recording, const struct cf_capture *capture,
		      const struct cf_cpu_set *cpus, enum cf_decoder decoder);

/**
 * cf_recording_close() - free a recording, but not its capture
 * @recording: the recording
 */
void cf_recording_close(struct cf_recording *recording);

/**
 * cf_recording_expect_decoding() - tell the progress meter that everything is about to be decoded
 * @recording: the recording
 */
void cf_recording_expect_decoding(const struct cf_recording *recording);

/**
 * cf_recording_check_clock() - check that the traces' times can be had in seconds
 * @recording: the recording
 * @remedy: the end of the message
 *
 * Return: 0, or -1 if they cannot.
 */
int cf_recording_check_clock(const struct cf_recording *recording, const char *remedy);

#endif
