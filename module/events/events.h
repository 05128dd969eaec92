/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Events, and the captures that come of them: a crash, an incident or a snapshot.
 */
#ifndef CPUFLIGHT_EVENTS_H
#define CPUFLIGHT_EVENTS_H

#include <linux/ctype.h>
#include <linux/hash.h>
#include <linux/poll.h>
#include <linux/seq_file.h>
#include <linux/sizes.h>

#include "recorder/recorder.h"

/* capture.c: what the taken set lacks comes from the live set */
#define CF_ALL_CHANGES	U64_MAX

/* What a capture is to have of a set */
struct cf_excerpt {
	const struct cf_set *set;
	const struct cpuflight_trigger *trigger;
	size_t of_accused, of_others;	/* the most bytes of trace, for each CPU */
};

static inline struct cf_excerpt cf_whole_set(const struct cf_set *set,
					     const struct cpuflight_trigger *trigger)
{
	return (struct cf_excerpt) { set, trigger, cf_params.buffer_size, cf_params.buffer_size };
}

const struct cpuflight_cpu_log *cf_log_of(const struct cf_set *set, unsigned int cpu,
					  enum cpuflight_log_kind kind);
bool cf_leads_stream(const struct cf_cpu *c);
bool cf_set_has_event(const struct cf_set *set, const struct cpuflight_trigger *trigger);
size_t cf_cpu_bound(const struct cf_cpu *c);
size_t cf_excerpt_bound(struct cf_excerpt excerpt);
void cf_write_onset(struct cf_capbuf *buf, const struct cf_stream *stream, u64 time, size_t limit);
void cf_write_stream(struct cf_capbuf *buf, const struct cf_set *set,
		     const struct cf_stream *stream);
void cf_write_excerpt(struct cf_capbuf *buf, struct cf_excerpt excerpt);
size_t cf_changes_bound(u64 newest);
void cf_write_changes(struct cf_capbuf *buf, u64 newest);
void cf_write_changes_nolock(struct cf_capbuf *buf, u64 newest);

/* klog.c */
#define CF_KLOG_SIZE	SZ_32K

void cf_write_klog(struct cf_capbuf *buf, u64 position);

/* lock_waiters.c, or with PREEMPT_RT lock_rt.c. Neither has anything unless CF_FINDS_LOCKS. */
struct cf_lock_path {
	const char *prefix;		/* of a function in which a task waits */
	enum cpuflight_lock_kind kind;
};

extern const struct cf_lock_path cf_lock_paths[];

const void *cf_lock_find_part(const struct task_struct *task);
unsigned long cf_lock_read_owner(struct cpuflight_sleeper *sleeper, const void *part);

/* locks.c */
struct task_struct *cf_find_lock(const struct task_struct *task, struct cpuflight_sleeper *sleeper);

/* sleepers.c */
#define CF_MAX_SLEEPERS		64
#define CF_SLEEPERS_BOUND	CPUFLIGHT_CHUNK_LENGTH(CF_MAX_SLEEPERS * \
						       sizeof(struct cpuflight_sleeper))

void cf_write_sleepers(struct cf_capbuf *buf, const struct cpuflight_trigger *trigger);
void cf_sleepers_keep_for_crash(void);

/* listener.c */

/* Whether the kernel prints nothing about such an event, and takes no notice of it */
static inline bool cf_cause_is_silent(enum cpuflight_cause cause)
{
	return cause == CPUFLIGHT_CAUSE_FUNCTION || cause == CPUFLIGHT_CAUSE_ERROR ||
	       cause == CPUFLIGHT_CAUSE_REQUEST;
}

/* A report that has printed nothing for so long has ended. */
#define CF_QUIET_MS	100

extern atomic_t cf_line_watchers;	/* while not 0, each line of the log is looked at */

void cf_listen(struct cpuflight_trigger *trigger);
void cf_listen_end(const struct cpuflight_trigger *trigger);
void cf_listen_end_task(const struct task_struct *task);
bool cf_listen_end_own(void);
bool cf_listen_is_quiet(const struct cpuflight_trigger *trigger, unsigned int ms);
void cf_listeners_hear(const char *text, size_t length);
void cf_accuse_task(struct cpuflight_trigger *trigger, const struct task_struct *task);

/* slots.c */

/* Beyond the incidents, for events that have yet to displace one or to prove a repeat */
#define CF_EXTRA_SLOTS	4
#define CF_MAX_SLOTS	(CF_MAX_INCIDENTS + CF_EXTRA_SLOTS)

enum cf_slot_state {
	CF_SLOT_FREE,			/* or claimed, but not yet opened */
	CF_SLOT_WAITING,		/* its trace is in a set */
	CF_SLOT_KEPT,
};

/* An incident, or an event that may become one */
struct cf_slot {
	u32 state;
	struct cpuflight_trigger trigger;
	struct cpuflight_incident *desc;
	u64 klog_position;

	/* Once it is kept */
	struct cf_capbuf *capture;
	struct cf_pinned pinned;
};

/* The oldest first */
#define for_each_slot(slot, state) \
	for (slot = cf_slot_after(0, state); slot; \
	     slot = cf_slot_after(slot->trigger.serial, state))

struct cf_slot *cf_slot_claim(enum cpuflight_cause cause, u64 place);
void cf_slot_open(struct cf_slot *slot, const struct cpuflight_trigger *trigger);
struct cf_slot *cf_slot_after(u64 serial, enum cf_slot_state state);
bool cf_slot_merge_repeat(struct cf_slot *slot);
void cf_slot_mute(const struct cf_slot *slot);
void cf_slots_unmute(bool saved_too);
void cf_slot_free(struct cf_slot *slot);
void cf_slots_init(void);

/* incident_copy.c */
struct cf_capbuf *cf_incident_copy(const struct cf_set *set, struct cf_slot *slot,
				   unsigned int nr_kept);
struct cf_capbuf *cf_incident_gather(struct cf_capbuf **old);
bool cf_incident_borrows_spares(void);
size_t cf_incidents_memory(void);
size_t cf_reserves_memory(void);
int cf_incident_copy_init(void);
void cf_incident_copy_exit(void);

/* incident.c */
void cf_incidents_keep(const struct cf_set *set);
bool cf_incidents_leave_spares(void);
bool cf_incident_drop(const char *why);
int cf_incident_mark_saved(u64 serial);
void cf_incident_get(struct cf_capbuf **buf, unsigned int number);
void cf_incidents_settle(void);
struct cf_capbuf *cf_incidents_list(void);
ssize_t cf_incident_read(struct cf_capbuf *buf, char __user *to, size_t count, loff_t *pos);
__poll_t cf_incident_poll(struct file *file, struct poll_table_struct *table);
unsigned int cf_nr_incidents(void);
int cf_incident_init(void);
void cf_incident_exit(void);

/* event.c */
void cf_event_freeze(enum cpuflight_cause cause, const char *reason);
void cf_event_oops(void);
void cf_event_survivable(enum cpuflight_cause cause, u64 place, const char *reason,
			 const struct task_struct *accused);
void cf_event_panic(void);
void cf_event_sched_out(struct task_struct *prev, bool preempt);
bool cf_event_is_undecided(void);
bool cf_events_expire(void);
void cf_event_attribute_panic(const char *message);
unsigned long cf_events_count(void);
void cf_events_reset_count(void);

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

/* messages.c */
extern unsigned long cf_trigger_causes;		/* a bit for each that trigger_on has */

/* The tasks that are printing the text of a WARN(), and have yet to come to its trap */
#define CF_WARNER_BITS	6

extern struct task_struct *cf_warners[1 << CF_WARNER_BITS];

static inline struct task_struct **cf_warner(void)
{
	return &cf_warners[hash_ptr(current, CF_WARNER_BITS)];
}

/* A pattern from trigger_on, in a list */
struct cf_glob {
	struct cf_glob *next;
	const char *word;		/* as it was given */
	u32 hash;
	char pattern[];
};

u32 cf_stack_hash(void);
int cf_messages_set_globs(struct cf_glob *list);
int cf_messages_init(void);
void cf_messages_exit(void);

/* detectors.c */
struct cf_event_type {
	const char *name;
	enum cpuflight_cause cause;
	bool is_built;			/* the kernel's configuration has its detector */
	int (*arm)(void);		/* these two may be NULL */
	void (*disarm)(void);
};

extern const struct cf_event_type cf_event_types[];	/* it ends with an empty entry */

/* errors.c */
#define CF_ERROR_PREFIX	"error:"

struct cf_error_watch;

int cf_error_watch_add(struct cf_error_watch **list, const char *word);
void cf_error_watches_free(struct cf_error_watch *list);

/* ftrace would take anything else for a pattern, an index or a command. */
static inline bool cf_is_identifier(const char *name)
{
	if (!*name || isdigit(*name))
		return false;
	while (isalnum(*name) || *name == '_' || *name == '.')
		name++;
	return !*name;
}

/* triggers.c */
void cf_triggers_show(struct seq_file *m);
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

/* entry_probes.c */
int cf_entry_probes_init(void);
void cf_entry_probes_exit(void);

/* object_probes.c */
void cf_objects_show(struct seq_file *m);
int cf_object_probes_init(void);
void cf_object_probes_exit(void);

/* stall.c */
bool cf_stalls_are_watched(void);
int cf_stall_init(void);
void cf_stall_exit(void);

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
void cf_snapshots_exit(void);
struct cf_capbuf *cf_snapshot(const struct cf_cpu *c);
struct cf_capbuf *cf_snapshot_raw(struct cf_stream *stream);

#endif
