/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Lets gdb debug a recording, backwards and forwards, by its remote protocol. */
#ifndef CF_GDB_SERVER_H
#define CF_GDB_SERVER_H

#include "debuginfo/debuginfo.h"
#include "gdb/link.h"
#include "recording/recording.h"

struct cf_gdb_options {
	struct cf_debuginfo *debuginfo;
	const char *directory;	/* an empty one, for the symbol files that we make */
	bool only_certain;
};

/**
 * cf_gdb_serve() - answer gdb until it detaches or goes away
 * @link: to gdb
 * @recording: the recording
 * @options: the rest
 *
 * Return: 0, or -1 if no CPU has a history, the link or decoding fails, or memory is lacking.
 */
int cf_gdb_serve(struct cf_link *link, const struct cf_recording *recording,
		 const struct cf_gdb_options *options);

#endif
