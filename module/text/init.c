// SPDX-License-Identifier: GPL-2.0-only
/* Sets up the history of the kernel's code, and takes it down. */
#include <linux/log2.h>

#include "text/text.h"

/* The log's share of history_size. The rest is the attic's. */
#define LOG_SHARE	4

static void free_history(void)
{
	cf_change_log_exit();
	cf_forgotten_exit();
	cf_attic_exit();
}

static int allocate_history(void)
{
	size_t size = rounddown_pow_of_two(cf_params.history_size / LOG_SHARE);

	if (cf_change_log_init(size) || cf_attic_init(cf_params.history_size - size) ||
	    cf_forgotten_init()) {
		pr_err("cannot record: out of memory (try a smaller history_size)\n");
		free_history();
		return -ENOMEM;
	}
	return 0;
}

int cf_changes_init(void)
{
	int err = allocate_history();

	if (err)
		return err;
	err = cf_patches_init();
	if (err)
		goto err_history;
	err = cf_lifetimes_init();
	if (err)
		goto err_patches;
	err = cf_kprobes_watch();
	if (err)
		goto err_lifetimes;
	return 0;

err_lifetimes:
	cf_lifetimes_exit();
err_patches:
	cf_hooks_disarm(cf_patch_hooks);
err_history:
	free_history();
	return err;
}

/* Our own hooks' patches precede all trace, and need no record. */
void cf_changes_begin(void)
{
	WRITE_ONCE(cf_changes_begun, true);
	if (CF_PATCHES_LAZILY)
		cf_wait_for_patches();
}

void cf_changes_exit(void)
{
	WRITE_ONCE(cf_changes_begun, false);
	cf_kprobes_unwatch();
	cf_lifetimes_exit();
	cf_hooks_disarm(cf_patch_hooks);
	cf_pinned_exit();
	free_history();
}
