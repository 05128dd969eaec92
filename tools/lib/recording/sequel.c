// SPDX-License-Identifier: GPL-2.0-or-later
#include "recording/sequel.h"
#include "stack/threads.h"
#include "trace/reading.h"

/* So much trace is decoded, of all CPUs together. A busy CPU does the same again and again. */
#define BUDGET		MIB
#define LEAST_SHARE	(8 * KIB)

#define HASH_BITS	18

struct survey {
	struct cf_sequel *sequel;
	const struct cf_trace *trace;
	u64 since;		/* the ring may begin with the end of the recording */
};

static u64 *slot_of(const struct cf_sequel *sequel, u64 address)
{
	size_t i = cf_hash(address, HASH_BITS);

	while (sequel->addresses[i] && sequel->addresses[i] != address)
		i = (i + 1) % BIT(HASH_BITS);
	return &sequel->addresses[i];
}

bool cf_sequel_has(const struct cf_sequel *sequel, u64 address)
{
	return sequel->addresses && *slot_of(sequel, address);
}

static int survey_step(void *context, const struct cf_flow *flow)
{
	struct survey *survey = context;
	struct cf_sequel *sequel = survey->sequel;
	u32 cpu = survey->trace->cpu->desc.cpu;
	u64 address = flow->address;

	if (flow->time < survey->since)
		return 0;
	sequel->has_moved.has[cpu] |= flow->kind == CF_FLOW_LEAVE ||
				      cf_is_switch(survey->trace->capture, flow);
	if (flow->kind != CF_FLOW_BLOCK ||
	    (cf_sequel_has(sequel, address) && cf_sequel_has(sequel, flow->last)))
		return 0;
	if (sequel->count > BIT(HASH_BITS - 1)) {
		sequel->is_unseen.has[cpu] = true;
		return CF_DONE;
	}

	for (size_t i = 0; i < flow->count; address += flow->sizes[i++]) {
		u64 *slot = slot_of(sequel, address);

		sequel->count += !*slot;
		*slot = address;
	}
	return 0;
}

/* Trace that cannot be decoded is only one more thing that is not seen. */
static void survey_cpu(const struct cf_recording *recording, const struct cf_cpu *cpu)
{
	const struct cf_cpu *before = cf_capture_cpu(recording->capture, cpu->desc.cpu);
	struct cf_sequel *sequel = recording->sequel;
	u64 share = max_u64(BUDGET / sequel->capture.cpus.count, LEAST_SHARE);
	struct cf_trace trace;
	struct survey survey = { sequel, &trace, before ? before->desc.stop_time : 0 };
	bool is_seen = !cf_trace_open_sequel(&trace, (struct cf_decoding *)&recording->decoding,
					     &sequel->capture, cpu) && trace.syncs.count;

	if (is_seen) {
		size_t own = cf_segment_at(&trace, survey.since);
		size_t first = max_u64(own, cf_trace_tail(&trace, trace.bytes.size, share));

		is_seen = !cf_trace_decode(&trace, first, survey_step, &survey) && first == own &&
			  !trace.stream->is_tail_only &&
			  (trace.start_time <= survey.since ||
			   trace.stream->trace.count < trace.stream->desc.ring_size);
	}
	sequel->is_unseen.has[cpu->desc.cpu] |= !is_seen;
	cf_trace_close(&trace);
}

const struct cf_sequel *cf_read_sequel_of(const struct cf_recording *recording)
{
	struct cf_ram *ram = recording->capture->ram;
	struct cf_sequel *sequel = recording->sequel;
	int result;

	if (sequel->is_read)
		return sequel;
	sequel->is_read = true;
	sequel->capture.tail_budget = BUDGET;
	result = ram->read_sequel(ram, &sequel->capture);
	if (result <= 0)
		return result ? NULL : sequel;

	sequel->addresses = cf_alloc(BIT(HASH_BITS), sizeof(*sequel->addresses));
	if (!sequel->addresses)
		return NULL;
	vec_for_each(cpu, &sequel->capture.cpus)
		survey_cpu(recording, cpu);
	return cf_check_memory() ? NULL : sequel;
}

void cf_sequel_free(struct cf_sequel *sequel)
{
	if (!sequel)
		return;
	cf_capture_free(&sequel->capture);
	free(sequel->addresses);
	free(sequel);
}
