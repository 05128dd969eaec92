/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The options by which show and stat choose a part of the history. */
#ifndef CF_QUERY_H
#define CF_QUERY_H

#include "cli.h"

enum {
	OPTION_LAST = OPTION_OWN,
	OPTION_AROUND,
	OPTION_SINCE,
	OPTION_UNTIL,
	OPTION_PID,
	OPTION_COMM,
	OPTION_FUNCTION,
	OPTION_MODULE,
	OPTION_HIDE,
	OPTION_DEPTH,
	OPTION_UNTRIMMED,
	OPTION_BEYOND_QUERY,
};

#define QUERY_ROWS \
	{ "last", required_argument, NULL, OPTION_LAST }, \
	{ "around", required_argument, NULL, OPTION_AROUND }, \
	{ "since", required_argument, NULL, OPTION_SINCE }, \
	{ "until", required_argument, NULL, OPTION_UNTIL }, \
	{ "pid", required_argument, NULL, OPTION_PID }, \
	{ "comm", required_argument, NULL, OPTION_COMM }, \
	{ "function", required_argument, NULL, OPTION_FUNCTION }, \
	{ "module", required_argument, NULL, OPTION_MODULE }, \
	{ "hide", required_argument, NULL, OPTION_HIDE }, \
	{ "depth", required_argument, NULL, OPTION_DEPTH }, \
	{ "untrimmed", no_argument, NULL, OPTION_UNTRIMMED }

#define WINDOW_HELP \
	"  --around TIME[,WINDOW]\n" \
	"                   only WINDOW (100us) either side of TIME: 12.345678 as in the kernel\n" \
	"                   log, -20us as in our own lines, or a value of the counter\n" \
	"  --since TIME     only from such a time on, which is the same moment on every CPU\n" \
	"  --until TIME     only up to such a time\n"

#define THREAD_HELP \
	"  --pid N          only this thread\n" \
	"  --comm GLOB      only threads with these names\n"

extern struct cf_query query;

int query_parse(int option, const char *value);

/* A failure is wrong usage. It may narrow the CPUs. */
int query_check(struct arguments *arguments);

/* Warns of each function and module that is asked for, and that the recording does not have. */
void query_check_names(const struct cf_view *view);

#endif
