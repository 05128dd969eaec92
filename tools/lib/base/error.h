/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Errors and warnings. */
#ifndef CF_BASE_ERROR_H
#define CF_BASE_ERROR_H

#include "base/types.h"

/*
 * A function that fails returns -1 or NULL, and leaves the cause in cf_error().
 * Its callers may say where, and the outermost prints it.
 */
#define cf_fail(...)		(cf_error_set(__VA_ARGS__), -1)
#define cf_fail_in(...)		(cf_error_prefix(__VA_ARGS__), -1)

#define CF_ERROR_SIZE	1024

const char *cf_error(void);
__printf(1, 2) void cf_error_set(const char *format, ...);
__printf(1, 2) void cf_error_prefix(const char *format, ...);

/*
 * Much code takes a failure for damage, and goes on without the part. Want of memory must not
 * pass for that, so it is remembered for all threads, and the job's owner asks at the end.
 * A cf_fail() whose %m stands for ENOMEM counts too.
 */
#define cf_no_memory()		(cf_note_no_memory(), -1)

void cf_note_no_memory(void);
int cf_check_memory(void);

/* Gives @err, or fails for want of memory. It forgets that, so that the next job can begin. */
int cf_end_job(int err);

/*
 * For damage that costs part of the result. It prints one line of ASCII, whatever it is given,
 * or nothing in a job that has run out of memory.
 */
__printf(1, 2) void cf_warn(const char *format, ...);

/* From now on none is given twice, as by work that is begun again. */
void cf_warn_only_once(void);

#endif
