// SPDX-License-Identifier: GPL-2.0-or-later
/* The table of the protocols that we decode. */
#include "decode/etm/etm.h"
#include "decode/protocols.h"
#include "decode/pt/pt.h"

static const struct cf_protocol * const protocols[] = {
	&cf_intel_pt,
	&cf_etm4,
	&cf_ete,
	NULL,
};

int cf_decoding_open(struct cf_decoding *decoding, const struct cf_capture *capture,
		     enum cf_decoder decoder)
{
	return cf_decoding_init(decoding, capture, decoder, protocols);
}
