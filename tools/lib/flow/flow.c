// SPDX-License-Identifier: GPL-2.0-or-later
#include "flow/flow.h"

const char *cf_gap_name(enum cf_gap gap)
{
	static const char * const names[] = {
		[CF_GAP_OVERFLOW]	= "overflow",
		[CF_GAP_NO_CODE]	= "no code",
		[CF_GAP_CODE_CHANGED]	= "code changed",
		[CF_GAP_CODE_MISMATCH]	= "code mismatch",
		[CF_GAP_BAD_PACKET]	= "bad packet",
		[CF_GAP_MISSING_TRACE]	= "missing trace",
		[CF_GAP_PAUSED]		= "paused",
		[CF_GAP_NO_SYNC]	= "no sync point",
		[CF_GAP_NEVER_STOPPED]	= "never stopped",
		[CF_GAP_AARCH32]	= "AArch32 code",
		[CF_GAP_GUEST]		= "guest",
		[CF_GAP_CODE_CHANGING]	= "code changing",
		[CF_GAP_HISTORY_FULL]	= "code history full",
		[CF_GAP_UNKNOWN_INSN]	= "unknown instruction",
		[CF_GAP_STALL]		= "stall",
	};

	return names[gap];
}
