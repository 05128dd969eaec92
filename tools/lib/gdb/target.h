/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A recording as the machine that gdb debugs: what the files of this folder share. */
#ifndef CF_GDB_TARGET_H
#define CF_GDB_TARGET_H

#include "gdb/fields.h"
#include "gdb/images.h"
#include "gdb/link.h"
#include "gdb/tasks.h"

/* With 48-bit addresses, a signature leaves so many bytes of a pointer as they are. */
#define CF_UNSIGNED_SIZE	6

/* The numbers are those of the Z packets. */
enum cf_point_kind {
	CF_BREAKPOINT,
	CF_HARDWARE_BREAKPOINT,
	CF_WATCH_WRITES,
	CF_WATCH_READS,
	CF_WATCH_ACCESSES,
	CF_NR_POINT_KINDS
};

struct cf_point {
	enum cf_point_kind kind;
	u64 address, size;
};

enum cf_stop_cause {
	CF_STOP_STEPPED,
	CF_STOP_POINT,
	CF_STOP_BEGINNING,
	CF_STOP_END,
	CF_STOP_INTERRUPTED,
};

struct cf_stop {
	enum cf_stop_cause cause;
	u32 task;
	struct cf_point point;		/* a watchpoint's address is that of the first byte hit */
	bool is_assumed;		/* so is the address of the access */
	u64 unplaced;			/* on the way: accesses that a watchpoint may have missed */
	bool is_partial;		/* so it may some of another CPU's, which no replay had */
};

/* What a lone thread's step has passed without looking: see run.c */
struct cf_skipped {
	bool is_valid, backwards;
	struct cf_spot from, executed;
};

struct cf_target {
	struct cf_link *link;
	const struct cf_capture *capture;
	struct cf_images *images;
	bool only_certain;

	struct cf_position position;
	struct cf_spot home;		/* where the session began */
	struct cf_tasks tasks;
	u32 first_task;

	DECLARE_VEC(points, struct cf_point);
	struct cf_stop stop;
	const struct cf_function *last_function;	/* of the stop before */
	struct cf_skipped skipped;
};

static inline bool cf_target_is_arm64(const struct cf_target *target)
{
	return target->capture->system.arch == CPUFLIGHT_ARCH_ARM64;
}

/* Whether gdb may have the value */
static inline bool cf_is_given(const struct cf_target *target, struct cf_value value)
{
	return target->only_certain ? cf_is_certain(value) : value.grade != CF_GRADE_UNKNOWN;
}

static inline const struct cf_function *cf_function_of_task(const struct cf_target *target,
							    const struct cf_task *task)
{
	const struct cf_position *position = &target->position;
	size_t step = task->step == CF_NO_STEP ? position->now : task->step;

	return cf_function_at(&position->recording->decoding.functions, task->spot.address,
			      cf_replay_step(position->replay, step).earliest);
}

/* registers.c. They have gdb's numbers. */
unsigned int cf_count_registers(const struct cf_target *target);
void cf_put_description(struct cf_bytes *to, const struct cf_target *target);
void cf_put_register(struct cf_bytes *to, const struct cf_target *target,
		     const struct cf_task *task, unsigned int number);
int cf_print_registers(const struct cf_target *target, const struct cf_task *task);

/* memory.c */
struct cf_value cf_read_byte(const struct cf_target *target, u64 address);
/* These two return how many bytes from the first on gdb may have. */
size_t cf_read_code(const struct cf_target *target, u64 address, void *to, size_t size);
size_t cf_read_memory(const struct cf_target *target, u64 address, u8 *to, size_t size);
/* @word, or what it was before arm64 signed it as a return address. @low is its low bytes. */
struct cf_value cf_without_signature(const struct cf_target *target, struct cf_value word,
				     struct cf_value low);
const char *cf_grade_word(enum cf_grade grade);

static inline const struct cf_point *cf_breakpoint_at(const struct cf_target *target, u64 address)
{
	vec_for_each(point, &target->points) {
		if (point->kind < CF_WATCH_WRITES && point->address == address)
			return point;
	}
	return NULL;
}

/* elsewhere.c. Between two times, *@found gets the first hit, or no history. Returns 0 or -1. */
int cf_search_elsewhere(struct cf_target *target, bool backwards, u64 from, u64 to,
			struct cf_spot *found);

/* Where a run that has only breakpoints can go on from, if @spot has a history */
struct cf_leap {
	struct cf_spot spot;
	u64 clear_until;	/* its CPU has no hit up to this time, which is beyond the spot */
};

/* leap.c. From the present step, which is at the edge of the replay. Returns 0 or -1. */
int cf_plan_leap(const struct cf_target *target, bool backwards, struct cf_leap *leap);

/* run.c. Each sets target->stop, and returns 0 or -1. */
int cf_continue(struct cf_target *target, const struct cf_task *task, bool backwards,
		bool is_alone);
int cf_step_task(struct cf_target *target, const struct cf_task *task, bool backwards,
		 bool is_alone);

/* monitor.c. Returns 0, CF_DONE if the command is refused, or -1. */
int cf_monitor(struct cf_target *target, const struct cf_task *task, char *line);
int cf_explain_stop(struct cf_target *target, const struct cf_task *task);

#endif
