/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Removes what KVM's guests ran from a trace, and leaves a mark in its place.
 * The decoders see only what is left, so a saved capture decodes as its source did.
 */
#ifndef CF_GUEST_FILTER_H
#define CF_GUEST_FILTER_H

#include "packet/rewrite.h"

/* Intel PT's mark is a PIP with NR set. Arm's is this address, which no code can have, at EL1. */
#define CF_GUEST_ADDRESS	0x4755455354000000ULL

/**
 * cf_strip_guests() - copy a CPU's trace without what guests ran
 * @stream: which the trace is from
 * @cpu: the CPU
 * @bytes: the CPU's trace
 * @host: gets the copy
 *
 * Return: 1; 0 with no copy if there is no sign of a guest; or -1 for want of memory.
 */
int cf_strip_guests(const struct cf_stream *stream, const struct cpuflight_cpu *cpu,
		    struct cf_span bytes, struct cf_bytes *host);

/* cf_strip_guests() as a rewriter, for a whole stream or capture. It has no context. */
cf_rewriter cf_rewrite_guests;

/* What whole segments show. A trace has no guest unless its segments show all between them. */
#define CF_ALL_GUEST_SIGNS	3

/**
 * cf_guest_signs() - look for guests cheaply
 * @cpu: the CPU
 * @segments: whole ones
 *
 * Return: some bits. A trace has no guest unless its segments have CF_ALL_GUEST_SIGNS between them.
 */
unsigned int cf_guest_signs(const struct cpuflight_cpu *cpu, struct cf_span segments);

/* Each protocol's part. The @bytes to strip start at a synchronisation point. */
unsigned int cf_pt_signs_before_sync(const struct cpuflight_cpu *cpu, struct cf_span bytes);
unsigned int cf_pt_guest_signs(const struct cpuflight_cpu *cpu, struct cf_span bytes);
int cf_pt_strip(const struct cpuflight_cpu *cpu, struct cf_span bytes, struct cf_bytes *host);
bool cf_etm_shows_level(const struct cpuflight_cpu *cpu, struct cf_span bytes, unsigned int level);
bool cf_etm_has_guests(const struct cpuflight_cpu *cpu, struct cf_span bytes, bool was_stopped);
int cf_etm_strip(const struct cpuflight_cpu *cpu, struct cf_span bytes, struct cf_bytes *host);

/**
 * cf_segment_end() - find the next synchronisation point, which no damaged packet can hide
 * @cpu: the CPU
 * @bytes: the CPU's trace
 * @start: a segment's offset
 *
 * Return: the offset at which that segment ends.
 */
size_t cf_segment_end(const struct cpuflight_cpu *cpu, struct cf_span bytes, size_t start);

/* @rest is the segment from the packet on. A hole goes to @host, and what follows it nowhere. */
typedef int cf_packet_sink(void *context, const struct cf_packet *packet, struct cf_span rest);

int cf_strip_packets(const struct cpuflight_cpu *cpu, struct cf_span bytes, struct cf_bytes *host,
		     cf_packet_sink *sink, void *context);

#endif
