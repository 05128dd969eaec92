/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The memory that a fault's registers and the last instructions before it lead to. */
#ifndef CF_OBJECTS_POINTER_H
#define CF_OBJECTS_POINTER_H

#include "listing/lines.h"
#include "recording/recording.h"

/* An access to memory, whose address is certain */
struct cf_access {
	u64 address;		/* 0 if there is none */
	u64 base;		/* the pointer that it was counted from, */
	int base_register;	/* which this held; or -1 */
	struct cf_site site;
};

struct cf_fault_accesses {
	struct cf_access own;	/* of the faulting instruction */
	struct cf_access load;	/* of the pointer that it used, or of the address that it is at */
};

/**
 * cf_find_fault_accesses() - find what a faulting instruction touched, and its pointer's source
 * @history: the CPU's
 * @accesses: gets them, as far as they can be found
 *
 * No allocation or free on this CPU lies between either access and the fault.
 *
 * Return: 0, or -1 if decoding fails.
 */
int cf_find_fault_accesses(const struct cf_history *history, struct cf_fault_accesses *accesses);

#endif
