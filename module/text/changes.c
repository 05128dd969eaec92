// SPDX-License-Identifier: GPL-2.0-only
/* Records a change to the kernel's code: its old bytes and symbols, and its entry in the log. */
#include <linux/uaccess.h>

#include "text/text.h"

bool cf_text_is_tracked;

/**
 * cf_text_log_change() - record a change to the kernel's code
 * @change: its times are now unless they are given
 * @old: what the range held, or NULL
 * @names: its symbols, or NULL
 *
 * If its time is CPUFLIGHT_CHANGE_UNDATED, it gets one once every CPU must have seen it.
 *
 * Context: Any.
 */
void cf_text_log_change(struct cpuflight_change change, const void *old,
			const struct cf_symbols *names)
{
	if (!change.size || !READ_ONCE(cf_text_is_tracked))
		return;

	if (names || (old && change.size > sizeof(change.old)))
		cf_text_store_save(&change, old, names);
	else if (old && !copy_from_kernel_nofault(change.old, old, change.size))
		change.flags |= CPUFLIGHT_CHANGE_OLD_INLINE;

	cf_change_log_append(&change);
	cf_pinned_update();
}

/**
 * cf_text_log_load() - record that code has appeared
 * @code: its address
 * @size: in bytes
 *
 * Context: Any.
 */
void cf_text_log_load(const void *code, u32 size)
{
	cf_text_log_change(CF_CHANGE(LOADED, code, size, 0), NULL, NULL);
}

/**
 * cf_text_log_free() - record that code is about to go, and keep its bytes
 * @code: its address
 * @size: in bytes
 * @flags: CPUFLIGHT_CHANGE_*
 * @names: its symbols, or NULL
 *
 * Context: Any.
 */
void cf_text_log_free(const void *code, u32 size, u32 flags, const struct cf_symbols *names)
{
	cf_text_log_change(CF_CHANGE(FREED, code, size, flags), code, names);
}
