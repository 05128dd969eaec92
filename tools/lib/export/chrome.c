// SPDX-License-Identifier: GPL-2.0-or-later
/* A timeline in the Trace Event Format, which is JSON: a process for each CPU, with its threads. */
#include "export/timeline.h"
#include "view/json/writer.h"

static int chrome_begin(struct cf_timeline_writer *writer)
{
	/* A viewer's numbers are too short for nanoseconds since boot, so those are given once. */
	fputs("{\"displayTimeUnit\":\"ns\",\"traceEvents\":[\n", writer->out);
	fputs("{\"ph\":\"M\",\"pid\":0,\"tid\":0,\"name\":\"cpuflight\",\"args\":{", writer->out);
	if (writer->has_log_time)
		fprintf(writer->out, "\"log_time\":\"%llu.%09llu\"", writer->log_ns / NS_PER_SECOND,
			writer->log_ns % NS_PER_SECOND);
	fputs("}}", writer->out);
	return 0;
}

static int chrome_end(struct cf_timeline_writer *writer)
{
	fputs("\n]}\n", writer->out);
	return 0;
}

static void begin_event(struct cf_json *json, struct cf_timeline_writer *writer, const char *phase)
{
	cf_json_start(json, writer->out, ",\n");
	cf_json_string(json, "ph", phase);
}

static void add_track(struct cf_json *json, struct cf_timeline_writer *writer, u32 track)
{
	cf_json_unsigned(json, "pid", writer->cpu + 1);
	cf_json_unsigned(json, "tid", track);
}

static int end_event(struct cf_json *json)
{
	cf_json_finish(json, "");
	return ferror_unlocked(json->out) ? cf_fail("%m") : 0;
}

static int end_timed_event(struct cf_json *json, struct cf_timeline_writer *writer, u32 track,
			   u64 ns, const char *name)
{
	add_track(json, writer, track);
	cf_json_thousandths(json, "ts", ns);
	cf_json_string(json, "name", name);
	return end_event(json);
}

static int chrome_name_track(struct cf_timeline_writer *writer, u32 track, const char *name)
{
	struct cf_json json;

	begin_event(&json, writer, "M");
	add_track(&json, writer, track);
	cf_json_string(&json, "name", track == CF_CPU_TRACK ? "process_name" : "thread_name");
	cf_json_open_object(&json, "args");
	cf_json_string(&json, "name", name);
	cf_json_close_object(&json);
	return end_event(&json);
}

static int chrome_edge(struct cf_timeline_writer *writer, u32 track, u64 ns, const char *name,
		       bool begins)
{
	struct cf_json json;

	begin_event(&json, writer, begins ? "B" : "E");
	return end_timed_event(&json, writer, track, ns, name);
}

static int chrome_mark(struct cf_timeline_writer *writer, u32 track, u64 ns, const char *name)
{
	struct cf_json json;

	begin_event(&json, writer, "i");
	cf_json_string(&json, "s", "g");
	return end_timed_event(&json, writer, track, ns, name);
}

/* Counters belong to a process, so those of its threads are told apart by an ID. */
static int chrome_sample(struct cf_timeline_writer *writer, u32 track, u64 ns, const char *name,
			 u64 value)
{
	struct cf_json json;
	char id[16];

	begin_event(&json, writer, "C");
	snprintf(id, sizeof(id), "%u", track);
	if (track != CF_CPU_TRACK)
		cf_json_string(&json, "id", id);
	cf_json_open_object(&json, "args");
	cf_json_unsigned(&json, "value", value);
	cf_json_close_object(&json);
	return end_timed_event(&json, writer, track, ns, name);
}

const struct cf_timeline_format cf_timeline_chrome = {
	.expansion	= 32,
	.begin		= chrome_begin,
	.end		= chrome_end,
	.name_track	= chrome_name_track,
	.edge		= chrome_edge,
	.mark		= chrome_mark,
	.sample		= chrome_sample,
};
