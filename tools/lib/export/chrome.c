// SPDX-License-Identifier: GPL-2.0-or-later
/* A timeline in the Trace Event Format, which is JSON: a process for each CPU, with its threads. */
#include <json-c/json_object.h>

#include "export/timeline.h"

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

/* The last member of an event, and then @close */
static int write_name(FILE *out, const char *name, const char *close)
{
	struct json_object *string = json_object_new_string(name);
	const char *quoted = string ? json_object_to_json_string(string) : NULL;

	if (quoted)
		fprintf(out, "\"name\":%s%s", quoted, close);
	json_object_put(string);
	return !quoted ? cf_no_memory() : ferror(out) ? cf_fail("%m") : 0;
}

static int chrome_name_track(struct cf_timeline_writer *writer, u32 track, const char *name)
{
	fprintf(writer->out,
		",\n{\"ph\":\"M\",\"pid\":%u,\"tid\":%u,\"name\":\"%s_name\",\"args\":{",
		writer->cpu + 1, track, track == CF_CPU_TRACK ? "process" : "thread");
	return write_name(writer->out, name, "}}");
}

/* @members are the event's others, in JSON. */
static int write_event(struct cf_timeline_writer *writer, u32 track, u64 ns, const char *name,
		       const char *members)
{
	fprintf(writer->out, ",\n{%s,\"pid\":%u,\"tid\":%u,\"ts\":%llu.%03llu,", members,
		writer->cpu + 1, track, ns / 1000, ns % 1000);
	return write_name(writer->out, name, "}");
}

static int chrome_edge(struct cf_timeline_writer *writer, u32 track, u64 ns, const char *name,
		       bool begins)
{
	return write_event(writer, track, ns, name, begins ? "\"ph\":\"B\"" : "\"ph\":\"E\"");
}

static int chrome_mark(struct cf_timeline_writer *writer, u32 track, u64 ns, const char *name)
{
	return write_event(writer, track, ns, name, "\"ph\":\"i\",\"s\":\"g\"");
}

/* Counters belong to a process, so those of its threads are told apart by an ID. */
static int chrome_sample(struct cf_timeline_writer *writer, u32 track, u64 ns, const char *name,
			 u64 value)
{
	char id[32] = "", members[96];

	if (track != CF_CPU_TRACK)
		snprintf(id, sizeof(id), ",\"id\":\"%u\"", track);
	snprintf(members, sizeof(members), "\"ph\":\"C\"%s,\"args\":{\"value\":%llu}", id, value);
	return write_event(writer, track, ns, name, members);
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
