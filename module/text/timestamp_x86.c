// SPDX-License-Identifier: GPL-2.0-only
/*
 * Software timestamps, for where Intel PT has none near enough. The CPU runs 64 conditional
 * branches, one for each bit of the TSC, and the decoder reads the time from which were taken.
 */
#include "text/text.h"

/* Returns where its branches are, as offsets from itself: IBT must not take them for targets. */
static noinline __noclone struct cpuflight_mark timestamp_branches(u64 time)
{
	struct cpuflight_mark mark;
	unsigned int bits;

	asm volatile("1:	mov $64, %[bits]\n"
		     "2:	shl %[time]\n"
		     "	jc 4f\n"
		     "3:	jmp 5f\n"
		     "4:	nop\n"
		     "5:	dec %[bits]\n"
		     "	jnz 2b\n"
		     "	mov $1b - %c[self], %[start]\n"
		     "	mov $3b - %c[self], %[zero]\n"
		     "	mov $4b - %c[self], %[one]\n"
		     : [time] "+r"(time), [bits] "=&r"(bits), [start] "=r"(mark.start),
		       [zero] "=r"(mark.zero), [one] "=r"(mark.one)
		     : [self] "i"(timestamp_branches)
		     : "cc");
	return mark;
}

/**
 * cf_emit_timestamp() - write the time into the calling CPU's trace
 *
 * Context: Any.
 * Return: That time.
 */
u64 cf_emit_timestamp(void)
{
	u64 time = cf_clock();

	timestamp_branches(time);
	return time;
}

/**
 * cf_timestamp_init() - tell readers where the branches of a software timestamp are
 *
 * Context: Module loading.
 */
void cf_timestamp_init(void)
{
	struct cpuflight_mark offsets = timestamp_branches(0);
	unsigned long base = (unsigned long)timestamp_branches;

	cf_system.mark = (struct cpuflight_mark) {
		base + offsets.start, base + offsets.zero, base + offsets.one,
	};
}
