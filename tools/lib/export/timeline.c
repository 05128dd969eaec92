// SPDX-License-Identifier: GPL-2.0-or-later
/* The calls as a timeline, in any format: what goes on which track of each CPU. */
#include <search.h>
#include <stdlib.h>
#include <string.h>

#include "export/counter-tracks.h"
#include "export/parts.h"
#include "export/slices.h"
#include "listing/calls.h"
#include "trace/reading.h"
#include "view/text/text.h"

/* A stack is followed from so many segments before it is shown. */
#define LEAD_IN		64

/* Viewers take 0 for the idle thread of some other tracer's, and no thread has these. */
#define IDLE_TRACK	(INT32_MAX - 1)
#define UNKNOWN_TRACK	INT32_MAX

struct frame {
	struct cf_line line;
	u64 label;
};

struct walk {
	const struct cf_history *history;
	struct cf_part *part;
	struct cf_timeline_writer writer;
	struct cf_view view;		/* prints labels */
	struct cf_slices slices;
	struct cf_follower follower;
	u64 since;

	const struct cpuflight_thread *thread;
	void *unnamed;			/* a tree of the threads whose tracks have no name yet */
	size_t first_unnamed;		/* no earlier record of a switch has one of those */
	struct cf_edge now;
	bool in_gap;
	size_t depth;
	size_t opened;			/* so many of the frames have begun a slice */
	struct frame frames[CF_MAX_DEPTH + 1];
};

static bool is_shown(const struct walk *walk)
{
	return walk->now.time >= walk->since;
}

/* An interrupt's place would keep a viewer from adding up those of one kind. */
static u64 add_label(struct walk *walk, const struct cf_line *line)
{
	const char *kind = line->kind == CF_LINE_INTERRUPT ? cf_interrupt_name_of(line) : NULL;
	u64 label = ftello(walk->slices.labels);

	if (kind)
		fputs(kind, walk->slices.labels);
	else
		cf_print_line_body(&walk->view, line);
	fputc('\0', walk->slices.labels);
	return label;
}

static int add_edge(struct walk *walk, u64 label, bool begins)
{
	struct cf_edge edge = walk->now;

	edge.label = label;
	edge.begins = begins;
	return vec_append(&walk->slices.edges, &edge, 1);
}

static int open_frames(struct walk *walk)
{
	while (is_shown(walk) && walk->opened < walk->depth) {
		struct frame *frame = &walk->frames[walk->opened++];

		frame->label = add_label(walk, &frame->line);
		if (frame->line.kind == CF_LINE_OUTER ?
		    vec_append(&walk->slices.outer, &frame->label, 1) :
		    add_edge(walk, frame->label, true))
			return -1;
	}
	return 0;
}

static int close_frames(struct walk *walk, size_t depth)
{
	while (walk->opened > depth) {
		if (add_edge(walk, walk->frames[--walk->opened].label, false))
			return -1;
	}
	return 0;
}

static int push_frame(struct walk *walk, struct cf_line line)
{
	walk->frames[walk->depth++].line = line;
	return open_frames(walk);
}

static int pop_frame(struct walk *walk)
{
	return open_frames(walk) ?: close_frames(walk, --walk->depth);
}

static u32 track_of(const struct cpuflight_thread *thread)
{
	return thread ? thread->pid ?: IDLE_TRACK : UNKNOWN_TRACK;
}

static int compare_threads(const void *a, const void *b)
{
	return compare_u64(track_of(a), track_of(b));
}

/* A track can be named only once, so it gets the latest name of its thread's. */
static int find_threads(struct walk *walk)
{
	const struct cf_trace *trace = &walk->history->trace;
	const struct cf_cpu *cpu = trace->cpu;

	walk->first_unnamed = vec_rank(&cpu->switches, time,
				       max_u64(trace->start_time, walk->since));
	for (size_t record = cpu->switches.count + 1; record--;) {
		if (!tsearch(cf_thread_ended_by(cpu, record), &walk->unnamed, compare_threads))
			return cf_no_memory();
	}
	return tsearch(NULL, &walk->unnamed, compare_threads) ? 0 : cf_no_memory();
}

static int name_track(struct walk *walk, const struct cpuflight_thread *thread)
{
	const struct cpuflight_thread **latest = tfind(thread, &walk->unnamed, compare_threads);
	char text[CF_TEXT_SIZE];
	const char *name;

	if (!latest)
		return 0;
	name = *latest ? cf_thread_text(text, *latest) : "unknown thread";
	tdelete(thread, &walk->unnamed, compare_threads);
	return walk->writer.format->name_track(&walk->writer, track_of(thread), name);
}

/* The frames stay, and begin new slices if the flow goes on in them. */
static int flush_track(struct walk *walk)
{
	if (close_frames(walk, 0) || (walk->slices.edges.count && name_track(walk, walk->thread)))
		return -1;
	return cf_slices_flush(&walk->slices, track_of(walk->thread));
}

static int on_enter(void *context, const struct cf_frame *frame)
{
	bool is_outer = frame->kind == CF_FRAME_OUTER;

	return push_frame(context, (struct cf_line) {
		.kind = frame->kind == CF_FRAME_INTERRUPT ? CF_LINE_INTERRUPT :
			is_outer ? CF_LINE_OUTER : CF_LINE_CALL,
		.exception = frame->exception,
		.has_from = frame->from,
		.address = is_outer && frame->function ? frame->function->address : frame->address,
		.from = frame->from,
		.function = frame->function,
		.from_function = frame->from_function,
	});
}

static int on_leave(void *context, const struct cf_frame *frame)
{
	return pop_frame(context);
}

static int on_stray(void *context, const struct cf_flow *flow, const struct cf_transfer *transfer,
		    const struct cf_frame *expected)
{
	struct walk *walk = context;

	return push_frame(walk, cf_stray_line(walk->history->trace.functions, flow, transfer,
					      expected)) ?: pop_frame(walk);
}

static int on_reset(void *context)
{
	struct walk *walk = context;

	walk->depth = 0;
	return flush_track(walk);
}

/* A gap lasts until there is flow again. It is a slice, since not every viewer has marks. */
static int end_gap(struct walk *walk)
{
	walk->in_gap = false;
	return pop_frame(walk) ?: flush_track(walk);
}

static int walk_step(struct walk *walk, const struct cf_flow *flow)
{
	struct cf_threads *threads = &walk->follower.threads;

	cf_threads_step(threads, flow);
	if (flow->kind == CF_FLOW_SYNC) {
		walk->follower.is_settled |= !flow->place;
		return 0;
	}

	/* Under a filter, the last thread may have left long ago. */
	if (flow->kind == CF_FLOW_ENTER && threads->current != walk->thread && !walk->in_gap &&
	    cf_is_filtered(threads->trace->capture) && flush_track(walk))
		return -1;

	walk->now.time = max_u64(walk->now.time, flow->time);
	walk->now.latest = flow->moment.latest;
	if (walk->in_gap && end_gap(walk))
		return -1;
	if (flow->kind != CF_FLOW_GAP && threads->current != walk->thread) {
		if (flush_track(walk))
			return -1;
		walk->thread = threads->current;
	}

	if (cf_follower_step(&walk->follower, flow) || open_frames(walk))
		return -1;
	if (flow->kind == CF_FLOW_BLOCK)
		walk->now.insns += flow->lead_insns + flow->count;
	if (flow->kind == CF_FLOW_LEAVE && !walk->depth)
		return flush_track(walk);
	if (flow->kind != CF_FLOW_GAP)
		return 0;

	walk->in_gap = true;
	return push_frame(walk, (struct cf_line) { .kind = CF_LINE_GAP, .gap = flow->gap });
}

/*
 * The next part can know only from the log which tracks have names. So even a thread that is lost
 * in a gap gets one, and the unknown thread's is given again.
 */
static int meet_at_seam(struct walk *walk, const struct cf_flow *flow, size_t record)
{
	const struct cf_cpu *cpu = walk->history->trace.cpu;
	u64 digest = cf_digest(cf_follower_digest(&walk->follower), flow->place);

	for (; walk->first_unnamed <= record; walk->first_unnamed++) {
		if (name_track(walk, cf_thread_ended_by(cpu, walk->first_unnamed)))
			return -1;
	}
	if (!tsearch(NULL, &walk->unnamed, compare_threads))
		return cf_no_memory();
	digest = cf_digest(cf_digest(digest, walk->now.time), walk->slices.last_ns);
	return cf_part_meet(walk->part, record, digest);
}

static int walk_flow(void *context, const struct cf_flow *flow)
{
	struct walk *walk = context;
	const struct cf_threads *threads = &walk->follower.threads;

	if (flow->place >= walk->history->ending.place)
		return CF_DONE;
	if (walk_step(walk, flow))
		return -1;
	return threads->switched && threads->next > walk->part->seam ?
	       meet_at_seam(walk, flow, threads->next - 1) : 0;
}

/* Inside whatever was running, and across all tracks too */
static int mark_fault(struct walk *walk)
{
	const struct cf_capture *capture = walk->history->trace.capture;
	u64 label = ftello(walk->slices.labels);
	char text[64];

	snprintf(text, sizeof(text), "frozen here (%s)", cf_cause_name(capture->trigger.cause));
	fwrite(text, strlen(text) + 1, 1, walk->slices.labels);
	if (add_edge(walk, label, true))
		return -1;
	walk->now.insns++;
	return add_edge(walk, label, false) ?: flush_track(walk) ?:
	       walk->writer.format->mark(&walk->writer, track_of(walk->thread),
					 walk->slices.last_ns, text);
}

static int walk_cpu(struct walk *walk, size_t first)
{
	const struct cf_trace *trace = &walk->history->trace;
	const struct cf_flow lost = { .kind = CF_FLOW_GAP, .gap = CF_GAP_MISSING_TRACE };
	char name[32];

	snprintf(name, sizeof(name), "CPU %u", walk->writer.cpu);
	if (find_threads(walk) ||
	    walk->writer.format->name_track(&walk->writer, CF_CPU_TRACK, name) ||
	    cf_trace_decode_coalesced(trace, max_u64(first - min_u64(first, LEAD_IN),
						     walk->part->first_sync), walk_flow, walk))
		return -1;
	if (walk->part->has_handed_over)
		return 0;
	if (cf_write_counter_tracks(&walk->slices, walk->history, walk->since))
		return -1;

	walk->since = 0;
	if (!walk->in_gap && cf_end_is_lost(trace) && walk_step(walk, &lost))
		return -1;
	if (open_frames(walk))
		return -1;
	return cf_is_culprit(trace->capture, trace->cpu) && walk->history->ending.exact ?
	       mark_fault(walk) : flush_track(walk);
}

static void free_nothing(void *thread)
{
}

/* What each part begins with */
struct timeline {
	const struct cf_export *export;
	struct cf_slices slices;
};

static int write_part(void *context, struct cf_part *part)
{
	static const struct cf_stack_listener listener = { on_enter, on_leave, on_stray, on_reset };
	const struct timeline *timeline = context;
	const struct cf_export *export = timeline->export;
	const struct cf_history *history = part->history;
	const struct cf_slices slices = timeline->slices;
	const struct cf_timeline_format *format = slices.writer->format;
	struct walk *walk = cf_alloc(1, sizeof(*walk));
	int err;

	if (!walk)
		return -1;
	walk->history = history;
	walk->part = part;
	walk->since = cf_export_since(export, history);
	walk->writer = *slices.writer;
	walk->writer.out = part->job->out;
	walk->writer.cpu = history->trace.cpu->desc.cpu;
	walk->slices = slices;
	walk->slices.writer = &walk->writer;
	walk->follower.timeslices = history->timeslices;
	walk->follower.stack = cf_stack_new(history->trace.functions, &listener, walk);
	cf_threads_init(&walk->follower.threads, &history->trace);

	err = walk->follower.stack ? cf_slices_init(&walk->slices) : -1;
	walk->view = (struct cf_view) { export->recording, .out = walk->slices.labels };
	if (!err && format->begin_cpu)
		err = format->begin_cpu(&walk->writer);
	err = err ?: walk_cpu(walk, cf_export_first_sync(export, history));
	if (format->end_cpu)
		err = format->end_cpu(&walk->writer, err);

	tdestroy(walk->unnamed, free_nothing);
	cf_slices_free(&walk->slices);
	free(walk->follower.stack);
	free(walk);
	return err;
}

static int write_parts(struct timeline *timeline)
{
	const struct cf_recording *recording = timeline->export->recording;
	const struct cf_timeline_writer *writer = timeline->slices.writer;
	bool has_seams = writer->format->expansion && timeline->slices.clock_hz &&
			 !cf_is_filtered(recording->capture);

	return cf_print_parts(recording, &(struct cf_printing) {
		write_part, timeline, writer->out,
		.seams = has_seams ? CF_SEAMS_AT_SWITCHES : CF_NO_SEAMS,
		.expansion = writer->format->expansion,
		.last = cf_ticks_in(recording->capture, timeline->export->last_ns),
	});
}

int cf_export_timeline(const struct cf_export *export, const struct cf_timeline_format *format,
		       FILE *file)
{
	const struct cf_recording *recording = export->recording;
	struct cf_timeline_writer writer = { format, file };
	struct cf_slices slices = { &writer, recording->capture->system.clock_hz, UINT64_MAX };

	if (cf_recording_check_clock(recording, "each instruction is drawn as a nanosecond")) {
		cf_warn("%s", cf_error());
		slices.clock_hz = 0;
	}

	vec_for_each(history, &recording->cpus) {
		const struct cf_trace *trace = &history->trace;
		u64 since = cf_export_since(export, history);

		if (trace->syncs.count)
			slices.origin = min_u64(slices.origin,
						max_u64(trace->start_time, since));
	}

	writer.has_log_time = slices.clock_hz &&
			      !cf_time_to_log(recording->capture, slices.origin, &writer.log_ns);

	if ((format->begin && format->begin(&writer)) ||
	    write_parts(&(struct timeline) { export, slices }))
		return -1;
	if (format->end && format->end(&writer))
		return -1;
	return fflush(file) || ferror(file) ? cf_fail("%m") : 0;
}
