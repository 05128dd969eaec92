/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef CPUFLIGHT_H
#define CPUFLIGHT_H

#undef pr_fmt
#define pr_fmt(fmt) KBUILD_MODNAME ": " fmt

#include <linux/cpumask.h>
#include <linux/ftrace.h>
#include <linux/gfp.h>
#include <linux/percpu.h>
#include <linux/refcount.h>
#include <linux/sched.h>
#include <linux/seq_file.h>

#include <cpuflight/anchor.h>

#include "core/compat.h"

#if !defined(CONFIG_DYNAMIC_FTRACE_WITH_ARGS) && !defined(CONFIG_DYNAMIC_FTRACE_WITH_REGS)
#error "cpuflight needs a kernel with DYNAMIC_FTRACE"
#endif
#if !defined(CONFIG_KALLSYMS) || !defined(CONFIG_PERF_EVENTS)
#error "cpuflight needs a kernel with KALLSYMS and PERF_EVENTS"
#endif

#if defined(CONFIG_X86_64)
#include "core/arch_x86.h"
#elif defined(CONFIG_ARM64)
#include "core/arch_arm64.h"
#else
#error "cpuflight has no back end for this architecture"
#endif

/* Our buffers are not worth an OOM kill, and we explain a failure ourselves. */
#define CF_GFP	(GFP_KERNEL | __GFP_ZERO | __GFP_RETRY_MAYFAIL | __GFP_NOWARN)

static inline int cf_no_memory(void)
{
	pr_err("cannot record: out of memory\n");
	return -ENOMEM;
}

struct cf_ring {
	void *data;
	size_t size;
	struct cpuflight_segment *segments;
	unsigned int nr_segments;
	bool is_reserved;		/* it lies in reserved RAM */
};

/* What a sink wrote before it was last started: the @bytes that lead up to @head */
struct cf_earlier {
	const struct cf_ring *ring;
	size_t head, bytes;
};

/* A ring that hardware can write */
struct cf_buffer {
	struct cf_ring ring;
	void *hw;			/* the back end's */
	struct cf_earlier earlier;
	struct cf_ring *store;		/* for earlier trace, allocated when there is some */
};

/* One writer and its two rings: a CPU's own, or a sink that several share. */
struct cf_stream {
	bool allocated;
	struct cpumask cpus;
	struct cf_buffer buffers[2];	/* the second may be smaller, or outside reserved RAM */
	struct cf_buffer *live, *spare;
	unsigned int exchanges;		/* odd while those two are being exchanged */

	/* Of a sink */
	void *sink;			/* the back end's */
	const char *sink_name;
	bool is_wanted;			/* the recorder wants it on */
	u32 sink_on;			/* whoever clears this stops it */
	bool is_changing;		/* its CPUs must wait for the other ring */
	bool is_cut;			/* it stopped in the midst of some CPU's trace */
	bool is_guarded;		/* it is about to be stopped, */
	u64 guarded_from;		/* and was here when that was decided */

	/* Its records in the live set */
	struct cpuflight_stream *desc;
	struct cpuflight_ring *ring_desc;
};

/* How far a CPU has come with handing over its own ring, and its log */
enum cf_request {
	CF_REQUEST_NONE,
	CF_REQUEST_ASKED,
	CF_REQUEST_ANSWERING,
	CF_REQUEST_COPYING,		/* another CPU copies them, and it must not start */
};

struct cf_cpu {
	unsigned int cpu;
	bool allocated;
	bool reserved;			/* the hardware is ours to start */
	u32 has_claim, has_local_claim;	/* whoever clears one releases it */
	struct perf_event *reservation;
	struct cf_stream *stream;

	/* cf_cpu_update() stops it while either of these is set. */
	u32 held;			/* a cause, from the recorder */
	u32 away;			/* one of its own: it is powered down, or in a guest */
	u32 request;
	bool busy;			/* with its hardware or its log, which an NMI must leave */

	u32 *state;			/* its stream's if that is its own, or else @shared_state */
	u32 shared_state;
	struct cpuflight_switch *switches;
	struct cpuflight_table spare_switches;
	struct task_struct *task;	/* while it is traced, the one that it runs */

	/* Its records in the live set */
	struct cpuflight_cpu *desc;
	struct cpuflight_log *switch_log;

	int start_error;		/* of the last attempt */
	bool has_complained;		/* of that */
	unsigned int trace_errors;	/* how often the hardware has given up by itself */
	char problem[192];		/* why it is not recording */
};

/**
 * struct cf_sink_ops - hardware that writes several CPUs' trace to one ring
 * @attach:	find the CPU's sink, and set c->stream
 * @start:	start it, at the live ring's beginning
 * @stop:	stop it, and give the write position
 * @position:	the write position as it runs, which is only a hint
 * @sync_for_cpu: let CPUs see what it has written
 * @sync_for_sink: let it have a ring that a CPU has written
 *
 * Any CPU can call all but the first, in any context.
 */
struct cf_sink_ops {
	int (*attach)(struct cf_cpu *c);
	int (*start)(struct cf_stream *stream);
	int (*stop)(struct cf_stream *stream, u64 *head);
	u64 (*position)(const struct cf_stream *stream);
	void (*sync_for_cpu)(const struct cf_stream *stream, const struct cf_buffer *buffer);
	void (*sync_for_sink)(const struct cf_stream *stream, const struct cf_buffer *buffer);
};

/**
 * struct cf_backend - one kind of trace hardware
 * @name:	for people
 * @pmu:	the perf PMU that drives the same hardware
 * @pmu_rivals:	what else of perf's excludes that PMU, as the end of a sentence
 * @follows_guests: it writes by virtual address, and so must never run in a guest
 * @sinks:	NULL if each CPU writes its own ring
 * @init:	optional: at loading; logs why it fails
 * @exit:	undo @init
 * @acquire:	optional: take what all CPUs need, outside cf_recorder_lock(); logs as well
 * @relinquish:	undo @acquire
 * @describe:	choose the settings for the CPU, and fill in c->desc
 * @allocate:	a ring for c->stream, and whatever leads the hardware to it. The caller
 *		sets the ring's size, and whether it is to be in reserved RAM.
 * @free:	undo @allocate, also after it has failed
 * @claim:	optional: take what the CPU needs from others than perf
 * @release:	undo @claim, without sleeping
 * @claim_local: take the calling CPU's own hardware, and save its registers
 * @release_local: put them back, and give it up
 * @prepare:	point the calling CPU's idle hardware at the write position
 * @start:	start it
 * @stop:	stop it, and give the write position if the ring is its own
 *
 * Those that take a CPU and fail set c->problem. The last four run in NMIs and in
 * panic(), and @stop possibly in the midst of @start or of itself: they must not
 * lock, allocate, print, or wait without bound.
 */
struct cf_backend {
	const char *name;
	const char *pmu;
	const char *pmu_rivals;
	bool follows_guests;
	const struct cf_sink_ops *sinks;
	int (*init)(void);
	void (*exit)(void);
	int (*acquire)(void);
	void (*relinquish)(void);
	int (*describe)(struct cf_cpu *c);
	int (*allocate)(struct cf_cpu *c, struct cf_buffer *buffer);
	void (*free)(struct cf_stream *stream, struct cf_buffer *buffer);
	int (*claim)(struct cf_cpu *c);
	void (*release)(struct cf_cpu *c);
	int (*claim_local)(struct cf_cpu *c);
	int (*release_local)(struct cf_cpu *c);
	int (*prepare)(struct cf_cpu *c);
	int (*start)(struct cf_cpu *c);
	int (*stop)(struct cf_cpu *c, u64 *head);
};

extern const struct cf_backend *cf_backend;

/* The architecture's choice for this machine. If there is none, it logs why. */
const struct cf_backend *cf_find_backend(void);

static inline void cf_describe_thread(struct cpuflight_thread *thread,
				      const struct task_struct *task)
{
	thread->pid = task->pid;
	thread->tgid = task->tgid;
	memcpy(thread->comm, task->comm, sizeof(thread->comm));
}

/* params.c */
#define CF_TIMING_AUTO	CPUFLIGHT_TIMING_UNKNOWN

struct cf_params {
	size_t buffer_size;
	size_t history_size;
	u64 reserved_address, reserved_size;
	unsigned int console_bytes;
	unsigned int sync_period;
	enum cpuflight_timing timing;
	struct cpumask cpus;
	bool enable;
};

extern struct cf_params cf_params;
extern const char * const cf_timing_names[];

int cf_params_parse(void);

/* anchor.c */

/* Every context switch writes to one of these. The padding reads as unknown fields. */
struct cf_switch_log {
	struct cpuflight_log log;
} ____cacheline_aligned;

/* The records of one of the anchor's sets, by the number of a stream or a CPU */
struct cf_set {
	struct cpuflight_trigger trigger;
	struct cpuflight_stream *streams;
	struct cpuflight_ring *rings;
	struct cpuflight_cpu *cpus;
	struct cf_switch_log *logs;
};

extern struct cpuflight_anchor cf_anchor;
extern struct cpuflight_system cf_system;
extern struct cf_set cf_live, cf_taken;

int cf_anchor_init(void);
void cf_anchor_exit(void);
int cf_set_alloc(struct cf_set *set, struct cpuflight_set *tables, bool in_region);
void cf_set_free(struct cf_set *set, struct cpuflight_set *tables);
void cf_table_publish(struct cpuflight_table *table, void *records, u32 count, u32 record_size);
void cf_table_withdraw(struct cpuflight_table *table);

static inline enum cpuflight_state cf_state(void)
{
	return READ_ONCE(cf_anchor.state);
}

static inline bool cf_frozen(void)
{
	return cf_state() >= CPUFLIGHT_STATE_FROZEN;
}

/* The set that ends at the crash, once there has been one */
static inline const struct cf_set *cf_crash_set(void)
{
	return READ_ONCE(cf_anchor.taken_state) == CPUFLIGHT_TAKEN_CRASH ? &cf_taken : &cf_live;
}

/* Counts the record that has just been written to the log's next slot. */
static inline void cf_log_commit(struct cpuflight_log *log)
{
	/* A dump may be taken at any instant: the record before its count. */
	smp_store_release(&log->written, log->written + 1);
}

static inline u64 cf_ms_to_ticks(unsigned int ms)
{
	return cf_clock_hz() / MSEC_PER_SEC * ms;
}

/* memory.c */
bool cf_memory_can_hold(u64 size);
u64 cf_memory_to_spare(void);
u64 cf_memory_limit(void);

/* recorder.c */
int cf_recorder_init(void);
void cf_recorder_exit(void);
int cf_recorder_start(void);
void cf_recorder_stop(void);
int cf_recorder_enable(bool enable);
int cf_recorder_sleep(void);
void cf_recorder_wake(void);
void cf_recorder_lock(void);
void cf_recorder_unlock(void);
bool cf_recorder_pause(const struct cpumask *cpus, enum cpuflight_cause cause);
void cf_recorder_resume(const struct cpumask *cpus);
void cf_recorder_retry(void);

/* power.c */
extern bool cf_is_shut_down;
extern u64 cf_epoch;

int cf_power_init(void);
void cf_power_exit(void);
void cf_shut_down(void);

/* errands.c */
void cf_errands_init(void);
void cf_errands_exit(void);
void cf_cpu_poke(struct cf_cpu *c);
void cf_cpu_update_soon(void);
bool cf_errands_run(const struct cpumask *cpus, void (*job)(struct cf_cpu *c));
bool cf_errand_pending(unsigned int cpu);

/* cpu.c */
DECLARE_PER_CPU(struct cf_cpu, cf_cpus);

__printf(3, 4) int cf_cpu_fail(struct cf_cpu *c, int err, const char *format, ...);
int cf_cpu_no_memory(struct cf_cpu *c);
int cf_cpu_complain(const struct cf_cpu *c, int err);
int cf_cpu_call(struct cf_cpu *c, int (*function)(struct cf_cpu *c));
int cf_cpu_attach(struct cf_cpu *c);
int cf_cpu_allocate(struct cf_cpu *c);
void cf_cpu_free(struct cf_cpu *c);
void cf_cpu_stop(enum cpuflight_cause cause);
void cf_cpu_stop_as_asked(enum cpuflight_cause cause);
void cf_cpu_update(void);
void cf_cpu_blink(enum cpuflight_cause cause, void (*meanwhile)(struct cf_cpu *c));
void cf_cpu_step_out(enum cpuflight_cause cause);
void cf_cpu_step_in(enum cpuflight_cause cause);
void cf_cpu_give_up_on(const struct cf_cpu *c, struct cpuflight_cpu *desc);

static inline struct cf_cpu *cf_cpu(unsigned int cpu)
{
	return per_cpu_ptr(&cf_cpus, cpu);
}

static inline bool cf_cpu_running(const struct cf_cpu *c)
{
	return READ_ONCE(*c->state) == CPUFLIGHT_STREAM_RUNNING;
}

/* stream.c: a CPU's own stream has its number, and sinks are numbered from 0 */
DECLARE_PER_CPU(struct cf_stream, cf_streams);

#define for_each_stream_id(id)	for_each_possible_cpu(id)

int cf_buffer_alloc(struct cf_cpu *c, struct cf_buffer *buffer, size_t size, bool in_region);
void cf_buffer_clear(const struct cf_stream *stream, struct cf_buffer *buffer, size_t used);
size_t cf_buffer_memory(const struct cf_buffer *buffer);
int cf_stream_allocate(struct cf_cpu *c);
void cf_stream_free(struct cf_stream *stream);
void cf_stream_exchange(struct cf_stream *stream);
void cf_stream_discard(struct cf_stream *stream);

static inline struct cf_stream *cf_stream(unsigned int id)
{
	return per_cpu_ptr(&cf_streams, id);
}

/* sink.c */
int cf_sink_start(struct cf_stream *stream);
int cf_sink_restart(struct cf_stream *stream);
void cf_sink_stop(struct cf_stream *stream);
void cf_sinks_stop(void);
void cf_sinks_sync(void);
void cf_sink_guard(struct cf_stream *stream);
void cf_sinks_check(void);
bool cf_sink_awaits(const struct cf_cpu *c);

/* earlier.c: the first four with the spares held, or else taken */
void cf_earlier_lend_spares(void);
void cf_earlier_store_spares(void);
void cf_earlier_set_aside(struct cf_stream *stream);
void cf_earlier_free(struct cf_buffer *buffer);
void cf_earlier_withdraw(struct cf_stream *stream);
size_t cf_earlier_memory(void);

/* ring.c */
int cf_ring_alloc(struct cf_ring *ring, int node);
int cf_ring_alloc_contiguous(struct cf_ring *ring, int node);
void cf_ring_free(struct cf_ring *ring);

/* reserve.c */
int cf_reserve_init(void);
int cf_reserve(struct cf_cpu *c);
void cf_unreserve(struct cf_cpu *c);
void cf_release_shared(struct cf_cpu *c);

/* spare.c */
enum cf_spares_state {
	CF_SPARES_NONE,
	CF_SPARES_READY,
	CF_SPARES_HELD,		/* until cf_spares_unlock(), which makes them ready */
	CF_SPARES_TAKING,	/* an event is taking the rings */
	CF_SPARES_TAKEN,	/* the rings that are not live hold that event */
};

int cf_spares_init(void);
void cf_spares_exit(void);
int cf_spare_allocate(struct cf_cpu *c);
enum cf_spares_state cf_spares_state(void);
void cf_spares_lock(void);
bool cf_spares_hold(void);
void cf_spares_unlock(void);
bool cf_spares_claim(void);
void cf_spares_claim_held(void);
void cf_spares_commit(void);
void cf_spares_clear(void);
bool cf_ring_is_second_best(const struct cf_stream *stream);
bool cf_log_is_second_best(const struct cf_cpu *c);
bool cf_spares_step_aside(void);
const char *cf_spares_shortfall(void);

/* take.c */
enum cf_take {
	CF_TAKE_ALL,		/* rings and logs, for an event */
	CF_TAKE_THAWING,	/* the same, and end the freeze that has kept them */
	CF_TAKE_SINKS,		/* shared rings, for a snapshot: the logs go on */
	CF_TAKE_SPARES,		/* rings and logs that are second best, to be rid of them */
};

void cf_take(const struct cpumask *cpus, enum cf_take what);
void cf_take_answer(struct cf_cpu *c);
bool cf_take_finish(void);
void cf_take_and_wait(const struct cpumask *cpus, enum cf_take what);

/* stragglers.c */
void cf_straggler_copy(struct cf_cpu *c);
void cf_stragglers_copy_shared(void);

/* freeze.c */
void cf_describe_trigger(struct cpuflight_trigger *trigger, enum cpuflight_cause cause,
			 const char *reason);
void cf_freeze(enum cpuflight_state state, enum cpuflight_cause cause, const char *reason);
bool cf_can_thaw(void);
void cf_wait_for_cpus(bool (*is_awaited)(const struct cf_cpu *c), unsigned int ms);

/* events.c */
int cf_events_init(void);
void cf_events_exit(void);
void cf_event_oops(void);
void cf_event_death(void);
bool cf_event_survivable(enum cpuflight_cause cause, const char *reason);
void cf_event_note_switch(struct task_struct *prev, bool preempt);
bool cf_event_is_undecided(void);
unsigned long cf_events_expire(void);

/* worker.c */
int cf_worker_init(void);
void cf_worker_exit(void);
void cf_worker_want(void);
void cf_worker_wake(void);
void cf_worker_nudge(void);
int cf_worker_hurry(void);

/* notifiers.c */
int cf_notifiers_init(void);
void cf_notifiers_exit(void);

/* triggers.c */
extern unsigned long cf_trigger_causes;		/* a bit for each */

int cf_triggers_init(void);
void cf_triggers_exit(void);

/* hooks.c */
struct cf_hook;

/* A call of a function that is hooked */
struct cf_call {
	struct cf_hook *hook;
	unsigned long caller;		/* 0 where a kprobe stands in for ftrace */
	unsigned long args[5];
};

struct cf_hook {
	const char *function;
	void (*handler)(const struct cf_call *call);
	bool optional;			/* not every kernel has the function */
	bool by_any_name;		/* it may be an alias, which ftrace does not know */
	bool armed;
	struct ftrace_ops ops;
	struct cf_kprobe *kprobe;
};

/* Each table ends with an empty entry. The last is the architecture's. */
extern struct cf_hook cf_crash_hooks[], cf_lifetime_hooks[], cf_patch_hooks[];
extern bool cf_has_ftrace;

int cf_hooks_arm(struct cf_hook *hooks);
int cf_hooks_arm_if_possible(struct cf_hook *hooks);
int cf_hooks_arm_for_changes(struct cf_hook *hooks);
void cf_hooks_disarm(struct cf_hook *hooks);
int cf_tracepoint_hook(const char *name, void *probe, void *data);
void cf_tracepoint_unhook(const char *name, void *probe, void *data);

/* For a line of the kernel log, as it is being stored */
struct cf_message_hook {
	const char *prefix;
	void (*handler)(struct cf_message_hook *hook);
	bool armed;
};

int cf_message_hook_arm(struct cf_message_hook *hook);
void cf_message_hook_disarm(struct cf_message_hook *hook);

/* kprobes.c */
int cf_kprobes_arm(struct cf_hook *hooks);
void cf_kprobe_disarm(struct cf_hook *hook);
unsigned long cf_function_address(const char *name);
int cf_kprobes_watch(void);
void cf_kprobes_unwatch(void);

/* guests.c */
int cf_guests_init(void);
void cf_guests_exit(void);
const char *cf_guests_state(void);

/* switches.c */
extern atomic_t cf_switch_watchers;	/* while not 0, events.c sees each switch */

int cf_switches_init(void);
void cf_switches_exit(void);
size_t cf_switches_size(size_t ring_size);
int cf_switches_alloc(struct cpuflight_table *slots, size_t ring_size, bool in_region);
void cf_switches_free(struct cpuflight_table *slots);
void cf_switches_use(struct cf_cpu *c, const struct cpuflight_table *slots);
void cf_switches_note_pause(struct cf_cpu *c);
bool cf_is_entering_switch_probe(unsigned long ip);

/* changes.c */
#define CF_CHANGE(what, code, bytes, flag_bits) ((struct cpuflight_change) { \
	.kind = CPUFLIGHT_CHANGE_##what, .address = (unsigned long)(code), .size = (bytes), \
	.flags = (flag_bits) })

/* The symbols of some code: those of a @table that lie in it, or else one @function */
struct cf_names {
	struct cpuflight_build build;
	const struct mod_kallsyms *table;
	const char *function;
};

extern raw_spinlock_t cf_changes_lock;

int cf_changes_init(void);
void cf_changes_exit(void);
void cf_changes_begin(void);
void cf_changes_end_epoch(u64 time);
bool cf_changes_call_locked(void (*function)(void *argument), void *argument);
void cf_note_change(struct cpuflight_change change, const void *old, const struct cf_names *names);

/* The change's record holds the @new bytes if they are few. */
static inline void cf_change_set_new(struct cpuflight_change *change, const void *new)
{
	if (change->size > CPUFLIGHT_CHANGE_NEW_AT)
		return;
	memcpy(change->old + CPUFLIGHT_CHANGE_NEW_AT, new, change->size);
	change->flags |= CPUFLIGHT_CHANGE_NEW_INLINE;
}

/* areas.c */
struct cf_areas {
	u64 count;
	struct cpuflight_area at[128];	/* the last is used only in passing */
};

extern struct cf_areas cf_areas;

void cf_areas_add(const struct cpuflight_change *change, u64 number);

/* forgotten.c: the last two under cf_changes_lock */
#define CF_MAX_FORGOTTEN	1024

int cf_forgotten_init(void);
void cf_forgotten_exit(void);
void cf_forgotten_add(const struct cpuflight_change *change, u64 number);
void cf_forgotten_date(u64 time);

/* pinned.c */
void cf_pinned_begin(void);
void cf_pinned_end(void);
void cf_pinned_exit(void);
void cf_pinned_note_change(void);
size_t cf_pinned_memory(void);

/* attic.c */
int cf_attic_init(size_t size);
void cf_attic_exit(void);
void cf_attic_keep(struct cpuflight_change *change, const void *old, const struct cf_names *names);

/* lifetimes.c */
int cf_lifetimes_init(void);
void cf_lifetimes_exit(void);
void cf_note_loaded(const void *code, u32 size);
void cf_note_freed(const void *code, u32 size, u32 flags, const struct cf_names *names);

/* The architecture's patches.c: arms cf_patch_hooks */
int cf_patches_init(void);

/* copy.c: for CPUs with their own ring, and all but the first two under cf_recorder_lock() */
struct cf_copy {
	struct cpuflight_stream stream;
	struct cpuflight_cpu cpu;
	const u8 *trace;		/* both lie in the room that was given */
	const struct cpuflight_switch *switches;
	size_t trace_size, nr_switches;
	u64 first_switch;
};

void cf_copies_init(void);
void cf_copies_exit(void);
size_t cf_copy_room(const struct cf_cpu *c);
void cf_copy_prepare(const struct cf_cpu *c, void *room);
void cf_copies_begin(const struct cpumask *cpus);
void cf_copy_finish(const struct cf_cpu *c);
const struct cf_copy *cf_copy_of(const struct cf_cpu *c);

/* blob.c: blob.h has the rest */
struct cf_blob;

void cf_blob_put(struct cf_blob *blob);
void cf_blobs_exit(void);

/* snapshot.c */
struct cf_blob *cf_snapshot(const struct cf_cpu *c);
struct cf_blob *cf_snapshot_raw(struct cf_stream *stream);
size_t cf_snapshots_memory(void);

/* region.c: all do without reserved RAM, unless they are asked to allocate from it */
int cf_region_init(void);
void cf_region_open(void);
void cf_region_loaded(void);
void cf_region_close(void);
void cf_region_exit(void);
bool cf_has_region(void);
bool cf_region_holds(const void *memory);
size_t cf_region_left(void);
size_t cf_region_cost(size_t ring_size);
void *cf_sideband_alloc(size_t size, bool in_region);
void cf_sideband_free(void *memory);
int cf_region_alloc_ring(struct cf_ring *ring, size_t alignment);
void cf_region_note_state(void);
void cf_region_note_change(const struct cpuflight_change *change, u64 number);
void cf_region_note_areas(void);

/* previous.c */
extern struct cf_blob *cf_previous;
extern const char *cf_previous_state;

size_t cf_previous_memory(void);

/* rescue.c */
int cf_rescue_init(void);
void cf_rescue_exit(void);
void cf_rescue(void);
size_t cf_rescue_memory(void);

/* console.c */
int cf_console_init(void);
void cf_console_exit(void);
bool cf_console_is_hooked(void);

/* incident.c */
int cf_incident_init(void);
void cf_incident_exit(void);
bool cf_incident_is_kept(void);
void cf_incident_count(void);
void cf_incident_keep(void);
bool cf_incident_leave_spares(void);
void cf_incident_rearm(void);
void cf_incident_get(struct cf_blob **blob);
void cf_incident_put(struct cf_blob *blob);
ssize_t cf_incident_read(struct cf_blob *blob, char __user *to, size_t count, loff_t *pos);
__poll_t cf_incident_poll(struct file *file, struct poll_table_struct *table);
void cf_incident_show(struct seq_file *m);
size_t cf_incidents_memory(void);

/* status.c */
int cf_status_show(struct seq_file *m, void *unused);

/* debugfs.c */
void cf_debugfs_init(void);
void cf_debugfs_exit(void);

/*
 * The architecture's surest way to make the other online CPUs call cf_cpu_update(),
 * those for which @is_wanted holds. With interrupts off, in any context. It does not wait.
 */
int cf_others_init(void);
void cf_others_exit(void);
void cf_others_ask(bool (*is_wanted)(const struct cf_cpu *c));

#endif
