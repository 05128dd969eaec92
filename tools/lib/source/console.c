// SPDX-License-Identifier: GPL-2.0-or-later
/* Makes a capture of the lines that a panic has left in a console log. */
#include <stdlib.h>

#include "source/console-lines.h"
#include "source/parts.h"

#define MAX_LOG_SIZE	(256 * MIB)
#define MAX_RECORDINGS	256
#define MAX_LINES	999

enum line_state { MISSING, FOUND, CONTRADICTED };

/* The lines of one kind */
struct lines {
	u32 total;
	u8 states[MAX_LINES];
	u8 data[MAX_LINES][CPUFLIGHT_CONSOLE_DATA];
};

struct recording {
	u8 id[4];
	struct lines description, trace;
};

struct scan {
	DECLARE_VEC(recordings, struct recording);
	size_t last;			/* that had a line */
	struct cf_line_finder finder;
};

static struct recording *recording_of(struct scan *scan, const u8 *id)
{
	struct recording *added;

	for (scan->last = 0; scan->last < scan->recordings.count; scan->last++) {
		if (!memcmp(scan->recordings.data[scan->last].id, id, sizeof(added->id)))
			return &scan->recordings.data[scan->last];
	}
	if (scan->recordings.count == MAX_RECORDINGS) {
		cf_error_set("the log is past the limit of %d panics: cut it short",
			     MAX_RECORDINGS);
		return NULL;
	}
	added = vec_grow(&scan->recordings, 1);
	if (added)
		memcpy(added->id, id, sizeof(added->id));
	return added;
}

static int add_line(void *context, const struct cpuflight_console_line *found)
{
	struct cpuflight_console_line line = *found;
	struct scan *scan = context;
	struct recording *recording;
	struct lines *lines;

	if (line.kind != CPUFLIGHT_CONSOLE_DESCRIPTION && line.kind != CPUFLIGHT_CONSOLE_TRACE)
		return 0;
	recording = recording_of(scan, line.id);
	if (!recording)
		return -1;

	lines = line.kind == CPUFLIGHT_CONSOLE_TRACE ? &recording->trace : &recording->description;
	if (lines->total && lines->total != line.total)
		return cf_fail("damaged: lines of two panics have the same ID");
	lines->total = line.total;
	if (lines->states[line.number] == MISSING) {
		lines->states[line.number] = FOUND;
		memcpy(lines->data[line.number], line.data, sizeof(line.data));
	} else if (memcmp(lines->data[line.number], line.data, sizeof(line.data)) != 0) {
		lines->states[line.number] = CONTRADICTED;
		memset(lines->data[line.number], 0, sizeof(line.data));
	}
	return 0;
}

static int scan_file(struct scan *scan, const struct cf_console *log)
{
	u64 total = log->least_size > MAX_LOG_SIZE ? log->least_size : 0;
	u8 text[64 * KIB];

	if (cf_find_lines(&scan->finder, log->start, log->start_size))
		return -1;
	for (size_t size; (size = fread(text, 1, sizeof(text), log->file)); total += size) {
		if (total >= MAX_LOG_SIZE)
			return cf_fail("neither a vmcore nor a cpuflight capture, and past the limit of %llu MiB for a console log",
				       MAX_LOG_SIZE / MIB);
		if (cf_find_lines(&scan->finder, text, size))
			return -1;
	}
	if (ferror(log->file))
		return cf_fail("%m");
	if (cf_find_last_lines(&scan->finder))
		return -1;
	if (!scan->recordings.count && scan->finder.bad_lines)
		return cf_fail("damaged: none of cpuflight's lines in this log has its checksum");
	if (!scan->recordings.count)
		return cf_fail("neither a vmcore nor a cpuflight capture, nor a log with the lines of console_bytes");
	return 0;
}

static u32 count_lost(const struct lines *lines)
{
	u32 lost = 0;

	for (u32 i = 0; i < lines->total; i++)
		lost += lines->states[i] != FOUND;
	return lost;
}

/* A line that is lost leaves zeros, and so a chunk without its checksum. */
static int read_description(struct cf_capture *capture, struct lines *lines)
{
	struct cpuflight_capture_header header = { .version = CPUFLIGHT_CAPTURE_VERSION };
	size_t size = (size_t)lines->total * CPUFLIGHT_CONSOLE_DATA;
	FILE *file;
	int err;

	if (!size)
		return cf_fail("the log has lost all of the lines that describe the trace");
	if (count_lost(lines))
		cf_warn("the log has lost %u of the %u lines that describe the trace",
			count_lost(lines), lines->total);
	if (lines->states[0] == FOUND)
		memcpy(&header, lines->data, sizeof(header));

	file = fmemopen((u8 *)lines->data + sizeof(header), size - sizeof(header), "r");
	if (!file)
		return cf_no_memory();
	capture->tail_budget = 0;
	capture->purpose = CF_READ_RECORDING;
	err = cf_capture_read(capture, &header, file, MIB);
	fclose(file);
	return err;
}

static int read_trace(struct cf_capture *capture, const struct lines *lines)
{
	struct cf_stream *stream;
	int err = 0;

	if (!capture->cpus.count)
		return cf_fail("damaged: the log's lines describe no CPU");
	stream = cf_capture_stream(capture, capture->cpus.data->desc.stream);
	cf_stream_free(stream);
	if (!lines->total)
		cf_warn("the log has lost all of the lines of trace");
	else if (count_lost(lines))
		cf_warn("the log has lost %u of the %u lines of trace", count_lost(lines),
			lines->total);

	for (u32 i = 0; !err && i < max_u64(lines->total, 1); i++)
		err = lines->states[i] == FOUND ?
		      vec_append(&stream->trace, lines->data[i], CPUFLIGHT_CONSOLE_DATA) :
		      cf_mark_trace_lost(stream);
	return err;
}

static void warn_of_others(const struct scan *scan, bool by_code)
{
	vec_for_each(recording, &scan->recordings) {
		const u8 *id = recording->id;

		if (recording != &scan->recordings.data[scan->last])
			cf_warn("this is the log's last panic%s; for another, give only the lines that have %02x%02x%02x%02x",
				by_code ? " with code" : "", id[0], id[1], id[2], id[3]);
	}
}

static bool is_of_boot(const struct recording *recording, const struct cf_boot *boot)
{
	const struct lines *lines = &recording->description;

	return memmem(lines->data, lines->total * sizeof(*lines->data), boot->id, sizeof(boot->id));
}

/* The last panic, or the last of those whose code we have been given */
static int choose_panic(struct scan *scan, const char *code_path)
{
	struct cf_boots boots = {};
	bool has_code = false;
	int err = code_path && scan->recordings.count > 1 ? cf_list_boots(code_path, &boots) : 0;

	vec_for_each(recording, &scan->recordings) {
		vec_for_each(boot, &boots) {
			if (is_of_boot(recording, boot)) {
				scan->last = recording - scan->recordings.data;
				has_code = true;
			}
		}
	}
	if (!err && (!has_code || boots.count > 1))
		warn_of_others(scan, has_code);
	free(boots.data);
	return err;
}

int cf_console_read(struct cf_capture *capture, const struct cf_console *log)
{
	struct scan scan = { .finder = { add_line, &scan } };
	int err = scan_file(&scan, log) ?: choose_panic(&scan, log->code_path);

	if (!err) {
		struct recording *chosen = &scan.recordings.data[scan.last];

		err = read_description(capture, &chosen->description) ?:
		      read_trace(capture, &chosen->trace);
	}
	free(scan.recordings.data);
	return err;
}
