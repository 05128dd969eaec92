/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Where decoding starts. */
#ifndef CF_DECODE_PROTOCOLS_H
#define CF_DECODE_PROTOCOLS_H

#include "trace/trace.h"

/**
 * cf_decoding_open() - prepare to decode a capture, with every protocol that we know
 * @decoding: the caller calls cf_decoding_close() after a failure too
 * @capture: which must outlive it
 * @decoder: our decoders, or the vendors'
 *
 * Return: as cf_decoding_init().
 */
int cf_decoding_open(struct cf_decoding *decoding, const struct cf_capture *capture,
		     enum cf_decoder decoder);

#endif
