// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * The guest's own clock. With -icount, time is the number of instructions that
 * all CPUs have run, on one thread of the host. QEMU would let one CPU run until
 * the next timer, which can be many milliseconds. Here they take short and equal
 * turns, so each sees the others make progress, however busy the host is.
 */
#include "qemu/osdep.h"
#include "qemu/timer.h"
#include "cpu.h"
#include "hw/boards.h"
#include "qapi/visitor.h"
#include "sysemu/cpu-timers.h"
#include "sysemu/cpus.h"
#include "sysemu/runstate.h"
#include "sysemu/sysemu.h"
#include "tcg/tcg-op.h"
#include "lab-clock.h"

#define TURN_INSNS	4096
#define HEARTBEAT_MS	100
/* Timers that wake no CPU, after which the monitor gets its turn */
#define MAX_SKIPS	16

static QEMUTimer *heartbeat;

/* How many instructions the next CPU may run */
int64_t lab_clock_turn(void)
{
	int64_t ns = qemu_clock_deadline_ns_all(QEMU_CLOCK_VIRTUAL, QEMU_TIMER_ATTR_ALL);

	return ns < 0 ? TURN_INSNS : MIN(icount_round(ns), TURN_INSNS);
}

/* QEMU leaves this to another thread, for which a busy host would make us wait. */
void lab_clock_skip_idle(void)
{
	for (int i = 0; i < MAX_SKIPS && runstate_is_running() && all_cpu_threads_idle(); i++) {
		icount_start_warp_timer();
		qemu_clock_run_timers(QEMU_CLOCK_VIRTUAL);
	}
}

/*
 * For PAUSE, YIELD and WFE, which QEMU would have end the turn. A loop of udelay(1)
 * would then last a whole turn of the other CPUs each time round. The caller ends
 * the block, so that a turn can end here, where a lock may be free for a moment.
 */
bool lab_clock_gen_relax(void)
{
	const int offset = offsetof(ArchCPU, neg.icount_decr.u16.low) - offsetof(ArchCPU, env);
	TCGv_i32 left;

	if (!icount_enabled())
		return false;

	left = tcg_temp_new_i32();
	tcg_gen_ld16u_i32(left, cpu_env, offset);
	tcg_gen_subi_i32(left, left, LAB_RELAX_INSNS);
	tcg_gen_smax_i32(left, left, tcg_constant_i32(0));
	tcg_gen_st16_i32(left, cpu_env, offset);
	tcg_temp_free_i32(left);
	return true;
}

/* Time passes also when every CPU has halted for good. */
static void beat(void *unused)
{
	timer_mod(heartbeat, qemu_clock_get_ms(QEMU_CLOCK_VIRTUAL) + HEARTBEAT_MS);
}

static void get_time(Object *machine, Visitor *visitor, const char *name, void *unused,
		     Error **error)
{
	int64_t ns = qemu_clock_get_ns(QEMU_CLOCK_VIRTUAL);

	visit_type_int64(visitor, name, &ns, error);
}

static void start(Notifier *notifier, void *unused)
{
	object_property_add(OBJECT(current_machine), "lab-time", "int64", get_time, NULL, NULL,
			    NULL);
	heartbeat = timer_new_ms(QEMU_CLOCK_VIRTUAL, beat, NULL);
	beat(NULL);
}

static void __attribute__((constructor)) wait_for_machine(void)
{
	static Notifier machine_done = { .notify = start };

	qemu_add_machine_init_done_notifier(&machine_done);
}
