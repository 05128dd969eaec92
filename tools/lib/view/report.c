// SPDX-License-Identifier: GPL-2.0-or-later
/* One page: what stopped the trace, and each CPU's last steps. */
#include <stdlib.h>
#include <string.h>

#include "listing/summary.h"
#include "stack/threads.h"
#include "view/json/json.h"
#include "view/text/text.h"

#define CULPRIT_LINES	24
#define OTHER_LINES	8

/* With more CPUs than this besides the culprit, those that were doing the same are grouped. */
#define MAX_IN_FULL	4

/* Beyond so many groups, the smallest share a line. */
#define MAX_GROUPS	8

struct entry {
	struct cf_summary summary;
	const struct cpuflight_cpu *desc;
	bool culprit;
	u64 activity;		/* a function, or one of the below */
	const struct cf_function *function;
	bool is_looping;
	size_t peers;		/* how many CPUs share it */
};

enum { UNKNOWN, IDLE, USER_MODE, ELSEWHERE };

static const struct cpuflight_thread *last_thread(const struct entry *entry)
{
	return cf_last_thread(entry->summary.history->trace.cpu);
}

static void find_activity(struct entry *entry)
{
	const struct cf_summary *summary = &entry->summary;

	if (summary->in_user_mode) {
		entry->activity = USER_MODE;
	} else if (summary->loop.last) {
		entry->function = summary->loop.function;
		entry->activity = entry->function ? entry->function->address : summary->loop.first;
		entry->is_looping = true;
	} else if (last_thread(entry) && !last_thread(entry)->pid &&
		   summary->history->ending.exact) {
		entry->activity = IDLE;
	} else {
		entry->function = summary->innermost_function;
		entry->activity = summary->innermost;
	}
}

static int compare_activities(const struct entry *first, const struct entry *second)
{
	return compare_u64(second->is_looping, first->is_looping) ?:
	       compare_u64(first->activity, second->activity);
}

/* The culprit, then the CPUs with the fewest like them */
static int compare_entries(const void *a, const void *b)
{
	const struct entry *first = a, *second = b;

	return compare_u64(second->culprit, first->culprit) ?:
	       compare_u64(first->peers, second->peers) ?:
	       (first->peers ? compare_activities(first, second) : 0) ?:
	       compare_u64(first->desc->cpu, second->desc->cpu);
}

static void count_peers(struct entry *entries, size_t count)
{
	for (size_t i = 0; i < count; i++) {
		for (size_t j = 0; j < count; j++)
			entries[i].peers += !entries[j].culprit &&
					    !compare_activities(&entries[i], &entries[j]);
	}
}

static void print_cause(const struct cf_view *view, const struct cpuflight_trigger *trigger)
{
	static const char * const causes[] = {
		[CPUFLIGHT_CAUSE_PANIC]		= "a panic",
		[CPUFLIGHT_CAUSE_OOPS]		= "an oops",
		[CPUFLIGHT_CAUSE_WARN]		= "a warning",
		[CPUFLIGHT_CAUSE_SOFTLOCKUP]	= "a soft lockup",
		[CPUFLIGHT_CAUSE_HARDLOCKUP]	= "a hard lockup",
		[CPUFLIGHT_CAUSE_RCU_STALL]	= "an RCU stall",
		[CPUFLIGHT_CAUSE_CORRUPTION]	= "a report of corruption",
		[CPUFLIGHT_CAUSE_FUNCTION]	= "a call",
		[CPUFLIGHT_CAUSE_REQUEST]	= "request",
	};
	const char *cause = trigger->cause < ARRAY_SIZE(causes) ? causes[trigger->cause] : NULL;
	char text[CF_TEXT_SIZE];

	fprintf(view->out, "Frozen by %s%s%s", cf_paint(view, CF_BAD), cause ?: "an unknown cause",
		cf_paint(view, CF_PLAIN));
	if (*cf_escape(text, trigger->reason, sizeof(trigger->reason)))
		fprintf(view->out, " (%s)", text);
}

static void print_heading(const struct cf_view *view)
{
	const struct cf_capture *capture = view->recording->capture;
	const struct cpuflight_trigger *trigger = &capture->trigger;
	size_t cpus = capture->cpus.count;
	char text[CF_TEXT_SIZE];

	cf_escape(text, capture->system.release, sizeof(capture->system.release));
	fprintf(view->out, "%s%s, %s, %zu CPU%s\n", *text ? "Linux " : "Imported trace", text,
		view->recording->cpus.at[0].trace.protocol->name, cpus, cpus == 1 ? "" : "s");

	if (trigger->cause == CF_UNKNOWN) {
		fputs("What stopped the recording is lost\n", view->out);
		return;
	}
	if (trigger->cause == CPUFLIGHT_CAUSE_RESET) {
		fputs("Not frozen: the machine was reset without a panic or an oops\n", view->out);
		return;
	}
	if (trigger->cause == CPUFLIGHT_CAUSE_SHUTDOWN) {
		fputs("Not frozen: cpuflight was not yet, or no longer, watching for a crash\n",
		      view->out);
		return;
	}
	if (trigger->cause == CPUFLIGHT_CAUSE_SNAPSHOT)
		fputs("Snapshot taken", view->out);
	else if (trigger->cause)
		print_cause(view, trigger);
	if (trigger->cause)
		fprintf(view->out, " on CPU %u in %s\n", trigger->cpu,
			cf_thread_text(text, &trigger->thread));
	else if (capture->system.release[0])
		fputs("Not frozen: this dump was taken without a panic or an oops\n", view->out);
}

static void print_coverage(const struct cf_view *view, const struct entry *entry)
{
	const struct cf_capture *capture = view->recording->capture;
	const struct cf_summary *summary = &entry->summary;
	char text[CF_TEXT_SIZE];

	if (summary->recorded)
		fprintf(view->out, "%s of history, ",
			cf_duration_text(text, capture, summary->recorded));
	if (!summary->gaps)
		fputs("no gaps", view->out);
	else
		fprintf(view->out, summary->gaps == 1 ? "%u gap (%s)" : "%u gaps (last: %s)",
			summary->gaps, cf_gap_name(summary->last_gap));
	if (summary->examined < summary->recorded)
		fprintf(view->out, " in the last %s",
			cf_duration_text(text, capture, summary->examined));
	fprintf(view->out, ", %s end\n", summary->history->ending.exact ? "exact" : "no exact");

	if (summary->recorded && summary->on_cpu > summary->recorded) {
		fprintf(view->out, "  on this CPU for %s, ",
			cf_duration_text(text, capture, summary->on_cpu));
		fprintf(view->out, "of which %s are recorded\n",
			cf_duration_text(text, capture, summary->recorded));
	}
	if (summary->history->trace.foreign_clock)
		fputs("  its trace has another clock than the kernel's, so no times or threads\n",
		      view->out);
	if (entry->desc->stop_cause == CPUFLIGHT_CAUSE_UNANSWERED)
		fprintf(view->out, "  it did not answer the request to stop: %s?\n",
			capture->system.arch == CPUFLIGHT_ARCH_ARM64 ?
			"were its interrupts masked" : "was it in an NMI handler");
	else if (entry->desc->stop_cause == CPUFLIGHT_CAUSE_IDLE)
		fputs("  idle and powered down at the end\n", view->out);
	else if (entry->desc->stop_cause == CPUFLIGHT_CAUSE_GUEST)
		fputs("  running a guest at the end\n", view->out);
	else if (cf_stopped_earlier(capture, entry->desc))
		fprintf(view->out, "  its recording had stopped earlier (%s)\n",
			cf_cause_name(entry->desc->stop_cause));
}

static void print_loop(const struct cf_view *view, const struct cf_loop *loop)
{
	fputs(loop->rounds ? "  in a loop from " : "  in an endless loop from ", view->out);
	cf_print_location(view, loop->function, loop->first);
	fputs(" to ", view->out);
	cf_print_location(view, loop->function, loop->last);
	if (loop->rounds)
		fprintf(view->out, ", for %llu rounds or more", loop->rounds);
	cf_print_origin(view, cf_origin_of(view->debuginfo, loop->function, loop->last));
	fputc('\n', view->out);
}

static void add_loop(struct cf_json *json, const struct cf_loop *loop)
{
	cf_json_location(json, CF_LOCATION_KEYS("loop_"), loop->function, loop->first);
	cf_json_location(json, CF_LOCATION_KEYS("loop_end_"), loop->function, loop->last);
	if (loop->rounds)
		cf_json_add(json, "loop_rounds", json_object_new_uint64(loop->rounds));
	cf_json_origin(json, "loop_source",
		       cf_origin_of(json->view->debuginfo, loop->function, loop->last));
}

static int print_cpu_json(const struct cf_view *view, const struct entry *entry)
{
	const struct cf_summary *summary = &entry->summary;
	struct cf_json json = cf_json_begin(view, "cpu");

	cf_json_add(&json, "cpu", json_object_new_int64(entry->desc->cpu));
	if (last_thread(entry))
		cf_json_thread(&json, last_thread(entry));
	if (entry->desc->stop_cause)
		cf_json_add(&json, "stopped_by",
			    json_object_new_string(cf_cause_name(entry->desc->stop_cause)));
	cf_json_duration(&json, "history_ns", (s64)summary->recorded);
	cf_json_duration(&json, "examined_ns", (s64)summary->examined);
	if (summary->on_cpu)
		cf_json_duration(&json, "on_cpu_ns", (s64)summary->on_cpu);
	cf_json_add(&json, "gaps", json_object_new_int64(summary->gaps));
	cf_json_add(&json, "exact_end", json_object_new_boolean(summary->history->ending.exact));
	cf_json_add(&json, "in_user_mode", json_object_new_boolean(summary->in_user_mode));
	if (entry->is_looping)
		add_loop(&json, &summary->loop);
	return cf_json_end(&json);
}

static int print_cpu(struct cf_view *view, const struct entry *entry)
{
	char text[CF_TEXT_SIZE];
	int err = 0;

	view->cpu = entry->desc->cpu;
	view->thread = NULL;
	if (view->format == CF_FORMAT_JSON) {
		err = print_cpu_json(view, entry);
	} else {
		fprintf(view->out, "\n%sCPU %u  %-22s%s  ", cf_paint(view, CF_HEADING), view->cpu,
			last_thread(entry) ? cf_thread_text(text, last_thread(entry)) : "",
			cf_paint(view, CF_PLAIN));
		print_coverage(view, entry);
		if (entry->is_looping)
			print_loop(view, &entry->summary.loop);
	}

	err = err ?: cf_tail_replay(&entry->summary.tail, cf_print_line, view);
	if (view->format == CF_FORMAT_TEXT && entry->summary.in_user_mode && last_thread(entry))
		fputs("  in user mode at the end\n", view->out);
	return err;
}

static void print_group(const struct cf_view *view, const struct entry *group)
{
	static const char * const activities[] = {
		[UNKNOWN] = "with no known end", [IDLE] = "idle", [USER_MODE] = "in user mode",
		[ELSEWHERE] = "in other places",
	};
	unsigned int gaps = 0;

	fprintf(view->out, "%zu CPU%s ", group->peers, group->peers == 1 ? "" : "s");
	if (group->activity <= ELSEWHERE) {
		fputs(activities[group->activity], view->out);
	} else {
		fputs(group->is_looping ? "looping in " : "in ", view->out);
		cf_print_location(view, group->function, group->activity);
	}

	for (size_t i = 0; i < group->peers; i++) {
		u32 cpu = group[i].desc->cpu;

		gaps += group[i].summary.gaps;
		if (!i || group[i - 1].desc->cpu != cpu - 1)
			fprintf(view->out, "%s%u", i ? "," : ": ", cpu);
		else if (i + 1 == group->peers || group[i + 1].desc->cpu != cpu + 1)
			fprintf(view->out, "-%u", cpu);
	}
	if (gaps)
		fprintf(view->out, " (%u gap%s)", gaps, gaps == 1 ? "" : "s");
	fputc('\n', view->out);
}

/* Makes one group of the smallest, if there are too many. */
static void limit_groups(struct entry *entries, size_t count)
{
	size_t groups = 0, end = 0;

	for (size_t i = 0; i < count; i += entries[i].peers)
		groups++;
	if (groups <= MAX_GROUPS)
		return;

	for (; groups >= MAX_GROUPS; groups--)
		end += entries[end].peers;
	for (size_t i = 0; i < end; i++) {
		entries[i].activity = ELSEWHERE;
		entries[i].is_looping = false;
		entries[i].peers = end;
	}
	qsort(entries, end, sizeof(*entries), compare_entries);
}

static int print_cpus(struct cf_view *view, struct entry *entries, size_t count)
{
	size_t i, in_full = MAX_IN_FULL;

	for (i = 0; i < count; i++)
		in_full += entries[i].culprit;
	if (count > in_full && view->format == CF_FORMAT_TEXT)
		count_peers(entries, count);
	qsort(entries, count, sizeof(*entries), compare_entries);

	for (i = 0; i < count; i++) {
		if (!entries[i].culprit && entries[i].peers &&
		    (entries[i].peers > 1 || i == in_full))
			break;
		if (print_cpu(view, &entries[i]))
			return -1;
	}
	if (i < count)
		fputc('\n', view->out);
	limit_groups(entries + i, count - i);
	for (; i < count; i += entries[i].peers)
		print_group(view, &entries[i]);
	return 0;
}

static int print_heading_json(const struct cf_view *view)
{
	const struct cf_capture *capture = view->recording->capture;
	struct cf_json json = cf_json_begin(view, "recording");

	cf_json_name(&json, "release", capture->system.release, sizeof(capture->system.release));
	cf_json_add(&json, "protocol",
		    json_object_new_string(view->recording->cpus.at[0].trace.protocol->name));
	cf_json_add(&json, "cpus", json_object_new_uint64(capture->cpus.count));
	cf_json_add(&json, "cause", json_object_new_string(cf_cause_name(capture->trigger.cause)));
	if (capture->trigger.cause && capture->trigger.cause != CF_UNKNOWN &&
	    capture->trigger.cause != CPUFLIGHT_CAUSE_RESET &&
	    capture->trigger.cause != CPUFLIGHT_CAUSE_SHUTDOWN) {
		cf_json_add(&json, "cpu", json_object_new_int64(capture->trigger.cpu));
		cf_json_thread(&json, &capture->trigger.thread);
	}
	if (capture->trigger.reason[0])
		cf_json_name(&json, "reason", capture->trigger.reason,
			     sizeof(capture->trigger.reason));
	return cf_json_end(&json);
}

static int print_log(const struct cf_view *view)
{
	const struct cf_bytes *log = &view->recording->capture->log;
	char *text = cf_alloc(log->count + 1, 4);
	int err = 0;

	if (!text)
		return -1;
	if (view->format == CF_FORMAT_TEXT)
		fputs(log->count ? "\nKernel log\n" : "\nNo kernel log was saved\n", view->out);

	for (size_t at = 0, size; at < log->count && !err; at += size + 1) {
		const u8 *line = log->at + at, *end = memchr(line, '\n', log->count - at);
		struct cf_json json;

		size = end ? (size_t)(end - line) : log->count - at;
		cf_escape_all(text, line, size);
		if (view->format == CF_FORMAT_TEXT) {
			fprintf(view->out, "  %s\n", text);
			continue;
		}
		json = cf_json_begin(view, "log");
		cf_json_add(&json, "text", json_object_new_string(text));
		err = cf_json_end(&json);
	}
	free(text);
	return err;
}

static int summarise_cpus(const struct cf_view *view, struct entry *entry)
{
	const struct cf_recording *recording = view->recording;

	vec_for_each(history, &recording->cpus) {
		entry->desc = &history->trace.cpu->desc;
		entry->culprit = cf_is_culprit(recording->capture, history->trace.cpu);
		if (cf_summarise(history, entry->culprit || recording->cpus.count == 1 ?
				 CULPRIT_LINES : OTHER_LINES, view->format == CF_FORMAT_JSON,
				 &entry->summary))
			return -1;
		find_activity(entry);
		entry++;
	}
	return 0;
}

int cf_report(struct cf_view *view, bool with_log)
{
	size_t count = view->recording->cpus.count;
	struct entry *entries = cf_alloc(count, sizeof(*entries));
	int err;

	if (!entries)
		return -1;

	err = summarise_cpus(view, entries);
	if (!err && view->format == CF_FORMAT_JSON)
		err = print_heading_json(view);
	else if (!err)
		print_heading(view);
	err = err ?: print_cpus(view, entries, count);
	if (!err && with_log)
		err = print_log(view);

	for (size_t i = 0; i < count; i++)
		cf_tail_free(&entries[i].summary.tail);
	free(entries);
	fflush(view->out);
	return err ?: cf_view_check(view);
}
