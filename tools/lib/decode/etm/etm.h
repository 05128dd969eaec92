/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The decoder of Arm's ETMv4 and ETE. */
#ifndef CF_DECODE_ETM_ETM_H
#define CF_DECODE_ETM_ETM_H

#include "trace/protocol.h"

extern const struct cf_protocol cf_etm4, cf_ete;

#endif
