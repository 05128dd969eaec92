/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The guest's own clock: what QEMU's hooks call. */
#ifndef LAB_CLOCK_H
#define LAB_CLOCK_H

/* PAUSE takes about as many cycles on Skylake. */
#define LAB_RELAX_INSNS	128

int64_t lab_clock_turn(void);
void lab_clock_skip_idle(void);
bool lab_clock_gen_relax(void);

#endif
