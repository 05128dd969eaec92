// SPDX-License-Identifier: GPL-2.0-or-later
/* Counts the seams at which one thread has ended for another, so that tests know there were any. */
#include <stdlib.h>

#include "base/jobs.h"

typeof(cf_job_hand_over) real_hand_over __asm__("__real_cf_job_hand_over");
typeof(cf_job_hand_over) counted_hand_over __asm__("__wrap_cf_job_hand_over");

static _Atomic unsigned long met, handed_over;

bool counted_hand_over(struct cf_job *job, u64 digest)
{
	bool ends = real_hand_over(job, digest);

	met++;
	handed_over += ends;
	return ends;
}

static void __attribute__((destructor)) print_seams(void)
{
	if (getenv("DIFFERENTIAL_SEAMS"))
		fprintf(stderr, "handed over: %lu of %lu\n", handed_over, met);
}
