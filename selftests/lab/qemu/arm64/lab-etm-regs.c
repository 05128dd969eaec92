// SPDX-License-Identifier: GPL-2.0-or-later
/* The trace unit's registers: an ETMv4.3's in memory, or an ETE's as system registers. */
#include "qemu/osdep.h"
#include "qemu/lockable.h"
#include "qemu/timer.h"
#include "migration/vmstate.h"
#include "sysemu/reset.h"
#include "lab-cs-parts.h"
#include "cpregs.h"

#define TRCSTATR	0x00c
#define TRCIDR8		0x180
#define IDR0_TSMARK	BIT(23)
#define TRCIDR(n)	(0x1e0 + 4 * (n))
#define TRCOSLAR	0x300
#define TRCOSLSR	0x304
#define TRCPDCR		0x310
#define TRCPDSR		0x314
#define TRCDEVAFF0	0xfa8
#define TRCAUTHSTATUS	0xfb8

#define STATR_IDLE	(BIT(0) | BIT(1))	/* and so the registers are stable */
#define PDCR_POWER_UP	BIT(3)
#define AUTHSTATUS_NSNID_ENABLED	BIT(2)
#define CLAIM_DEBUGGER	BIT(0)

#define STARTS_PER_SLOW_START	8
#define SLOW_START_NS		(5 * SCALE_MS)

static struct etm *etm_of(struct cs_component *part)
{
	return container_of(part, struct etm, part);
}

/* An ETE has no OS lock but the CPU's. */
static bool is_os_locked(const struct etm *etm)
{
	return etm->trbe ? etm->env->cp15.oslsr_el1 & BIT(1) : etm->os_locked;
}

bool etm_is_allowed(const struct etm *etm)
{
	return REG(&etm->part, TRCAUTHSTATUS) & AUTHSTATUS_NSNID_ENABLED;
}

bool etm_is_programmed_on(const struct etm *etm)
{
	return (REG(&etm->part, TRCPRGCTLR) & 1) && !is_os_locked(etm);
}

static bool is_idle(const struct etm *etm)
{
	return !etm_is_programmed_on(etm) && !etm->enabled;
}

static bool is_id_register(unsigned int offset)
{
	return offset >= TRCIDR8 && offset <= TRCIDR(7);
}

/* A system register must be polled with a context synchronisation between each two reads. */
static uint32_t read_status(struct etm *etm)
{
	if (etm->status_age != STATUS_FRESH) {
		etm->status_age = STATUS_POLLED;
		return etm->stale_status;
	}
	return is_idle(etm) || qemu_clock_get_ns(QEMU_CLOCK_VIRTUAL) < etm->idle_until ?
	       STATR_IDLE : 0;
}

static void begin_switching(struct etm *etm, bool on)
{
	if (etm->trbe && etm->status_age == STATUS_FRESH) {
		etm->stale_status = read_status(etm);
		etm->status_age = STATUS_STALE;
	}
	if (on && lab_hardware.slow_start && ++etm->starts % STARTS_PER_SLOW_START == 0)
		etm->idle_until = qemu_clock_get_ns(QEMU_CLOCK_VIRTUAL) + SLOW_START_NS;
}

static uint32_t etm_read(struct cs_component *part, unsigned int offset)
{
	struct etm *etm = etm_of(part);

	if (lab_hardware.os_lock && etm->os_locked && is_id_register(offset))
		lab_misuse("the trace unit's register %#x was read under the OS lock", offset);

	switch (offset) {
	case TRCSTATR:
		return read_status(etm);
	case TRCOSLSR:
		return (etm->trbe ? BIT(4) : BIT(3)) | is_os_locked(etm) << 1;
	case TRCPDSR:
		return 1;
	default:
		return REG(part, offset);
	}
}

static void etm_write(struct cs_component *part, unsigned int offset, uint32_t value)
{
	struct etm *etm = etm_of(part);

	/* A unit that was disabled must synchronise. One only prohibited keeps its place. */
	if (is_idle(etm))
		etm->sync_due = true;
	if (offset == TRCPRGCTLR && ((value ^ REG(part, TRCPRGCTLR)) & 1))
		begin_switching(etm, value & 1);

	if (offset == TRCOSLAR)
		etm->os_locked = value & 1;
	else if (offset != TRCPRGCTLR && offset != TRCPDCR && !is_idle(etm))
		lab_misuse("the trace unit's register %#x was written while it ran", offset);
	else if (!is_id_register(offset))
		REG(part, offset) = value;
	etm_watch_cpu(etm);
}

/* What the architecture leaves unknown after a reset is nothing that would work. */
void etm_power_down(struct etm *etm)
{
	for (unsigned int offset = 0; offset < TRCOSLAR; offset += 4) {
		if (!is_id_register(offset))
			REG(&etm->part, offset) = offset == TRCPRGCTLR ? 0 : 0x5a5a5a5a;
	}
	memset(&REG(&etm->part, TRCACVR(0)), 0x5a, TRCACATR(16) - TRCACVR(0));
	REG(&etm->part, TRCPDCR) = 0;
	etm->status_age = STATUS_FRESH;
	etm->part.claim = lab_hardware.claimed ? CLAIM_DEBUGGER : 0;
	etm->part.locked = true;
	etm->os_locked = true;
	memset(etm->trfcr, 0, sizeof(etm->trfcr));
	if (etm->trbe)
		trbe_power_down(etm->trbe);
}

static bool asks_for_power(const struct etm *etm)
{
	return lab_hardware.cluster_power && (REG(&etm->part, TRCPDCR) & PDCR_POWER_UP);
}

static bool keeps_cluster_awake(const struct etm *sleeper)
{
	CPUState *cpu;

	CPU_FOREACH(cpu) {
		const struct etm *etm = ARM_CPU(cpu)->env.lab_etm;

		if (etm != sleeper && etm->part.next == sleeper->part.next &&
		    (!cpu->halted || asks_for_power(etm)))
			return true;
	}
	return false;
}

/* Its CPU goes into an idle state that may power it down, and with the last CPU their cluster. */
void etm_sleep(struct etm *etm)
{
	struct cs_component *funnel = etm->part.next;

	if (asks_for_power(etm))
		return;
	etm->nr_held = 0;
	etm_power_down(etm);
	if (lab_hardware.cluster_power && !keeps_cluster_awake(etm)) {
		QEMU_LOCK_GUARD(&cs_bus_lock);
		cs_reset(funnel);
		cs_reset(funnel->next);
	}
}

/* What the unit still held is lost. */
static void on_reset(void *opaque)
{
	struct etm *etm = opaque;
	size_t kept = offsetof(struct etm, trfcr_in_force);

	memset((char *)etm + kept, 0, sizeof(*etm) - kept);
	etm->env->lab_cs_levels = 0;
	if (!lab_hardware.warm_debug)
		etm_power_down(etm);
	else if (etm->trbe)
		trbe_power_down(etm->trbe);
}

static const VMStateDescription saved_state = {
	.name = "lab-etm",
	.fields = (VMStateField[]) {
		VMSTATE_BOOL(os_locked, struct etm),
		VMSTATE_UINT64_ARRAY(trfcr, struct etm, 3),
		VMSTATE_UINT64(trfcr_in_force, struct etm),
		VMSTATE_END_OF_LIST()
	},
};

/* As Neoverse N1's, less the return stack and branch broadcasting. */
static struct etm *etm_new(ARMCPU *cpu)
{
	struct etm *etm = g_new0(struct etm, 1);
	struct cs_component *part = &etm->part;

	cpu->env.lab_etm = etm;
	etm->env = &cpu->env;
	qemu_spin_init(&etm->lock);
	part->read = etm_read;
	part->write = etm_write;
	REG(part, TRCIDR(0)) = 0x28000c81 | (lab_hardware.markers ? IDR0_TSMARK : 0);
	REG(part, TRCIDR(1)) = 0x4100f430;
	REG(part, TRCIDR(2)) = 0x00001088;
	REG(part, TRCIDR(3)) = 0x017b0004;
	REG(part, TRCIDR(4)) = 0x11170000 | NR_RANGES;
	REG(part, TRCIDR(5)) = 0x28470800;
	REG(part, TRCAUTHSTATUS) = lab_hardware.fused ? 0x88 : 0x8c;
	REG(part, CS_DEVARCH) = 0x47734a13;
	etm_power_down(etm);
	vmstate_register(NULL, VMSTATE_INSTANCE_ID_ANY, &saved_state, etm);
	return etm;
}

struct etm *etm_new_mmio(ARMCPU *cpu, hwaddr base)
{
	struct etm *etm = etm_new(cpu);

	cs_map(&etm->part, base, 0xd0c, 0x13);
	qemu_register_reset(on_reset, etm);
	return etm;
}

static unsigned int offset_of_sysreg(const ARMCPRegInfo *info)
{
	return 4 * (info->crn << 7 | info->opc2 << 4 | info->crm);
}

static bool is_64_bit(unsigned int offset)
{
	return offset >= TRCACVR(0) && offset < TRCACATR(16);
}

static uint64_t sysreg_read(CPUARMState *env, const ARMCPRegInfo *info)
{
	struct cs_component *part = &env->lab_etm->part;
	unsigned int offset = offset_of_sysreg(info);

	return deposit64(cs_read(part, offset), 32, 32,
			 is_64_bit(offset) ? cs_read(part, offset + 4) : 0);
}

static void sysreg_write(CPUARMState *env, const ARMCPRegInfo *info, uint64_t value)
{
	unsigned int offset = offset_of_sysreg(info);

	cs_write(&env->lab_etm->part, offset, value);
	if (is_64_bit(offset))
		cs_write(&env->lab_etm->part, offset + 4, value >> 32);
}

/* Power, locks and identification are for memory-mapped access only. */
static bool has_sysreg(unsigned int offset)
{
	if (is_64_bit(offset))
		return offset % 8 == 0 && offset / 8 % 16 < 2 * NR_RANGES;
	return (offset < TRCDEVAFF0 && offset != TRCOSLAR && offset != TRCPDCR &&
		offset != TRCPDSR) ||
	       offset == TRCAUTHSTATUS || offset == CS_DEVARCH || offset == CS_DEVID;
}

/* With VHE, the name TRFCR_EL1 means EL2's register there, and TRFCR_EL12 means EL1's. */
static uint64_t *trfcr_of(CPUARMState *env, const ARMCPRegInfo *info)
{
	bool is_host = arm_current_el(env) == 2 && (env->cp15.hcr_el2 & HCR_E2H);

	return &env->lab_etm->trfcr[info->opc1 == 4 || (info->opc1 == 0 && is_host) ? 2 : 1];
}

static uint64_t trfcr_read(CPUARMState *env, const ARMCPRegInfo *info)
{
	return *trfcr_of(env, info);
}

static void trfcr_write(CPUARMState *env, const ARMCPRegInfo *info, uint64_t value)
{
	*trfcr_of(env, info) = value;
}

static void define_trfcr(ARMCPU *cpu, const char *name, int opc1, CPAccessRights access)
{
	define_one_arm_cp_reg(cpu, &(ARMCPRegInfo) {
		.name = name, .state = ARM_CP_STATE_AA64, .type = ARM_CP_NO_RAW,
		.opc0 = 3, .opc1 = opc1, .crn = 1, .crm = 2, .opc2 = 1,
		.access = access, .readfn = trfcr_read, .writefn = trfcr_write,
	});
}

static ARMCPRegInfo *find_sysreg(ARMCPU *cpu, int opc1, int crn, int crm, int opc2)
{
	uint32_t key = ENCODE_AA64_CP_REG(CP_REG_ARM64_SYSREG_CP, crn, crm, 3, opc1, opc2);

	return (void *)get_arm_cp_reginfo(cpu->cp_regs, key);
}

/* Of FEAT_ECV, the counters that synchronise themselves. The kernel reads them with no ISB. */
static void add_ecv(ARMCPU *cpu)
{
	find_sysreg(cpu, 0, 0, 7, 0)->resetvalue |= 1ULL << R_ID_AA64MMFR0_ECV_SHIFT;
	for (int opc2 = 1; opc2 <= 2; opc2++) {
		ARMCPRegInfo counter = *find_sysreg(cpu, 3, 14, 0, opc2);

		counter.opc2 += 4;
		define_one_arm_cp_reg(cpu, &counter);
	}
}

struct etm *etm_new_ete(ARMCPU *cpu, qemu_irq irq)
{
	ARMCPRegInfo *dfr0 = find_sysreg(cpu, 0, 0, 5, 0);
	struct etm *etm = etm_new(cpu);

	etm->trbe = trbe_new(cpu, irq);
	qemu_register_reset(on_reset, etm);
	cs_save_with_guest(&etm->part);
	REG(&etm->part, TRCIDR(1)) = 0x4100fff0;
	REG(&etm->part, TRCIDR(2)) = 0xc0001088;
	REG(&etm->part, CS_DEVARCH) = 0x47705a13;
	dfr0->resetvalue |= 1ULL << R_ID_AA64DFR0_TRACEVER_SHIFT |
			    1ULL << R_ID_AA64DFR0_TRACEFILT_SHIFT |
			    1ULL << R_ID_AA64DFR0_TRACEBUFFER_SHIFT;

	for (unsigned int n = 0; n < CS_SIZE / 4; n++) {
		const ARMCPRegInfo info = {
			.name = "TRC", .state = ARM_CP_STATE_AA64, .type = ARM_CP_NO_RAW,
			.opc0 = 2, .opc1 = 1, .crn = n >> 7, .opc2 = n >> 4 & 7, .crm = n & 15,
			.access = PL1_RW, .readfn = sysreg_read, .writefn = sysreg_write,
		};

		if (has_sysreg(4 * n))
			define_one_arm_cp_reg(cpu, &info);
	}
	define_trfcr(cpu, "TRFCR_EL1", 0, PL1_RW);
	define_trfcr(cpu, "TRFCR_EL2", 4, PL2_RW);
	define_trfcr(cpu, "TRFCR_EL12", 5, PL2_RW);
	if (lab_hardware.ecv)
		add_ecv(cpu);
	return etm;
}
