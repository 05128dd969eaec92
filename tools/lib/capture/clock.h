/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Converts between the trace's clock, nanoseconds and the kernel log's clock. */
#ifndef CF_CAPTURE_CLOCK_H
#define CF_CAPTURE_CLOCK_H

#include "capture/capture.h"

/**
 * cf_ticks_in() - convert nanoseconds to ticks of the trace's clock
 * @capture: the capture
 * @ns: a duration
 *
 * Return: the ticks, or 0 if the clock's rate is not known.
 */
u64 cf_ticks_in(const struct cf_capture *capture, u64 ns);

/**
 * cf_time_to_log() - convert a time of the trace to one of the kernel log
 * @capture: the capture
 * @time: in ticks
 * @ns: gets the result
 *
 * Return: 0, or -1 if no CPU has related the two clocks.
 */
int cf_time_to_log(const struct cf_capture *capture, u64 time, u64 *ns);

/**
 * cf_time_from_log() - convert a time of the kernel log to one of the trace
 * @capture: the capture
 * @ns: in nanoseconds
 * @time: gets the result
 *
 * Return: 0, or -1 if no CPU has related the two clocks.
 */
int cf_time_from_log(const struct cf_capture *capture, u64 ns, u64 *time);

#endif
