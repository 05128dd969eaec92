/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Events, and the captures that come of them: a crash, an incident or a snapshot.
 */
#ifndef CPUFLIGHT_EVENTS_H
#define CPUFLIGHT_EVENTS_H

#include <linux/poll.h>
#include <linux/seq_file.h>

#include "recorder/recorder.h"

/* capture.c: what the taken set lacks comes from the live set */
#define CF_ALL_CHANGES	U64_MAX

const struct cpuflight_cpu_log *cf_log_of(const struct cf_set *set, unsigned int cpu,
					  enum cpuflight_log_kind kind);
bool cf_leads_stream(const struct cf_cpu *c);
size_t cf_cpu_bound(const struct cf_cpu *c);
size_t cf_set_bound(const struct cf_set *set);
void cf_write_stream(struct cf_capbuf *buf, const struct cf_set *set,
		     const struct cf_stream *stream);
void cf_write_set(struct cf_capbuf *buf, const struct cf_set *set);
size_t cf_changes_bound(u64 newest);
void cf_write_changes(struct cf_capbuf *buf, u64 newest);
void cf_write_changes_nolock(struct cf_capbuf *buf, u64 newest);

/* incident.c */
bool cf_incident_is_kept(void);
void cf_incident_count(void);
void cf_incident_keep(void);
bool cf_incident_leave_spares(void);
void cf_incident_drop(const char *why);
void cf_incident_get(struct cf_capbuf **buf);
ssize_t cf_incident_read(struct cf_capbuf *buf, char __user *to, size_t count, loff_t *pos);
__poll_t cf_incident_poll(struct file *file, struct poll_table_struct *table);
void cf_incident_show(struct seq_file *m);
size_t cf_incidents_memory(void);
int cf_incident_init(void);
void cf_incident_exit(void);

/* event.c */
void cf_event_freeze(enum cpuflight_cause cause, const char *reason);
void cf_event_oops(void);
bool cf_event_survivable(enum cpuflight_cause cause, const char *reason);
void cf_event_panic(void);
void cf_event_sched_out(struct task_struct *prev, bool preempt);
bool cf_event_is_undecided(void);
unsigned long cf_events_expire(void);
void cf_event_attribute_panic(const char *message);

/* reclaim.c */
int cf_reclaim_spares_now(void);
void cf_incident_put(struct cf_capbuf *buf);
int cf_reclaim_init(void);
void cf_reclaim_exit(void);

/* kdump.c */
int cf_kdump_init(void);
void cf_kdump_exit(void);
void cf_kdump_copy(void);
size_t cf_kdump_memory(void);

/* triggers.c */
extern unsigned long cf_trigger_causes;		/* a bit for each */

int cf_triggers_init(void);
void cf_triggers_exit(void);

/* notifiers.c */
int cf_notifiers_init(void);
void cf_notifiers_exit(void);

/* crash_hooks.c */
extern struct cf_hook cf_crash_hooks[];

int cf_crash_hooks_init(void);
void cf_crash_hooks_exit(void);

/* console.c */
bool cf_console_is_hooked(void);
int cf_console_init(void);
void cf_console_exit(void);

/* sched_probe.c */
int cf_sched_probe_init(void);
void cf_sched_probe_exit(void);

/* live_copy.c: for CPUs with their own ring */
struct cf_live_copy {
	struct cpuflight_stream stream;
	struct cpuflight_cpu cpu;
	/* These lie in the memory that was given to cf_live_copy_prepare(). */
	struct cf_span trace, logs[CPUFLIGHT_NR_LOG_KINDS];
};

size_t cf_live_copy_size(const struct cf_cpu *c);
void cf_live_copy_prepare(const struct cf_cpu *c, void *memory);
void cf_live_copy_start(const struct cpumask *cpus);
void cf_live_copy_finish(const struct cf_cpu *c);
const struct cf_live_copy *cf_live_copy_result(const struct cf_cpu *c);
int cf_live_copy_init(void);
void cf_live_copy_exit(void);

/* snapshot.c */
size_t cf_snapshots_memory(void);
struct cf_capbuf *cf_snapshot(const struct cf_cpu *c);
struct cf_capbuf *cf_snapshot_raw(struct cf_stream *stream);

#endif
