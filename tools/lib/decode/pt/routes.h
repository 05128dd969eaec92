/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Intel PT's superblocks. Their outcomes are a 1, and then a few TNT bits. The last block ends in
 * a branch that consumes trace, and that has not used any of those.
 */
#ifndef CF_DECODE_PT_ROUTES_H
#define CF_DECODE_PT_ROUTES_H

#include "code/superblocks.h"

/* Those of a short TNT */
#define CF_PT_ROUTE_BITS	6

extern const struct cf_superblock_ops cf_pt_routes;

#endif
