// SPDX-License-Identifier: GPL-2.0-or-later
#include <stdlib.h>

#include "kernel/kernel.h"
#include "source/bulk.h"

void cf_bulk_close(struct cf_bulk *bulk)
{
	cf_dump_close(&bulk->dump);
	if (bulk->file)
		fclose(bulk->file);
}

void cf_bulk_preview_trace(struct cf_bulk *bulk, const struct cf_stream *stream,
			   const struct cf_stream_callbacks *callbacks)
{
	struct cf_stream copy = { stream->desc };

	bulk->dump.allowance = bulk->for_traces;
	bulk->dump.callbacks = callbacks;
	cf_ring_read(&bulk->dump, cf_anchor_rings(&bulk->dump, &bulk->sets, copy.desc.id), &copy);
	callbacks->trace(callbacks->context, &copy);
	cf_stream_free(&copy);
}

int cf_bulk_read_trace(struct cf_bulk *bulk, struct cf_stream *stream,
		       const struct cf_stream_callbacks *callbacks)
{
	int err;

	bulk->dump.allowance = bulk->for_traces;
	bulk->dump.callbacks = callbacks;
	err = cf_anchor_read_trace(&bulk->dump, &bulk->sets, stream);
	bulk->for_traces = bulk->dump.allowance;
	return err;
}

int cf_bulk_read_onset(struct cf_bulk *bulk, struct cf_capture *capture, struct cf_stream *stream)
{
	int err;

	bulk->dump.allowance = bulk->for_traces;
	err = cf_anchor_read_onset(&bulk->dump, &bulk->sets, capture, stream);
	bulk->for_traces = bulk->dump.allowance;
	return err;
}

void cf_bulk_read_logs(struct cf_bulk *bulk, struct cf_cpu *cpu)
{
	bulk->dump.allowance = bulk->for_logs;
	cf_anchor_read_logs(&bulk->dump, &bulk->sets, cpu, false);
	bulk->for_logs = bulk->dump.allowance;
}

int cf_bulk_read_text(struct cf_bulk *bulk, struct cf_capture *capture,
		      const struct cf_stream_callbacks *callbacks)
{
	bulk->dump.callbacks = callbacks;
	return cf_dump_read_text(&bulk->dump, capture);
}
