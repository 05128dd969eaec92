// SPDX-License-Identifier: GPL-2.0-only
/* Records a change to the kernel's code: its old bytes and symbols, and its entry in the log. */
#include <linux/uaccess.h>

#include "text/text.h"

bool cf_changes_begun;

/**
 * cf_note_change() - record a change to the kernel's code
 * @change:	its times are now unless given. One that is undated is dated once
 *		every CPU must have seen it.
 * @old:	what the range held, or NULL
 * @names:	its symbols, or NULL
 */
void cf_note_change(struct cpuflight_change change, const void *old, const struct cf_names *names)
{
	if (!change.size || !READ_ONCE(cf_changes_begun))
		return;

	if (names || (old && change.size > sizeof(change.old)))
		cf_attic_keep(&change, old, names);
	else if (old && !copy_from_kernel_nofault(change.old, old, change.size))
		change.flags |= CPUFLIGHT_CHANGE_OLD_INLINE;

	cf_change_log_append(&change);
	cf_pinned_note_change();
}

void cf_note_loaded(const void *code, u32 size)
{
	cf_note_change(CF_CHANGE(LOADED, code, size, 0), NULL, NULL);
}

void cf_note_freed(const void *code, u32 size, u32 flags, const struct cf_names *names)
{
	cf_note_change(CF_CHANGE(FREED, code, size, flags), code, names);
}
