// SPDX-License-Identifier: GPL-2.0-or-later
#include <stdlib.h>

#include "capture/capture.h"

void cf_capture_free(struct cf_capture *capture)
{
	vec_for_each(stream, &capture->streams)
		free(stream->trace.at);
	vec_for_each(cpu, &capture->cpus)
		free(cpu->switches.at);
	free(capture->streams.at);
	free(capture->cpus.at);
	free(capture->changes.list.at);
	free(capture->log.at);
	cf_code_free(&capture->code);
	cf_symbols_free(&capture->symbols);
	*capture = (struct cf_capture) {};
}

struct cf_stream *cf_capture_stream(const struct cf_capture *capture, u32 id)
{
	vec_for_each(stream, &capture->streams) {
		if (stream->desc.id == id)
			return stream;
	}
	return NULL;
}

struct cf_cpu *cf_capture_cpu(const struct cf_capture *capture, u32 number)
{
	vec_for_each(cpu, &capture->cpus) {
		if (cpu->desc.cpu == number)
			return cpu;
	}
	return NULL;
}

int cf_capture_add_stream(struct cf_capture *capture, const struct cpuflight_stream *desc)
{
	if (desc->id >= CF_MAX_CPUS)
		return cf_fail("stream %u is past the limit of %d", desc->id, CF_MAX_CPUS);
	if (cf_capture_stream(capture, desc->id))
		return cf_fail("damaged: stream %u appears twice", desc->id);
	return vec_append(&capture->streams, &(struct cf_stream) { .desc = *desc }, 1);
}

int cf_capture_add_cpu(struct cf_capture *capture, const struct cpuflight_cpu *desc)
{
	if (desc->cpu >= CF_MAX_CPUS)
		return cf_fail("CPU %u is past the limit of %d", desc->cpu, CF_MAX_CPUS);
	if (cf_capture_cpu(capture, desc->cpu))
		return cf_fail("damaged: CPU %u appears twice", desc->cpu);
	if (!cf_capture_stream(capture, desc->stream))
		return cf_fail("damaged: CPU %u has no stream", desc->cpu);
	return vec_append(&capture->cpus, &(struct cf_cpu) { .desc = *desc }, 1);
}

static int compare_cpus(const void *a, const void *b)
{
	const struct cf_cpu *first = a, *second = b;

	return compare_u64(first->desc.cpu, second->desc.cpu);
}

/* Every source ends with this, which makes the capture fit to use. */
int cf_capture_finish(struct cf_capture *capture)
{
	if (!capture->cpus.count)
		return cf_fail("no recording found: no CPU was being traced");

	vec_sort(&capture->cpus, compare_cpus);
	if (cf_code_finish(&capture->code))
		return -1;
	return cf_symbols_finish(&capture->symbols);
}
