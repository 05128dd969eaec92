/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Intel PT's superblocks. Their outcomes are short TNTs and PADs as the trace has them, of which
 * a superblock uses what it can. Its last block ends in a branch that consumes further trace.
 */
#ifndef CF_DECODE_PT_ROUTES_H
#define CF_DECODE_PT_ROUTES_H

#include "code/superblocks.h"

/* In the outcomes: it must use them all and end in a branch with a TIP, or else have no blocks. */
#define CF_PT_TO_TIP	1

extern const struct cf_superblock_ops cf_pt_routes;

#endif
