// SPDX-License-Identifier: GPL-2.0-or-later
#include <stdlib.h>

#include "base/progress.h"
#include "decode/protocols.h"
#include "recording/onset.h"
#include "types/types.h"

/* Then the last that any CPU did is the nearest that we come to the reset. */
static bool was_reset(const struct cf_capture *capture)
{
	return capture->trigger.cause == CPUFLIGHT_CAUSE_RESET;
}

static void close_history(struct cf_history *history)
{
	cf_onset_close(history);
	cf_trace_close(&history->trace);
}

static int add_cpu(struct cf_recording *recording, const struct cf_cpu *cpu, bool chosen)
{
	const struct cf_capture *capture = recording->capture;
	struct cf_history history = { .timeslices = recording->timeslices };
	int err = cf_trace_open(&history.trace, &recording->decoding, cpu) ?:
		  cf_find_ending(&history.trace, &history.ending);

	recording->decoding.needs_more |= err && history.trace.stream->is_tail_only;

	/* Whatever the last of the trace looks like, the CPU went on. */
	if (!err && cf_end_is_lost(&history.trace)) {
		history.ending.place = UINT64_MAX;
		history.ending.exact = false;
	}
	if (!err && ((cf_is_culprit(capture, cpu) && history.ending.exact) ||
		     !recording->zero_time ||
		     (was_reset(capture) && history.ending.time > recording->zero_time)))
		recording->zero_time = history.ending.time;

	if (!err && chosen)
		err = cf_onset_open(&history) ?: vec_append(&recording->cpus, &history, 1);
	if (err || !chosen)
		close_history(&history);
	return err;
}

/* A CPU that cannot be decoded does not cost the others. If none can be, that is the error. */
int cf_recording_open(struct cf_recording *recording, const struct cf_capture *capture,
		      const struct cf_cpu_set *cpus, enum cf_decoder decoder)
{
	char cause[CF_ERROR_SIZE];
	u32 failures = 0, first = 0;

	*recording = (struct cf_recording) {
		.capture = capture, .zero_time = capture->trigger.time,
	};
	if (!capture->cpus.count)
		return cf_fail("no recording found: the capture holds only code");
	recording->sequel = cf_alloc(1, sizeof(*recording->sequel));
	recording->replays = cf_alloc(1, sizeof(*recording->replays));
	if (!recording->sequel || !recording->replays ||
	    cf_decoding_open(&recording->decoding, capture, decoder))
		return -1;
	recording->types = cf_types_new(&recording->decoding.functions, NULL);
	if (!recording->types)
		return -1;
	/* A thread's stack is handed on by way of the scheduler's frame, which a filter hides. */
	if (!cf_is_filtered(capture)) {
		recording->timeslices = cf_timeslices_new(&recording->decoding);
		if (!recording->timeslices)
			return -1;
	}

	/* Times must not depend on which CPUs are chosen, so the culprit is always read. */
	vec_for_each(cpu, &capture->cpus) {
		bool chosen = cpus->has[cpu->desc.cpu];

		if ((chosen || cf_is_culprit(capture, cpu) || was_reset(capture)) &&
		    add_cpu(recording, cpu, chosen) && !failures++) {
			first = cpu->desc.cpu;
			snprintf(cause, sizeof(cause), "%s", cf_error());
		}
		if (recording->decoding.needs_more)
			return -1;
	}

	if (failures && !recording->cpus.count)
		return cf_fail("%s", cause);
	if (failures)
		cf_warn("going on without CPU %u: %s", first, cause);
	if (failures > 1)
		cf_warn("going on without %u more CPUs that cannot be decoded", failures - 1);
	return 0;
}

void cf_recording_close(struct cf_recording *recording)
{
	vec_for_each(history, &recording->cpus)
		close_history(history);
	free(recording->cpus.data);
	cf_timeslices_free(recording->timeslices);
	if (recording->replays && recording->replays->data)
		recording->replays->free(recording->replays->data);
	free(recording->replays);
	cf_types_free(recording->types);
	cf_decoding_close(&recording->decoding);
	if (recording->sequel)
		cf_capture_free(recording->sequel);
	free(recording->sequel);
}

void cf_recording_expect_decoding(const struct cf_recording *recording)
{
	u64 bytes = 0;

	vec_for_each(history, &recording->cpus)
		bytes += history->trace.bytes.size;
	cf_progress_begin("Decoding", bytes);
}

int cf_recording_check_clock(const struct cf_recording *recording, const char *remedy)
{
	if (!recording->capture->system.clock_hz)
		return cf_fail("this trace's clock has no known rate: %s", remedy);
	vec_for_each(history, &recording->cpus) {
		if (history->trace.foreign_clock)
			return cf_fail("CPU %u's trace has no usable times: %s",
				       history->trace.cpu->desc.cpu, remedy);
	}
	return 0;
}
