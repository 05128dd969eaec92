// SPDX-License-Identifier: GPL-2.0-only
/* Marks: where Intel PT has no timestamp near enough, a CPU spells the time in branches. */
#include <linux/tick.h>

#include "cpuflight.h"

/* Says where it does that, as offsets from itself: they are no targets for IBT to allow. */
static noinline __noclone struct cpuflight_mark spell(u64 time)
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
		     : [time] "+r" (time), [bits] "=&r" (bits), [start] "=r" (mark.start),
		       [zero] "=r" (mark.zero), [one] "=r" (mark.one)
		     : [self] "i" (spell) : "cc");
	return mark;
}

u64 cf_mark(void)
{
	u64 time = cf_clock();

	spell(time);
	return time;
}

/*
 * An isolated core has no periodic packets, which would soon fill its ring. Its entries
 * to the kernel are timed by these tracepoints, which fire on no other core.
 */
static void cf_mark_boundary(void *unused, int dummy)
{
	struct cf_cpu *c = this_cpu_ptr(&cf_cpus);

	if (cf_cpu_running(c) && c->desc->timing == CPUFLIGHT_TIMING_COARSE)
		cf_mark();
}

int cf_marks_init(void)
{
	struct cpuflight_mark offsets = spell(0);
	unsigned long base = (unsigned long)spell;
	int err;

	cf_system.mark = (struct cpuflight_mark) {
		base + offsets.start, base + offsets.zero, base + offsets.one,
	};
	if (!tick_nohz_full_enabled())
		return 0;

	err = cf_tracepoint_hook("user_exit", cf_mark_boundary, NULL);
	if (err)
		return err;
	err = cf_tracepoint_hook("user_enter", cf_mark_boundary, NULL);
	if (err)
		cf_tracepoint_unhook("user_exit", cf_mark_boundary, NULL);
	return err;
}

void cf_marks_exit(void)
{
	if (!tick_nohz_full_enabled())
		return;
	cf_tracepoint_unhook("user_enter", cf_mark_boundary, NULL);
	cf_tracepoint_unhook("user_exit", cf_mark_boundary, NULL);
}
