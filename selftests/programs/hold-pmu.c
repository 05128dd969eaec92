// SPDX-License-Identifier: GPL-2.0-or-later
/* hold-pmu CPU|task COMMAND...: runs the command while holding a perf event on the trace PMU. */
#include <err.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <linux/perf_event.h>

#ifdef __aarch64__
#define PMU	"cs_etm"
#else
#define PMU	"intel_pt"
#endif

int main(int argc, char **argv)
{
	FILE *file = fopen("/sys/bus/event_source/devices/" PMU "/type", "r");
	struct perf_event_attr attr = { .size = sizeof(attr), .disabled = 1 };
	char type[16];
	int per_task;

	if (argc < 3)
		errx(2, "usage: hold-pmu CPU|task COMMAND...");
	if (!file || !fgets(type, sizeof(type), file))
		err(1, PMU);

	attr.type = strtoul(type, NULL, 10);
	per_task = !strcmp(argv[1], "task");
	if (syscall(SYS_perf_event_open, &attr, per_task ? 0 : -1,
		    per_task ? -1 : strtol(argv[1], NULL, 10), -1, 0) < 0)
		err(1, "perf_event_open");

	execvp(argv[2], argv + 2);
	err(1, "%s", argv[2]);
}
