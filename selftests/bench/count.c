// SPDX-License-Identifier: GPL-2.0-or-later
/* Decodes all of a capture with its times, only to count: by us, or by the vendor's library. */
#include <stdio.h>
#include <string.h>

#include "bench.h"
#include "decode/protocols.h"
#include "decode/pt/pt.h"
#include "source/source.h"
#include "trace/reading.h"

static int add_flow(void *context, const struct cf_flow *flow)
{
	struct tally *tally = context;

	tally->insns += flow->lead_insns + flow->count;
	tally->last_time = flow->time;
	return 0;
}

static int count_cpu(struct cf_decoding *decoding, const struct cf_cpu *cpu, const char *how,
		     struct tally *tally)
{
	struct cf_trace trace;
	int err = cf_trace_open(&trace, decoding, cpu);

	if (!err && !strcmp(how, "ours"))
		err = cf_trace_decode_coalesced(&trace, 0, add_flow, tally);
	else if (!err && !strcmp(how, "blocks"))
		err = cf_trace_decode(&trace, 0, add_flow, tally);
	else if (!err)
		err = (trace.protocol == &cf_intel_pt ? count_by_libipt : count_by_opencsd)(&trace,
											    tally);
	cf_trace_close(&trace);
	return err;
}

int main(int argc, char **argv)
{
	struct cf_decoding decoding = {};
	struct cf_capture capture = {};
	struct tally tally = {};
	int err;

	if (argc != 3 || (strcmp(argv[1], "ours") != 0 && strcmp(argv[1], "blocks") != 0 &&
			  strcmp(argv[1], "vendor") != 0)) {
		fputs("Usage: count ours|blocks|vendor CAPTURE\n", stderr);
		return 2;
	}

	err = cf_source_open(&capture, argv[2], NULL, false) ?:
	      cf_decoding_open(&decoding, &capture, CF_DECODER_FAST);
	vec_for_each(cpu, &capture.cpus)
		err = err ?: count_cpu(&decoding, cpu, argv[1], &tally);
	if (err)
		cf_warn("%s", cf_error());
	else
		printf("%llu %llu\n", tally.insns, tally.last_time);
	cf_decoding_close(&decoding);
	cf_capture_free(&capture);
	return !!err;
}
