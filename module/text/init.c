// SPDX-License-Identifier: GPL-2.0-only
/* Sets up the history of the kernel's code, and takes it down. */
#include <linux/log2.h>

#include "text/text.h"

/* The log's share of history_size. The rest is the text store's. */
#define LOG_SHARE	4

static void text_history_free(void)
{
	cf_change_log_exit();
	cf_forgotten_exit();
	cf_text_store_exit();
}

static int text_history_alloc(void)
{
	size_t size = rounddown_pow_of_two(cf_params.history_size / LOG_SHARE);

	if (cf_change_log_init(size) || cf_text_store_init(cf_params.history_size - size) ||
	    cf_forgotten_init()) {
		pr_err("cannot record: out of memory (try a smaller history_size)\n");
		text_history_free();
		return -ENOMEM;
	}
	return 0;
}

/**
 * cf_text_init() - allocate the history of the code, and hook its changes
 *
 * Context: Module loading.
 * Return: 0 or a negative errno, which it has logged.
 */
int cf_text_init(void)
{
	int err = text_history_alloc();

	if (err)
		return err;
	err = cf_patches_init();
	if (err)
		goto err_history;
	err = cf_load_events_init();
	if (err)
		goto err_patches;
	err = cf_text_kprobes_check();
	if (err)
		goto err_lifetimes;
	return 0;

err_lifetimes:
	cf_load_events_exit();
err_patches:
	cf_hooks_disarm(cf_patch_hooks);
err_history:
	text_history_free();
	return err;
}

/**
 * cf_text_start() - begin to record changes
 *
 * Our own hooks' patches precede all trace, and need no record.
 *
 * Context: Module loading, after all hooks are armed.
 */
void cf_text_start(void)
{
	WRITE_ONCE(cf_text_is_tracked, true);
	if (CF_PATCHES_LAZILY)
		cf_wait_for_patches();
}

/**
 * cf_text_exit() - undo cf_text_init()
 *
 * Context: Unloading, or a load that fails.
 */
void cf_text_exit(void)
{
	WRITE_ONCE(cf_text_is_tracked, false);
	cf_text_kprobes_exit();
	cf_load_events_exit();
	cf_hooks_disarm(cf_patch_hooks);
	cf_pinned_exit();
	text_history_free();
}
