/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Where decoding starts. */
#ifndef CF_DECODE_PROTOCOLS_H
#define CF_DECODE_PROTOCOLS_H

#include "trace/trace.h"

int cf_decoding_open(struct cf_decoding *decoding, const struct cf_capture *capture,
		     enum cf_decoder decoder);

#endif
