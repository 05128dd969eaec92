/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The recorder: it starts and stops each CPU's trace, swaps the rings for their spares,
 * and freezes them. It drives the hardware only through struct cf_backend.
 *
 * Locks nest in this order, the outermost first:
 *
 *	the module's lock for parameters
 *	enable_mutex		control.c
 *	filter_mutex		filter.c
 *	cpus_read_lock()
 *	cf_recorder_mutex	the CPUs' memory and claims, and cross-calls
 *	cf_spares_mutex		the spares and the taken set
 *	incident_mutex		events/incident.c
 *	a quota's mutex		mem/capbuf.c
 *	pinned_lock		text/pinned.c
 *	cf_text_lock		the log of changes, and its ranges
 *
 * The lock of a live copy is taken inside any of the mutexes, and holds no other.
 *
 * An event takes none of them. It changes the states of the anchor, of the spares and
 * of each CPU by atomic operations. Documentation/internals/module.rst draws those states.
 */
#ifndef CPUFLIGHT_RECORDER_H
#define CPUFLIGHT_RECORDER_H

#include <linux/mutex.h>
#include <linux/seq_file.h>
#include <linux/tick.h>

#include "recorder/backend.h"
#include "text/text.h"

/* What a sink wrote before it was last started: the @bytes that lead up to @head */
struct cf_earlier {
	const struct cf_ring *ring;
	size_t head, bytes;
};

/* A ring that hardware can write */
struct cf_buffer {
	struct cf_ring ring;
	void *hw;			/* the back end's */
	size_t tables_size;		/* of what leads the hardware through the ring */
	struct cf_earlier earlier;
	struct cf_ring *store;		/* for earlier trace, allocated when there is some */
};

/* The trace from the start of a stall, and the copying of it */
struct cf_onset {
	struct cpuflight_onset_store *store;
	size_t capacity;		/* 0 if it has no memory */
	u32 is_copying;			/* whoever sets this fills in the rest */
	const struct cf_buffer *buffer;
	unsigned int swap_sequence;
	size_t start, size;		/* in that buffer's ring */
	atomic_t steps_unclaimed, steps_unfinished;
};

/* One writer and its two rings: a CPU's own, or a sink that several share. */
struct cf_stream {
	bool allocated;
	struct cpumask cpus;
	struct cf_buffer buffers[2];	/* the second may be smaller, or outside reserved RAM */
	struct cf_buffer *live, *spare;
	unsigned int swap_sequence;	/* odd during a swap; a restart in place adds two */
	struct cf_onset onset;

	/* Of a sink */
	void *sink;			/* the back end's */
	const char *sink_name;
	bool is_wanted;			/* the recorder wants it on */
	u32 sink_on;			/* whoever clears this stops it */
	bool is_swapping;		/* its CPUs must wait for the other ring */
	bool is_cut;			/* it stopped in the midst of some CPU's trace */
	bool is_watched;		/* it is about to be stopped, */
	u64 watched_from;		/* and was here when that was decided */

	/* Its records in the live set */
	struct cpuflight_stream *desc;
	struct cpuflight_ring *ring_desc;
};

/* How far a CPU has come with handing over its own ring, and its logs */
enum cf_request {
	CF_REQUEST_NONE,
	CF_REQUEST_PENDING,
	CF_REQUEST_RUNNING,
	CF_REQUEST_COPYING,		/* another CPU copies them, and it must not start */
};

struct cf_counter {
	struct perf_event *event;	/* or NULL; only its own CPU changes this */
	u64 mask;			/* the bits that the hardware has */
	struct cf_held_event *held;
};

/* What each of a CPU's counters had reached at some time */
struct cf_reading {
	u64 time;
	u64 values[CPUFLIGHT_MAX_COUNTERS];
	u32 known;
};

struct cf_cpu {
	unsigned int cpu;
	bool allocated;
	bool claimed;			/* the hardware is ours to start */
	u32 has_claim, has_local_claim;	/* whoever clears one releases it */
	struct cf_held_event *reservation;	/* which keeps perf off it */
	struct cf_stream *stream;

	/* cf_cpu_update() stops it while either of these is set. */
	u32 held;			/* a cause, from the recorder */
	u32 paused;			/* one of its own: it is powered down, or in a guest */
	u32 request;
	bool is_spared;			/* it is isolated, and so not interrupted for that */
	bool busy;			/* with its hardware or its logs, which an NMI must leave */

	u32 *state;			/* its stream's if that is its own, or else @shared_state */
	u32 shared_state;
	struct cf_log logs[CPUFLIGHT_NR_LOG_KINDS];
	bool has_missed_object;		/* since its last stop */
	struct task_struct *task;	/* while it is traced, the one that it runs */
	struct cpuflight_cpu *desc;	/* in the live set */

	bool has_counters;		/* perf has been asked for them */
	struct cf_counter counters[CPUFLIGHT_MAX_COUNTERS];
	struct cf_reading at_switch, at_entry;

	int start_error;		/* of the last attempt */
	bool error_is_logged;		/* of that */
	unsigned int trace_errors;	/* how often the hardware has given up by itself */
	char last_error[192];		/* why it is not recording */
	bool is_blocked_by_vmx;		/* that is why */
};

#define for_each_recorded_cpu(cpu)	for_each_cpu_and(cpu, &cf_params.cpus, cpu_online_mask)

/* Between cf_recorder_start() and cf_recorder_stop() */
static inline bool cf_in_service(void)
{
	return (cf_state() == CPUFLIGHT_STATE_RUNNING || cf_frozen()) &&
	       !READ_ONCE(cf_is_shut_down);
}

/* counts.c */
void cf_counts_begin(struct cf_cpu *c);
void cf_counts_log_switch(struct cf_cpu *c, u64 time);
void cf_counts_note_stop(struct cf_cpu *c);
void cf_counts_log_pause(struct cf_cpu *c);
void cf_counts_note_entry(struct cf_cpu *c);
void cf_counts_log_entry(struct cf_cpu *c);

/* cpu.c */
DECLARE_PER_CPU(struct cf_cpu, cf_cpus);
extern struct mutex cf_recorder_mutex;

void cf_recorder_lock(void);
void cf_recorder_unlock(void);
__printf(3, 4) int cf_cpu_set_error(struct cf_cpu *c, int err, const char *format, ...);
int cf_cpu_no_memory(struct cf_cpu *c);
int cf_cpu_log_error(const struct cf_cpu *c, int err);
int cf_cpu_call(struct cf_cpu *c, int (*function)(struct cf_cpu *c));
void cf_cpu_stop(enum cpuflight_cause cause);
void cf_cpu_stop_on_request(enum cpuflight_cause cause);
int cf_cpu_start(struct cf_cpu *c, enum cpuflight_cause same_thread);
void cf_cpu_timestamp(void);
void cf_cpu_mark_unresponsive(const struct cf_cpu *c, struct cpuflight_cpu *desc);
void cf_describe_trigger(struct cpuflight_trigger *trigger, enum cpuflight_cause cause,
			 const char *reason);

static inline struct cf_cpu *cf_cpu(unsigned int cpu)
{
	return per_cpu_ptr(&cf_cpus, cpu);
}

static inline bool cf_cpu_running(const struct cf_cpu *c)
{
	return READ_ONCE(*c->state) == CPUFLIGHT_STREAM_RUNNING;
}

static inline bool cf_cpu_has_live_sink(const struct cf_cpu *c)
{
	return !cf_backend->sinks || READ_ONCE(c->stream->sink_on);
}

/* Then periodic timestamps would be nearly all of its trace. An isolated core may poll for ever. */
static inline bool cf_is_seldom_traced(const struct cf_cpu *c)
{
	return cf_params.nr_only || tick_nohz_full_cpu(c->cpu);
}

/* A freeze begins a moment before it has said why. */
static inline enum cpuflight_cause cf_freeze_cause(void)
{
	return READ_ONCE(cf_live.trigger.cause) ?: CPUFLIGHT_CAUSE_PANIC;
}

/* registers.c */
void cf_registers_note_stop(struct cpuflight_cpu *desc);
void cf_registers_note_fault(const struct cf_set *set, struct pt_regs *regs);

/* buffer.c */
int cf_buffer_alloc(struct cf_cpu *c, struct cf_buffer *buffer, size_t size, bool in_reserved);
void cf_buffer_clear(const struct cf_stream *stream, struct cf_buffer *buffer, size_t used);
size_t cf_buffer_memory(const struct cf_buffer *buffer);
struct cf_ring *cf_earlier_alloc(size_t size);
void cf_earlier_free(struct cf_buffer *buffer);
size_t cf_earlier_memory(void);

/* stream.c: a CPU's own stream has its number, and sinks are numbered from 0 */
DECLARE_PER_CPU(struct cf_stream, cf_streams);

#define for_each_stream_id(id)	for_each_possible_cpu(id)

/* A stream's trace, in two parts */
struct cf_trace {
	struct cpuflight_stream desc;
	struct cf_span earlier, newer;
};

int cf_stream_alloc(struct cf_cpu *c);
void cf_stream_free(struct cf_stream *stream);
void cf_stream_swap(struct cf_stream *stream);
void cf_stream_note_restart(struct cf_stream *stream);
void cf_earlier_withdraw(struct cf_stream *stream);
void cf_stream_discard(struct cf_stream *stream);
struct cf_trace cf_trace_of(const struct cf_set *set, u32 id);

static inline struct cf_stream *cf_stream(unsigned int id)
{
	return per_cpu_ptr(&cf_streams, id);
}

/* earlier.c */
void cf_earlier_set_aside(struct cf_stream *stream);
void cf_earlier_lend_spares(void);
void cf_earlier_store_spares(void);

/* onset.c */
#define CF_ONSET_SHARE	4		/* an onset has at most a quarter of its ring's size */

void cf_onsets_init(void);
void cf_onsets_exit(void);
void cf_onset_alloc(struct cf_stream *stream);
const char *cf_onsets_shortfall(void);
bool cf_onset_begin(const struct cf_cpu *c, unsigned int swap_sequence, size_t start, size_t size,
		    u64 stalled);
void cf_onset_step(struct cf_stream *stream);
void cf_onset_end(struct cf_stream *stream);
struct cf_span cf_onset_at(const struct cf_stream *stream, u64 time, struct cpuflight_onset *onset);
bool cf_onset_is_still(const struct cf_stream *stream, const struct cpuflight_onset *onset);

/* sink.c */
int cf_sink_start(struct cf_stream *stream);
int cf_sink_restart(struct cf_stream *stream);
void cf_sink_stop(struct cf_stream *stream);
void cf_sinks_stop(void);
void cf_sinks_sync(void);
void cf_sink_watch_overwrite(struct cf_stream *stream);
void cf_sinks_check_overwrite(void);
bool cf_sink_awaits(const struct cf_cpu *c);

/* spares.c */
enum cf_spares_state {
	CF_SPARES_NONE,
	CF_SPARES_READY,
	CF_SPARES_HELD,		/* until cf_spares_unlock(), which makes them ready */
	CF_SPARES_TAKING,	/* an event is taking the rings */
	CF_SPARES_TAKEN,	/* the rings that are not live hold that event */
};

extern struct mutex cf_spares_mutex;

int cf_spare_alloc(struct cf_cpu *c);
int cf_spares_init(void);
void cf_spares_exit(void);
const char *cf_spares_shortfall(void);
enum cf_spares_state cf_spares_state(void);
void cf_spares_lock(void);
bool cf_spares_hold(void);
void cf_spares_unlock(void);
bool cf_spares_claim(void);
void cf_spares_claim_held(void);
void cf_spares_commit(void);
void cf_spares_clear(void);
bool cf_ring_is_fallback(const struct cf_stream *stream);
bool cf_logs_are_fallback(const struct cf_cpu *c);

/* worker.c */
extern atomic_t cf_switch_watchers;	/* while not 0, each switch takes the slow path */

void cf_worker_request(void);
void cf_worker_kick(void);
void cf_worker_wake(void);
void cf_worker_init(unsigned long (*function)(void));
void cf_worker_exit(void);

/* swap_local.c */
enum cf_swap_mode {
	CF_SWAP_ALL,		/* rings and logs, for an event */
	CF_SWAP_THAWING,	/* the same, and end the freeze that has kept them */
	CF_SWAP_SINKS,		/* shared rings, for a snapshot: the logs go on */
	CF_SWAP_FALLBACKS,	/* rings and logs that are fallbacks, to be rid of them */
};

extern enum cf_swap_mode cf_swap_mode;

void cf_swap_logs(struct cf_cpu *c);
void cf_swap_local(struct cf_cpu *c);

/* update.c */
void cf_recorder_retry(void);
void cf_cpu_update_soon(void);
void cf_cpu_update(void);
void cf_cpu_sample_head(enum cpuflight_cause cause, void (*sample)(struct cf_cpu *c));
void cf_cpu_pause_local(enum cpuflight_cause cause);
void cf_cpu_resume_local(enum cpuflight_cause cause);
void cf_update_init(work_func_t retry);
void cf_update_exit(void);

/* xcall.c */
void cf_xcall_kick(struct cf_cpu *c);
bool cf_xcall_pending(unsigned int cpu);
bool cf_xcall_run(const struct cpumask *cpus, void (*job)(struct cf_cpu *c));
void cf_spin_for_cpus(bool (*is_awaited)(const struct cf_cpu *c), unsigned int ms);
void cf_xcall_init(void);
void cf_xcall_exit(void);

/* ipi_x86.c and ipi_arm64.c */
void cf_ipi_send(bool (*is_wanted)(const struct cf_cpu *c));
int cf_ipi_init(void);
void cf_ipi_exit(void);

/* unresponsive.c */
void cf_unresponsive_copy(struct cf_cpu *c);
void cf_unresponsive_copy_shared(void);

/* swap.c */
void cf_swap_rings(const struct cpumask *cpus, enum cf_swap_mode what);
void cf_swap_ask(unsigned int cpu);
bool cf_swap_finish(void);
void cf_swap_rings_sync(const struct cpumask *cpus, enum cf_swap_mode what);
bool cf_swap_back(void);

/* freeze.c */
bool cf_freeze(enum cpuflight_state state, enum cpuflight_cause cause, const char *reason);
bool cf_can_thaw(void);

/* perf_events.c */
struct cf_held_event {
	struct perf_event *event;
	struct work_struct release;
};

struct cf_held_event *cf_perf_hold(struct perf_event_attr *attr, unsigned int cpu);
void cf_perf_drop(struct cf_held_event *held);
void cf_perf_wait(void);
int cf_perf_init(void);
void cf_perf_exit(void);

/* counters.c */
int cf_counters_claim(const struct cpumask *cpus);
void cf_counters_claim_late(struct cf_cpu *c);
void cf_counters_release(struct cf_cpu *c);
void cf_counters_suspend(void);
void cf_counters_resume(void);
void cf_counters_show(struct seq_file *m);

/* claim.c */
int cf_claim_init(void);
int cf_cpu_claim(struct cf_cpu *c);
void cf_cpu_release_shared(struct cf_cpu *c);
void cf_cpu_release(struct cf_cpu *c);

/* alloc.c */
int cf_live_set_init(void);
void cf_live_set_exit(void);
int cf_cpu_alloc_late(struct cf_cpu *c);
int cf_cpus_alloc(void);
size_t cf_rings_shrunk_from(void);
void cf_cpus_free(void);

/* control.c */
bool cf_recorder_pause(const struct cpumask *cpus, enum cpuflight_cause cause);
void cf_recorder_resume(const struct cpumask *cpus);
int cf_recorder_sleep(void);
void cf_recorder_wake(void);
int cf_recorder_init(void);
void cf_recorder_exit(void);
int cf_recorder_start(void);
void cf_recorder_stop(void);

/* filter.c */

/* Addresses, with both bounds among them */
struct cf_range {
	unsigned long first, last;
};

struct cf_range cf_filter_range(unsigned int index);
bool cf_filter_has_module(unsigned int index);
int cf_filter_check(struct cf_cpu *c, unsigned int nr_ranges);
int cf_filter_init(void);
void cf_filter_exit(void);

/* power.c */
void cf_shut_down(void);
int cf_power_init(void);
void cf_power_exit(void);

/* kvm.c */
const char *cf_kvm_state(void);
int cf_kvm_init(void);
void cf_kvm_exit(void);

#endif
