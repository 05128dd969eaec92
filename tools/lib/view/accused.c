// SPDX-License-Identifier: GPL-2.0-or-later
/* Who has a part in the trouble that a report is about, and what each was last doing. */
#include "stack/threads.h"
#include "stats/counters.h"
#include "view/report.h"

#define ACCUSED_LINES	24
#define OTHER_LINES	8
#define WAY_IN_LINES	12

static void find_activity(struct cf_cpu_report *cpu)
{
	const struct cf_summary *summary = &cpu->summary;
	const struct cf_history *history = summary->history;

	if (summary->in_user_mode) {
		cpu->activity = CF_ACTIVITY_USER_MODE;
	} else if (summary->loop.last) {
		cpu->function = summary->loop.function;
		cpu->activity = cpu->function ? cpu->function->address : summary->loop.first;
		cpu->is_looping = true;
	} else if (cpu->thread && !cpu->thread->pid && history->ending.exact) {
		cpu->activity = CF_ACTIVITY_IDLE;
	} else if (!summary->innermost && cf_is_filtered(history->trace.capture) &&
		   history->ending.exact && !history->trace.foreign_clock) {
		cpu->activity = CF_ACTIVITY_UNTRACED;
	} else {
		cpu->function = summary->innermost_function;
		cpu->activity = summary->innermost;
	}
}

/* A late event's trace goes on, perhaps in other threads. */
static const struct cpuflight_thread *thread_at_end(const struct cf_capture *capture,
						    const struct cf_cpu *cpu)
{
	return capture->trigger.late_mark ? cf_thread_at(cpu, capture->trigger.time) :
					    cf_last_thread(cpu);
}

/* The CPU that has noticed another's trouble, or a task's, is not accused. */
static bool is_accused(const struct cf_capture *capture, const struct cf_cpu *cpu)
{
	const struct cpuflight_trigger *trigger = &capture->trigger;
	const struct cpuflight_thread *thread = thread_at_end(capture, cpu);
	u32 count = min_u64(trigger->nr_accused_cpus, ARRAY_SIZE(trigger->accused_cpus));

	for (u32 i = 0; i < count; i++) {
		if (trigger->accused_cpus[i] == cpu->desc.cpu)
			return true;
	}
	if (trigger->accused.pid)
		return thread && thread->pid == trigger->accused.pid;
	return !count && cf_is_culprit(capture, cpu);
}

/* With a module at fault, only those that have run it have a part. Otherwise any busy one may. */
static bool is_bystander(const struct cf_recording *recording, const struct cf_cpu_report *cpu,
			 const char *module)
{
	const struct cf_capture *capture = recording->capture;

	if (!cf_is_crash(capture->trigger.cause) || recording->cpus.count == 1 || cpu->is_accused ||
	    cpu->is_looping || cpu->summary.has_run_module ||
	    cpu->desc->stop_cause == CPUFLIGHT_CAUSE_UNANSWERED)
		return false;
	if (cpu->desc->cpu == capture->trigger.cpu)
		return true;
	/* A second CPU to crash has not been asked to stop. */
	if (cf_is_crash(cpu->desc->stop_cause) && !(cpu->desc->flags & CPUFLIGHT_CPU_ASKED))
		return false;
	return module || cpu->activity == CF_ACTIVITY_IDLE ||
	       cpu->activity == CF_ACTIVITY_USER_MODE;
}

/* The module at fault is the first that any of the accused is in. It takes a second look. */
static int summarise_accused(const struct cf_history *history, struct cf_summary_options *options,
			     struct cf_summary *summary)
{
	if (cf_summarise(history, *options, summary))
		return -1;
	if (options->module || !summary->module_site.function)
		return 0;
	options->module = summary->module_site.function->module;
	cf_tail_free(&summary->tail);
	return cf_summarise(history, *options, summary);
}

static int summarise_task(const struct cf_recording *recording, struct cf_summary_options *options,
			  struct cf_task_report *task)
{
	struct cf_summary_options own = *options;
	const struct cf_cpu *cpu = NULL;
	size_t record;
	int err;

	vec_for_each(history, &recording->cpus) {
		if (history->trace.cpu->desc.cpu == task->cpu) {
			task->history = *history;
			cpu = history->trace.cpu;
		}
	}
	task->history.ending.exact = false;
	if (task->is_accused && !options->module && task->module_site.function)
		options->module = task->module_site.function->module;
	if (!cpu || cf_task_is_running(task))
		return 0;

	/* With its stack at hand, a task is not worth reading all of a large recording for. */
	record = cf_find_departure(cpu, task->thread->pid, recording->capture->trigger.time);
	if (task->sleeper && task->history.trace.stream->is_tail_only &&
	    (!record || cf_segment_at(&task->history.trace, cpu->switches.data[record - 1].time) <
			task->history.trace.syncs.count / 2))
		return 0;
	if (!record)
		return cf_trace_check_start(&task->history.trace, 0);
	task->left = cpu->switches.data[record - 1].time;

	own.sleeper = task->thread;
	own.lines = task->sleeper ? OTHER_LINES : ACCUSED_LINES;
	err = cf_find_switch(&task->history.trace, record - 1, &task->history.ending);
	if (!err && task->history.ending.exact)
		err = summarise_accused(&task->history, &own, &task->summary);
	if (task->is_accused)
		options->module = options->module ?: own.module;
	return err;
}

static void suspect_frames(const struct cf_task_report *task, struct cf_suspects *suspects)
{
	for (size_t i = 0; i < min_u64(task->nr_frames, CF_NEAR_CALLERS); i++)
		suspects->functions[i] = task->frames[i].function;
}

static bool holds_up_task(const struct cf_task_reports *tasks, const struct cf_cpu_report *cpu)
{
	vec_for_each(task, &tasks->list) {
		if (cf_task_is_running(task) && cpu->thread &&
		    cpu->thread->pid == task->thread->pid)
			return true;
	}
	return false;
}

/* In any other report, a loop that has left no onset is most likely ordinary work. */
static bool is_about_stall(const struct cf_capture *capture)
{
	return capture->trigger.cause == CPUFLIGHT_CAUSE_SOFTLOCKUP ||
	       capture->trigger.cause == CPUFLIGHT_CAUSE_HARDLOCKUP ||
	       capture->trigger.cause == CPUFLIGHT_CAUSE_RCU_STALL;
}

static bool is_stuck(const struct cf_capture *capture, const struct cf_task_reports *tasks,
		     const struct cf_cpu_report *cpu)
{
	return cpu->is_looping || (cpu->is_accused && is_about_stall(capture)) ||
	       holds_up_task(tasks, cpu);
}

/* As thread_at_end() finds the thread */
static const struct cpuflight_counts *counts_at_end(const struct cf_capture *capture,
						    const struct cf_cpu *cpu)
{
	u64 end = capture->trigger.late_mark ? capture->trigger.time : UINT64_MAX;

	return cf_timeslice_counts(cpu, vec_rank(&cpu->switches, time, end));
}

int cf_summarise_way_in(struct cf_cpu_report *cpu, bool with_contexts)
{
	const struct cf_summary_options options = {
		WAY_IN_LINES, with_contexts, .is_shallow = true,
	};
	const struct cf_history *history = cpu->summary.history;

	if (cpu->is_bystander || cpu->summary.in_user_mode ||
	    (history->onset ? !cpu->is_accused && !cpu->is_looping &&
			      history->trace.stream->onset->desc.cpu != cpu->desc->cpu :
	     !cpu->is_accused || !cpu->is_looping || !is_about_stall(history->trace.capture)))
		return 0;
	if (cf_find_way_in(history, cpu->summary.loop, &cpu->way_in))
		return -1;
	if (!cpu->way_in.ending.place)
		return 0;

	cpu->between = history->onset ? cf_stall_line(history->onset, &history->trace) :
					(struct cf_line) { .kind = CF_LINE_SKIPPED };
	return cf_summarise(&cpu->way_in, options, &cpu->way_in_summary);
}

int cf_find_accused(const struct cf_recording *recording, bool with_contexts,
		    struct cf_cpu_report *cpus, struct cf_task_reports *tasks,
		    struct cf_suspects *suspects)
{
	const struct cpuflight_thread *accused = &recording->capture->trigger.accused;
	struct cf_summary_options options = { ACCUSED_LINES, with_contexts };
	size_t count = recording->cpus.count;
	bool is_running = false;

	for (size_t i = 0; i < count; i++) {
		const struct cf_history *history = &recording->cpus.data[i];
		struct cf_cpu_report *cpu = &cpus[i];

		cpu->desc = &history->trace.cpu->desc;
		cpu->thread = thread_at_end(recording->capture, history->trace.cpu);
		cpu->is_accused = is_accused(recording->capture, history->trace.cpu);
		is_running |= cpu->thread && cpu->thread->pid == accused->pid;
		if (cpu->is_accused && summarise_accused(history, &options, &cpu->summary))
			return -1;
		if (cpu->is_accused && !*suspects->functions)
			memcpy(suspects->functions, cpu->summary.callers,
			       sizeof(suspects->functions));
	}
	if (cf_list_tasks(recording, accused->pid && !is_running, tasks))
		return -1;
	vec_for_each(task, &tasks->list) {
		if (summarise_task(recording, &options, task))
			return -1;
		if (task->is_accused && !*suspects->functions)
			suspect_frames(task, suspects);
	}
	suspects->module = options.module;

	options.lines = count == 1 ? ACCUSED_LINES : OTHER_LINES;
	for (size_t i = 0; i < count; i++) {
		if (!cpus[i].is_accused &&
		    cf_summarise(&recording->cpus.data[i], options, &cpus[i].summary))
			return -1;
		find_activity(&cpus[i]);
		cpus[i].is_bystander = is_bystander(recording, &cpus[i], options.module) &&
				       !holds_up_task(tasks, &cpus[i]);
		if (is_stuck(recording->capture, tasks, &cpus[i]))
			cpus[i].counts = counts_at_end(recording->capture,
						       recording->cpus.data[i].trace.cpu);
	}
	return 0;
}
