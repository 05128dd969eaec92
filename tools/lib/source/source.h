/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Where captures come from. Whether or not these succeed, the caller frees the capture. */
#ifndef CF_SOURCE_SOURCE_H
#define CF_SOURCE_SOURCE_H

#include <limits.h>

#include "capture/capture.h"
#include "dump/memory.h"

#define CF_DEBUGFS	"/sys/kernel/debug/cpuflight"
#define CF_KEPT_CODE	"/var/lib/cpuflight"

/*
 * A vmcore, a capture or a console log, told apart by content; with no @path, the running
 * kernel. It may be compressed, and "-" is the standard input.
 * One without code gets it from the file or directory @code_path, or else from the
 * running kernel or CF_KEPT_CODE.
 * With @incident it is the kernel's incident that is read, not its last moments.
 */
int cf_source_open(struct cf_capture *capture, const char *path, const char *code_path,
		   bool incident);

/* The same, for a dump that somebody else reads */
int cf_source_open_memory(struct cf_capture *capture, const struct cf_memory *memory,
			  const char *code_path, bool incident);

/* The running kernel, interrupting no CPU but these */
int cf_source_open_cpus(struct cf_capture *capture, const struct cf_cpu_set *cpus,
			const char *code_path);

/* Its code alone, fit for traces that are older or newer. No CPU is interrupted. */
int cf_source_copy_code(struct cf_capture *capture);

/* If *@path is a directory, makes it the path of the dump in that, which is kept in @found. */
int cf_look_in_directory(const char **path, char found[PATH_MAX]);

/* Whether it begins as a dump does, compressed or not, or -1 */
int cf_file_is_dump(const char *path);

bool cf_machine_has_trace_hardware(void);
bool cf_machine_has_isolated_cpus(void);

/* Fails unless the module is loaded, and its files can be read. */
int cf_check_loaded(void);

#endif
