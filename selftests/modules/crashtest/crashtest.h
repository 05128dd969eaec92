/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef CRASHTEST_H
#define CRASHTEST_H

#include <linux/compiler.h>
#include <linux/timer.h>

#ifdef CONFIG_X86
#include <linux/cpumask.h>

#include <asm/apic.h>
#include <asm/nmi.h>

static inline void send_nmi_to_self(void)
{
	apic->send_IPI_mask(cpumask_of(raw_smp_processor_id()), NMI_VECTOR);
}
#endif

#define LOOPS	1000

/* Each table ends with an empty entry. */
struct action {
	const char *name;
	void (*run)(void);
};

extern const struct action crashes[], loops[], events[], changes[], resets[], methods[], hangs[];
extern const struct action errands[];

/* main.c */
void crashtest_step_a(void);
void crashtest_step_b(void);

/* ambush.c */
int ambush_init(void);
void ambush_exit(void);

/* changes.c: for another module to arm, and the action "expire" to fire */
extern struct timer_list crashtest_timer;

/* crashes.c */
void crashtest_null(void);

/* events.c */
void crashtest_request(void);
void crashtest_nmi_request(void);

/* loops.c */
extern bool released;

void station_bystanders(void);
void station_masked(void);

#endif
