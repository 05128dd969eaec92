/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Arm's superblocks. Their outcomes are up to four packets of atoms, as the trace has them. A
 * superblock uses them all, and only its last branch may be indirect. Its distance is 0 if that
 * branch is not taken.
 */
#ifndef CF_DECODE_ETM_ROUTES_H
#define CF_DECODE_ETM_ROUTES_H

#include "code/a64.h"
#include "code/superblocks.h"

extern const struct cf_superblock_ops cf_etm_routes;

enum cf_etm_insn_kind {
	CF_ETM_PLAIN,
	CF_ETM_WAYPOINT,
	CF_ETM_IMPASSABLE,	/* it traps, is unknown or is too far on */
	CF_ETM_MISSING,
};

static inline enum cf_etm_insn_kind cf_etm_kind_of(u32 insn, bool wfx_are_waypoints)
{
	s64 words;

	if (cf_a64_is_plain(insn))
		return CF_ETM_PLAIN;
	if (cf_a64_branch(insn, &words) || cf_a64_is_isb(insn) || cf_a64_is_tstart(insn) ||
	    (wfx_are_waypoints && cf_a64_is_wfx(insn)))
		return CF_ETM_WAYPOINT;
	return cf_a64_traps(insn) || cf_a64_is_unknown(insn) ? CF_ETM_IMPASSABLE : CF_ETM_PLAIN;
}

#endif
