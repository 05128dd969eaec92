// SPDX-License-Identifier: GPL-2.0-or-later
/* Who has a part in the trouble that a report is about, and what each was last doing. */
#include "stack/threads.h"
#include "view/report.h"

#define ACCUSED_LINES	24
#define OTHER_LINES	8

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

/* A late event's trace goes on, perhaps in other threads. */
static const struct cpuflight_thread *thread_at_end(const struct cf_capture *capture,
						    const struct cf_cpu *cpu)
{
	size_t next = vec_rank(&cpu->switches, time, capture->trigger.time);

	if (!capture->trigger.late_mark || next == cpu->switches.count)
		return cf_last_thread(cpu);
	return next || !cpu->switches.lost ? &cpu->switches.data[next].prev : NULL;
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
	const struct cpuflight_trigger *trigger = &recording->capture->trigger;
	const struct cf_cpu *cpu = NULL;
	size_t record;
	int err;

	*task = (struct cf_task_report) { &trigger->accused, trigger->last_cpu };
	vec_for_each(history, &recording->cpus) {
		if (history->trace.cpu->desc.cpu == trigger->last_cpu) {
			task->history = *history;
			cpu = history->trace.cpu;
		}
	}
	task->history.ending.exact = false;
	if (!cpu)
		return 0;

	record = vec_rank(&cpu->switches, time, trigger->time);
	while (record && (cpu->switches.data[record - 1].prev.pid != trigger->accused.pid ||
			  cpu->switches.data[record - 1].flags))
		record--;
	if (!record)
		return cf_trace_check_start(&task->history.trace, 0);
	task->left = cpu->switches.data[record - 1].time;

	options->is_of_sleeper = true;
	err = cf_find_switch(&task->history.trace, record - 1, &task->history.ending);
	if (!err && task->history.ending.exact)
		err = summarise_accused(&task->history, options, &task->summary);
	options->is_of_sleeper = false;
	return err;
}

int cf_find_accused(const struct cf_recording *recording, bool with_contexts,
		    struct cf_cpu_report *cpus, struct cf_task_report *task)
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
	}
	if (accused->pid && !is_running && summarise_task(recording, &options, task))
		return -1;

	options.lines = count == 1 ? ACCUSED_LINES : OTHER_LINES;
	for (size_t i = 0; i < count; i++) {
		if (!cpus[i].is_accused &&
		    cf_summarise(&recording->cpus.data[i], options, &cpus[i].summary))
			return -1;
		find_activity(&cpus[i]);
		cpus[i].is_bystander = is_bystander(recording, &cpus[i], options.module);
	}
	return 0;
}
