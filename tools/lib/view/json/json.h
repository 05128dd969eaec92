/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Output as JSON Lines. Addresses are strings, since JSON's numbers cannot hold them. */
#ifndef CF_VIEW_JSON_JSON_H
#define CF_VIEW_JSON_JSON_H

#include "view/formatter.h"
#include "view/json/writer.h"
#include "view/strings.h"

struct cf_location_keys {
	const char *address, *function, *offset, *module, *gone;
};

#define CF_LOCATION_KEYS(prefix) \
	(&(const struct cf_location_keys) { \
		prefix "address", prefix "function", prefix "offset", prefix "module", \
		prefix "gone" })

/* One line's object, which may have no key twice. Its end returns -1 if the output has failed. */
struct cf_json cf_json_begin(const struct cf_view *view, const char *type);
int cf_json_end(struct cf_json *json);

void cf_json_name(struct cf_json *json, const char *key, const char *bytes, size_t size);
/* Its pid, and then the rest */
void cf_json_thread(struct cf_json *json, const struct cpuflight_thread *thread);
void cf_json_rest_of_thread(struct cf_json *json, const struct cpuflight_thread *thread);

void cf_json_address(struct cf_json *json, const char *key, u64 address);
void cf_json_location(struct cf_json *json, const struct cf_location_keys *keys,
		      const struct cf_function *function, u64 address);
void cf_json_origin(struct cf_json *json, const char *key, const struct cf_origin *origin);
void cf_json_grade(struct cf_json *json, enum cf_grade grade);
/* An object with its grade, and its symbol as of that @line; left out if it is not known. */
void cf_json_value(struct cf_json *json, const char *key, const struct cf_line *line,
		   struct cf_value value);
void cf_json_annotation(struct cf_json *json, const struct cf_line *line);
/* As counters and counted_ns. @counts may be NULL. Both are left out if nothing was counted. */
void cf_json_counters(struct cf_json *json, const struct cpuflight_counts *counts);
void cf_json_sums(struct cf_json *json, const struct cf_sums *sums);
void cf_json_leads(struct cf_json *json, const struct cf_leads *leads);
void cf_json_sites(struct cf_json *json, const struct cf_summary *summary);

/* In nanoseconds from the recording's zero; left out if @time is not known. */
void cf_json_instant(struct cf_json *json, const char *key, u64 time);

/* As time_ns, and in a merged view as log_time_ns too */
void cf_json_time(struct cf_json *json, u64 time);

/* In nanoseconds; left out if the clock's rate is not known. */
void cf_json_duration(struct cf_json *json, const char *key, s64 ticks);
void cf_json_ticks(struct cf_json *json, const char *key, s64 ticks, u64 hz);

/* The operations of cf_json_formatter */
cf_format_line cf_json_line;
cf_format_coverage cf_json_coverage;
cf_format_heading cf_json_filter;
cf_format_timeslice cf_json_timeslice;
cf_format_leads cf_json_report_heading;
cf_format_deadlock cf_json_report_deadlock;
cf_format_task cf_json_report_task;
cf_format_more_tasks cf_json_report_more_tasks;
cf_format_cpu cf_json_report_cpu;
cf_format_log_line cf_json_log_line;
cf_format_registers cf_json_report_registers;
cf_format_object cf_json_object;
cf_format_trail cf_json_trail;
cf_format_writes cf_json_last_writes;
cf_format_failure cf_json_failure;
cf_format_incidents cf_json_incidents;
cf_format_counts cf_json_counts;
cf_format_entries cf_json_entries;
cf_format_groups cf_json_groups;
cf_format_finding cf_json_finding;
cf_format_history_length cf_json_history_length;
cf_format_conclusion cf_json_conclusion;

extern const struct cf_formatter cf_json_formatter;

#endif
