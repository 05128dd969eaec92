// SPDX-License-Identifier: GPL-2.0-or-later
/* The Intel PT model's CPUID leaves and MSRs. */
#include "qemu/osdep.h"
#include "cpu.h"
#include "sysemu/reset.h"
#include "tcg/helper-tcg.h"
#include "lab-pt.h"
#include "lab-pt-unit.h"

#define MSR_PLATFORM_INFO	0xce

/* The encodings that Skylake offers. */
#define MTC_FREQS		0x0249
#define CYC_THRESHOLDS		0x3fff
#define PSB_FREQS		0x003f

#define CTL_RANGES		MAKE_64BIT_MASK(32, 4 * NR_RANGES)
#define CTL_VALID		(CTL_TRACE_EN | CTL_CYC_EN | CTL_OS | CTL_USER | \
				 CTL_TOPA | CTL_MTC_EN | CTL_TSC_EN |		 \
				 CTL_DIS_RETC | CTL_BRANCH_EN |			 \
				 MAKE_64BIT_MASK(14, 4) |			 \
				 MAKE_64BIT_MASK(19, 4) | MAKE_64BIT_MASK(24, 4) | \
				 CTL_RANGES)
#define STATUS_BYTE_COUNT	MAKE_64BIT_MASK(32, 17)
#define STATUS_VALID		(0x37 | STATUS_BYTE_COUNT)

/* What Broadwell, with its single-entry ToPA, does not have */
#define CTL_SINCE_SKYLAKE	(CTL_CYC_EN | CTL_MTC_EN | MAKE_64BIT_MASK(14, 14) | CTL_RANGES)

#define MAX_CPUS		288

struct pt_variants pt_variants;
static struct pt_unit units[MAX_CPUS];

/* A reset clears the MSRs, and what had yet to reach memory is lost. */
static void on_reset(void *unused)
{
	for (unsigned int cpu = 0; cpu < MAX_CPUS; cpu++)
		units[cpu] = (struct pt_unit) { .seed = cpu };
}

static void __attribute__((constructor)) choose_variants(void)
{
	g_auto(GStrv) list = g_strsplit(getenv("LAB_HARDWARE") ?: "", ",", 0);
	const char * const *words = (const char * const *)list;

	pt_variants = (struct pt_variants) {
		.deferred_tips	= g_strv_contains(words, "deferred-tips"),
		.full_entry	= g_strv_contains(words, "full-entry"),
		.long_tnt	= g_strv_contains(words, "long-tnt"),
		.loose_timing	= g_strv_contains(words, "loose-timing"),
		.overflow	= g_strv_contains(words, "overflow"),
		.padding	= g_strv_contains(words, "padding"),
		.single_topa	= g_strv_contains(words, "single-topa"),
		.skl014		= g_strv_contains(words, "skl014"),
		.smi		= g_strv_contains(words, "smi"),
		.vmx_root	= g_strv_contains(words, "vmx-root"),
	};
	qemu_register_reset(on_reset, NULL);
}

struct pt_unit *pt_unit_of(CPUX86State *env)
{
	struct pt_unit *pt = &units[env_cpu(env)->cpu_index];

	pt->env = env;
	return pt;
}

static bool has_pt(CPUX86State *env)
{
	return env->features[FEAT_7_0_EBX] & CPUID_7_0_EBX_INTEL_PT;
}

void lab_pt_cpuid(CPUX86State *env, uint32_t leaf, uint32_t subleaf,
		  uint32_t *eax, uint32_t *ebx, uint32_t *ecx, uint32_t *edx)
{
	if (!has_pt(env))
		return;

	if (pt_variants.single_topa) {
		if (leaf == 0x14 && subleaf == 0)
			*ecx = BIT(0);
	} else if (leaf == 0x14 && subleaf == 0) {
		*eax = 1;
		*ebx = BIT(1) | BIT(2) | BIT(3); /* PSBFreq and CYC; IP filters; MTC */
		*ecx = BIT(0) | BIT(1) | BIT(2); /* ToPA, of many entries; one range */
	} else if (leaf == 0x14 && subleaf == 1) {
		*eax = MTC_FREQS << 16 | NR_RANGES;
		*ebx = PSB_FREQS << 16 | CYC_THRESHOLDS;
	} else if (leaf == 0x15) {
		*eax = 2;
		*ebx = 2 * TSC_PER_CRYSTAL_TICK;
	}
}

static bool is_rtit_msr(uint32_t msr)
{
	return msr == MSR_IA32_RTIT_OUTPUT_BASE || msr == MSR_IA32_RTIT_OUTPUT_MASK ||
	       (msr >= MSR_IA32_RTIT_CTL && msr <= MSR_IA32_RTIT_CR3_MATCH) ||
	       (msr >= MSR_IA32_RTIT_ADDR0_A && msr <= MSR_IA32_RTIT_ADDR3_B);
}

/* NULL for an MSR that is of no range that CPUID offers */
static uint64_t *range_msr(struct pt_unit *pt, uint32_t msr)
{
	uint32_t index = msr - MSR_IA32_RTIT_ADDR0_A;

	return index < ARRAY_SIZE(pt->ranges) && !pt_variants.single_topa ? &pt->ranges[index] :
									    NULL;
}

static bool read_msr(struct pt_unit *pt, uint32_t msr, uint64_t *val)
{
	switch (msr) {
	case MSR_PLATFORM_INFO:
		*val = CORE_BUS_RATIO << 8;
		return true;
	case MSR_IA32_RTIT_CTL:
		*val = pt->ctl;
		return true;
	case MSR_IA32_RTIT_STATUS:
		*val = pt->faults;
		if (!pt_variants.single_topa)
			*val |= pt->byte_count << 32 & STATUS_BYTE_COUNT;
		if (pt_trigger_en(pt))
			*val |= STATUS_TRIGGER_EN;
		if (pt_context_en(pt))
			*val |= STATUS_CONTEXT_EN;
		if (pt_trigger_en(pt) && pt->filter_en && !pt_variants.single_topa)
			*val |= STATUS_FILTER_EN;
		return true;
	case MSR_IA32_RTIT_OUTPUT_BASE:
		*val = pt->output_base;
		return true;
	case MSR_IA32_RTIT_OUTPUT_MASK:
		*val = pt->output_mask_ptrs | 0x7f;
		return true;
	default:
		/* CPUID offers no CR3 filter. */
		if (!range_msr(pt, msr))
			return false;
		*val = *range_msr(pt, msr);
		return true;
	}
}

bool lab_pt_rdmsr(CPUX86State *env, uintptr_t retaddr)
{
	uint32_t msr = env->regs[R_ECX];
	uint64_t val;

	if (!is_rtit_msr(msr) && !(msr == MSR_PLATFORM_INFO && has_pt(env)))
		return false;
	if (!has_pt(env) || !read_msr(pt_unit_of(env), msr, &val))
		raise_exception_err_ra(env, EXCP0D_GPF, 0, retaddr);

	env->regs[R_EAX] = (uint32_t)val;
	env->regs[R_EDX] = val >> 32;
	return true;
}

static bool write_ctl(struct pt_unit *pt, uint64_t val)
{
	if ((val & ~CTL_VALID) || !(MTC_FREQS & BIT(CTL_MTC_FREQ(val))) ||
	    !(CYC_THRESHOLDS & BIT(CTL_CYC_THRESH(val))) ||
	    !(PSB_FREQS & BIT(CTL_PSB_FREQ(val))))
		return false;

	for (int n = 0; n < NR_RANGES; n++) {
		if (CTL_ADDR_CFG(val, n) > ADDR_CFG_STOP)
			return false;
	}

	/* Broadwell traces only with BranchEn set (erratum BDM106), and only to a ToPA. */
	if (pt_variants.single_topa &&
	    ((val & CTL_SINCE_SKYLAKE) ||
	     ((val & CTL_TRACE_EN) && (~val & (CTL_BRANCH_EN | CTL_TOPA)))))
		return false;

	/* While tracing, a write must either change nothing or clear TraceEn. */
	if (pt->ctl & val & CTL_TRACE_EN)
		return val == pt->ctl;

	if (pt->ctl & CTL_TRACE_EN) {
		pt_trace_end(pt);
		pt_output_end(pt);
		pt->env->hflags &= ~HF_LAB_PT_MASK;
	}
	pt->ctl = val;
	if (val & CTL_TRACE_EN) {
		pt->env->hflags |= HF_LAB_PT_MASK;
		pt_output_check(pt);
		pt_trace_begin(pt);
	}
	return true;
}

static bool write_msr(struct pt_unit *pt, uint32_t msr, uint64_t val)
{
	if (msr == MSR_IA32_RTIT_CTL)
		return write_ctl(pt, val);
	if (pt->ctl & CTL_TRACE_EN)
		return false;

	switch (msr) {
	case MSR_IA32_RTIT_STATUS:
		if ((val & ~STATUS_VALID) || (pt_variants.single_topa && (val & STATUS_BYTE_COUNT)))
			return false;
		pt->faults = val & (STATUS_ERROR | STATUS_STOPPED);
		pt->byte_count = val >> 32;
		return true;
	case MSR_IA32_RTIT_OUTPUT_BASE:
		if ((val & 0x7f) || val >> env_archcpu(pt->env)->phys_bits)
			return false;
		pt->output_base = val;
		return true;
	case MSR_IA32_RTIT_OUTPUT_MASK:
		pt->output_mask_ptrs = val;
		return true;
	default:
		if (!range_msr(pt, msr) || val != sextract64(val, 0, 48))
			return false;
		*range_msr(pt, msr) = val;
		return true;
	}
}

bool lab_pt_wrmsr(CPUX86State *env, uint64_t val, uintptr_t retaddr)
{
	uint32_t msr = env->regs[R_ECX];

	if (!is_rtit_msr(msr))
		return false;
	if (!has_pt(env) || !write_msr(pt_unit_of(env), msr, val))
		raise_exception_err_ra(env, EXCP0D_GPF, 0, retaddr);
	return true;
}
