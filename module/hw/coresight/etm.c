// SPDX-License-Identifier: GPL-2.0-only
/* A CPU's trace unit: an ETMv4 or an ETE, in memory or in system registers. */
#include <linux/log2.h>

#include <asm/barrier.h>
#include <asm/sysreg.h>
#include <asm/virt.h>

#include "etm.h"

#define SYS_TRFCR		sys_reg(3, 0, 1, 2, 1)	/* with VHE, this is EL2's */
#define SYS_GUESTS_TRFCR	sys_reg(3, 5, 1, 2, 1)
#define TRFCR_KERNEL		BIT(1)
#define TRFCR_TIME		GENMASK(6, 5)
#define TRFCR_PHYSICAL_TIME	FIELD_PREP(TRFCR_TIME, 3)

/* Cycles between timestamps. The first is the most that a counter can have. */
#define MEDIUM_PERIOD		65536
#define FINE_PERIOD		8192
#define CYCLES_PERIOD		256

/* And the least that one cycle count reports */
#define CYCLES_THRESHOLD	256

static DEFINE_PER_CPU(struct etm, units);

/* The stock driver locks it after each look, and so does a loss of power. */
static __always_inline void etm_set_software_lock(const struct etm *etm, bool locked)
{
	if (etm->base)
		writel(locked ? 0 : CS_UNLOCK_KEY, etm->base + CS_LAR);
}

/* Few registers may even be read under the OS lock. Returns whether its own was set. */
static bool etm_unlock(const struct etm *etm)
{
	u32 os_lock;

	etm_set_software_lock(etm, false);
	os_lock = etm_read(etm, TRCOSLSR);
	if (os_lock & OSLSR_OWN_LOCK)
		etm_write(etm, TRCOSLAR, 0);
	else if (os_lock & OSLSR_CPUS_LOCK)
		write_sysreg(0, oslar_el1);
	isb();
	return (os_lock & OSLSR_OWN_LOCK) && (os_lock & OSLSR_LOCKED);
}

static void etm_relock(const struct etm *etm, bool was_locked)
{
	if (was_locked)
		etm_write(etm, TRCOSLAR, 1);
	isb();
	etm_set_software_lock(etm, true);
}

/* As a system register, its status may be stale until the context is synchronised. */
static __always_inline bool etm_is_idle(const struct etm *etm)
{
	isb();
	return etm_read(etm, TRCSTATR) & STATR_IDLE;
}

static __always_inline bool etm_wait_until_idle(const struct etm *etm, bool idle)
{
	u64 start = cf_clock();

	while (etm_is_idle(etm) != idle) {
		if (!cf_keep_waiting(start))
			return etm_is_idle(etm) == idle;
	}
	return true;
}

/**
 * cf_etm_attach() - say where a CPU's trace unit is
 * @c: the CPU
 * @base: its registers, or NULL if they are system registers
 * @trace_id: marks its trace in a shared ring
 * @asks_for_power: whether it is to keep its power domain up
 *
 * Context: Any.
 */
void cf_etm_attach(struct cf_cpu *c, void __iomem *base, u32 trace_id, bool asks_for_power)
{
	per_cpu(units, c->cpu).base = base;
	per_cpu(units, c->cpu).asks_for_power = asks_for_power;
	c->desc->settings.etm.traceidr = trace_id;
}

/**
 * cf_etm_check_stock_driver() - note whether the stock driver is using a CPU's trace unit
 * @c: the CPU
 *
 * This comes before cf_etm_claim(), which cannot sleep.
 *
 * Context: Under cf_recorder_lock().
 */
void cf_etm_check_stock_driver(struct cf_cpu *c)
{
	per_cpu(units, c->cpu).stock_driver_uses = cf_source_is_enabled(c->cpu);
}

static void etm_read_ids(const struct etm *etm, u32 *idr)
{
	idr[0] = etm_read(etm, TRCIDR0);
	idr[1] = etm_read(etm, TRCIDR0 + 4);
	idr[2] = etm_read(etm, TRCIDR0 + 8);
	idr[3] = etm_read(etm, TRCIDR0 + 12);
	idr[4] = etm_read(etm, TRCIDR0 + 16);
	idr[5] = etm_read(etm, TRCIDR0 + 20);
	idr[8] = etm_read(etm, TRCIDR8);
	idr[9] = etm_read(etm, TRCIDR8 + 4);
	idr[10] = etm_read(etm, TRCIDR8 + 8);
	idr[11] = etm_read(etm, TRCIDR8 + 12);
	idr[12] = etm_read(etm, TRCIDR8 + 16);
	idr[13] = etm_read(etm, TRCIDR8 + 20);
}

static int etm_choose_timing(struct cf_cpu *c, struct cpuflight_etm_settings *settings)
{
	const u32 *idr = settings->idr;
	bool has_timestamps = idr[0] & IDR0_TIMESTAMP_SIZE;
	bool periodic = has_timestamps && (idr[4] & IDR4_RESOURCES) && (idr[5] & IDR5_COUNTERS);
	enum cpuflight_timing timing = cf_params.timing;

	/* Unless TRFCR prohibits trace in user mode, timestamps may fill the ring there. */
	if (timing == CF_TIMING_AUTO && periodic && !cf_is_seldom_traced(c))
		timing = settings->flags & CPUFLIGHT_ETM_CPU_COUNTER ? CPUFLIGHT_TIMING_FINE :
								       CPUFLIGHT_TIMING_MEDIUM;
	else if (timing == CF_TIMING_AUTO)
		timing = CPUFLIGHT_TIMING_COARSE;
	if (timing != CPUFLIGHT_TIMING_COARSE && !periodic)
		return cf_cpu_set_error(c, -EOPNOTSUPP,
					"it has no periodic timestamps (use timing=coarse)");
	if (timing == CPUFLIGHT_TIMING_CYCLES && !(idr[0] & IDR0_CYCLES))
		return cf_cpu_set_error(c, -EOPNOTSUPP,
					"it does not count cycles (use timing=fine)");

	settings->configr = CONFIGR_RES1 | (has_timestamps ? CONFIGR_TIMESTAMPS : 0) |
			    (timing == CPUFLIGHT_TIMING_CYCLES ? CONFIGR_CYCLES : 0);
	c->desc->timing = timing;
	return 0;
}

/* Such a unit starts and stops like any other, and traces nothing. */
static bool etm_is_forbidden(const struct etm *etm)
{
	u32 status = etm_read(etm, TRCAUTHSTATUS);

	return FIELD_GET(AUTHSTATUS_NON_SECURE, status) == AUTHSTATUS_FORBIDDEN ||
	       (is_kernel_in_hyp_mode() &&
		FIELD_GET(AUTHSTATUS_HYPERVISOR, status) == AUTHSTATUS_FORBIDDEN);
}

static int etm_describe_unlocked(struct cf_cpu *c, struct etm *etm)
{
	struct cpuflight_etm_settings *settings = &c->desc->settings.etm;
	unsigned int sync_order = min(ilog2(cf_params.sync_period), SYNCPR_MAX);
	int err;

	etm_read_ids(etm, settings->idr);
	if (settings->idr[8])
		return cf_cpu_set_error(c, -EOPNOTSUPP,
					"its trace is speculative, which cpuflight cannot decode");
	etm->has_filter = read_sysreg(id_aa64dfr0_el1) & DFR0_TRACE_FILTER;
	settings->flags = (etm->has_filter ? CPUFLIGHT_ETM_CPU_COUNTER : 0) |
			  (cf_backend->sinks ? CPUFLIGHT_ETM_FRAMED : 0);
	err = cf_filter_check(c, cf_etm_ranges_for_modules(settings->idr)) ?:
	      etm_choose_timing(c, settings);
	if (err)
		return err;

	if (settings->idr[3] & IDR3_FIXED_SYNC)
		sync_order = etm_read(etm, TRCSYNCPR) & SYNCPR_PERIOD;
	c->desc->sync_period = BIT(sync_order);

	settings->devarch = etm_read(etm, TRCDEVARCH);
	c->desc->protocol = (settings->devarch & DEVARCH_ID) == DEVARCH_ETE ?
			    CPUFLIGHT_PROTOCOL_ETE : CPUFLIGHT_PROTOCOL_ETM4;
	return 0;
}

/**
 * cf_etm_describe() - choose a trace unit's settings, and fill in the CPU's record
 * @c: the CPU
 *
 * Context: On that CPU, with interrupts off.
 * Return: 0 or a negative errno, with the CPU's error set.
 */
int cf_etm_describe(struct cf_cpu *c)
{
	struct etm *etm = this_cpu_ptr(&units);
	bool was_locked = etm_unlock(etm);
	int err = etm_describe_unlocked(c, etm);

	etm_relock(etm, was_locked);
	return err;
}

static int etm_refuse_claim(struct cf_cpu *c, u32 tags)
{
	return cf_cpu_set_error(c, -EBUSY, "its trace unit is in use by %s",
				tags & CLAIM_DEBUGGER ? "an external debugger" :
				"another driver (see enable_source in /sys/bus/coresight)");
}

/* A debugger may set its own tag at the same moment. */
static int etm_set_claim_tag(struct cf_cpu *c, const struct etm *etm)
{
	u32 tags = etm_read(etm, CS_CLAIMCLR);

	if ((tags & CLAIM_DEBUGGER) || (etm_read(etm, TRCPRGCTLR) & PRGCTLR_ENABLE))
		return etm_refuse_claim(c, tags);

	etm_write(etm, CS_CLAIMSET, CLAIM_KERNEL);
	isb();
	tags = etm_read(etm, CS_CLAIMCLR);
	if (!(tags & CLAIM_DEBUGGER))
		return 0;
	etm_write(etm, CS_CLAIMCLR, CLAIM_KERNEL);
	return etm_refuse_claim(c, tags);
}

static __always_inline void etm_transfer_reg(const struct etm *etm, unsigned int offset, u32 *value,
					     bool is_saving)
{
	if (is_saving)
		*value = etm_read(etm, offset);
	else
		etm_write(etm, offset, *value);
}

/* Saves, or puts back, each register that cf_etm_prepare() writes. The unit is idle. */
static void etm_transfer_settings(struct etm *etm, const struct cpuflight_cpu *desc, bool is_saving)
{
	const struct cpuflight_etm_settings *settings = &desc->settings.etm;
	const u32 *idr = settings->idr;
	u32 *value = etm->settings;

	etm_transfer_reg(etm, TRCCONFIGR, value++, is_saving);
	etm_transfer_reg(etm, TRCTRACEIDR, value++, is_saving);
	etm_transfer_reg(etm, TRCVICTLR, value++, is_saving);
	etm_transfer_reg(etm, TRCAUXCTLR, value++, is_saving);
	etm_transfer_reg(etm, TRCEVENTCTL1R, value++, is_saving);
	if (etm->base || (idr[4] & IDR4_RESOURCES))
		etm_transfer_reg(etm, TRCEVENTCTL0R, value++, is_saving);
	if (idr[3] & IDR3_OTHER_CPUS)
		etm_transfer_reg(etm, TRCPROCSELR, value++, is_saving);
	if (idr[3] & IDR3_STALLS)
		etm_transfer_reg(etm, TRCSTALLCTLR, value++, is_saving);
	if (!(idr[3] & IDR3_FIXED_SYNC))
		etm_transfer_reg(etm, TRCSYNCPR, value++, is_saving);
	if (idr[4] & IDR4_COMPARATORS) {
		etm_transfer_reg(etm, TRCVIIECTLR, value++, is_saving);
		etm_transfer_reg(etm, TRCVISSCTLR, value++, is_saving);
	}
	if (idr[4] & IDR4_CPU_COMPARATORS)
		etm_transfer_reg(etm, TRCVIPCSSCTLR, value++, is_saving);
	if (settings->configr & CONFIGR_TIMESTAMPS)
		etm_transfer_reg(etm, TRCTSCTLR, value++, is_saving);
	if (desc->timing != CPUFLIGHT_TIMING_COARSE) {
		etm_transfer_reg(etm, TRCCNTRLDVR0, value++, is_saving);
		etm_transfer_reg(etm, TRCCNTVR0, value++, is_saving);
		etm_transfer_reg(etm, TRCCNTCTLR0, value++, is_saving);
		etm_transfer_reg(etm, TRCRSCTLR2, value++, is_saving);
	}
	if (cf_params.nr_only) {
		etm_transfer_reg(etm, TRCRSCTLR3, value++, is_saving);
		cf_etm_transfer_ranges(etm, is_saving);
	}
	if (settings->configr & CONFIGR_CYCLES)
		etm_transfer_reg(etm, TRCCCCTLR, value++, is_saving);
	if (desc->protocol == CPUFLIGHT_PROTOCOL_ETE)
		etm_transfer_reg(etm, TRCRSR, value++, is_saving);
	if (etm->asks_for_power)
		etm_transfer_reg(etm, TRCPDCR, value++, is_saving);
}

/*
 * The kernel's tag outlives a crash where the reset spares the debug domain. If the stock driver
 * has no session, the tag is such a one, and the unit may even be running still.
 */
static int etm_claim_unlocked(struct cf_cpu *c, const struct etm *etm)
{
	u32 tags = etm_read(etm, CS_CLAIMCLR) & CLAIM_ANY;

	if (etm_is_forbidden(etm))
		return cf_cpu_set_error(c, -EACCES, "firmware or a fuse does not let it trace");
	if (tags == CLAIM_KERNEL && etm->stock_driver_uses)
		return etm_refuse_claim(c, tags);
	if (tags == CLAIM_KERNEL) {
		etm_write(etm, TRCPRGCTLR, 0);
		etm_wait_until_idle(etm, true);
	}
	return etm_set_claim_tag(c, etm);
}

/**
 * cf_etm_claim() - set a trace unit's claim tag, and save its registers
 * @c: the CPU
 *
 * Context: On that CPU, with interrupts off.
 * Return: 0 or a negative errno, with the CPU's error set.
 */
int cf_etm_claim(struct cf_cpu *c)
{
	struct etm *etm = this_cpu_ptr(&units);
	int err;

	etm->was_locked = etm_unlock(etm);
	err = etm_claim_unlocked(c, etm);
	if (err) {
		etm_relock(etm, etm->was_locked);
		return err;
	}

	etm_transfer_settings(etm, c->desc, true);
	if (etm->has_filter)
		etm->filter = read_sysreg_s(SYS_TRFCR);
	if (etm->has_filter && is_kernel_in_hyp_mode())
		etm->guests_filter = read_sysreg_s(SYS_GUESTS_TRFCR);
	return 0;
}

/**
 * cf_etm_release() - put back a trace unit's registers, and clear its claim tag
 * @c: the CPU
 *
 * Context: On that CPU, with interrupts off.
 * Return: 0.
 */
int cf_etm_release(struct cf_cpu *c)
{
	struct etm *etm = this_cpu_ptr(&units);

	etm_unlock(etm);
	/* While it was powered down, a debugger may have taken it. */
	if (!(etm_read(etm, CS_CLAIMCLR) & CLAIM_DEBUGGER) && etm_wait_until_idle(etm, true))
		etm_transfer_settings(etm, c->desc, false);
	if (etm->has_filter)
		write_sysreg_s(etm->filter, SYS_TRFCR);
	if (etm->has_filter && is_kernel_in_hyp_mode())
		write_sysreg_s(etm->guests_filter, SYS_GUESTS_TRFCR);
	etm_write(etm, CS_CLAIMCLR, CLAIM_KERNEL);
	etm_relock(etm, etm->was_locked);
	return 0;
}

/* A register that belongs to a missing feature may not be written. */
static void etm_clear_features(const struct etm *etm, const u32 *idr)
{
	etm_write(etm, TRCAUXCTLR, 0);
	etm_write(etm, TRCEVENTCTL1R, 0);
	if (etm->base || (idr[4] & IDR4_RESOURCES))
		etm_write(etm, TRCEVENTCTL0R, 0);
	if (idr[3] & IDR3_OTHER_CPUS)
		etm_write(etm, TRCPROCSELR, 0);
	if (idr[3] & IDR3_STALLS)
		etm_write(etm, TRCSTALLCTLR, 0);
	if (idr[4] & IDR4_COMPARATORS) {
		etm_write(etm, TRCVIIECTLR, 0);
		etm_write(etm, TRCVISSCTLR, 0);
	}
	if (idr[4] & IDR4_CPU_COMPARATORS)
		etm_write(etm, TRCVIPCSSCTLR, 0);
}

/* Exceptions and synchronisation points have timestamps anyway. A counter asks for more. */
static void etm_set_timing(const struct etm *etm, const struct cpuflight_cpu *desc)
{
	const struct cpuflight_etm_settings *settings = &desc->settings.etm;
	u32 period = desc->timing == CPUFLIGHT_TIMING_FINE ? FINE_PERIOD :
		     desc->timing == CPUFLIGHT_TIMING_CYCLES ? CYCLES_PERIOD : MEDIUM_PERIOD;

	if (desc->timing == CPUFLIGHT_TIMING_COARSE) {
		if (settings->configr & CONFIGR_TIMESTAMPS)
			etm_write(etm, TRCTSCTLR, 0);
		return;
	}

	etm_write(etm, TRCCNTRLDVR0, period - 1);
	etm_write(etm, TRCCNTVR0, period - 1);
	etm_write(etm, TRCCNTCTLR0, CNTCTLR_EVERY_CYCLE);
	etm_write(etm, TRCRSCTLR2, RSCTLR_COUNTER0_ZERO);
	etm_write(etm, TRCTSCTLR, TSCTLR_RESOURCE2);
	if (settings->configr & CONFIGR_CYCLES)
		etm_write(etm, TRCCCCTLR,
			  max_t(u32, CYCLES_THRESHOLD, settings->idr[3] & IDR3_LEAST_CYCLES));
}

/* So does the marker. A pair of resources is "not (not the counter and not the marker)". */
static void etm_set_filter(const struct etm *etm, const struct cpuflight_cpu *desc)
{
	cf_etm_set_ranges(etm);
	if (desc->timing == CPUFLIGHT_TIMING_COARSE) {
		etm_write(etm, TRCRSCTLR3, RSCTLR_IN_RANGE0);
		etm_write(etm, TRCTSCTLR, TSCTLR_RESOURCE3);
	} else {
		etm_write(etm, TRCRSCTLR2,
			  RSCTLR_INVERT_PAIR | RSCTLR_INVERT | RSCTLR_COUNTER0_ZERO);
		etm_write(etm, TRCRSCTLR3, RSCTLR_INVERT | RSCTLR_IN_RANGE0);
		etm_write(etm, TRCTSCTLR, TSCTLR_PAIR1);
	}
}

/**
 * cf_etm_prepare() - program a trace unit that is idle
 * @c: the CPU
 *
 * The unit may have been powered down since it last ran, and lost all, our claim included.
 *
 * Context: On that CPU, with interrupts off.
 * Return: 0 or a negative errno, with the CPU's error set.
 */
int cf_etm_prepare(struct cf_cpu *c)
{
	const struct cpuflight_etm_settings *settings = &c->desc->settings.etm;
	const struct etm *etm = this_cpu_ptr(&units);
	u32 kernel = VICTLR_EXCLUDE_NS(is_kernel_in_hyp_mode() ? 2 : 1);
	int err;

	etm_unlock(etm);
	err = etm_set_claim_tag(c, etm);
	if (err)
		return err;
	if (!etm_wait_until_idle(etm, true))
		return cf_cpu_set_error(c, -EIO, "its trace unit does not come to rest");

	etm_clear_features(etm, settings->idr);
	etm_set_timing(etm, c->desc);
	if (cf_params.nr_only)
		etm_set_filter(etm, c->desc);
	etm_write(etm, TRCCONFIGR, settings->configr);
	etm_write(etm, TRCTRACEIDR, settings->traceidr);
	etm_write(etm, TRCVICTLR, VICTLR_ALWAYS | (settings->idr[3] & IDR3_LEVELS & ~kernel));
	if (!(settings->idr[3] & IDR3_FIXED_SYNC))
		etm_write(etm, TRCSYNCPR, ilog2(c->desc->sync_period));
	if (c->desc->protocol == CPUFLIGHT_PROTOCOL_ETE)
		etm_write(etm, TRCRSR, RSR_TRACE_ACTIVE);
	/* Funnels and ETFs that share its power domain would be reset in idle, unnoticed. */
	if (etm->asks_for_power)
		etm_write(etm, TRCPDCR, etm_read(etm, TRCPDCR) | PDCR_POWER_UP);
	return 0;
}

/**
 * cf_etm_start() - start a trace unit
 * @c: the CPU
 *
 * Context: On that CPU, with interrupts off.
 * Return: 0 or a negative errno, with the CPU's error set.
 */
int cf_etm_start(struct cf_cpu *c)
{
	const struct etm *etm = this_cpu_ptr(&units);

	if (etm->has_filter) {
		if (is_kernel_in_hyp_mode())
			write_sysreg_s(0, SYS_GUESTS_TRFCR);
		write_sysreg_s(TRFCR_KERNEL | TRFCR_PHYSICAL_TIME, SYS_TRFCR);
	}
	isb();
	etm_write(etm, TRCPRGCTLR, PRGCTLR_ENABLE);
	if (!etm_wait_until_idle(etm, false)) {
		cf_etm_stop(c);
		return cf_cpu_set_error(c, -EIO, "its trace unit does not start");
	}
	dsb(sy);
	isb();
	cf_etm_timestamp(c);
	return 0;
}

/**
 * cf_etm_stop() - stop a trace unit, and wait until it has sent all of its trace
 * @c: the CPU
 *
 * If the unit never becomes idle, the reader sees no end.
 *
 * Context: On that CPU, with interrupts off.
 */
void cf_etm_stop(struct cf_cpu *c)
{
	const struct etm *etm = this_cpu_ptr(&units);

	cf_etm_timestamp(c);
	etm_set_software_lock(etm, false);
	if (etm->has_filter)
		write_sysreg_s(0, SYS_TRFCR);
	dsb(sy);
	isb();
	tsb_csync();
	etm_write(etm, TRCPRGCTLR, 0);
	etm_wait_until_idle(etm, true);
}
