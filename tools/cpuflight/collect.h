/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Where the collect command puts a capture. */
#ifndef CF_COLLECT_H
#define CF_COLLECT_H

#include "cli.h"

#define PARAMETERS	"/sys/module/cpuflight/parameters/"

#define INCIDENT_PREFIX	"incident-"
#define SNAPSHOT_PREFIX	"snapshot-"
#define NAME_SUFFIX	".cpuflight"

/* A capture, in a file that is only in memory */
struct saved_capture {
	FILE *file;
	u64 size;
	char name[96];
};

/* A command that is running */
struct child {
	pid_t pid;
	int fd;		/* readable once it has ended */
};

/* The pause before the next attempt, in seconds */
static inline unsigned int longer_pause(unsigned int last)
{
	return last ? min_u64(2ULL * last, 60) : 1;
}

struct destination {
	const char *directory, *command;
	u64 max_size, timeout_ns;
	bool without_log;
	char boot[9];		/* if not empty, incidents whose names lack it make way */
};

/* make-capture.c: @tag goes into the name, and @serial may be 0. A failure leaves no file. */
int make_capture(struct saved_capture *saved, struct arguments arguments,
		 const struct destination *to, const char *tag, u64 serial);

/* keep.c: unless @once, it returns only for a failure. */
int keep_incidents(const struct arguments *arguments, struct destination *to, bool once);

/* deliver.c */
int write_parameter(const char *name, const char *value);
int store_capture(const struct saved_capture *saved, const struct destination *to);
FILE *open_stored(const struct saved_capture *saved, const char *directory);
bool is_stored(const struct saved_capture *saved, const char *directory);
int start_command(struct child *child, const struct saved_capture *saved, const char *command);
int finish_command(struct child *child, bool is_late);

/* outbox.c: the captures that have yet to reach the directory, the command, or both */
void outbox_init(const struct destination *to);
int outbox_add(struct saved_capture *saved, bool is_incident);
bool outbox_holds_incident(void);
u64 outbox_work(u64 now);
int outbox_fd(void);

static inline struct timespec timespec_of(u64 ns)
{
	return (struct timespec) { (time_t)(ns / NS_PER_SECOND), (long)(ns % NS_PER_SECOND) };
}

#endif
