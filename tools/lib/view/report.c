// SPDX-License-Identifier: GPL-2.0-or-later
/* One page: what stopped the trace, and each CPU's last steps. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "stack/threads.h"
#include "view/formatter.h"
#include "view/strings.h"

#define CULPRIT_LINES	24
#define OTHER_LINES	8

/* With more CPUs than this besides the culprit, those that were doing the same are grouped. */
#define MAX_IN_FULL	4

/* Beyond so many groups, the smallest share a line. */
#define MAX_GROUPS	8

static void find_activity(struct cf_cpu_report *cpu)
{
	const struct cf_summary *summary = &cpu->summary;

	if (summary->in_user_mode) {
		cpu->activity = CF_ACTIVITY_USER_MODE;
	} else if (summary->loop.last) {
		cpu->function = summary->loop.function;
		cpu->activity = cpu->function ? cpu->function->address : summary->loop.first;
		cpu->is_looping = true;
	} else if (cpu->thread && !cpu->thread->pid && summary->history->ending.exact) {
		cpu->activity = CF_ACTIVITY_IDLE;
	} else {
		cpu->function = summary->innermost_function;
		cpu->activity = summary->innermost;
	}
}

static int compare_activities(const struct cf_cpu_report *first, const struct cf_cpu_report *second)
{
	return compare_u64(second->is_looping, first->is_looping) ?:
	       compare_u64(first->activity, second->activity);
}

/* The culprit, then the CPUs with the fewest like them */
static int compare_cpus(const void *a, const void *b)
{
	const struct cf_cpu_report *first = a, *second = b;

	return compare_u64(second->culprit, first->culprit) ?:
	       compare_u64(first->peers, second->peers) ?:
	       (first->peers ? compare_activities(first, second) : 0) ?:
	       compare_u64(first->desc->cpu, second->desc->cpu);
}

static void count_peers(struct cf_cpu_report *cpus, size_t count)
{
	for (size_t i = 0; i < count; i++) {
		for (size_t j = 0; j < count; j++)
			cpus[i].peers += !cpus[j].culprit &&
					 !compare_activities(&cpus[i], &cpus[j]);
	}
}

/* Makes one group of the smallest, if there are too many. */
static void limit_groups(struct cf_cpu_report *cpus, size_t count)
{
	size_t groups = 0, end = 0;

	for (size_t i = 0; i < count; i += cpus[i].peers)
		groups++;
	if (groups <= MAX_GROUPS)
		return;

	for (; groups >= MAX_GROUPS; groups--)
		end += cpus[end].peers;
	for (size_t i = 0; i < end; i++) {
		cpus[i].activity = CF_ACTIVITY_ELSEWHERE;
		cpus[i].is_looping = false;
		cpus[i].peers = end;
	}
	qsort(cpus, end, sizeof(*cpus), compare_cpus);
}

static int print_cpus(struct cf_view *view, struct cf_cpu_report *cpus, size_t count)
{
	const struct cf_formatter *formatter = view->formatter;
	size_t i, in_full = MAX_IN_FULL;

	for (i = 0; i < count; i++)
		in_full += cpus[i].culprit;
	if (count > in_full && formatter->report_group)
		count_peers(cpus, count);
	qsort(cpus, count, sizeof(*cpus), compare_cpus);

	for (i = 0; i < count; i++) {
		if (!cpus[i].culprit && cpus[i].peers && (cpus[i].peers > 1 || i == in_full))
			break;
		view->cpu = cpus[i].desc->cpu;
		view->thread = NULL;
		if (formatter->report_cpu(view, &cpus[i]))
			return -1;
	}
	if (!formatter->report_group)
		return 0;

	limit_groups(cpus + i, count - i);
	for (size_t first = i; i < count; i += cpus[i].peers) {
		if (formatter->report_group(view, &cpus[i], i == first))
			return -1;
	}
	return 0;
}

static int print_log(const struct cf_view *view)
{
	const struct cf_bytes *log = &view->recording->capture->log;
	char *text = cf_alloc(log->count + 1, 4);
	int err = 0;

	if (!text)
		return -1;
	if (view->formatter->begin_log)
		err = view->formatter->begin_log(view);

	for (size_t at = 0, size; at < log->count && !err; at += size + 1) {
		const u8 *line = log->data + at, *end = memchr(line, '\n', log->count - at);

		size = end ? (size_t)(end - line) : log->count - at;
		err = view->formatter->log_line(view, cf_escape_all(text, line, size));
	}
	free(text);
	return err;
}

static int summarise_cpus(const struct cf_view *view, struct cf_cpu_report *cpu)
{
	const struct cf_recording *recording = view->recording;

	vec_for_each(history, &recording->cpus) {
		cpu->desc = &history->trace.cpu->desc;
		cpu->thread = cf_last_thread(history->trace.cpu);
		cpu->culprit = cf_is_culprit(recording->capture, history->trace.cpu);
		if (cf_summarise(history, cpu->culprit || recording->cpus.count == 1 ?
				 CULPRIT_LINES : OTHER_LINES, view->formatter->shows_contexts,
				 &cpu->summary))
			return -1;
		find_activity(cpu);
		cpu++;
	}
	return 0;
}

int cf_report(struct cf_view *view, bool with_log)
{
	size_t count = view->recording->cpus.count;
	struct cf_cpu_report *cpus = cf_alloc(count, sizeof(*cpus));
	int err;

	if (!cpus)
		return -1;

	err = summarise_cpus(view, cpus) ?: view->formatter->report_heading(view) ?:
	      print_cpus(view, cpus, count);
	if (!err && with_log)
		err = print_log(view);

	for (size_t i = 0; i < count; i++)
		cf_tail_free(&cpus[i].summary.tail);
	free(cpus);
	fflush(view->out);
	return err ?: cf_view_check(view);
}
