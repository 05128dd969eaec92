/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Since when each byte of the captured code has been what it is. */
#ifndef CF_DECODE_VALIDITY_H
#define CF_DECODE_VALIDITY_H

#include "capture/capture.h"

/* From @address up to the next one's */
struct cf_valid_range {
	u64 address;
	u64 since;
};

struct cf_validity {
	DECLARE_VEC(ranges, struct cf_valid_range);
	u64 floor;		/* changes before this were not kept */
};

/* The caller calls cf_validity_free() after a failure too. */
int cf_validity_init(struct cf_validity *validity, const struct cf_changes *changes);
void cf_validity_free(struct cf_validity *validity);

/* Since when the code at @address is valid. So is that from *@start to before *@end. */
u64 cf_valid_since(const struct cf_validity *validity, u64 address, u64 *start, u64 *end);

#endif
