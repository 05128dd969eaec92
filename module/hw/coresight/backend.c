// SPDX-License-Identifier: GPL-2.0-only
/* Chooses between the two families of Arm trace hardware. */
#include <linux/module.h>

#include <asm/sysreg.h>

#include "coresight.h"

/**
 * cf_find_backend() - choose the back end for this machine
 *
 * A trace unit that has no system registers is known only to the CoreSight drivers.
 *
 * Context: Module loading.
 * Return: The back end, or NULL with a message if there is none.
 */
const struct cf_backend *cf_find_backend(void)
{
	return read_sysreg(id_aa64dfr0_el1) & DFR0_TRACE_BUFFER ?
	       &cf_trbe_backend : &cf_etr_backend;
}

/* The way to an ETR must have its drivers, and at boot udev may not have got to them yet. */
MODULE_SOFTDEP("pre: coresight_etm4x coresight_funnel coresight_replicator coresight_tmc");
