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
	struct cf_timeslices *timeslices;	/* the recording's */
};

struct cf_recording {
	const struct cf_capture *capture;
	struct cf_decoding decoding;
	struct cf_timeslices *timeslices;
	DECLARE_VEC(cpus, struct cf_history);	/* the chosen ones, in order */
	u64 zero_time;			/* the fault, the panic or the snapshot */
};

/* The caller calls cf_recording_close() after a failure too. */
int cf_recording_open(struct cf_recording *recording, const struct cf_capture *capture,
		      const struct cf_cpu_set *cpus, enum cf_decoder decoder);
void cf_recording_close(struct cf_recording *recording);

/* Tells the progress meter that all of it is about to be decoded. */
void cf_recording_expect_decoding(const struct cf_recording *recording);

/* Fails, with the @remedy, unless the traces' times can be had in seconds. */
int cf_recording_check_clock(const struct cf_recording *recording, const char *remedy);

#endif
