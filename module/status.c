// SPDX-License-Identifier: GPL-2.0-only
/* The status file. It takes no lock, so that it answers whatever is stuck. */
#include <linux/seq_file.h>

#include "debugfs.h"

static const char *status_recorder_state(void)
{
	if (cf_frozen())
		return "frozen";
	if (cf_state() != CPUFLIGHT_STATE_RUNNING || READ_ONCE(cf_is_shut_down))
		return "stopping";
	return cf_params.enable ? "running" : "disabled";
}

/* The text is for people. Programs go by the word in *@cause. */
static const char *status_why_not_recording(const struct cf_cpu *c, const char **cause)
{
	const char *state;

	if (!cpumask_test_cpu(c->cpu, &cf_params.cpus)) {
		*cause = "excluded";
		return "not in the cpus parameter";
	}
	if (!cpu_online(c->cpu)) {
		*cause = "offline";
		return "offline";
	}
	if (cf_xcall_pending(c->cpu)) {
		*cause = "unresponsive";
		return "it does not answer";
	}
	if (c->last_error[0]) {
		*cause = c->is_blocked_by_vmx ? "vmx" : "error";
		return c->last_error;
	}
	state = status_recorder_state();
	*cause = strcmp(state, "running") ? state : "starting";
	return state;
}

static void status_show_hooks(struct seq_file *m, const struct cf_hook *hook)
{
	for (; hook->function; hook++) {
		if (hook->armed)
			seq_printf(m, " %s", hook->function);
	}
}

/* It counts as such while it is idle or runs a guest, and for the moment of a swap. */
static bool status_is_recording(const struct cf_cpu *c)
{
	if (cf_cpu_running(c))
		return true;
	return READ_ONCE(c->allocated) && !READ_ONCE(c->held) && !cf_frozen() &&
	       !c->last_error[0] && *c->state != CPUFLIGHT_STREAM_LOST &&
	       (READ_ONCE(c->paused) || READ_ONCE(c->busy) || READ_ONCE(c->stream->is_swapping));
}

static void status_show_cpu(struct seq_file *m, const struct cf_cpu *c)
{
	if (!status_is_recording(c)) {
		const char *cause, *text = status_why_not_recording(c, &cause);

		seq_printf(m, "cpu%u: not recording, %.*s\ncause%u: %s\n", c->cpu,
			   (int)sizeof(c->last_error), text, c->cpu, cause);
		return;
	}

	seq_printf(m, "cpu%u: recording, timing=%s sync_period=%u", c->cpu,
		   cf_timing_names[c->desc->timing], c->desc->sync_period);
	if (c->trace_errors)
		seq_printf(m, " errors=%u", c->trace_errors);
	seq_printf(m, " segments=%u", READ_ONCE(c->stream->live)->ring.nr_segments);
	if (c->stream->sink_name)
		seq_printf(m, " sink=%u", c->desc->stream);
	seq_putc(m, '\n');
}

static void status_show_spares(struct seq_file *m)
{
	size_t size = cf_params.buffer_size;
	unsigned int id;

	for_each_stream_id(id) {
		const struct cf_buffer *buffers = cf_stream(id)->buffers;

		if (buffers[0].ring.size && buffers[1].ring.size)
			size = min(size, buffers[1].ring.size /
						 (buffers[0].ring.size / cf_params.buffer_size));
	}
	seq_printf(m, "spare_size: %zu\n", size);
	seq_printf(m, "spare: %s",
		   cf_spares_state() == CF_SPARES_READY ? "ready" : "in use");
	if (cf_spares_shortfall())
		seq_printf(m, ", and second best because %s", cf_spares_shortfall());
	seq_putc(m, '\n');
}

static void status_show_onset(struct seq_file *m)
{
	if (cf_stalls_are_watched() && cf_onsets_shortfall())
		seq_printf(m, "onset: on, and second best because %s\n", cf_onsets_shortfall());
	else if (cf_stalls_are_watched())
		seq_puts(m, "onset: on\n");
	else if (cf_params.onset)
		seq_printf(m, "onset: off, because %s\n",
			   cf_anchor.onsets.count ? "the tick is not hooked" :
						    cf_onsets_shortfall());
	else
		seq_puts(m, "onset: off\n");
}

static void status_show_missing_features(struct seq_file *m)
{
	static const struct {
		const char *name;
		bool is_there;
	} features[] = {
		{ "lock_owners", CF_FINDS_LOCKS },
		{ "objects", CF_KNOWS_KMEM_EVENTS },
#ifdef CONFIG_ARM64
		{ "etr", CF_HAS_ETR && IS_ENABLED(CONFIG_CORESIGHT) },
#endif
	};
	unsigned int i, count = 0;

	seq_puts(m, "missing_features:");
	for (i = 0; i < ARRAY_SIZE(features); i++) {
		if (features[i].is_there)
			continue;
		seq_printf(m, " %s", features[i].name);
		count++;
	}
	seq_puts(m, count ? "\n" : " none\n");
}

static void status_show_filter(struct seq_file *m)
{
	unsigned int i;

	for (i = 0; i < cf_params.nr_only; i++)
		seq_printf(m, "%s%s%s", i ? ", " : "only: ", cf_params.only[i],
			   cf_filter_has_module(i) ? "" : " (not loaded)");
	if (i)
		seq_putc(m, '\n');
}

static size_t status_onsets_memory(void)
{
	size_t size = 0;
	unsigned int id;

	for_each_stream_id(id)
		size += READ_ONCE(cf_stream(id)->onset.capacity);
	return size;
}

static size_t status_buffers_memory(unsigned int which)
{
	size_t size = 0;
	unsigned int id;

	for_each_stream_id(id)
		size += cf_buffer_memory(&cf_stream(id)->buffers[which]);
	return size;
}

/* A log and its spare take turns, and one may be a small fallback. */
struct logs_memory {
	size_t larger, smaller;
};

static struct logs_memory status_logs_memory(enum cpuflight_log_kind kind)
{
	size_t each = cf_log_types[kind].record_size;
	struct logs_memory memory = {};
	unsigned int cpu;

	for_each_possible_cpu(cpu) {
		const struct cf_log *log = &cf_cpu(cpu)->logs[kind];
		size_t live = log->desc->log.slots.count, spare = log->spare.count;

		memory.larger += max(live, spare) * each;
		memory.smaller += min(live, spare) * each;
	}
	return memory;
}

static void status_show_memory(struct seq_file *m)
{
	const struct logs_memory switches = status_logs_memory(CPUFLIGHT_LOG_SWITCHES);
	const struct logs_memory objects = status_logs_memory(CPUFLIGHT_LOG_OBJECTS);
	const struct logs_memory counts = status_logs_memory(CPUFLIGHT_LOG_COUNTS);
	const struct {
		const char *name;
		size_t size;
	} parts[] = {
		{ "rings", status_buffers_memory(0) + switches.larger },
		{ "spares", status_buffers_memory(1) + switches.smaller },
		{ "objects", objects.larger + objects.smaller },
		{ "counters", counts.larger + counts.smaller },
		{ "onsets", status_onsets_memory() },
		{ "history", cf_params.history_size + cf_pinned_memory() },
		{ "incidents", cf_incidents_memory() },
		{ "incident_reserves", cf_reserves_memory() },
		{ "earlier", cf_earlier_memory() },
		{ "snapshots", cf_snapshots_memory() },
		{ "reserved_copies", cf_previous_memory() + cf_kdump_memory() },
	};
	size_t total = 0;
	unsigned int i;

	for (i = 0; i < ARRAY_SIZE(parts); i++)
		total += parts[i].size;
	seq_printf(m, "memory: %zu\n", total);
	for (i = 0; i < ARRAY_SIZE(parts); i++)
		seq_printf(m, "memory_%s: %zu\n", parts[i].name, parts[i].size);
}

/**
 * cf_status_show() - print the status file
 * @m: the status file
 * @unused: seq_file's iterator
 *
 * Context: Process context.
 * Return: 0.
 */
int cf_status_show(struct seq_file *m, void *unused)
{
	unsigned int cpu, id;

	seq_printf(m, "state: %s\n", status_recorder_state());
	seq_printf(m, "incident: %s\n", cf_nr_incidents() ? "kept" : "none");
	seq_printf(m, "incidents: %u\n", cf_nr_incidents());
	seq_printf(m, "triggers: %lu\n", cf_events_count());
	cf_triggers_show(m);
	status_show_missing_features(m);
	seq_printf(m, "previous: %s\n", cf_previous_state);
	seq_printf(m, "load_id: %pU\n", cf_system.load_id);
	seq_printf(m, "backend: %s\n", cf_backend->name);
	if (cf_backend_reason)
		seq_printf(m, "backend_reason: %s\n", cf_backend_reason);
	seq_printf(m, "buffer_size: %zu\n", cf_params.buffer_size);
	if (cf_rings_shrunk_from())
		seq_printf(m, "shrunk_from: %zu\n", cf_rings_shrunk_from());
	status_show_filter(m);
	status_show_spares(m);
	status_show_onset(m);
	cf_objects_show(m);
	cf_counters_show(m);
	seq_printf(m, "history_size: %zu\n", cf_params.history_size);
	seq_printf(m, "reserved: %llu\n", cf_params.reserved_size);
	status_show_memory(m);
	seq_printf(m, "patches: %s\n",
		   cf_system.flags & CPUFLIGHT_SYSTEM_NO_FTRACE ? "unseen" : "seen");
	seq_printf(m, "guests: %s\n", cf_kvm_state());
	seq_printf(m, "hooked_by: %s\n", cf_has_ftrace ? "ftrace" : "notifiers");
	seq_printf(m, "console: %s\n", !READ_ONCE(cf_params.console_bytes) ? "off" :
				       cf_console_is_hooked() ? "armed" : "not hooked");
	seq_puts(m, "hooks: sched_switch");
	status_show_hooks(m, cf_crash_hooks);
	status_show_hooks(m, cf_patch_hooks);
	status_show_hooks(m, cf_load_hooks);
	seq_putc(m, '\n');

	for_each_stream_id(id) {
		const struct cf_stream *stream = cf_stream(id);

		if (stream->sink_name)
			seq_printf(m, "sink%u: %s, size=%zu cpus=%*pbl\n", id, stream->sink_name,
				   stream->buffers[0].ring.size, cpumask_pr_args(&stream->cpus));
	}
	for_each_present_cpu(cpu)
		status_show_cpu(m, cf_cpu(cpu));
	return 0;
}
