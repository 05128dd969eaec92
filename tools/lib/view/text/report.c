// SPDX-License-Identifier: GPL-2.0-or-later
/* The report as a page of text. */
#include <limits.h>
#include <stdio.h>

#include "capture/klog.h"
#include "view/text/text.h"

static const char *cause_text(const struct cpuflight_trigger *trigger)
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
		[CPUFLIGHT_CAUSE_BUG]		= "a report of a bug",
		[CPUFLIGHT_CAUSE_HUNG_TASK]	= "a hung task",
		[CPUFLIGHT_CAUSE_MESSAGE]	= "a message",
		[CPUFLIGHT_CAUSE_ERROR]		= "an error",
	};

	return (trigger->cause < ARRAY_SIZE(causes) ? causes[trigger->cause] : NULL) ?:
	       "an unknown cause";
}

static void print_cause(const struct cf_view *view, const struct cpuflight_trigger *trigger)
{
	char text[CF_TEXT_SIZE];

	fprintf(view->out, "Frozen by %s%s%s", cf_paint(view, CF_BAD), cause_text(trigger),
		cf_paint(view, CF_PLAIN));
	if (*cf_escape(text, trigger->reason, sizeof(trigger->reason)))
		fprintf(view->out, " (%s)", text);
}

static void print_trigger(const struct cf_view *view)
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

static void print_other_incidents(const struct cf_view *view)
{
	const struct cf_capture *capture = view->recording->capture;
	const struct cpuflight_trigger *first = NULL;
	size_t count = 0;

	vec_for_each(other, &capture->incidents) {
		if (other->time != capture->trigger.time && !count++)
			first = other;
	}
	if (count == 1)
		fprintf(view->out, "One %sincident was kept too, of %s: see --incident=%zu\n",
			capture->incident ? "other " : "", cause_text(first),
			(size_t)(first - capture->incidents.data) + 1);
	else if (count)
		fprintf(view->out, "%zu %sincidents were kept too: see cpuflight incidents\n",
			count, capture->incident ? "other " : "");
}

int cf_text_report_heading(const struct cf_view *view, const struct cf_leads *leads)
{
	const struct cf_capture *capture = view->recording->capture;
	struct cf_klog_line quote = cf_klog_quote(capture);
	char text[CF_TEXT_SIZE];

	print_trigger(view);
	if (quote.text.size) {
		cf_print_log_time(view, quote.ns);
		fprintf(view->out, " %s\n", cf_escape(text, quote.text.data, quote.text.size));
	}
	if (capture->trigger.count > 1)
		fprintf(view->out, "It has happened %llu times. This is the first.\n",
			capture->trigger.count);
	if (capture->trigger.flags & CPUFLIGHT_TRIGGER_PARTIAL)
		fputs("For want of room, only part of the trace was kept\n", view->out);
	print_other_incidents(view);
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
	if (capture->trigger.late_mark && !summary->recorded)
		fputs("  the rings were taken later, and this one no longer reaches the event\n",
		      view->out);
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
	cf_print_origin(view, cf_origin_of(view->debuginfo, loop->function, loop->last), UINT_MAX);
	fputc('\n', view->out);
}

static void print_counts(const struct cf_view *view, const struct cpuflight_counts *counts)
{
	char text[CF_TEXT_SIZE];

	fprintf(view->out, "  counted in its last %s on the CPU: ",
		cf_duration_text(text, view->recording->capture, cf_counted_ticks(counts)));
	cf_print_counts(view, counts);
	fputc('\n', view->out);
}

void cf_print_site(const struct cf_view *view, const char *words, struct cf_site site)
{
	fputs(words, view->out);
	cf_print_location(view, site.function, site.address);
	cf_print_origin(view, cf_origin_of(view->debuginfo, site.function, site.address),
			strlen(words) + cf_location_width(site.function));
	fputc('\n', view->out);
}

void cf_print_sites(const struct cf_view *view, const struct cf_summary *summary, bool is_looping)
{
	const struct cf_site *site = &summary->site, *module_site = &summary->module_site;

	if (site->address && !is_looping)
		cf_print_site(view, "  at ", *site);
	if (module_site->address && module_site->address != site->address &&
	    !(is_looping && module_site->function == summary->loop.function))
		cf_print_site(view, "  called from ", *module_site);
}

static void print_load(const struct cf_view *view, const struct cf_access *load)
{
	struct cf_function room;
	const struct cf_function *variable = cf_variable_at(view, load->address, &room);

	fputs("  its pointer was read from ", view->out);
	cf_print_location(view, variable, load->address);
	cf_print_site(view, ", at ", load->site);
	if (!variable && load->base_register >= 0 && !cf_has_object_log(view->recording->capture))
		fputs("  with objects=1, the report would say whose memory that is\n", view->out);
}

static void print_activity(const struct cf_view *view, const struct cf_cpu_report *cpu)
{
	static const char * const activities[] = {
		[CF_ACTIVITY_UNKNOWN]	= "with no known end",
		[CF_ACTIVITY_IDLE]	= "idle",
		[CF_ACTIVITY_USER_MODE]	= "in user mode",
		[CF_ACTIVITY_UNTRACED]	= "outside the traced modules",
		[CF_ACTIVITY_ELSEWHERE]	= "in other places",
	};

	if (cpu->activity <= CF_ACTIVITY_ELSEWHERE) {
		fputs(activities[cpu->activity], view->out);
	} else {
		fputs(cpu->is_looping ? "looping in " : "in ", view->out);
		cf_print_location(view, cpu->function, cpu->activity);
	}
}

static void print_last_activity(const struct cf_view *view, const struct cf_cpu_report *cpu)
{
	fputs("  ", view->out);
	print_activity(view, cpu);
	fputs(" at the end\n", view->out);
}

static int print_way_in(struct cf_view *view, const struct cf_cpu_report *cpu)
{
	if (!cpu->way_in_summary.history)
		return 0;
	fputs(cpu->way_in.ending.exact ? "  the way into the loop:\n" :
					 "  as the stall began:\n", view->out);
	if (cf_tail_replay(&cpu->way_in_summary.tail, cf_print_line, view) ||
	    cf_print_line(view, &cpu->between))
		return -1;
	fputs("  at the end:\n", view->out);
	return 0;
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
	if (cpu->counts)
		print_counts(view, cpu->counts);
	if (cpu->is_accused)
		cf_print_sites(view, &cpu->summary, cpu->is_looping);
	if (cpu->load.address)
		print_load(view, &cpu->load);
	if (cpu->is_bystander) {
		print_last_activity(view, cpu);
		return 0;
	}

	err = print_way_in(view, cpu) ?: cf_tail_replay(&cpu->summary.tail, cf_print_line, view);
	if (cpu->summary.in_user_mode && cpu->thread)
		fputs("  in user mode at the end\n", view->out);
	if (cf_is_filtered(view->recording->capture) &&
	    (cpu->activity == CF_ACTIVITY_UNTRACED || cpu->activity == CF_ACTIVITY_IDLE))
		print_last_activity(view, cpu);
	return err;
}

int cf_text_report_group(const struct cf_view *view, const struct cf_cpu_report *group,
			 bool is_first)
{
	unsigned int gaps = 0;

	fprintf(view->out, "%s%zu CPU%s ", is_first ? "\n" : "", group->peers,
		group->peers == 1 ? "" : "s");
	print_activity(view, group);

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

int cf_text_report_registers(const struct cf_view *view, const struct cpuflight_cpu *cpu)
{
	char name[CF_REGISTER_NAME_SIZE];
	unsigned int count = 0;

	fprintf(view->out, "\n%sRegisters of CPU %u%s, at %s", cf_paint(view, CF_HEADING), cpu->cpu,
		cf_paint(view, CF_PLAIN),
		cpu->flags & CPUFLIGHT_CPU_FAULTED ? "the fault" : "its end");
	for (int i = 0; i < CPUFLIGHT_NR_REGISTERS; i++) {
		if (cpu->registers.known & BIT(i))
			fprintf(view->out, "%s %7s %016llx", count++ % 3 ? "" : "\n",
				cf_register_name(name, view->recording->capture, i),
				cpu->registers.values[i]);
	}
	fputc('\n', view->out);
	return 0;
}

int cf_text_begin_log(const struct cf_view *view)
{
	fputs(view->recording->capture->log.count ? "\nKernel log\n" :
	      "\nNo kernel log was saved\n", view->out);
	return 0;
}

int cf_text_log_line(const struct cf_view *view, const char *text, bool is_after_zero)
{
	fprintf(view->out, "  %s\n", text);
	return 0;
}

int cf_text_log_zero(const struct cf_view *view)
{
	fprintf(view->out, "  %s-- time 0 --%s\n", cf_paint(view, CF_ASIDE),
		cf_paint(view, CF_PLAIN));
	return 0;
}
