/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Where captures come from. Whether or not these succeed, the caller frees the capture. */
#ifndef CF_SOURCE_SOURCE_H
#define CF_SOURCE_SOURCE_H

#include <limits.h>

#include "capture/capture.h"
#include "dump/memory.h"

#define CF_DEBUGFS	"/sys/kernel/debug/cpuflight"
#define CF_KEPT_CODE	"/var/lib/cpuflight"

/**
 * cf_source_open() - read a vmcore, a capture, a console log or the running kernel
 * @capture: the capture
 * @path: a file, compressed or not, or "-" for the standard input, or NULL for the running kernel
 * @code_path: a file or directory with the code that the source lacks. With NULL, that comes
 *	from the running kernel or CF_KEPT_CODE.
 * @incident: the number of an incident, from 1; or 0 for the last moments
 *
 * Return: 0, with warnings of any damage; or -1 if there is no recording to be read, or no code
 * for it.
 */
int cf_source_open(struct cf_capture *capture, const char *path, const char *code_path,
		   u32 incident);

/**
 * cf_source_open_memory() - read a dump that another program has open
 * @capture: the capture
 * @memory: that program's reader
 * @code_path: a file or directory with the code that the source lacks, or NULL
 * @incident: the number of an incident, from 1; or 0 for the last moments
 *
 * Return: as cf_source_open().
 */
int cf_source_open_memory(struct cf_capture *capture, const struct cf_memory *memory,
			  const char *code_path, u32 incident);

/**
 * cf_source_list_incidents() - read only which incidents a source has
 * @capture: gets the list. A capture of an incident lists that one.
 * @path: as for cf_source_open()
 * @memory: with no @path, a dump that another program has open; or NULL
 *
 * Return: 0, or -1 if there is no recording to be read.
 */
int cf_source_list_incidents(struct cf_capture *capture, const char *path,
			     const struct cf_memory *memory);

/**
 * cf_source_open_cpus() - read the running kernel, and interrupt only some CPUs
 * @capture: the capture
 * @cpus: those
 * @code_path: a file or directory with the code that the source lacks, or NULL
 *
 * Return: as cf_source_open().
 */
int cf_source_open_cpus(struct cf_capture *capture, const struct cf_cpu_set *cpus,
			const char *code_path);

/**
 * cf_source_copy_code() - read the running kernel's code alone, and interrupt no CPU
 * @capture: gets it, fit for traces that are older or newer
 *
 * Return: 0, or -1 if the module is not loaded, /proc/kcore fails, or the code changed too much
 * meanwhile.
 */
int cf_source_copy_code(struct cf_capture *capture);

/**
 * cf_look_in_directory() - find the dump in a crash's directory
 * @path: if it names a directory, it is set to @found
 * @found: gets the dump's path
 *
 * Return: 0, or -1 if the directory holds no dump or several.
 */
int cf_look_in_directory(const char **path, char found[PATH_MAX]);

/**
 * cf_file_is_dump() - ask whether a file begins as a dump does, compressed or not
 * @path: the file
 *
 * Return: 1 or 0, or -1 if it cannot be read.
 */
int cf_file_is_dump(const char *path);

/**
 * cf_machine_has_trace_hardware() - ask whether this machine could record
 *
 * Return: whether it shows Intel PT or CoreSight.
 */
bool cf_machine_has_trace_hardware(void);

/**
 * cf_machine_has_isolated_cpus() - ask whether this machine has nohz_full CPUs
 *
 * Return: whether it has.
 */
bool cf_machine_has_isolated_cpus(void);

/**
 * cf_check_loaded() - check that the module is recording here
 *
 * Return: 0, or -1 if it is not loaded or its files cannot be read.
 */
int cf_check_loaded(void);

#endif
