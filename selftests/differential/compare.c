// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Linked into the builds that tests run, with --wrap. Each usual segment is decoded by the
 * reference too, and the least difference up to the first gap ends the program. After a gap
 * we go on sooner. With DIFFERENTIAL_TALLY set, it says at the end how many were compared.
 * DIFFERENTIAL_NOISE is for trace that no processor could write: either may find a gap first.
 */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "decode/pt/pt.h"
#include "differential.h"
#include "flow/superblock.h"

static unsigned long decoded, compared;

static int keep_flow(void *kept, const struct cf_flow *flow)
{
	return vec_append((struct cf_flows *)kept, flow, 1);
}

int keep_flows(void *kept, struct cf_flow *flows, size_t count)
{
	int err = 0;

	for (size_t i = 0; i < count && !err; i++)
		err = flows[i].kind == CF_FLOW_CHAIN ?
		      cf_chain_expand(&flows[i], false, keep_flow, kept) :
		      keep_flow(kept, &flows[i]);
	return err;
}

static bool are_simultaneous(const struct match *match, const struct cf_flow *a,
			     const struct cf_flow *b)
{
	/* An MTC's deadline is rounded up, so that of a TSC just after it may be a tick earlier. */
	bool is_as_late = match->reads_further ? a->moment.latest - 1 <= b->moment.latest :
			  a->moment.latest == b->moment.latest && a->cycles == b->cycles;

	if (match->counts_further)
		return a->moment.earliest <= b->moment.latest &&
		       b->moment.earliest <= a->moment.latest;
	/* Each stops reading at another place in noise, and so may find another deadline. */
	if (!is_as_late && !getenv("DIFFERENTIAL_NOISE"))
		return false;
	return a->time == b->time && a->moment.earliest == b->moment.earliest &&
	       (!a->has_target || a->target_earliest == b->target_earliest);
}

static bool are_equal(const struct match *match, const struct cf_flow *a, const struct cf_flow *b)
{
	return a->kind == b->kind && a->address == b->address && a->last == b->last &&
	       a->has_target == b->has_target && a->branch == b->branch &&
	       a->no_code == b->no_code &&
	       a->count == b->count && !memcmp(a->sizes, b->sizes, a->count) &&
	       (!a->has_target || a->target == b->target) && are_simultaneous(match, a, b);
}

static void print(const char *decoder, const struct cf_flows *flows, size_t at)
{
	const struct cf_flow *flow = at < flows->count ? &flows->data[at] : &(struct cf_flow) {};

	cf_warn("%s: %zu of %zu: kind %u.%u, %u at %llx, to %llx (%llx), at %llx (%llx to %llx), %u cycles",
		decoder, at, flows->count, flow->kind, flow->branch, flow->count, flow->address,
		flow->has_target ? flow->target : 0, flow->target_earliest, flow->time,
		flow->moment.earliest, flow->moment.latest, flow->cycles);
}

static bool is_gap(const struct cf_flows *flows, size_t at)
{
	return at < flows->count && flows->data[at].kind == CF_FLOW_GAP &&
	       flows->data[at].gap != CF_GAP_PAUSED;
}

/* The reference may not know an instruction or a packet, and OpenCSD may have cached old code. */
static bool is_beyond_reference(const struct match *match)
{
	vec_for_each(flow, &match->reference) {
		if (flow->kind == CF_FLOW_GAP && flow->gap != CF_GAP_PAUSED)
			return flow->gap == CF_GAP_UNKNOWN_INSN || flow->gap == CF_GAP_BAD_PACKET ||
			       (match->trace->protocol != &cf_intel_pt &&
				match->trace->capture->changes.list.count);
	}
	return false;
}

static void compare(const struct match *match)
{
	const struct cf_flows *reference = &match->reference;
	struct cf_flows fast = match->fast;

	for (size_t i = 0; i < max_u64(fast.count, reference->count); i++) {
		if (is_gap(&fast, i) + is_gap(reference, i) > !getenv("DIFFERENTIAL_NOISE"))
			break;
		/* In noise they may differ over the cause of the gap after a block. */
		if (getenv("DIFFERENTIAL_NOISE") && is_gap(&fast, i + 1) &&
		    is_gap(reference, i + 1))
			fast.data[i].no_code = reference->data[i].no_code;
		if (i < min_u64(fast.count, reference->count) &&
		    are_equal(match, &fast.data[i], &reference->data[i]))
			continue;
		cf_warn("the decoders differ in CPU %u's segment %zu", match->trace->cpu->desc.cpu,
			match->sync);
		print("fast", &fast, i);
		print("reference", reference, i);
		abort();
	}
}

int judge(struct match *match, int result)
{
	__atomic_add_fetch(&decoded, 1, __ATOMIC_RELAXED);
	if (!result && match->is_usual && !is_beyond_reference(match)) {
		__atomic_add_fetch(&compared, 1, __ATOMIC_RELAXED);
		compare(match);
	}
	free(match->fast.data);
	free(match->reference.data);
	return result;
}

static void __attribute__((destructor)) print_tally(void)
{
	if (getenv("DIFFERENTIAL_TALLY"))
		fprintf(stderr, "compared: %lu of %lu\n", compared, decoded);
}
