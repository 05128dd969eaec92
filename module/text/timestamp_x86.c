// SPDX-License-Identifier: GPL-2.0-only
/* Marks: where Intel PT has no timestamp near enough, a CPU spells the time in branches. */
#include "text/text.h"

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

void cf_marks_init(void)
{
	struct cpuflight_mark offsets = spell(0);
	unsigned long base = (unsigned long)spell;

	cf_system.mark = (struct cpuflight_mark) {
		base + offsets.start, base + offsets.zero, base + offsets.one,
	};
}
