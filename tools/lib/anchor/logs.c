// SPDX-License-Identifier: GPL-2.0-or-later
/* Reads the logs that a CPU has beside its trace. */
#include "anchor/parts.h"

/* A module that knew fewer kinds wrote a shorter record. The others are then blank. */
static int find_log_in(struct cf_dump *dump, const struct cpuflight_set *set, u32 cpu, int kind,
		       struct cpuflight_cpu_log *log)
{
	struct cpuflight_cpu_log logs[CPUFLIGHT_NR_LOG_KINDS];
	int err = cf_table_read(dump, &set->switches, cpu, logs, sizeof(logs),
				sizeof(struct cpuflight_log));

	*log = logs[kind];
	return err;
}

static int read_log(struct cf_dump *dump, const struct cf_sets *sets, struct cf_cpu *cpu, int kind,
		    u64 newest)
{
	const struct cf_log_kind *layout = &cf_log_kinds[kind];
	struct cf_log *to = &cpu->logs[kind];
	struct cpuflight_cpu_log log;

	if (find_log_in(dump, &sets->first, cpu->desc.cpu, kind, &log) ||
	    (!log.log.slots.count && find_log_in(dump, &sets->second, cpu->desc.cpu, kind, &log)))
		return -1;
	return cf_table_read_log(dump, &log.log, log.head, layout->max_records, newest,
				 &to->records, layout->record_size, layout->min_record_size,
				 &to->lost);
}

void cf_anchor_read_logs(struct cf_dump *dump, const struct cf_sets *sets, struct cf_cpu *cpu,
			 bool is_tail_only)
{
	for_each_log_kind(kind) {
		u64 newest = is_tail_only ? cf_tail_limits_records(&dump->tail_limits, kind) :
			     UINT64_MAX;
		struct cf_log *log = &cpu->logs[kind];

		/* One that is lost already has been given up with the description of the system. */
		if (log->lost || !read_log(dump, sets, cpu, kind, newest))
			continue;
		cf_warn("going on without some %s of CPU %u: %s", cf_log_kinds[kind].name,
			cpu->desc.cpu, cf_error());
		if (!log->records.count)
			cf_log_mark_lost(log);
	}
}
