// SPDX-License-Identifier: GPL-2.0-or-later
#include <stdlib.h>

#include "base/jobs.h"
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

/* One of the capture's CPUs, while it is opened */
struct candidate {
	struct cf_history history;
	bool is_open;
	char cause[CF_ERROR_SIZE];	/* if that has failed */
};

struct opening {
	struct cf_recording *recording;
	const struct cf_cpu_set *chosen;
	struct candidate *candidates;
	u32 failures;
	size_t first_failure;
};

static int open_cpu(void *context, struct cf_job *job)
{
	const struct opening *opening = context;
	struct cf_recording *recording = opening->recording;
	const struct cf_capture *capture = recording->capture;
	const struct cf_cpu *cpu = &capture->cpus.data[job->index];
	struct candidate *candidate = &opening->candidates[job->index];
	struct cf_history *history = &candidate->history;

	/* Times must not depend on which CPUs are chosen, so the culprit is always read. */
	if (!opening->chosen->has[cpu->desc.cpu] && !cf_is_culprit(capture, cpu) &&
	    !was_reset(capture))
		return 0;

	history->timeslices = recording->timeslices;
	if (cf_trace_open(&history->trace, &recording->decoding, cpu) ||
	    cf_find_ending(&history->trace, &history->ending)) {
		snprintf(candidate->cause, sizeof(candidate->cause), "%s", cf_error());
		if (!history->trace.stream->is_tail_only)
			return 0;
		recording->decoding.needs_more = true;
		return -1;
	}
	candidate->is_open = true;

	/* Whatever the last of the trace looks like, the CPU went on. */
	if (cf_end_is_lost(&history->trace)) {
		history->ending.place = UINT64_MAX;
		history->ending.exact = false;
	}
	return 0;
}

static void note_zero_time(struct cf_recording *recording, const struct cf_history *history)
{
	const struct cf_capture *capture = recording->capture;

	if ((cf_is_culprit(capture, history->trace.cpu) && history->ending.exact) ||
	    !recording->zero_time ||
	    (was_reset(capture) && history->ending.time > recording->zero_time))
		recording->zero_time = history->ending.time;
}

static int add_cpu(void *context, size_t index)
{
	struct opening *opening = context;
	struct cf_recording *recording = opening->recording;
	struct candidate *candidate = &opening->candidates[index];
	struct cf_history *history = &candidate->history;

	if (candidate->is_open)
		note_zero_time(recording, history);
	if (candidate->is_open && opening->chosen->has[history->trace.cpu->desc.cpu]) {
		if (!cf_onset_open(history) && !vec_append(&recording->cpus, history, 1)) {
			cf_timeslices_lend(recording->timeslices, &history->trace);
			return 0;
		}
		snprintf(candidate->cause, sizeof(candidate->cause), "%s", cf_error());
	}
	if (*candidate->cause && !opening->failures++)
		opening->first_failure = index;
	close_history(history);
	return 0;
}

static int report_failures(const struct opening *opening)
{
	const struct cf_recording *recording = opening->recording;
	const char *cause = opening->candidates[opening->first_failure].cause;

	if (opening->failures && (!recording->cpus.count || recording->decoding.needs_more))
		return cf_fail("%s", cause);
	if (opening->failures)
		cf_warn("going on without CPU %u: %s",
			recording->capture->cpus.data[opening->first_failure].desc.cpu, cause);
	if (opening->failures > 1)
		cf_warn("going on without %u more CPUs that cannot be decoded",
			opening->failures - 1);
	return 0;
}

/* A ring that was never stopped is copied whole, so each thread would hold one. */
static bool needs_large_copies(const struct cf_capture *capture)
{
	u64 bytes = 0;

	vec_for_each(stream, &capture->streams)
		bytes += stream->desc.state == CPUFLIGHT_STREAM_STOPPED ? 0 : stream->trace.count;
	return bytes > CF_HEAP_SHARE;
}

static int open_cpus(struct cf_recording *recording, const struct cf_cpu_set *chosen)
{
	size_t count = recording->capture->cpus.count;
	struct opening opening = { recording, chosen, cf_alloc(count, sizeof(struct candidate)) };
	const struct cf_jobs jobs = {
		count, open_cpu, add_cpu, &opening,
		.is_serial = !recording->decoding.is_fast || needs_large_copies(recording->capture),
	};
	int err = opening.candidates ? cf_run_jobs(&jobs) ?: report_failures(&opening) : -1;

	free(opening.candidates);
	return err;
}

/* A CPU that cannot be decoded does not cost the others. If none can be, that is the error. */
int cf_recording_open(struct cf_recording *recording, const struct cf_capture *capture,
		      const struct cf_cpu_set *cpus, enum cf_decoder decoder)
{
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
	return open_cpus(recording, cpus);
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
