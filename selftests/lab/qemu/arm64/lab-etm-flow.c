// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * What the trace unit makes of a CPU's flow. It starts and stops only at a
 * waypoint: a P0 instruction or an exception. An instruction takes one cycle.
 */
#include "qemu/osdep.h"
#include "qemu/main-loop.h"
#include "qemu/timer.h"
#include "lab-cs-parts.h"
#include "exec/helper-proto.h"
#include "lab-insn-log.h"

#define TRFCR_E0TRE	BIT(0)
#define TRFCR_EXTRE	BIT(1)
#define TRFCR_TS(r)	extract64(r, 5, 2)
#define TS_VIRTUAL	1
#define TS_PHYSICAL	3

#define VICTLR_ALWAYS	0x201		/* the event is true, and start/stop is started */
#define VICTLR_EXCLUDES(el)	BIT(20 + (el))

enum exception_type {
	TYPE_CALL = 2, TYPE_TRAP, TYPE_SERROR, TYPE_INSN_DEBUG = 6, TYPE_INSN_FAULT = 11,
	TYPE_DATA_FAULT, TYPE_IRQ = 14, TYPE_FIQ,
};

#define FIRMWARE_VECTOR		0x04000400
#define PSCI_CPU_SUSPEND	0xc4000001
#define PSCI_CPU_OFF		0x84000002
#define PSCI_POWER_DOWN		BIT(16)

#define SYNCS_PER_OVERFLOW	16
#define WAYPOINTS_PER_OVERFLOW	300

static bool is_vhe(const struct etm *etm)
{
	return etm->env->cp15.hcr_el2 & HCR_E2H;
}

static bool traces_level(const struct etm *etm, int el)
{
	uint32_t control = REG(&etm->part, TRCVICTLR);

	if (!etm_is_allowed(etm) || (control & 0x2ff) != VICTLR_ALWAYS ||
	    (control & VICTLR_EXCLUDES(el)))
		return false;
	return !etm->trbe || (etm->trfcr_in_force & (el ? TRFCR_EXTRE : TRFCR_E0TRE));
}

/* Blocks are translated with calls to the model only while it may have work. */
void etm_watch_cpu(struct etm *etm)
{
	bool locked = qemu_mutex_iothread_locked();
	uint32_t levels = 0;

	if (etm->enabled || etm_is_programmed_on(etm) || etm->status_age != STATUS_FRESH)
		levels = REG(&etm->part, TRCVICTLR) & VICTLR_EXCLUDES(0) ? 0x6 : 0x7;
	if (levels == etm->env->lab_cs_levels)
		return;

	/* No block of the one kind may be chained to one of the other. */
	if (!locked)
		qemu_mutex_lock_iothread();
	etm->env->lab_cs_levels = levels;
	cpu_interrupt(env_cpu(etm->env), CPU_INTERRUPT_EXITTB);
	if (!locked)
		qemu_mutex_unlock_iothread();
}

/* Without TRFCR, the time is the CoreSight system's, which need not be the CPUs' own. */
static uint64_t now(const struct etm *etm)
{
	uint64_t ns = qemu_clock_get_ns(QEMU_CLOCK_VIRTUAL);
	uint64_t count = ns / gt_cntfrq_period_ns(env_archcpu(etm->env));

	if (etm->trbe && TRFCR_TS(etm->trfcr_in_force) == TS_VIRTUAL)
		return count - etm->env->cp15.cntvoff_el2;
	if (etm->trbe && TRFCR_TS(etm->trfcr_in_force) == TS_PHYSICAL)
		return count;
	return lab_hardware.own_clock ? ns : count;
}

static uint64_t context_of(const struct etm *etm)
{
	uint32_t config = REG(&etm->part, TRCCONFIGR);
	const uint64_t *ids = etm->env->cp15.contextidr_el;

	return deposit64(config & CONFIGR_CID ? ids[1] : 0, 32, 32,
			 config & CONFIGR_VMID ? ids[2] : 0);
}

static void count_cycles(struct etm *etm, uint64_t cycles)
{
	uint32_t threshold = REG(&etm->part, TRCCCCTLR) & 0xfff;

	etm->cycles_uncounted += cycles;
	if ((REG(&etm->part, TRCCONFIGR) & CONFIGR_CCI) && etm->cycles_uncounted >= threshold) {
		etm_put_cycles(etm, MIN(etm->cycles_uncounted - threshold, 0xfff));
		etm->cycles_uncounted = 0;
	}
}

/*
 * After the waypoint that ends the instructions up to @end. A timestamp that is asked for outside
 * the address filter may wait until the trace is on again.
 */
static void keep_time(struct etm *etm, uint64_t end)
{
	uint64_t cycles = (end - etm->block_start) / 4;

	if (etm->tracing)
		count_cycles(etm, cycles);
	etm->time_due |= etm_wants_timestamp(etm, etm->block_start, cycles, etm->block_level);
	if (!etm->tracing && (!lab_hardware.eager_time || etm->sync_due))
		return;
	if (etm->time_due && (REG(&etm->part, TRCCONFIGR) & CONFIGR_TS))
		etm_put_time(etm, now(etm));
	etm->time_due = false;
}

static void put_position(struct etm *etm, uint64_t address, int el)
{
	etm->context = context_of(etm);
	etm_put_context(etm, address, el, etm->context);
}

static void follow_controls(struct etm *etm)
{
	bool enabled = etm_is_programmed_on(etm) &&
		       (!etm->trbe || (etm->trfcr_in_force & (TRFCR_EXTRE | TRFCR_E0TRE)));

	if (enabled == etm->enabled)
		return;

	etm->enabled = enabled;
	if (enabled) {
		lab_log_start(env_cpu(etm->env));
		return;
	}
	lab_log_stop(env_cpu(etm->env), true);
	/* What an ETE holds waits for a TSB. */
	if (!etm->trbe)
		etm_drain(etm);
}

/* The CPU goes on at @address, at level @el. */
static void arrive(struct etm *etm, uint64_t address, int el)
{
	bool was_tracing = etm->tracing, was_at_level = etm->at_level, synchronises;

	follow_controls(etm);
	etm->block_start = address;
	etm->block_level = el;
	etm->at_level = etm->enabled && traces_level(etm, el);
	if (etm->waypoints_to_lose && --etm->waypoints_to_lose)
		etm->at_level = false;
	etm->time_due |= etm->at_level && !was_at_level;
	etm->tracing = etm->at_level && etm_includes(etm, address, el);
	if (!etm->tracing)
		return;

	if (etm->sync_due && was_tracing && lab_hardware.overflow &&
	    ++etm->syncs % SYNCS_PER_OVERFLOW == 0) {
		etm_put_overflow(etm);
		etm->waypoints_to_lose = WAYPOINTS_PER_OVERFLOW;
		etm->at_level = false;
		etm->tracing = false;
		return;
	}

	synchronises = etm->sync_due;
	if (synchronises)
		etm_put_sync(etm);
	if (!was_tracing)
		etm_put_trace_on(etm);
	if (synchronises || !was_tracing)
		put_position(etm, address, el);
	etm->time_due |= synchronises;
}

static void synchronise_context(struct etm *etm)
{
	etm->trfcr_in_force = etm->trfcr[is_vhe(etm) ? 2 : 1];
	if (etm->status_age == STATUS_POLLED)
		etm->status_age = STATUS_FRESH;
}

/*
 * An ETE is its own CPU's alone, and may raise an interrupt, for which it needs
 * QEMU's big lock. An ETM can be flushed from another CPU.
 */
static void lock_unit(struct etm *etm)
{
	if (!etm->trbe)
		qemu_spin_lock(&etm->lock);
}

static void unlock_unit(struct etm *etm)
{
	if (!etm->trbe)
		qemu_spin_unlock(&etm->lock);
	etm_watch_cpu(etm);
}

static void trace_waypoint(struct etm *etm, enum lab_cs_class class, uint64_t to)
{
	if (class == LAB_CS_ISB || class == LAB_CS_WAIT)
		etm_put_atom(etm, true);
	else
		etm_put_branch(etm, etm->env->lab_cs_pc, class != LAB_CS_NOT_TAKEN);
	if (class == LAB_CS_ERET && !etm->trbe)
		etm_put_exception_return(etm);

	if (class == LAB_CS_ERET || (class == LAB_CS_ISB && context_of(etm) != etm->context))
		put_position(etm, to, arm_current_el(etm->env));
	else if (class == LAB_CS_INDIRECT)
		etm_put_target(etm, to);
}

void helper_lab_cs_waypoint(CPUARMState *env, uint32_t class, uint64_t to)
{
	struct etm *etm = env->lab_etm;

	/* Only ETE counts these as P0 instructions: TRCIDR2.WFXMODE. */
	if (class == LAB_CS_WAIT && !etm->trbe)
		return;

	lock_unit(etm);
	if (etm->tracing)
		trace_waypoint(etm, class, to);
	if (etm->at_level) {
		etm->time_due |= class == LAB_CS_ERET;
		keep_time(etm, env->lab_cs_pc + 4);
	}
	if (class == LAB_CS_ISB || class == LAB_CS_ERET)
		synchronise_context(etm);
	arrive(etm, to, arm_current_el(env));
	unlock_unit(etm);
}

static void trace_exception(struct etm *etm, enum exception_type type, uint64_t from,
			    uint64_t vector, int el)
{
	lab_log_interrupt(env_cpu(etm->env), from);
	if (etm->tracing) {
		etm_put_exception(etm, type, from);
		put_position(etm, vector, el);
	}
	if (etm->at_level) {
		etm->time_due = true;
		keep_time(etm, from);
	}
	synchronise_context(etm);
}

static enum exception_type type_of(int exception)
{
	switch (exception) {
	case EXCP_SWI:
	case EXCP_HVC:
	case EXCP_SMC:
		return TYPE_CALL;
	case EXCP_PREFETCH_ABORT:
		return TYPE_INSN_FAULT;
	case EXCP_DATA_ABORT:
		return TYPE_DATA_FAULT;
	case EXCP_BKPT:
		return TYPE_INSN_DEBUG;
	case EXCP_IRQ:
	case EXCP_VIRQ:
		return TYPE_IRQ;
	case EXCP_FIQ:
	case EXCP_VFIQ:
		return TYPE_FIQ;
	case EXCP_VSERR:
		return TYPE_SERROR;
	default:
		return TYPE_TRAP;
	}
}

void lab_cs_exception(CPUARMState *env, uint64_t from)
{
	struct etm *etm = env->lab_etm;
	int el = arm_current_el(env);

	if (!env->lab_cs_levels)
		return;

	lock_unit(etm);
	trace_exception(etm, type_of(env_cpu(env)->exception_index), from, env->pc, el);
	arrive(etm, env->pc, el);
	unlock_unit(etm);
}

/* Firmware is never traced. A CPU that it powers down loses what its trace unit held. */
void lab_cs_firmware_call(CPUARMState *env)
{
	uint32_t function = env->xregs[0];
	struct etm *etm = env->lab_etm;

	if (!etm)
		return;

	lock_unit(etm);
	trace_exception(etm, TYPE_CALL, env->pc, FIRMWARE_VECTOR, is_vhe(etm) ? 3 : 2);
	etm->at_level = false;
	etm->tracing = false;
	if (function == PSCI_CPU_OFF ||
	    (function == PSCI_CPU_SUSPEND && (env->xregs[1] & PSCI_POWER_DOWN)))
		etm_sleep(etm);
	arrive(etm, env->pc, arm_current_el(env));
	unlock_unit(etm);
}

void helper_lab_cs_tsb(CPUARMState *env)
{
	if (env->lab_etm->trbe)
		etm_drain(env->lab_etm);
}

void helper_lab_log_insn(CPUARMState *env, uint64_t pc)
{
	lab_log_insn(env_cpu(env), pc, env->xregs, ARRAY_SIZE(env->xregs));
}

void etm_flush_all(void)
{
	CPUState *cpu;

	CPU_FOREACH(cpu) {
		struct etm *etm = ARM_CPU(cpu)->env.lab_etm;

		qemu_spin_lock(&etm->lock);
		etm_drain(etm);
		qemu_spin_unlock(&etm->lock);
	}
}
