// SPDX-License-Identifier: GPL-2.0-or-later
#include <stdio.h>

#include "capture/clock.h"
#include "capture/klog.h"

/* No report takes longer to print. */
#define REPORT_NS	(2 * NS_PER_SECOND)

/* Such as "[   12.345678][  T150] " */
static void parse_prefix(struct cf_klog_line *line)
{
	char start[64] = "", caller[16];
	int length = 0, more = 0;
	u64 seconds, us;

	memcpy(start, line->whole.data, min_u64(line->whole.size, sizeof(start) - 1));
	/* NOLINTNEXTLINE(cert-err34-c): the widths keep the numbers in range */
	line->has_time = sscanf(start, "[ %10llu.%6llu]%n", &seconds, &us, &length) == 2 && length;
	line->ns = line->has_time ? seconds * NS_PER_SECOND + us * 1000 : 0;
	if (sscanf(start + length, "[ %15[CT0-9]]%n", caller, &more) == 1)
		length += more;
	length += length && start[length] == ' ';
	line->text = (struct cf_span) { line->whole.data + length, line->whole.size - length };
}

bool cf_klog_next(const struct cf_bytes *log, struct cf_klog_line *line)
{
	size_t at = line->whole.data ? line->whole.data - log->data + line->whole.size + 1 : 0;
	const u8 *end;

	if (at >= log->count)
		return false;
	end = memchr(log->data + at, '\n', log->count - at) ?: log->data + log->count;
	line->whole = (struct cf_span) { log->data + at, end - log->data - at };
	parse_prefix(line);
	return true;
}

u64 cf_klog_time_of(const struct cf_capture *capture, const struct cpuflight_trigger *trigger)
{
	u64 ns = trigger->log_ns;

	return ns || !trigger->time || cf_time_to_log(capture, trigger->time, &ns) ?
	       trigger->log_ns : ns;
}

void cf_klog_end_at_incident(struct cf_capture *capture)
{
	u64 ns = cf_klog_time_of(capture, &capture->trigger);
	struct cf_klog_line line = {};

	while (ns && cf_is_incident(&capture->trigger) && cf_klog_next(&capture->log, &line)) {
		if (line.ns > ns + REPORT_NS)
			capture->log.count = line.whole.data - capture->log.data;
	}
}

static bool begins_with(struct cf_span text, struct cf_span start)
{
	return text.size >= start.size && !memcmp(text.data, start.data, start.size);
}

/* BUG() says where it is before it becomes an oops, whose own line says little. */
struct cf_klog_line cf_klog_quote(const struct cf_capture *capture)
{
	static const char bug[] = "kernel BUG at ";
	const struct cpuflight_trigger *trigger = &capture->trigger;
	struct cf_span message = {
		(const u8 *)trigger->message, strnlen(trigger->message, sizeof(trigger->message)),
	};
	const u8 *newline = memchr(message.data, '\n', message.size);
	struct cf_klog_line quote = { .has_time = true, .ns = trigger->log_ns };
	struct cf_klog_line line = {}, last = {};
	u64 heard = trigger->log_ns, nearest = REPORT_NS;

	if (newline)
		message.size = newline - message.data;
	quote.text = message;
	for (; message.size && cf_klog_next(&capture->log, &line); last = line) {
		u64 distance = max_u64(heard, line.ns) - min_u64(heard, line.ns);

		if (!line.has_time || distance > nearest || !begins_with(line.text, message))
			continue;
		nearest = distance;
		quote = trigger->cause == CPUFLIGHT_CAUSE_OOPS &&
			begins_with(last.text, (struct cf_span) { (const u8 *)bug, strlen(bug) }) ?
			last : line;
	}
	return quote;
}
