/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A command that runs under ptrace, with all of its threads and children. */
#ifndef CF_TRACEE_H
#define CF_TRACEE_H

#include <signal.h>

#include "cli.h"

struct tracee {
	int error;		/* stop at a system call that fails so; or 0 */
	u64 skip;		/* but not at the first so many */

	pid_t pid;
	int pipe;		/* says why it could not be run */
	struct sigaction interrupt, quit;	/* as they were */
	bool has_begun, has_ended;
	int status;		/* once it has ended: as a shell would give it */
	DECLARE_VEC(threads, u64);	/* all that there have been */

	u64 failures;
	pid_t held;		/* the thread that is stopped at its failure, or 0 */
	u32 call;		/* the number of that system call */
};

/* What /proc says of the thread that is held */
struct held_thread {
	struct cpuflight_thread thread;
	u32 turns;
	u32 cpu;
};

int tracee_start(struct tracee *tracee, char **words);

/* Lets it run until a thread is held, or it has ended. It fails too if it could not be run. */
int tracee_watch(struct tracee *tracee);

int tracee_describe_held(const struct tracee *tracee, struct held_thread *held);

/* If a thread is held, lets all go on untraced, and waits for the command's end. */
void tracee_finish(struct tracee *tracee);

#endif
