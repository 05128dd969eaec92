// SPDX-License-Identifier: GPL-2.0-or-later
/* The report as JSON. */
#include "capture/klog.h"
#include "view/json/json.h"

static void add_event(struct cf_json *json, const struct cpuflight_trigger *trigger,
		      struct cf_klog_line quote)
{
	const struct cpuflight_thread *accused = &trigger->accused;

	if (quote.text.size && *quote.text.data)
		cf_json_name(json, "message", (const char *)quote.text.data, quote.text.size);
	if (quote.ns)
		cf_json_unsigned(json, "log_time_ns", quote.ns);
	cf_json_unsigned(json, "count", trigger->count ?: 1);
	if (cf_errno_of(trigger))
		cf_json_signed(json, "errno", cf_errno_of(trigger));
	if (accused->pid) {
		cf_json_signed(json, "accused_pid", accused->pid);
		cf_json_name(json, "accused_comm", accused->comm, sizeof(accused->comm));
	}
	if (trigger->flags & CPUFLIGHT_TRIGGER_PARTIAL)
		cf_json_bool(json, "partial", true);
}

int cf_json_report_heading(const struct cf_view *view, const struct cf_leads *leads)
{
	const struct cf_capture *capture = view->recording->capture;
	struct cf_json json = cf_json_begin(view, "recording");

	cf_json_name(&json, "release", capture->system.release, sizeof(capture->system.release));
	cf_json_string(&json, "protocol", view->recording->cpus.data[0].trace.protocol->name);
	cf_json_unsigned(&json, "cpus", capture->cpus.count);
	cf_json_string(&json, "cause", cf_cause_name(capture->trigger.cause));
	if (capture->trigger.cause && capture->trigger.cause != CF_UNKNOWN &&
	    capture->trigger.cause != CPUFLIGHT_CAUSE_RESET &&
	    capture->trigger.cause != CPUFLIGHT_CAUSE_SHUTDOWN) {
		cf_json_signed(&json, "cpu", capture->trigger.cpu);
		cf_json_thread(&json, &capture->trigger.thread);
	}
	if (capture->trigger.reason[0])
		cf_json_name(&json, "reason", capture->trigger.reason,
			     sizeof(capture->trigger.reason));
	if (cf_is_crash(capture->trigger.cause))
		add_event(&json, &capture->trigger, cf_klog_quote(capture));
	if (capture->incidents.count)
		cf_json_unsigned(&json, "incidents", capture->incidents.count);
	if (leads->groups.calls)
		cf_json_leads(&json, leads);
	return cf_json_end(&json);
}

int cf_json_incidents(const struct cf_view *view, const struct cf_capture *capture)
{
	vec_for_each(trigger, &capture->incidents) {
		struct cf_json json = cf_json_begin(view, "incident");
		const struct cf_klog_line message = {
			.text = { (const u8 *)trigger->message, sizeof(trigger->message) },
			.ns = trigger->log_ns,
		};

		cf_json_signed(&json, "number", trigger - capture->incidents.data + 1);
		cf_json_unsigned(&json, "serial", trigger->serial);
		cf_json_string(&json, "cause", cf_cause_name(trigger->cause));
		cf_json_signed(&json, "cpu", trigger->cpu);
		cf_json_thread(&json, &trigger->thread);
		if (trigger->reason[0])
			cf_json_name(&json, "reason", trigger->reason, sizeof(trigger->reason));
		add_event(&json, trigger, message);
		cf_json_bool(&json, "saved", trigger->flags & CPUFLIGHT_TRIGGER_SAVED);
		if (cf_json_end(&json))
			return -1;
	}
	return 0;
}

void cf_json_sites(struct cf_json *json, const struct cf_summary *summary)
{
	if (summary->site.address)
		cf_json_location(json, CF_LOCATION_KEYS("at_"), summary->site.function,
				 summary->site.address);
	if (summary->module_site.address)
		cf_json_location(json, CF_LOCATION_KEYS("caller_"), summary->module_site.function,
				 summary->module_site.address);
}

static void add_loop(struct cf_json *json, const struct cf_loop *loop)
{
	cf_json_location(json, CF_LOCATION_KEYS("loop_"), loop->function, loop->first);
	cf_json_location(json, CF_LOCATION_KEYS("loop_end_"), loop->function, loop->last);
	if (loop->rounds)
		cf_json_unsigned(json, "loop_rounds", loop->rounds);
	cf_json_origin(json, "loop_source",
		       cf_origin_of(json->view->debuginfo, loop->function, loop->last));
}

static void add_load(struct cf_json *json, const struct cf_access *load)
{
	struct cf_location_keys keys = *CF_LOCATION_KEYS("pointer_");
	struct cf_function room;

	keys.function = "pointer_variable";
	cf_json_location(json, &keys, cf_variable_at(json->view, load->address, &room),
			 load->address);
	cf_json_location(json, CF_LOCATION_KEYS("load_"), load->site.function, load->site.address);
}

static int print_way_in(struct cf_view *view, const struct cf_cpu_report *cpu)
{
	struct cf_json json;

	if (!cpu->way_in_summary.history)
		return 0;
	json = cf_json_begin(view, "onset");
	cf_json_signed(&json, "cpu", cpu->desc->cpu);
	cf_json_instant(&json, "time_ns", cpu->way_in.ending.time);
	cf_json_bool(&json, "enters_loop", cpu->way_in.ending.exact);
	return cf_json_end(&json) ?:
	       cf_tail_replay(&cpu->way_in_summary.tail, cf_print_line, view) ?:
	       cf_print_line(view, &cpu->between);
}

int cf_json_report_cpu(struct cf_view *view, const struct cf_cpu_report *cpu)
{
	const struct cf_summary *summary = &cpu->summary;
	struct cf_json json = cf_json_begin(view, "cpu");

	cf_json_signed(&json, "cpu", cpu->desc->cpu);
	if (cpu->thread)
		cf_json_thread(&json, cpu->thread);
	if (cpu->desc->stop_cause)
		cf_json_string(&json, "stopped_by", cf_cause_name(cpu->desc->stop_cause));
	cf_json_duration(&json, "history_ns", (s64)summary->recorded);
	cf_json_duration(&json, "examined_ns", (s64)summary->examined);
	if (summary->on_cpu)
		cf_json_duration(&json, "on_cpu_ns", (s64)summary->on_cpu);
	cf_json_signed(&json, "gaps", summary->gaps);
	cf_json_bool(&json, "exact_end", summary->history->ending.exact);
	cf_json_bool(&json, "in_user_mode", summary->in_user_mode);
	if (cpu->activity == CF_ACTIVITY_UNTRACED)
		cf_json_bool(&json, "outside_filter", true);
	cf_json_bool(&json, "accused", cpu->is_accused);
	if (cpu->is_accused)
		cf_json_sites(&json, summary);
	if (cpu->counts)
		cf_json_counters(&json, cpu->counts);
	if (cpu->load.address)
		add_load(&json, &cpu->load);
	if (cpu->is_looping)
		add_loop(&json, &summary->loop);
	return cf_json_end(&json) ?: print_way_in(view, cpu) ?:
	       cf_tail_replay(&summary->tail, cf_print_line, view);
}

int cf_json_report_registers(const struct cf_view *view, const struct cpuflight_cpu *cpu)
{
	char name[CF_REGISTER_NAME_SIZE];
	struct cf_json json = cf_json_begin(view, "registers");

	cf_json_signed(&json, "cpu", cpu->cpu);
	cf_json_bool(&json, "at_fault", cpu->flags & CPUFLIGHT_CPU_FAULTED);
	for (int i = 0; i < CPUFLIGHT_NR_REGISTERS; i++) {
		if (cpu->registers.known & BIT(i))
			cf_json_address(&json, cf_register_name(name, view->recording->capture, i),
					cpu->registers.values[i]);
	}
	return cf_json_end(&json);
}

int cf_json_log_line(const struct cf_view *view, const char *text, bool is_after_zero)
{
	struct cf_json json = cf_json_begin(view, "log");

	cf_json_string(&json, "text", text);
	cf_json_bool(&json, "after_zero", is_after_zero);
	return cf_json_end(&json);
}
