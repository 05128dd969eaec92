// SPDX-License-Identifier: GPL-2.0-or-later
#include "view/json/json.h"

const struct cf_formatter cf_json_formatter = {
	.shows_contexts = true,
	.shows_insn_text = true,
	.shows_values = true,
	.filter = cf_json_filter,
	.line = cf_json_line,
	.coverage = cf_json_coverage,
	.timeslice = cf_json_timeslice,
	.report_heading = cf_json_report_heading,
	.report_deadlock = cf_json_report_deadlock,
	.report_task = cf_json_report_task,
	.report_more_tasks = cf_json_report_more_tasks,
	.report_cpu = cf_json_report_cpu,
	.log_line = cf_json_log_line,
	.report_registers = cf_json_report_registers,
	.object = cf_json_object,
	.failure = cf_json_failure,
	.incidents = cf_json_incidents,
	.counts = cf_json_counts,
	.entries = cf_json_entries,
	.groups = cf_json_groups,
	.finding = cf_json_finding,
	.history_length = cf_json_history_length,
	.conclusion = cf_json_conclusion,
};
