// SPDX-License-Identifier: GPL-2.0-or-later
#include <malloc.h>

#include "cli.h"

/* One of this size goes back to the kernel when it is freed. Those of a segment are smaller. */
#define LARGE_ARRAY	(2 << 20)

int main(int argc, char **argv)
{
	/* glibc would raise these as it goes, until each thread's heap stays at its own peak. */
	mallopt(M_MMAP_THRESHOLD, LARGE_ARRAY);
	mallopt(M_TRIM_THRESHOLD, 2 * LARGE_ARRAY);
	return run_command_line(argc, argv);
}
