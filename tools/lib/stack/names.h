/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What the kernel's names for its entry code tell us. */
#ifndef CF_STACK_NAMES_H
#define CF_STACK_NAMES_H

#include "flow/flow.h"

/* What kind of interrupt enters an x86 kernel at @symbol, or NULL if none does. */
const char *cf_interrupt_name(const char *symbol);

/* The same for the function that handles it. With FRED, only that tells. */
const char *cf_handler_name(const char *symbol);

/* The context in which the function and all that it calls run, if it says so itself */
enum cf_context cf_context_of(const char *symbol);
const char *cf_context_name(enum cf_context context);

/* What a function says of the entry to the kernel that it runs in */
struct cf_entry_names {
	bool is_known;
	bool dispatches;	/* what it calls by pointer is a handler */
	bool is_system_call;
	const char *cause;	/* or NULL */
};

struct cf_entry_names cf_entry_names_of(const char *symbol);

/* NULL if it has no name */
const char *cf_exception_name(enum cf_exception exception);

#endif
