// SPDX-License-Identifier: GPL-2.0-or-later
/* The report as a page of text. */
#include <stdio.h>

#include "view/text/text.h"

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

int cf_text_report_heading(const struct cf_view *view)
{
	const struct cf_capture *capture = view->recording->capture;
	const struct cpuflight_trigger *trigger = &capture->trigger;
	size_t cpus = capture->cpus.count;
	char text[CF_TEXT_SIZE];

	cf_escape(text, capture->system.release, sizeof(capture->system.release));
	fprintf(view->out, "%s%s, %s, %zu CPU%s\n", *text ? "Linux " : "Imported trace", text,
		view->recording->cpus.data[0].trace.protocol->name, cpus, cpus == 1 ? "" : "s");

	if (trigger->cause == CF_UNKNOWN) {
		fputs("What stopped the recording is lost\n", view->out);
		return 0;
	}
	if (trigger->cause == CPUFLIGHT_CAUSE_RESET) {
		fputs("Not frozen: the machine was reset without a panic or an oops\n", view->out);
		return 0;
	}
	if (trigger->cause == CPUFLIGHT_CAUSE_SHUTDOWN) {
		fputs("Not frozen: cpuflight was not yet, or no longer, watching for a crash\n",
		      view->out);
		return 0;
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
	return 0;
}

static void print_coverage(const struct cf_view *view, const struct cf_cpu_report *cpu)
{
	const struct cf_capture *capture = view->recording->capture;
	const struct cf_summary *summary = &cpu->summary;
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
	if (cpu->desc->stop_cause == CPUFLIGHT_CAUSE_UNANSWERED)
		fprintf(view->out, "  it did not answer the request to stop: %s?\n",
			capture->system.arch == CPUFLIGHT_ARCH_ARM64 ?
			"were its interrupts masked" : "was it in an NMI handler");
	else if (cpu->desc->stop_cause == CPUFLIGHT_CAUSE_IDLE)
		fputs("  idle and powered down at the end\n", view->out);
	else if (cpu->desc->stop_cause == CPUFLIGHT_CAUSE_GUEST)
		fputs("  running a guest at the end\n", view->out);
	else if (cf_stopped_earlier(capture, cpu->desc))
		fprintf(view->out, "  its recording had stopped earlier (%s)\n",
			cf_cause_name(cpu->desc->stop_cause));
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

int cf_text_report_cpu(struct cf_view *view, const struct cf_cpu_report *cpu)
{
	char text[CF_TEXT_SIZE];
	int err;

	fprintf(view->out, "\n%sCPU %u  %-22s%s  ", cf_paint(view, CF_HEADING), view->cpu,
		cpu->thread ? cf_thread_text(text, cpu->thread) : "", cf_paint(view, CF_PLAIN));
	print_coverage(view, cpu);
	if (cpu->is_looping)
		print_loop(view, &cpu->summary.loop);

	err = cf_tail_replay(&cpu->summary.tail, cf_print_line, view);
	if (cpu->summary.in_user_mode && cpu->thread)
		fputs("  in user mode at the end\n", view->out);
	return err;
}

int cf_text_report_group(const struct cf_view *view, const struct cf_cpu_report *group,
			 bool is_first)
{
	static const char * const activities[] = {
		[CF_ACTIVITY_UNKNOWN]	= "with no known end",
		[CF_ACTIVITY_IDLE]	= "idle",
		[CF_ACTIVITY_USER_MODE]	= "in user mode",
		[CF_ACTIVITY_ELSEWHERE]	= "in other places",
	};
	unsigned int gaps = 0;

	fprintf(view->out, "%s%zu CPU%s ", is_first ? "\n" : "", group->peers,
		group->peers == 1 ? "" : "s");
	if (group->activity <= CF_ACTIVITY_ELSEWHERE) {
		fputs(activities[group->activity], view->out);
	} else {
		fputs(group->is_looping ? "looping in " : "in ", view->out);
		cf_print_location(view, group->function, group->activity);
	}

	for (size_t i = 0; i < group->peers; i++) {
		u32 number = group[i].desc->cpu;

		gaps += group[i].summary.gaps;
		if (!i || group[i - 1].desc->cpu != number - 1)
			fprintf(view->out, "%s%u", i ? "," : ": ", number);
		else if (i + 1 == group->peers || group[i + 1].desc->cpu != number + 1)
			fprintf(view->out, "-%u", number);
	}
	if (gaps)
		fprintf(view->out, " (%u gap%s)", gaps, gaps == 1 ? "" : "s");
	fputc('\n', view->out);
	return 0;
}

int cf_text_begin_log(const struct cf_view *view)
{
	fputs(view->recording->capture->log.count ? "\nKernel log\n" :
	      "\nNo kernel log was saved\n", view->out);
	return 0;
}

int cf_text_log_line(const struct cf_view *view, const char *text)
{
	fprintf(view->out, "  %s\n", text);
	return 0;
}
