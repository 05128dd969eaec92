// SPDX-License-Identifier: GPL-2.0-only
/*
 * Prints the end of the crashing CPU's trace at a panic. That is once the kernel has given
 * its log to pstore, which keeps only the newest of it, and before it flushes the consoles.
 */
#include <linux/crc32.h>

#include <cpuflight/console.h>

#include "events/events.h"

#define MAX_CHANGES	32

static struct cf_capbuf *description;

static void console_print_lines(char kind, struct cf_span bytes)
{
	struct cpuflight_console_line line = {
		.kind = kind, .total = DIV_ROUND_UP(bytes.count, sizeof(line.data)),
	};
	const void *part;
	size_t done, size;

	memcpy(line.id, cf_system.load_id, sizeof(line.id));
	for (; line.number < line.total; line.number++) {
		memset(line.data, 0, sizeof(line.data));
		for (done = 0; done < sizeof(line.data) && bytes.count; done += size) {
			size = cf_span_consume(&bytes, sizeof(line.data) - done, &part);
			memcpy(line.data + done, part, size);
		}
		pr_emerg("%4phN %c%03u/%03u %*phN %08x\n", line.id, kind, line.number, line.total,
			 (int)sizeof(line.data), line.data, ~crc32(~0, &line, sizeof(line)));
	}
}

static size_t console_description_bound(void)
{
	size_t size = CF_PREAMBLE_SIZE + CPUFLIGHT_CHUNK_LENGTH(sizeof(struct cpuflight_stream)) +
		      CPUFLIGHT_CHUNK_LENGTH(sizeof(struct cpuflight_cpu));
	unsigned int kind;

	for_each_log_kind(kind)
		size += cf_span_bound(cf_log_types[kind].console_records *
				      cf_log_types[kind].record_size);
	return size + cf_changes_bound(MAX_CHANGES);
}

static void console_write_description(const struct cf_set *set, unsigned int cpu,
				      const struct cf_trace *trace)
{
	const struct cf_set *own = set->cpus[cpu].protocol ? set : &cf_live;
	struct cpuflight_system system = cf_system;
	unsigned int kind;

	system.flags &= ~(CPUFLIGHT_SYSTEM_OBJECTS | CPUFLIGHT_SYSTEM_ALL_OBJECTS);
	memset(system.counters, 0, sizeof(system.counters));
	cf_write_preamble(description, &system, &set->trigger);
	cf_write_record(description, CPUFLIGHT_CHUNK_STREAM, &trace->desc, sizeof(trace->desc));
	/* Each line takes time, and the kernel has printed the registers already. */
	cf_write_cpu(description, &own->cpus[cpu], offsetof(struct cpuflight_cpu, objects_since));
	for_each_log_kind(kind) {
		struct cf_span records = cf_cpu_log_span(cf_log_of(set, cpu, kind));

		cf_span_keep_newest(&records, cf_log_types[kind].console_records);
		cf_write_span(description, cf_log_types[kind].chunk_type, cpu, records);
	}
	cf_write_changes_nolock(description, MAX_CHANGES);
	cf_write_end(description);
}

/* A detector's own CPU is of less interest than the one that it accuses. */
static const struct cf_cpu *console_choose_cpu(const struct cf_set *set)
{
	const struct cpuflight_trigger *trigger = &set->trigger;
	const struct cf_cpu *c = cf_cpu(trigger->nr_accused_cpus ? trigger->accused_cpus[0] :
					trigger->accused.pid ? trigger->last_cpu : trigger->cpu);

	if (c->allocated &&
	    cf_trace_of(set, c->desc->stream).desc.state == CPUFLIGHT_STREAM_STOPPED)
		return c;
	return cf_cpu(trigger->cpu);
}

static void console_print_recording(const struct cf_set *set, size_t size)
{
	const struct cf_cpu *c = console_choose_cpu(set);
	struct cf_trace trace = {};
	struct cf_span whole;

	if (c->allocated)
		trace = cf_trace_of(set, c->desc->stream);
	if (trace.desc.state != CPUFLIGHT_STREAM_STOPPED) {
		pr_emerg("CPU %u has no trace with a known end\n", c->cpu);
		return;
	}
	console_write_description(set, c->cpu, &trace);
	whole = cf_array_span(description->data, description->size, 1, 0);
	cf_span_keep_newest(&trace.newer,
			    rounddown(min(size, trace.newer.count), CPUFLIGHT_CONSOLE_DATA));

	/* A line of trace that is lost is a gap, but without the description all is lost. */
	console_print_lines(CPUFLIGHT_CONSOLE_DESCRIPTION, whole);
	console_print_lines(CPUFLIGHT_CONSOLE_TRACE, trace.newer);
	console_print_lines(CPUFLIGHT_CONSOLE_DESCRIPTION, whole);
}

static void hook_console_flush(const struct cf_call *call)
{
	size_t size = READ_ONCE(cf_params.console_bytes);
	static u32 has_printed;

	if (!size || xchg(&has_printed, true))
		return;
	cf_event_panic();
	console_print_recording(cf_crash_set(), size);
}

static struct cf_hook hooks[] = {
	CF_HOOK(console_flush_on_panic, hook_console_flush),
	{}
};

/**
 * cf_console_is_hooked() - check whether a panic can print the trace
 *
 * Context: Any.
 * Return: False if the kernel's function could not be hooked.
 */
bool cf_console_is_hooked(void)
{
	return hooks->armed;
}

/**
 * cf_console_init() - prepare to print the trace at a panic
 *
 * Context: Module loading.
 * Return: 0 or a negative errno, which it has logged.
 */
int cf_console_init(void)
{
	int err;

	description = cf_capbuf_alloc(console_description_bound());
	if (!description)
		return cf_no_memory();
	description->is_atomic = true;

	err = cf_hooks_arm_if_possible(hooks);
	if (err)
		cf_capbuf_put(description);
	return err;
}

/**
 * cf_console_exit() - undo cf_console_init()
 *
 * Context: Unloading, or a load that fails.
 */
void cf_console_exit(void)
{
	cf_hooks_disarm(hooks);
	cf_capbuf_put(description);
}
