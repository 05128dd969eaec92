/* SPDX-License-Identifier: GPL-2.0-only */
/* A trace unit's registers, in memory or as system registers. */
#ifndef CPUFLIGHT_HW_CORESIGHT_ETM_H
#define CPUFLIGHT_HW_CORESIGHT_ETM_H

#include "coresight.h"

#define TRCPRGCTLR	0x004
#define TRCPROCSELR	0x008
#define TRCSTATR	0x00c
#define TRCCONFIGR	0x010
#define TRCAUXCTLR	0x018
#define TRCEVENTCTL0R	0x020
#define TRCEVENTCTL1R	0x024
#define TRCRSR		0x028
#define TRCSTALLCTLR	0x02c
#define TRCTSCTLR	0x030
#define TRCSYNCPR	0x034
#define TRCCCCTLR	0x038
#define TRCTRACEIDR	0x040
#define TRCVICTLR	0x080
#define TRCVIIECTLR	0x084
#define TRCVISSCTLR	0x088
#define TRCVIPCSSCTLR	0x08c
#define TRCCNTRLDVR0	0x140
#define TRCCNTCTLR0	0x150
#define TRCCNTVR0	0x160
#define TRCIDR8		0x180
#define TRCIDR0		0x1e0
#define TRCRSCTLR2	0x208
#define TRCRSCTLR3	0x20c
#define TRCOSLAR	0x300
#define TRCOSLSR	0x304
#define TRCPDCR		0x310
#define TRCACVR(n)	(0x400 + 8 * (n))
#define TRCACATR(n)	(0x480 + 8 * (n))
#define TRCAUTHSTATUS	0xfb8
#define TRCDEVARCH	0xfbc

#define PRGCTLR_ENABLE		BIT(0)
#define STATR_IDLE		BIT(0)
#define CONFIGR_RES1		BIT(0)
#define CONFIGR_CYCLES		BIT(4)
#define CONFIGR_TIMESTAMPS	BIT(11)
#define RSR_TRACE_ACTIVE	BIT(12)
#define VICTLR_ALWAYS		(BIT(9) | 1)	/* started, on the resource that is true */
#define VICTLR_EXCLUDE_NS(el)	BIT(20 + (el))
#define CNTCTLR_EVERY_CYCLE	(BIT(16) | 1)	/* and reload at zero */
#define RSCTLR_COUNTER0_ZERO	(2 << 16 | 1)
#define RSCTLR_IN_RANGE0	(5 << 16 | 1)
#define RSCTLR_INVERT		BIT(20)
#define RSCTLR_INVERT_PAIR	BIT(21)
#define TSCTLR_RESOURCE2	2
#define TSCTLR_RESOURCE3	3
#define TSCTLR_PAIR1		(BIT(7) | 1)	/* both of those */
#define OSLSR_LOCKED		BIT(1)
#define OSLSR_OWN_LOCK		BIT(3)
#define OSLSR_CPUS_LOCK		BIT(4)
#define PDCR_POWER_UP		BIT(3)
#define AUTHSTATUS_NON_SECURE	GENMASK(3, 2)	/* non-invasive debug, which trace is */
#define AUTHSTATUS_HYPERVISOR	GENMASK(11, 10)
#define AUTHSTATUS_FORBIDDEN	2
#define DEVARCH_ID		GENMASK(15, 0)
#define DEVARCH_ETE		0x5a13

#define IDR0_CYCLES		BIT(7)
#define IDR0_TIMESTAMP_SIZE	GENMASK(28, 24)
#define IDR3_LEAST_CYCLES	GENMASK(11, 0)
#define IDR3_LEVELS		GENMASK(23, 16)	/* as TRCVICTLR has them */
#define IDR3_FIXED_SYNC		BIT(25)
#define IDR3_STALLS		BIT(26)
#define IDR3_OTHER_CPUS		GENMASK(30, 28)
#define IDR4_COMPARATORS	GENMASK(3, 0)
#define IDR4_CPU_COMPARATORS	GENMASK(15, 12)
#define IDR4_RESOURCES		GENMASK(19, 16)
#define IDR5_COUNTERS		GENMASK(30, 28)

#define SYNCPR_PERIOD		GENMASK(4, 0)
#define SYNCPR_MAX		20

/* Pairs of address comparators */
#define ETM_MAX_RANGES		8

struct etm_comparator {
	u64 address;
	u64 kind;
};

struct etm {
	void __iomem *base;	/* NULL for system registers */
	bool has_filter;	/* TRFCR, of Armv8.4 */
	bool asks_for_power;
	bool stock_driver_uses;		/* the stock driver has a session on it */

	/* As we found them */
	bool was_locked;
	u32 settings[24];
	struct etm_comparator comparators[2 * ETM_MAX_RANGES];
	u64 filter, guests_filter;
};

/* A register's offset, in words, is the CRn, op2 and CRm of its system register. */
static __always_inline u64 etm_read_sysreg(unsigned int offset)
{
	u64 value;

	asm volatile("mrs %0, s2_1_c%c1_c%c2_%c3"
		     : "=r" (value)
		     : "i" (offset >> 9), "i" (offset >> 2 & 15), "i" (offset >> 6 & 7));
	return value;
}

static __always_inline void etm_write_sysreg(unsigned int offset, u64 value)
{
	asm volatile("msr s2_1_c%c1_c%c2_%c3, %0" ::"r"(value), "i"(offset >> 9),
		     "i"(offset >> 2 & 15), "i"(offset >> 6 & 7));
}

static __always_inline u32 etm_read(const struct etm *etm, unsigned int offset)
{
	return etm->base ? readl_relaxed(etm->base + offset) : etm_read_sysreg(offset);
}

static __always_inline void etm_write(const struct etm *etm, unsigned int offset, u32 value)
{
	if (etm->base)
		writel_relaxed(value, etm->base + offset);
	else
		etm_write_sysreg(offset, value);
}

/* etm_filter.c */
unsigned int cf_etm_ranges_for_modules(const u32 *idr);
void cf_etm_transfer_ranges(struct etm *etm, bool is_saving);
void cf_etm_set_ranges(const struct etm *etm);

#endif
