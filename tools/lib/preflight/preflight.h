/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Whether the running kernel is being recorded, and a crash now would leave a usable trace. */
#ifndef CF_PREFLIGHT_PREFLIGHT_H
#define CF_PREFLIGHT_PREFLIGHT_H

#include "source/source.h"
#include "view/formatter.h"

#define CF_MODULE	"/sys/module/cpuflight"
#define CF_PARAMETERS	CF_MODULE "/parameters"
#define CF_KCORE	"/proc/kcore"

/* Room for a line of any of the kernel's files that we read */
#define CF_LINE_SIZE	4096

/* Findings are printed as they are made. */
struct cf_preflight {
	struct cf_view view;
	unsigned int counts[CF_NR_VERDICTS];
	bool has_other_way;	/* than kdump, to keep the trace of a crash */
	bool no_hardware;
	bool failed;		/* for want of memory: some finding is missing */
};

/**
 * cf_preflight() - run every check, and print the findings
 * @preflight: zeros but for its view. It gets the counts.
 *
 * Return: 0 whatever was found, or -1 if printing fails.
 */
int cf_preflight(struct cf_preflight *preflight);

/* findings.c: the text may hold any bytes */
__printf(3, 4) void cf_found(struct cf_preflight *preflight, struct cf_finding finding,
			     const char *format, ...);
void cf_conclude(struct cf_preflight *preflight);

#define cf_ok(preflight, check, ...) \
	cf_found(preflight, (struct cf_finding) { check, CF_OK }, __VA_ARGS__)
#define cf_not_ok(preflight, check, verdict, remedy, ...) \
	cf_found(preflight, (struct cf_finding) { check, verdict, remedy }, __VA_ARGS__)

/* kernel.c: a file's first line, without its end; a failure leaves errno */
int cf_read_line(const char *path, char line[CF_LINE_SIZE]);
void cf_check_kernel(struct cf_preflight *preflight);

/* recorder.c: returns whether the module's files can be read */
bool cf_check_recorder(struct cf_preflight *preflight);

/* Whether the module that is loaded traces only some modules */
bool cf_recorder_is_filtered(void);

/* history.c and programs.c */
void cf_check_history(struct cf_preflight *preflight);
void cf_check_programs(struct cf_preflight *preflight);

#endif
