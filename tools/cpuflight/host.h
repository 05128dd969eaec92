/* SPDX-License-Identifier: GPL-2.0-or-later */
/* For a program that offers our commands as its own. It brings none of our other headers. */
#ifndef CF_HOST_H
#define CF_HOST_H

#include <stdbool.h>

#include "dump/memory.h"

/* All zeros is the cpuflight command itself. */
struct host {
	const struct cf_memory *memory;	/* the source if none is given, or else the live kernel */
	const char *dump_path;
	bool has_pager;

	/* What "current" means */
	bool has_task;
	unsigned int pid, cpu;
};

extern struct host host;

/* Returns the exit status. It leaves state behind, so it runs once in a process. */
int run_command_line(int argc, char **argv);

#endif
