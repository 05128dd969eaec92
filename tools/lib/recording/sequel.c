// SPDX-License-Identifier: GPL-2.0-or-later
#include "recording/sequel.h"
#include "trace/reading.h"

/* So much trace is decoded, of all CPUs together. A busy CPU does the same again and again. */
#define BUDGET		(256 * KIB)
#define LEAST_SHARE	(4 * KIB)

struct passing {
	cf_sequel_sink *sink;
	void *context;
	u32 cpu;
	u64 since;		/* the ring may begin with the end of the recording */
};

static int pass_block(void *context, const struct cf_flow *flow)
{
	const struct passing *passing = context;

	return flow->kind == CF_FLOW_BLOCK && flow->time >= passing->since ?
	       passing->sink(passing->context, passing->cpu, flow) : 0;
}

static void read_cpu(const struct cf_recording *recording, const struct cf_cpu *cpu,
		     struct passing *passing)
{
	const struct cf_cpu *before = cf_capture_cpu(recording->capture, cpu->desc.cpu);
	u64 share = max_u64(BUDGET / recording->sequel->cpus.count, LEAST_SHARE);
	struct cf_trace trace;

	passing->cpu = cpu->desc.cpu;
	passing->since = before ? before->desc.stop_time : 0;
	if (!cf_trace_open_sequel(&trace, (struct cf_decoding *)&recording->decoding,
				  recording->sequel, cpu) && trace.syncs.count)
		cf_trace_decode(&trace, max_u64(cf_segment_at(&trace, passing->since),
						cf_trace_tail(&trace, trace.bytes.size, share)),
				pass_block, passing);
	cf_trace_close(&trace);
}

int cf_read_sequel_flow(const struct cf_recording *recording, cf_sequel_sink *sink, void *context)
{
	struct cf_ram *ram = recording->capture->ram;
	struct passing passing = { sink, context };

	recording->sequel->tail_budget = BUDGET;
	if (ram->read_sequel(ram, recording->sequel))
		return -1;
	vec_for_each(cpu, &recording->sequel->cpus)
		read_cpu(recording, cpu, &passing);
	return cf_check_memory();
}
