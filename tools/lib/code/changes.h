/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A capture's changes as they bear on its trace: on the trace's clock, and with the lost ones. */
#ifndef CF_CODE_CHANGES_H
#define CF_CODE_CHANGES_H

#include "capture/capture.h"

struct cf_text_changes {
	DECLARE_VEC(list, struct cpuflight_change);
	size_t nr_forgotten;	/* so many come first, and then the capture's own */
	u64 floor;		/* before this, any code may have been different */
};

/* The caller frees the list, after a failure too. */
int cf_text_changes_init(struct cf_text_changes *history, const struct cf_capture *capture);

#endif
