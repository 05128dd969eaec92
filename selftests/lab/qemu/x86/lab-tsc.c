// SPDX-License-Identifier: GPL-2.0-or-later
/* Waking from S3 resets the processor, and its TSC with it. QEMU's would count on. */
#include "qemu/osdep.h"
#include "qemu/notify.h"
#include "sysemu/cpu-timers.h"
#include "sysemu/runstate.h"
#include "lab-tsc.h"

static int64_t last_wakeup;

uint64_t lab_tsc(void)
{
	return cpus_get_elapsed_ticks() - last_wakeup;
}

static void on_wakeup(Notifier *notifier, void *unused)
{
	last_wakeup = cpus_get_elapsed_ticks();
}

static void __attribute__((constructor)) follow_wakeups(void)
{
	static Notifier wakeup = { .notify = on_wakeup };

	qemu_register_wakeup_notifier(&wakeup);
}
