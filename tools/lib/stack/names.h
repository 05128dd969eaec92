/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What the kernel's names for its entry code tell us. */
#ifndef CF_STACK_NAMES_H
#define CF_STACK_NAMES_H

#include "flow/flow.h"

/**
 * cf_interrupt_name() - name the interrupt that enters an x86 kernel at a symbol
 * @symbol: a function's name
 *
 * Return: the name, or NULL if none enters there.
 */
const char *cf_interrupt_name(const char *symbol);

/**
 * cf_handler_name() - name the interrupt that a function handles. With FRED, only that tells.
 * @symbol: a function's name
 *
 * Return: the name, or NULL.
 */
const char *cf_handler_name(const char *symbol);

/* The context in which the function and all that it calls run, if it says so itself */
enum cf_context cf_context_of(const char *symbol);

/**
 * cf_context_name() - name a context
 * @context: a CF_CONTEXT_*
 *
 * Return: the word that the output has.
 */
const char *cf_context_name(enum cf_context context);

/* What a function says of the entry to the kernel that it runs in */
struct cf_entry_names {
	bool is_known;
	bool dispatches;	/* what it calls by pointer is a handler */
	bool is_system_call;
	const char *cause;	/* or NULL */
};

/**
 * cf_entry_names_of() - find what a function says of the entry to the kernel that it runs in
 * @symbol: a function's name
 *
 * Return: that, which may be nothing.
 */
struct cf_entry_names cf_entry_names_of(const char *symbol);

/**
 * cf_is_dispatcher() - ask whether what a function calls by pointer is an interrupt's handler
 * @symbol: a function's name
 *
 * Return: whether it is.
 */
bool cf_is_dispatcher(const char *symbol);

/* Such as "mount", if the symbol is the function of a system call; or else NULL */
const char *cf_system_call_name(const char *symbol);

/* Whether it is the function that calls those */
bool cf_calls_system_calls(const char *symbol);

/* Whether that function calls it too, to trace, filter or audit a system call */
bool cf_surrounds_system_calls(const char *symbol);

/* A function's part in the kernel's report of some trouble */
enum cf_reporter {
	CF_NO_REPORTER,
	CF_REPORTS_CALLER,	/* the trouble is where it was called */
	CF_REPORTS_TRAP,	/* it is at the instruction that trapped */
	CF_REPORTS_INTERRUPTED,	/* it is in whatever the interrupt found running */
};

/**
 * cf_reporter_of() - find a function's part in the kernel's report of some trouble
 * @symbol: a function's name
 *
 * Return: that part.
 */
enum cf_reporter cf_reporter_of(const char *symbol);

/**
 * cf_exception_name() - name an Arm exception
 * @exception: its type
 *
 * Return: the name, or NULL if it has none.
 */
const char *cf_exception_name(enum cf_exception exception);

#endif
