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

/**
 * cf_error() - say why the last function failed
 *
 * Return: this thread's message, which lasts until its next failure.
 */
const char *cf_error(void);

/**
 * cf_error_set() - set this thread's message
 * @format: as for printf()
 * @...: its arguments
 */
__printf(1, 2) void cf_error_set(const char *format, ...);

/**
 * cf_error_prefix() - put the place of a failure before this thread's message
 * @format: as for printf()
 * @...: its arguments
 */
__printf(1, 2) void cf_error_prefix(const char *format, ...);

/*
 * Much code takes a failure for damage, and goes on without the part. Want of memory must not
 * pass for that, so it is remembered for all threads, and the job's owner asks at the end.
 * A cf_fail() whose %m stands for ENOMEM counts too.
 */
#define cf_no_memory()		(cf_note_no_memory(), -1)

/**
 * cf_note_no_memory() - fail for want of memory, and remember that for all threads
 */
void cf_note_no_memory(void);

/**
 * cf_check_memory() - ask whether any thread has lacked memory in this job
 *
 * Return: 0, or -1 if one has.
 */
int cf_check_memory(void);

/**
 * cf_end_job() - end a job, and forget any want of memory so that the next can begin
 * @err: the job's result
 *
 * Return: @err, or -1 if memory was lacking.
 */
int cf_end_job(int err);

/**
 * cf_warn() - print one line of ASCII about damage that costs part of the result
 * @format: as for printf(). Nothing is printed in a job that has run out of memory.
 * @...: its arguments, which may hold any bytes
 */
__printf(1, 2) void cf_warn(const char *format, ...);

/**
 * cf_warn_only_once() - from now on give no warning twice, as work that is begun again would
 */
void cf_warn_only_once(void);

#endif
