// SPDX-License-Identifier: GPL-2.0-or-later
/* One page: what stopped the trace, and each CPU's last steps. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "capture/klog.h"
#include "view/formatter.h"
#include "view/strings.h"

/* With more CPUs than this besides the accused, those that were doing the same are grouped. */
#define MAX_IN_FULL	4

/* Beyond so many groups, the smallest share a line. */
#define MAX_GROUPS	8

static int compare_activities(const struct cf_cpu_report *first, const struct cf_cpu_report *second)
{
	return compare_u64(second->is_looping, first->is_looping) ?:
	       compare_u64(first->activity, second->activity);
}

/* The accused, then the CPUs with the fewest like them */
static int compare_cpus(const void *a, const void *b)
{
	const struct cf_cpu_report *first = a, *second = b;

	return compare_u64(second->is_accused, first->is_accused) ?:
	       compare_u64(first->peers, second->peers) ?:
	       (first->peers > 1 ? 0 : compare_u64(first->is_bystander, second->is_bystander)) ?:
	       (first->peers ? compare_activities(first, second) : 0) ?:
	       compare_u64(first->desc->cpu, second->desc->cpu);
}

static void count_peers(struct cf_cpu_report *cpus, size_t count)
{
	for (size_t i = 0; i < count; i++) {
		for (size_t j = 0; j < count; j++)
			cpus[i].peers += !cpus[j].is_accused &&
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

static int print_cpu(struct cf_view *view, struct cf_cpu_report *cpu)
{
	view->cpu = cpu->desc->cpu;
	view->thread = NULL;
	return cf_summarise_way_in(cpu, view->formatter->shows_contexts) ?:
	       view->formatter->report_cpu(view, cpu);
}

/* A trail that only says where the value was read has nothing to add to the CPU's own lines. */
static bool is_worth_telling(const struct cf_trail *trail)
{
	return trail->bad && (trail->hops.count > 1 || trail->end == CF_END_CHANGED ||
			      (trail->hops.count && trail->hops.data->kind != CF_HOP_READ));
}

/* The trail, the object and the leads come between the accused and the rest. */
static int print_cpus(struct cf_view *view, struct cf_cpu_report *cpus, size_t count,
		      const struct cf_trail *trail, const struct cf_object_verdict *object,
		      const struct cf_leads *leads)
{
	const struct cf_formatter *formatter = view->formatter;
	size_t i, in_full = MAX_IN_FULL;

	for (i = 0; i < count; i++)
		in_full += cpus[i].is_accused;
	if (count > in_full && formatter->report_group)
		count_peers(cpus, count);
	qsort(cpus, count, sizeof(*cpus), compare_cpus);

	for (i = 0; i < count && cpus[i].is_accused; i++) {
		if (print_cpu(view, &cpus[i]))
			return -1;
	}
	if (is_worth_telling(trail) && formatter->trail(view, trail, true))
		return -1;
	if (object->state && formatter->object(view, object))
		return -1;
	if (leads->groups.calls && formatter->report_leads && formatter->report_leads(view, leads))
		return -1;
	for (; i < count && !(cpus[i].peers && (cpus[i].peers > 1 || i == in_full)); i++) {
		if (print_cpu(view, &cpus[i]))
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

/* Those that are accused, or else the rest */
static int print_tasks(struct cf_view *view, const struct cf_task_reports *tasks, bool accused)
{
	const struct cf_formatter *formatter = view->formatter;

	vec_for_each(task, &tasks->list) {
		if (task->is_accused == accused && task->begins_deadlock &&
		    formatter->report_deadlock(view, task))
			return -1;
	}
	vec_for_each(task, &tasks->list) {
		view->cpu = task->cpu;
		view->thread = task->thread;
		if (task->is_accused == accused && formatter->report_task(view, task))
			return -1;
	}
	if (accused || !(tasks->left_out || tasks->may_be_more))
		return 0;
	return formatter->report_more_tasks(view, tasks->left_out, tasks->may_be_more);
}

static int print_registers(const struct cf_view *view)
{
	vec_for_each(history, &view->recording->cpus) {
		const struct cpuflight_cpu *desc = &history->trace.cpu->desc;

		if (desc->registers.known && view->formatter->report_registers(view, desc))
			return -1;
	}
	return 0;
}

static int print_log(const struct cf_view *view)
{
	const struct cf_formatter *formatter = view->formatter;
	const struct cf_capture *capture = view->recording->capture;
	char *text = cf_alloc(capture->log.count + 1, 4);
	struct cf_klog_line line = {};
	bool is_after = false, has_times = false;
	u64 zero = UINT64_MAX;
	int err = 0;

	if (!text)
		return -1;
	if (formatter->begin_log)
		err = formatter->begin_log(view);
	if (view->recording->zero_time &&
	    !cf_time_to_log(capture, view->recording->zero_time, &zero))
		zero = min_u64(zero - zero % 1000, cf_klog_quote(capture).ns ?: zero);

	while (!err && cf_klog_next(&capture->log, &line)) {
		if (!is_after && line.ns >= zero && formatter->log_zero)
			err = formatter->log_zero(view);
		is_after |= line.ns >= zero;
		has_times |= line.has_time;
		err = err ?: formatter->log_line(view, cf_escape_all(text, line.whole.data,
								     line.whole.size), is_after);
	}
	if (!err && !is_after && has_times && zero != UINT64_MAX && formatter->log_zero)
		err = formatter->log_zero(view);
	free(text);
	return err;
}

static int follow_fault(const struct cf_recording *recording, struct cf_cpu_report *cpus,
			const struct cf_suspects *suspects, struct cf_object_verdict *object)
{
	vec_for_each(history, &recording->cpus) {
		struct cf_fault_accesses accesses;

		if (!cf_is_culprit(recording->capture, history->trace.cpu))
			continue;
		if (cf_find_fault_accesses(history, &accesses) ||
		    cf_judge_crash(recording, history, &accesses, suspects, object))
			return -1;
		if (!object->state && cf_is_kernel_address(accesses.load.address))
			cpus[history - recording->cpus.data].load = accesses.load;
	}
	return 0;
}

static int report_cpus(struct cf_view *view, struct cf_failure *failure, bool with_log)
{
	size_t count = view->recording->cpus.count;
	struct cf_cpu_report *cpus = cf_alloc(count, sizeof(*cpus));
	struct cf_task_reports tasks = {};
	struct cf_object_verdict object = {};
	struct cf_trail trail = {};
	struct cf_leads leads = {};
	int err;

	if (!cpus)
		return -1;

	err = cf_find_accused(view->recording, view->formatter->shows_contexts, cpus, &tasks,
			      &leads.suspects) ?:
	      follow_fault(view->recording, cpus, &leads.suspects, &object) ?:
	      cf_find_trail(view->recording, (struct cf_search) { .is_quick = true }, &trail) ?:
	      cf_find_leads(view->recording, &leads) ?:
	      view->formatter->report_heading(view, &leads) ?: cf_say_filter(view) ?:
	      (failure->error ? cf_print_failure(view, failure, false) : 0) ?:
	      print_tasks(view, &tasks, true) ?:
	      print_cpus(view, cpus, count, &trail, &object, &leads) ?:
	      print_tasks(view, &tasks, false);
	if (!err && view->with_registers)
		err = print_registers(view);
	if (!err && with_log)
		err = print_log(view);

	for (size_t i = 0; i < count; i++) {
		cf_tail_free(&cpus[i].summary.tail);
		cf_tail_free(&cpus[i].way_in_summary.tail);
	}
	vec_for_each(task, &tasks.list)
		cf_tail_free(&task->summary.tail);
	free(tasks.list.data);
	free(trail.hops.data);
	cf_object_history_free(&object.history);
	cf_groups_free(&leads.groups);
	free(cpus);
	return err;
}

/* What the CPUs were doing at the time of the snapshot has nothing to do with it. */
static int report_system_call(struct cf_view *view, struct cf_failure *failure, bool with_log)
{
	return view->formatter->report_heading(view, &(struct cf_leads) {}) ?:
	       cf_print_failure(view, failure, false) ?: with_log ? print_log(view) : 0;
}

int cf_report(struct cf_view *view, bool with_log)
{
	struct cf_failure failure;
	int err = cf_find_failure(view->recording, &failure);

	if (!err)
		err = (failure.is_system_call ? report_system_call : report_cpus)
			(view, &failure, with_log);
	cf_failure_free(&failure);
	fflush(view->out);
	return err ?: cf_view_check(view);
}
