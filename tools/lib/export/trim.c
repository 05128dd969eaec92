// SPDX-License-Identifier: GPL-2.0-or-later
/* To a decoder, a trace that is cut here is a smaller ring that has wrapped. */
#include <stdlib.h>

#include "export/trim.h"
#include "guest/filter.h"
#include "packet/wrap-scan.h"

/* Times count from the fault, and the freeze follows that by up to 16 KB. */
#define AFTERMATH	(16 * KIB)

/* An Intel PT timestamp lacks the top byte. */
static bool is_before(u64 time, u64 other)
{
	return (s64)((time - other) << 8) < 0;
}

/* 0 if the segment has none */
static u64 last_time_in(const struct cpuflight_cpu *cpu, struct cf_span bytes, size_t start)
{
	struct cf_span segment = { bytes.data + start, cf_segment_end(cpu, bytes, start) - start };

	segment.size = cf_find_hole(segment);
	return cf_scan_for_wrap(cpu, segment).last_time;
}

int cf_trim_trace(void *context, const struct cf_stream *stream, const struct cpuflight_cpu *cpu,
		  struct cf_span bytes, struct cf_bytes *result)
{
	struct cf_trim *trim = context;
	size_t first, at = 0;
	u64 end = 0;
	int err = 0;

	DECLARE_VEC(starts, size_t) = {};

	if (stream->desc.state != CPUFLIGHT_STREAM_STOPPED) {
		if (!trim->has_warned)
			cf_warn("a ring that was never stopped has no known end, and is saved whole");
		trim->has_warned = true;
		return 0;
	}
	while (!err && (at = cf_segment_end(cpu, bytes, at)) < bytes.size)
		err = vec_append(&starts, &at, 1);

	/* Back to a segment that ends early enough */
	for (first = starts.count; first; first--) {
		u64 time = last_time_in(cpu, bytes, starts.data[first - 1]);

		if (time && end && is_before(time + min_u64(trim->ticks, BIT(54)), end))
			break;
		if (!end && first < starts.count && starts.data[first] + AFTERMATH <= bytes.size)
			end = time;
	}
	if (!err && first > 1)
		trim->since[cpu->cpu] = last_time_in(cpu, bytes, starts.data[first - 2]);
	at = first ? starts.data[first - 1] : 0;
	free(starts.data);
	return err ?: at ? vec_append(result, bytes.data + at, bytes.size - at) ?: 1 : 0;
}

static u64 record_time(const struct cf_log *log, int kind, size_t index)
{
	return *(const u64 *)((u8 *)cf_log_record(log, kind, index) +
			      cf_log_kinds[kind].time_offset);
}

static int trim_log(struct cf_log *log, int kind, u64 since)
{
	size_t lead_in = cf_log_kinds[kind].lead_in, first = 0;
	struct cf_log kept;

	while (first + lead_in < log->records.count &&
	       is_before(record_time(log, kind, first + lead_in), since))
		first++;
	if (!first)
		return 0;
	if (cf_log_copy(&kept, log, kind, first))
		return -1;
	vec_free(&log->records);
	*log = kept;
	return 0;
}

int cf_trim_logs(const struct cf_trim *trim, struct cf_cpu *cpu)
{
	u64 since = trim->since[cpu->desc.cpu];

	for_each_log_kind(kind) {
		if (since && trim_log(&cpu->logs[kind], kind, since))
			return -1;
	}
	return 0;
}
