/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Converts between the trace's clock, nanoseconds and the kernel log's clock. */
#ifndef CF_CAPTURE_CLOCK_H
#define CF_CAPTURE_CLOCK_H

#include "capture/capture.h"

u64 cf_ticks_in(const struct cf_capture *capture, u64 ns);

/* Between our times and the kernel log's nanoseconds. Each fails if no CPU has related them. */
int cf_time_to_log(const struct cf_capture *capture, u64 time, u64 *ns);
int cf_time_from_log(const struct cf_capture *capture, u64 ns, u64 *time);

#endif
