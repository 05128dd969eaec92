// SPDX-License-Identifier: GPL-2.0-or-later
#include <stdlib.h>

#include "analysis/recording.h"

static int add_cpu(struct cf_recording *recording, const struct cf_cpu *cpu, bool chosen)
{
	const struct cf_capture *capture = recording->capture;
	struct cf_history *history = vec_grow(&recording->cpus, 1);

	if (!history || cf_trace_open(&history->trace, &recording->decoding, cpu) ||
	    cf_find_ending(&history->trace, &history->ending))
		return -1;

	if ((cf_is_culprit(capture, cpu) && history->ending.exact) || !recording->zero_time)
		recording->zero_time = history->ending.time;
	if (!chosen) {
		cf_trace_close(&history->trace);
		recording->cpus.count--;
	}
	return 0;
}

int cf_recording_open(struct cf_recording *recording, const struct cf_capture *capture,
		      const struct cf_cpu_set *cpus)
{
	*recording = (struct cf_recording) {
		.capture = capture, .zero_time = capture->trigger.time,
	};
	if (cf_decoding_open(&recording->decoding, capture))
		return -1;

	/* Times must not depend on which CPUs are chosen, so the culprit is always read. */
	vec_for_each(cpu, &capture->cpus) {
		bool chosen = cpus->has[cpu->desc.cpu];

		if ((chosen || cf_is_culprit(capture, cpu)) && add_cpu(recording, cpu, chosen))
			return -1;
	}
	return 0;
}

void cf_recording_close(struct cf_recording *recording)
{
	vec_for_each(history, &recording->cpus)
		cf_trace_close(&history->trace);
	free(recording->cpus.at);
	cf_decoding_close(&recording->decoding);
}
