/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The decoder of Intel PT. */
#ifndef CF_DECODE_PT_PT_H
#define CF_DECODE_PT_PT_H

#include "trace/protocol.h"

extern const struct cf_protocol cf_intel_pt;

#endif
