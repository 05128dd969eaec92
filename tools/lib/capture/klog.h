/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The kernel log in a capture, which is text. */
#ifndef CF_CAPTURE_KLOG_H
#define CF_CAPTURE_KLOG_H

#include "capture/capture.h"

struct cf_klog_line {
	struct cf_span whole;		/* without its end */
	struct cf_span text;		/* what follows its time and its caller */
	bool has_time;
	u64 ns;
};

/**
 * cf_klog_next() - step to a log's next line
 * @log: the log
 * @line: the last line, or all zeros at first
 *
 * Return: false after the last line.
 */
bool cf_klog_next(const struct cf_bytes *log, struct cf_klog_line *line);

/**
 * cf_klog_time_of() - find when an event was, on the log's clock
 * @capture: with the CPUs' records
 * @trigger: describes the event
 *
 * Return: the nanoseconds, or 0 if they are not known.
 */
u64 cf_klog_time_of(const struct cf_capture *capture, const struct cpuflight_trigger *trigger);

/**
 * cf_klog_end_at_incident() - drop what was logged well after an incident
 * @capture: any capture, with a log that was read at a later time
 */
void cf_klog_end_at_incident(struct cf_capture *capture);

/**
 * cf_klog_quote() - find the line in which the kernel says what the trouble is
 * @capture: the capture
 *
 * Return: the line; or else as much of it as the trigger has, which may be nothing.
 */
struct cf_klog_line cf_klog_quote(const struct cf_capture *capture);

#endif
