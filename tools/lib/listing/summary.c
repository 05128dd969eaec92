// SPDX-License-Identifier: GPL-2.0-or-later
#include "listing/summary.h"
#include "stack/threads.h"

struct pass {
	struct cf_summary *summary;
	const struct cf_summary_options *options;
	bool is_filtered;
	size_t lines;
	size_t threads;
	bool has_start;		/* the last stack's history has a beginning in what we decoded */
};

static int add_line(void *context, const struct cf_line *line)
{
	struct pass *pass = context;

	pass->lines++;
	pass->summary->has_run_module |= cf_is_of_module(line->function, pass->options->module);
	if (line->kind == CF_LINE_GAP) {
		pass->summary->gaps++;
		pass->summary->last_gap = line->gap;
	}

	/* The first thread line is only where decoding began. */
	if (line->kind == CF_LINE_THREAD)
		pass->has_start |= pass->threads++ > 0;
	else if (!line->depth && line->kind != CF_LINE_OUTER)
		pass->has_start = true;

	if (line->kind == CF_LINE_THREAD && pass->options->sleeper && !pass->is_filtered) {
		cf_tail_free(&pass->summary->tail);
		pass->summary->tail.limit = pass->options->lines;
		return 0;
	}
	return cf_tail_add(&pass->summary->tail, line);
}

static u64 ticks_between(u64 start, u64 end)
{
	return start && start < end ? end - start : 0;
}

/* Under a filter, the last of the trace may be another thread's, from long before. */
static bool reaches_end(const struct cf_history *history, const struct cf_listing *listing)
{
	const struct cf_cpu *cpu = history->trace.cpu;
	size_t next = vec_rank(&cpu->switches, time, history->ending.time);

	return !cf_is_filtered(history->trace.capture) ||
	       listing->last_thread == (next < cpu->switches.count ?
					&cpu->switches.data[next].prev : &cpu->desc.stop_thread);
}

int cf_summarise(const struct cf_history *history, struct cf_summary_options options,
		 struct cf_summary *summary)
{
	const struct cf_trace *trace = &history->trace;
	struct cf_listing listing = {
		.end = history->ending.place,
		.handler = history->ending.handler,
		.timeslices = history->timeslices,
		.effort = CF_EFFORT_LITTLE,
		.filter.hidden = { { "__schedule" }, !!options.sleeper },
		.module = options.module,
		.with_contexts = options.with_contexts,
		.with_loop = true,
		.drops_cut_interrupt = true,
		.is_shallow = options.is_shallow,
		.sink = add_line,
	};
	u64 bytes = 0, end = history->ending.time;
	u64 offset = cf_ending_offset(trace, &history->ending);
	struct pass pass = {};

	/* A timeslice has few lines under a filter, so the thread's earlier ones are shown too. */
	if (options.sleeper && cf_is_filtered(trace->capture)) {
		listing.filter.has_pid = true;
		listing.filter.pid = options.sleeper->pid;
		listing.filter.from = history->ending.since;
	}

	*summary = (struct cf_summary) {};
	while (!(pass.has_start && pass.lines > options.lines) &&
	       (bytes = cf_wider_tail(trace, offset, bytes))) {
		cf_tail_free(&summary->tail);
		*summary = (struct cf_summary) { .tail.limit = options.lines };
		pass = (struct pass) { summary, &options, cf_is_filtered(trace->capture) };
		listing.first_sync = cf_trace_tail(trace, offset, bytes);
		listing.context = &pass;
		listing.filter.depth = 0;
		if (cf_list_lines(trace, &listing))
			return -1;
	}

	/* The last thread's name heads the summary: it needs no line as well. */
	summary->tail.has_thread &= summary->tail.thread.thread != &trace->cpu->desc.stop_thread;
	summary->tail.has_thread &= !options.sleeper;
	summary->history = history;
	if (options.sleeper || reaches_end(history, &listing)) {
		summary->innermost = listing.innermost;
		summary->innermost_function = listing.innermost_function;
		summary->site = listing.site;
		summary->module_site = listing.module_site;
		memcpy(summary->callers, listing.callers, sizeof(summary->callers));
		summary->loop = listing.loop;
	}
	summary->in_user_mode = listing.in_user_mode;
	if (trace->syncs.count) {
		summary->recorded = ticks_between(trace->start_time, end);
		summary->examined =
			ticks_between(trace->syncs.data[listing.first_sync].moment.latest, end);
		summary->on_cpu = ticks_between(cf_last_switch_time(trace->cpu), end);
	}
	return 0;
}
