// SPDX-License-Identifier: GPL-2.0-only
/* Hooks on the entry of kernel functions. */
#include <linux/ftrace.h>

#include "cpuflight.h"

static int arm_hook(struct cf_hook *hook)
{
	int err;

	hook->ops.func = hook->handler;
	/* Or kernel.ftrace_enabled=0 would silently disarm us; this way it is refused. */
	hook->ops.flags = FTRACE_OPS_FL_PERMANENT | CF_FTRACE_ARGUMENTS;

	err = ftrace_set_filter(&hook->ops, (unsigned char *)hook->function,
				strlen(hook->function), 0);
	if (!err)
		err = register_ftrace_function(&hook->ops);
	if (!err) {
		hook->armed = true;
		return 0;
	}

	ftrace_free_filter(&hook->ops);
	if (err == -EINVAL && hook->optional)
		return 0;
	if (err == -EBUSY)
		pr_err("cannot hook %s(): ftrace is off (set kernel.ftrace_enabled=1)\n",
		       hook->function);
	else
		pr_err("cannot hook %s(): ftrace says %pe\n", hook->function, ERR_PTR(err));
	return err;
}

int cf_hooks_arm(struct cf_hook *hooks)
{
	struct cf_hook *hook;
	int err;

	for (hook = hooks; hook->function; hook++) {
		err = arm_hook(hook);
		if (err) {
			cf_hooks_disarm(hooks);
			return err;
		}
	}
	return 0;
}

void cf_hooks_disarm(struct cf_hook *hooks)
{
	struct cf_hook *hook;

	for (hook = hooks; hook->function; hook++) {
		if (!hook->armed)
			continue;
		unregister_ftrace_function(&hook->ops);
		ftrace_free_filter(&hook->ops);
		hook->armed = false;
	}
}
