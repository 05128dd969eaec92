// SPDX-License-Identifier: GPL-2.0-only
/*
 * Notices a CPU that fills its ring with no progress, which is a context switch, idling, or a
 * return to user mode. The trace from the last progress on is then kept as the stall's onset.
 *
 * Each tick takes a look at its own CPU. Once in each period, one tick also looks at the CPUs that
 * have had none, since their interrupts may be off. Nobody is interrupted for this.
 *
 * A look has only the ring's position, so progress is known to within two of those:
 *
 *	from	 before		    after				   position
 *	 |- lead -|- the last progress -|- the stall . . .			|
 *	 |---------------- the onset -----------------|
 */
#include <linux/bitops.h>
#include <linux/kernel_stat.h>
#include <linux/tick.h>

#include "events/events.h"

/* A ring is measured in so many parts, each of which begins at a landmark. */
#define PARTS		16

/* A stall is copied once it has this far to go, so that one more period leaves time. */
#define COPY_AT		7

/* A position may lag so far behind the hardware. */
#define SLACK		2

/* A CPU looks at itself only once it has written this fraction of its ring since the last time. */
#define STRIDES		256

/* A word that changes when the hardware gets to some place */
struct tripwire {
	const u64 *word;
	u64 value;
};

struct watch {
	raw_spinlock_t lock;		/* over the rest; nobody waits for it */
	u64 ticked;			/* the time of the CPU's own last tick */

	/* As of the last look */
	unsigned int swap_sequence;
	u64 position;			/* it only rises, and so is larger than the ring */
	const struct task_struct *task;	/* never dereferenced */
	unsigned long turns;
	u64 idle_us;
	bool awaits_return;		/* the task has been given TIF_NOTIFY_RESUME */

	u64 before, after;		/* the positions round the last progress */
	u64 stalled;			/* the time of the second */
	bool has_tried, has_store;

	/* Another CPU cannot read this one's registers, but it can see these change. */
	u64 landmarks[PARTS];

	struct tripwire tripwires[2];		/* a CPU with no tick needs a look if one trips */
	struct tripwire stride;		/* one that ticks has this too, unless it has a sink */
};

static DEFINE_PER_CPU(struct watch, watches);
static u64 period, last_scan;

/* A sink's register is slow, and so is read for all its CPUs at once. */
struct sink_reading {
	u64 time;
	u64 value;			/* the offset, and above it the stream's swap_sequence */
	u64 part;			/* which has that offset */
};

static DEFINE_PER_CPU(struct sink_reading, sink_readings);	/* by the stream's number */

static const u64 *stall_landmark(const struct cf_ring *ring, u64 part)
{
	return ring->data + part % PARTS * (ring->size / PARTS);
}

/* The newest landmark may be half written, so it is read only once the next is passed. */
static void stall_move_to(struct watch *watch, const struct cf_ring *ring, u64 position)
{
	size_t part_size = ring->size / PARTS;
	u64 part = watch->position / part_size;

	for (; !cf_backend->sinks && part < position / part_size; part++)
		watch->landmarks[part % PARTS] = READ_ONCE(*stall_landmark(ring, part));
	watch->position = position;
}

/* One that is the same by chance is passed over. */
static u64 stall_position_by_landmarks(const struct watch *watch, const struct cf_ring *ring)
{
	size_t part_size = ring->size / PARTS;
	u64 first = watch->position / part_size, last = first, part;

	for (part = first + 1; part <= last + 2 && part < first + PARTS - 1; part++) {
		if (watch->landmarks[part % PARTS] != READ_ONCE(*stall_landmark(ring, part)))
			last = part;
	}
	return max(watch->position, last * part_size);
}

/* What looks like almost a whole lap is a register that lags behind the landmarks. */
static u64 stall_position_at(const struct watch *watch, const struct cf_ring *ring, u64 offset)
{
	u64 advance = (offset + ring->size - watch->position % ring->size) % ring->size;

	return watch->position + (advance < ring->size / PARTS * (PARTS - SLACK) ? advance : 0);
}

/* A ring that is new has been written from its beginning. A stall may go on in it. */
static void stall_begin_ring(struct watch *watch, const struct cf_ring *ring,
			     unsigned int swap_sequence)
{
	watch->swap_sequence = swap_sequence;
	watch->position = 0;
	stall_move_to(watch, ring, ring->size);
	watch->before = watch->position;
	watch->after = watch->position;
}

/* No cheap hook sees a return to user mode, but it clears this flag, as a guest's entry does. */
static bool stall_has_returned(struct watch *watch, struct task_struct *task)
{
	bool was_awaited = watch->awaits_return;

	if (task->flags & PF_KTHREAD)
		return false;
	watch->awaits_return = true;
	return !test_and_set_tsk_thread_flag(task, TIF_NOTIFY_RESUME) || !was_awaited;
}

/* A tick that comes in the idle loop says so itself. Other CPUs can see only the accounts. */
static bool stall_has_idled(struct watch *watch, unsigned int cpu)
{
	u64 was = watch->idle_us;

	if (cpu == smp_processor_id())
		return !in_serving_softirq();
	watch->idle_us = get_cpu_idle_time_us(cpu, NULL) + get_cpu_iowait_time_us(cpu, NULL);
	return watch->idle_us != was;
}

static bool stall_has_progress(struct watch *watch, const struct cf_cpu *c, bool in_user_mode)
{
	struct task_struct *task;
	unsigned long turns;
	bool has_switched;

	if (in_user_mode || !cf_cpu_running(c)) {
		watch->awaits_return = false;
		return true;
	}
	/* While the CPU is traced it keeps its task up to date, and RCU keeps that for us. */
	smp_rmb();
	task = READ_ONCE(c->task);
	turns = task->nvcsw + task->nivcsw;
	has_switched = task != watch->task || turns != watch->turns;
	watch->task = task;
	watch->turns = turns;
	return (is_idle_task(task) ? stall_has_idled(watch, c->cpu) :
				     stall_has_returned(watch, task)) || has_switched;
}

/* The last progress may be at either end of its interval, so the lead has half of what is left. */
static void stall_consider(struct watch *watch, const struct cf_cpu *c, const struct cf_ring *ring)
{
	u64 size = min_t(u64, c->stream->onset.capacity, ring->size / CF_ONSET_SHARE);
	u64 lead = clamp((size - min(size, watch->after - watch->before)) / 2, size / 16, size / 4);
	u64 from = round_down(watch->before - lead, SMP_CACHE_BYTES);
	u64 parts = (watch->position - from) / (ring->size / PARTS);

	if (parts < COPY_AT)
		return;
	watch->has_tried = true;
	if (parts < PARTS - SLACK)
		watch->has_store = cf_onset_begin(c, watch->swap_sequence, from % ring->size, size,
						  watch->stalled);
}

static void stall_judge(struct watch *watch, const struct cf_cpu *c, const struct cf_ring *ring,
			u64 position, bool in_user_mode)
{
	u64 last = watch->position;

	stall_move_to(watch, ring, position);
	if (!stall_has_progress(watch, c, in_user_mode)) {
		if (!watch->has_tried)
			stall_consider(watch, c, ring);
		return;
	}

	if (watch->has_store)
		cf_onset_end(c->stream);
	watch->has_store = false;
	watch->has_tried = false;
	watch->before = last;
	watch->after = position;
	watch->stalled = cf_clock();
}

static u64 stall_find_position(const struct watch *watch, const struct cf_cpu *c,
			       const struct cf_buffer *buffer)
{
	u64 offset;

	if (cf_backend->sinks) {
		offset = READ_ONCE(per_cpu(sink_readings, c->desc->stream).value);
		if (upper_32_bits(offset) != watch->swap_sequence)
			return watch->position;
	} else if (c->cpu != smp_processor_id()) {
		return stall_position_by_landmarks(watch, &buffer->ring);
	} else if (!cf_cpu_running(c) || cf_backend->position(buffer, &offset)) {
		return watch->position;
	}
	return stall_position_at(watch, &buffer->ring, lower_32_bits(offset));
}

static void stall_set_tripwires(struct watch *watch, const struct cf_cpu *c,
				const struct cf_ring *ring)
{
	const u64 *sink_part = &per_cpu(sink_readings, c->desc->stream).part;
	u64 part = watch->position / (ring->size / PARTS);
	unsigned int i;

	for (i = 0; i < ARRAY_SIZE(watch->tripwires); i++) {
		WRITE_ONCE(watch->tripwires[i].value, cf_backend->sinks ?
			   part % PARTS : watch->landmarks[(part + 1 + i) % PARTS]);
		WRITE_ONCE(watch->tripwires[i].word,
			   cf_backend->sinks ? sink_part : stall_landmark(ring, part + 1 + i));
	}
}

static void stall_set_stride(struct watch *watch, const struct cf_ring *ring)
{
	u64 offset = (watch->position + ring->size / STRIDES) % ring->size;

	watch->stride.word = ring->data + round_down(offset, sizeof(u64));
	watch->stride.value = READ_ONCE(*watch->stride.word);
}

/* A CPU with no tick is most likely idle, and is left at that unless its ring moves on. */
static void stall_look(const struct cf_cpu *c, bool in_user_mode)
{
	struct watch *watch = per_cpu_ptr(&watches, c->cpu);
	/* Pairs with the release in cf_stream_swap(). */
	unsigned int swap_sequence = smp_load_acquire(&c->stream->swap_sequence);
	const struct cf_buffer *buffer = READ_ONCE(c->stream->live);
	u64 position;

	if ((swap_sequence & 1) || !raw_spin_trylock(&watch->lock))
		return;
	if (!watch->position || watch->swap_sequence != swap_sequence)
		stall_begin_ring(watch, &buffer->ring, swap_sequence);
	position = stall_find_position(watch, c, buffer);
	if (c->cpu == smp_processor_id() ||
	    position / (buffer->ring.size / PARTS) > watch->position / (buffer->ring.size / PARTS))
		stall_judge(watch, c, &buffer->ring, position, in_user_mode);
	stall_set_tripwires(watch, c, &buffer->ring);
	if (c->cpu == smp_processor_id() && !cf_backend->sinks)
		stall_set_stride(watch, &buffer->ring);
	raw_spin_unlock(&watch->lock);
	cf_onset_step(c->stream);
}

static __always_inline bool stall_is_watched(const struct cf_cpu *c)
{
	/* Each pairs with the release that sets it. */
	return smp_load_acquire(&c->allocated) && smp_load_acquire(&c->stream->onset.capacity);
}

/* Whether the caller is the one to do a job in this period. Sleep may set the clock back. */
static bool stall_is_due(u64 *last, u64 now)
{
	u64 then = READ_ONCE(*last);

	return abs((s64)(now - then)) > period / 2 && cmpxchg(last, then, now) == then;
}

/* The sink keeps its power for as long as this CPU records, which it cannot cease to in a tick. */
static void stall_read_sink(const struct cf_cpu *c, u64 now)
{
	struct sink_reading *reading = per_cpu_ptr(&sink_readings, c->desc->stream);
	/* Pairs with the release in cf_stream_swap(). */
	u64 swap_sequence = smp_load_acquire(&c->stream->swap_sequence), offset;

	if (!cf_cpu_running(c) || !READ_ONCE(c->stream->sink_on) ||
	    !stall_is_due(&reading->time, now))
		return;
	offset = cf_backend->sinks->position(c->stream);
	WRITE_ONCE(reading->value, swap_sequence << 32 | offset);
	WRITE_ONCE(reading->part, offset / (READ_ONCE(c->stream->live)->ring.size / PARTS));
}

static __always_inline bool stall_needs_look(const struct watch *watch, const struct cf_cpu *c)
{
	const u64 *first = READ_ONCE(watch->tripwires[0].word);
	const u64 *second = READ_ONCE(watch->tripwires[1].word);

	return !first || !second ||
	       ((READ_ONCE(*first) ^ READ_ONCE(watch->tripwires[0].value)) |
		(READ_ONCE(*second) ^ READ_ONCE(watch->tripwires[1].value)) |
		(READ_ONCE(c->stream->swap_sequence) ^ READ_ONCE(watch->swap_sequence)));
}

/* A look is traced too, and would be a tenth of the history of a CPU that only ticks. */
static __always_inline bool stall_needs_own_look(const struct cf_cpu *c)
{
	const struct watch *watch = this_cpu_ptr(&watches);

	return !watch->stride.word || READ_ONCE(watch->has_store) || stall_needs_look(watch, c) ||
	       READ_ONCE(*watch->stride.word) != watch->stride.value;
}

/*
 * This is traced too, so it calls nothing for a CPU that is idle. An isolated core has no tick when
 * it is well, and its caches are its own.
 */
static void stall_scan(u64 now)
{
	unsigned int cpu;

	for (cpu = 0; cpu < nr_cpu_ids; cpu++) {
		const struct watch *watch;

		if (!cpu_online(cpu))
			continue;
		watch = per_cpu_ptr(&watches, cpu);
		if ((s64)(now - READ_ONCE(watch->ticked)) > (s64)(period * 3 / 2) &&
		    !tick_nohz_full_cpu(cpu) && stall_is_watched(cf_cpu(cpu)) &&
		    stall_needs_look(watch, cf_cpu(cpu)))
			stall_look(cf_cpu(cpu), false);
	}
}

static void hook_tick(const struct cf_call *call)
{
	const struct cf_args_update_process_times *args = call->args;
	const struct cf_cpu *c = this_cpu_ptr(&cf_cpus);
	u64 now = cf_clock();

	if (cf_state() != CPUFLIGHT_STATE_RUNNING)
		return;
	this_cpu_write(watches.ticked, now);
	if (stall_is_watched(c) && stall_needs_own_look(c)) {
		if (cf_backend->sinks)
			stall_read_sink(c, now);
		stall_look(c, args->user_tick);
	}
	if (stall_is_due(&last_scan, now))
		stall_scan(now);
}

static struct cf_hook hooks[] = {
	CF_HOOK(update_process_times, hook_tick),
	{}
};

/**
 * cf_stalls_are_watched() - check whether the onset of a stall would be noticed
 *
 * Context: Any.
 * Return: False if the tick is not hooked.
 */
bool cf_stalls_are_watched(void)
{
	return hooks->armed;
}

/**
 * cf_stall_init() - hook the tick, if there are stores for onsets
 *
 * Context: Module loading.
 * Return: 0 or a negative errno, which it has logged.
 */
int cf_stall_init(void)
{
	unsigned int cpu;

	period = cf_clock_hz() / HZ;
	for_each_possible_cpu(cpu)
		raw_spin_lock_init(&per_cpu(watches, cpu).lock);
	return cf_anchor.onsets.count ? cf_hooks_arm_if_possible(hooks) : 0;
}

/**
 * cf_stall_exit() - undo cf_stall_init()
 *
 * Context: Unloading, or a load that fails.
 */
void cf_stall_exit(void)
{
	cf_hooks_disarm(hooks);
}
