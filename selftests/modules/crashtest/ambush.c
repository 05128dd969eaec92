// SPDX-License-Identifier: GPL-2.0-only
/*
 * A crash in the middle of the kernel's own work, at one of its tracepoints:
 *
 *	insmod crashtest.ko ambush_at=kfree ambush_by=null
 *	echo 100 > /sys/module/crashtest/parameters/ambush_after
 */
#include <linux/module.h>
#include <linux/string.h>
#include <linux/tracepoint.h>

#include "crashtest.h"

static char *ambush_at, *ambush_by;
module_param(ambush_at, charp, 0400);
module_param(ambush_by, charp, 0400);

static unsigned int ambush_after;
module_param(ambush_after, uint, 0600);

static struct tracepoint *place;
static void (*crash)(void);

/* It takes none of the tracepoint's arguments, and so fits any. */
static void crashtest_ambush(void *unused)
{
	unsigned int left = READ_ONCE(ambush_after);

	if (left && cmpxchg(&ambush_after, left, left - 1) == left && left == 1) {
		crash();
		crashtest_step_b();
	}
}

static void match_place(struct tracepoint *tracepoint, void *unused)
{
	if (!strcmp(tracepoint->name, ambush_at))
		place = tracepoint;
}

int ambush_init(void)
{
	const struct action *action;

	if (!ambush_at || !ambush_by)
		return 0;
	for (action = crashes; action->name; action++) {
		if (!strcmp(action->name, ambush_by))
			crash = action->run;
	}
	for_each_kernel_tracepoint(match_place, NULL);
	return crash && place ? tracepoint_probe_register(place, crashtest_ambush, NULL) : -EINVAL;
}

void ambush_exit(void)
{
	if (!place)
		return;
	tracepoint_probe_unregister(place, crashtest_ambush, NULL);
	tracepoint_synchronize_unregister();
}
