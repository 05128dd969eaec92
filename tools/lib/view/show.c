// SPDX-License-Identifier: GPL-2.0-or-later
/* Each CPU's history, or the part that is asked for, one CPU after another. */
#include <stdatomic.h>

#include "code/disassemble.h"
#include "stack/threads.h"
#include "view/formatter.h"
#include "view/show.h"
#include "view/strings.h"

/* Each part has a copy of the view. */
struct showing {
	const struct cf_view *view;
	const struct cf_query *options;
	atomic_bool has_shown_code;
};

struct cf_listing cf_listing_for(const struct cf_view *view, const struct cf_history *history,
				 const struct cf_query *options)
{
	return (struct cf_listing) {
		.level = options->level,
		.filter = options->filter,
		.end = options->untrimmed ? UINT64_MAX : history->ending.place,
		.handler = history->ending.handler,
		.onset = history->onset,
		.search = view->search,
		.timeslices = history->timeslices,
		.with_contexts = view->formatter->shows_contexts || options->merge,
		.with_faulting_insn = options->level == CF_LEVEL_INSNS &&
				      view->formatter->shows_insn_text,
		.with_places = options->values,
		.folds_by_time = options->merge,
	};
}

static u64 first_place(const struct cf_tail *tail)
{
	for (size_t i = tail->first; i < tail->lines.count; i++) {
		if (tail->lines.data[i].place)
			return tail->lines.data[i].place;
	}
	return UINT64_MAX;
}

int cf_list_last(const struct cf_view *view, const struct cf_history *history,
		 const struct cf_query *options, struct cf_listing *listing, u64 *since)
{
	struct cf_tail tail = { options->last_lines ?: SIZE_MAX, .reads_little = options->merge };
	int err;

	if (options->last_ns)
		tail.since = cf_time_minus(cf_end_of(history, options->untrimmed),
					   cf_ticks_in(view->recording->capture, options->last_ns));
	err = cf_tail_list(&tail, &history->trace, *listing);
	if (view->annotator)
		cf_annotator_focus(view->annotator, history, first_place(&tail));
	err = err ?: cf_tail_replay(&tail, listing->sink, listing->context);
	*since = options->last_ns ? tail.since : tail.last_dropped;
	cf_tail_free(&tail);
	return err;
}

static int rehearse_line(void *context, const struct cf_line *line)
{
	const struct cf_view *view = context;

	return !view->annotator || cf_annotate(view->annotator, view->history, line) ? 0 : -1;
}

static bool has_tails(const struct cf_recording *recording)
{
	vec_for_each(history, &recording->cpus) {
		if (history->trace.stream->is_tail_only)
			return true;
	}
	return false;
}

static int rehearse_part(void *context, struct cf_part *part)
{
	const struct showing *showing = context;
	const struct cf_history *history = part->history;
	struct cf_view view = *showing->view;
	struct cf_listing listing = cf_listing_for(&view, history, showing->options);
	u64 since;

	if (!view.annotator && !history->trace.stream->is_tail_only)
		return 0;
	listing.sink = rehearse_line;
	listing.context = &view;
	view.history = history;
	if (cf_list_last(&view, history, showing->options, &listing, &since))
		return -1;
	if (view.annotator)
		cf_annotator_release(view.annotator, history);
	return 0;
}

/*
 * If a tail-only capture holds too little, that must come out before anything is printed. A merged
 * view has its lines by then, but not their values, which may need other CPUs' traces too.
 */
static int dry_run_tails(const struct cf_view *view, const struct cf_query *options)
{
	struct showing showing = { view, options };
	const struct cf_printing printing = {
		rehearse_part, &showing, .is_serial = view->annotator,
	};

	if (!has_tails(view->recording) || (options->merge && !view->annotator))
		return 0;
	return cf_print_parts(view->recording, &printing);
}

static int show_part(void *context, struct cf_part *part)
{
	struct showing *showing = context;
	const struct cf_query *options = showing->options;
	const struct cf_history *history = part->history;
	struct cf_view view = *showing->view;
	struct cf_listing listing = cf_listing_for(&view, history, options);
	u64 since;

	listing.sink = cf_print_line;
	listing.context = &view;
	view.job = part->job;
	view.out = part->job->out;
	view.gaps = part->job->err;
	view.history = history;
	view.cpu = history->trace.cpu->desc.cpu;
	if (part->is_first && view.formatter->begin_cpu &&
	    view.formatter->begin_cpu(&view, history == view.recording->cpus.data))
		return -1;

	if (options->last_lines || options->last_ns) {
		if (cf_list_last(&view, history, options, &listing, &since))
			return -1;
	} else {
		listing.part = part;
		listing.first_sync = part->first_sync;
		listing.onset = part->is_first ? listing.onset : NULL;
		if (cf_list_lines(&history->trace, &listing))
			return -1;
	}
	if (view.annotator)
		cf_annotator_release(view.annotator, history);
	if (view.has_shown_code)
		showing->has_shown_code = true;
	return 0;
}

/* About how many bytes are printed for one of trace */
static unsigned int expansion_of(const struct cf_view *view, enum cf_level level)
{
	static const unsigned int of_text[] = {
		[CF_LEVEL_CALLS] = 4, [CF_LEVEL_BRANCHES] = 100, [CF_LEVEL_INSNS] = 700,
	};

	return of_text[level] * (view->formatter->shows_contexts ? 4 : 1);
}

static int show_cpus(struct cf_view *view, const struct cf_query *options)
{
	struct showing showing = { view, options };
	struct cf_printing printing = {
		show_part, &showing, view->out, view->gaps,
		.expansion = expansion_of(view, options->level),
		.from = options->filter.from,
		.until = options->filter.until,
		.is_serial = view->annotator,
	};
	int err;

	if (!options->last_lines && !options->last_ns && !view->annotator)
		printing.seams = cf_listing_seams(view->recording->capture, options->level,
						  &options->filter);
	err = cf_print_parts(view->recording, &printing);
	view->has_shown_code = showing.has_shown_code;
	return err;
}

static int prepare_values(struct cf_view *view, const struct cf_query *options)
{
	const struct cf_changes *changes = &view->recording->capture->changes;

	vec_for_each(change, &changes->list) {
		if (change->kind == CPUFLIGHT_CHANGE_LOADED)
			view->last_load = max_u64(view->last_load, change->since);
		view->last_load = max_u64(view->last_load, change->forgotten);
	}
	view->annotator = cf_annotator_new(view->recording, view->types, options->certain,
					   options->merge);
	return view->annotator ? 0 : -1;
}

/* The vendors' decoders are the reference for skimming too. */
static int prepare_search(struct cf_view *view, const struct cf_filter *filter)
{
	const struct cf_recording *recording = view->recording;

	if ((!cf_picks_functions(filter) && !cf_picks_threads(filter)) ||
	    cf_is_filtered(recording->capture) || !recording->decoding.is_fast)
		return 0;
	view->search = cf_search_new(recording, filter);
	return view->search ? 0 : -1;
}

static int prepare_insns(struct cf_view *view, enum cf_level level)
{
	if (level != CF_LEVEL_INSNS || !view->formatter->shows_insn_text)
		return 0;
	view->insns = cf_insn_cache_new(&view->recording->decoding.versions);
	return view->insns ? 0 : -1;
}

static int show_lines(struct cf_view *view, const struct cf_query *options)
{
	int err = options->values ? prepare_values(view, options) :
				    prepare_search(view, &options->filter);

	err = err ?: prepare_insns(view, options->level) ?: dry_run_tails(view, options) ?:
	      cf_say_filter(view);
	if (!err && options->values && view->formatter->begin_values)
		err = view->formatter->begin_values(view, options->certain);
	err = err ?: (options->merge ? cf_show_merged : show_cpus)(view, options);

	cf_insn_cache_free(view->insns);
	view->insns = NULL;
	cf_search_free(view->search);
	view->search = NULL;
	cf_annotator_free(view->annotator);
	view->annotator = NULL;
	view->annotation = NULL;
	return err;
}

/* The log of switches reaches much further back than the trace. */
static bool warn_of_last_timeslice(const struct cf_view *view, u32 pid)
{
	const struct cf_recording *recording = view->recording;
	char thread[CF_TEXT_SIZE], age[CF_TEXT_SIZE];
	const struct cpuflight_switch *last = NULL;
	const struct cf_trace *trace = NULL;

	vec_for_each(history, &recording->cpus) {
		const struct cpuflight_thread *at_end = cf_last_thread(history->trace.cpu);

		if (at_end && at_end->pid == pid)
			return false;
		vec_for_each(record, &history->trace.cpu->switches) {
			if (record->prev.pid == pid && (!last || record->time > last->time)) {
				last = record;
				trace = &history->trace;
			}
		}
	}
	if (!last || last->time >= trace->start_time || !recording->capture->system.clock_hz)
		return false;
	cf_warn("%s last ran on CPU %u, %s before the end, which the trace does not reach: see --level switches",
		cf_thread_text(thread, &last->prev), trace->cpu->desc.cpu,
		cf_duration_text(age, recording->capture,
				 cf_time_minus(recording->zero_time, last->time)));
	return true;
}

void cf_warn_of_no_match(const struct cf_view *view, const struct cf_query *options)
{
	const struct cf_filter *filter = &options->filter;
	const struct cf_capture *capture = view->recording->capture;
	char least_text[CF_TEXT_SIZE], most_text[CF_TEXT_SIZE];
	u64 least = UINT64_MAX, most = 0;

	if (!cf_picks_threads(filter) && !cf_picks_functions(filter) && !filter->hidden.count &&
	    !filter->until)
		return;
	if (options->level == CF_LEVEL_SWITCHES) {
		cf_warn("nothing in the log of context switches matches");
		return;
	}
	if (filter->has_pid && warn_of_last_timeslice(view, filter->pid))
		return;
	vec_for_each(history, &view->recording->cpus) {
		u64 reach = cf_time_minus(cf_end_of(history, options->untrimmed),
					  history->trace.start_time);

		if (history->trace.start_time && reach) {
			least = min_u64(least, reach);
			most = max_u64(most, reach);
		}
	}
	if (!most || !capture->system.clock_hz)
		cf_warn("nothing in the history matches");
	else if (least == most)
		cf_warn("nothing in the history matches; it goes back %s",
			cf_duration_text(most_text, capture, most));
	else
		cf_warn("nothing in the history matches; it goes back %s to %s, by CPU",
			cf_duration_text(least_text, capture, least),
			cf_duration_text(most_text, capture, most));
}

int cf_show(struct cf_view *view, const struct cf_query *given)
{
	struct cf_query options = *given;

	if (options.level == CF_LEVEL_INSNS && view->formatter->shows_insn_text &&
	    cf_disassembly_prepare(view->recording->capture))
		return -1;
	cf_recording_expect_decoding(view->recording);
	if (cf_find_window(view->recording, &options) ||
	    (options.merge && cf_recording_check_clock(view->recording, "leave out --merge")) ||
	    (options.level == CF_LEVEL_SWITCHES ? cf_show_switches : show_lines)(view, &options))
		return -1;
	fflush(view->out);
	if (!view->has_shown_code)
		cf_warn_of_no_match(view, &options);
	return cf_view_check(view);
}
