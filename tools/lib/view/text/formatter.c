// SPDX-License-Identifier: GPL-2.0-or-later
#include "view/text/text.h"

const struct cf_formatter cf_text_formatter = {
	.shows_insn_text = true,
	.filter = cf_text_filter,
	.line = cf_text_line,
	.begin_cpu = cf_text_begin_cpu,
	.coverage = cf_text_coverage,
	.timeslice = cf_text_timeslice,
	.report_heading = cf_text_report_heading,
	.report_deadlock = cf_text_report_deadlock,
	.report_task = cf_text_report_task,
	.report_more_tasks = cf_text_report_more_tasks,
	.report_cpu = cf_text_report_cpu,
	.report_leads = cf_text_report_leads,
	.report_group = cf_text_report_group,
	.begin_log = cf_text_begin_log,
	.log_line = cf_text_log_line,
	.log_zero = cf_text_log_zero,
	.report_registers = cf_text_report_registers,
	.object = cf_text_object,
	.incidents = cf_text_incidents,
	.counts = cf_text_counts,
	.entries = cf_text_entries,
	.groups = cf_text_groups,
	.finding = cf_text_finding,
	.conclusion = cf_text_conclusion,
};
