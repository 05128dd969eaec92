/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The kernel's glue code, which is no ordinary function, as its names give it away. */
#ifndef CF_CODE_ROLES_H
#define CF_CODE_ROLES_H

#include <stdbool.h>

enum cf_role {
	CF_ROLE_FUNCTION,
	CF_ROLE_INDIRECT_THUNK,		/* stands in for an indirect branch */
	CF_ROLE_RETURN_THUNK,		/* stands in for a return */
	CF_ROLE_STATIC_CALL,		/* jumps to the real target, or returns */
	CF_ROLE_FTRACE_TRAMPOLINE,
	CF_ROLE_THREAD_START,		/* a new thread "returns" here */
	CF_ROLE_VECTORS,		/* arm64's table of exception entries */
	CF_ROLE_EVENT_ENTRY,		/* FRED's, for interrupts and system calls alike */
	CF_ROLE_EVENT_HANDLER,		/* the first that one of those calls says which it was */
	CF_ROLE_RETURN_HOOK,		/* a tracer has put it in place of a return address */
	CF_ROLE_SCHEDULER,		/* a thread is in it from one timeslice to the next */
	CF_ROLE_IDLE_LOOP,
};

enum cf_role cf_role_of(const char *symbol);

static inline bool cf_is_thunk(enum cf_role role)
{
	return role != CF_ROLE_FUNCTION && role <= CF_ROLE_STATIC_CALL;
}

#endif
