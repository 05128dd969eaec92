// SPDX-License-Identifier: GPL-2.0-only
/* The Intel Processor Trace back end. */
#include <linux/bitfield.h>
#include <linux/sizes.h>
#include <linux/topology.h>

#include <asm/cpufeature.h>
#include <asm/msr.h>

#include "pt.h"

#define CPUID_LEAF_PT		0x14
#define CPUID_LEAF_CRYSTAL	0x15

#define PLATFORM_INFO_RATIO	GENMASK_ULL(15, 8)

/*
 * An MTC every 2^9 or 2^6 crystal ticks, which is about 21 or 2.6 us. They keep coming in untraced
 * user mode, where they alone fill the default ring in 44 or 5 seconds.
 */
#define MEDIUM_MTC_PERIOD	9
#define FINE_MTC_PERIOD		6

/*
 * Kernel mode only, and no return compression: with retpolines, decoders do not
 * agree on what the processor's return stack holds.
 */
#define BASE_CTL	(RTIT_CTL_OS | RTIT_CTL_BRANCH_EN | RTIT_CTL_DISRETC | RTIT_CTL_TSC_EN | \
			 RTIT_CTL_TOPA)

/* What CPUID's leaf offers. The kernel's own helpers for it are kept for KVM. */
#define PT_EBX_PSB_CYC		BIT(1)
#define PT_EBX_IP_FILTER	BIT(2)
#define PT_EBX_MTC		BIT(3)
#define PT_ECX_TOPA		BIT(0)
#define PT_ECX_TOPA_ENTRIES	BIT(1)
#define PT_PERIODS		GENMASK(31, 16)
#define PT_RANGES		GENMASK(2, 0)

/* So many have their places in IA32_RTIT_CTL, and a pair of MSRs. */
#define MAX_RANGES		4
#define CTL_FILTER_BY(range)	BIT_ULL(RTIT_CTL_ADDR0_OFFSET + 4 * (range))

struct capabilities {
	bool topa;
	bool cycles;
	u16 mtc_periods;	/* a bit for each encoding */
	u16 psb_periods;
	unsigned int nr_ranges;
};

/* Each CPU is asked for itself, since the cores of a hybrid part differ. */
static struct capabilities pt_read_capabilities(void)
{
	u32 last_subleaf, features, outputs, mtc = 0, psb = 0, unused;

	cpuid_count(CPUID_LEAF_PT, 0, &last_subleaf, &features, &outputs, &unused);
	if (last_subleaf)
		cpuid_count(CPUID_LEAF_PT, 1, &mtc, &psb, &unused, &unused);

	return (struct capabilities) {
		.topa = outputs & PT_ECX_TOPA,
		.cycles = features & PT_EBX_PSB_CYC,
		.mtc_periods = features & PT_EBX_MTC ? FIELD_GET(PT_PERIODS, mtc) : 0,
		.psb_periods = features & PT_EBX_PSB_CYC ? FIELD_GET(PT_PERIODS, psb) : 0,
		.nr_ranges = features & PT_EBX_IP_FILTER ? FIELD_GET(PT_RANGES, mtc) : 0,
	};
}

/* The greatest encoding in @offered up to @wanted, or else the least. */
static unsigned int pt_nearest_encoding(u32 offered, unsigned int wanted)
{
	u32 below = offered & GENMASK(wanted, 0);

	if (!offered)
		return 0;
	return below ? __fls(below) : __ffs(offered);
}

static int pt_choose_timing(struct cf_cpu *c, const struct capabilities *caps, u64 *ctl)
{
	u32 mtc_periods = caps->mtc_periods;
	enum cpuflight_timing timing = cf_params.timing;

	if (timing == CF_TIMING_AUTO)
		timing = mtc_periods && !cf_is_seldom_traced(c) ? CPUFLIGHT_TIMING_MEDIUM :
								  CPUFLIGHT_TIMING_COARSE;

	if (timing != CPUFLIGHT_TIMING_COARSE) {
		u32 period = timing == CPUFLIGHT_TIMING_MEDIUM ? MEDIUM_MTC_PERIOD :
								 FINE_MTC_PERIOD;

		if (!mtc_periods)
			return cf_cpu_set_error(c, -EOPNOTSUPP,
						"it has no periodic timestamps (use timing=coarse)");
		*ctl |= RTIT_CTL_MTC_EN | FIELD_PREP(RTIT_CTL_MTC_RANGE,
						     pt_nearest_encoding(mtc_periods, period));
	}
	if (timing == CPUFLIGHT_TIMING_CYCLES) {
		if (!caps->cycles)
			return cf_cpu_set_error(c, -EOPNOTSUPP,
						"it does not count cycles (use timing=fine)");
		*ctl |= RTIT_CTL_CYCLEACC;
	}

	c->desc->timing = timing;
	return 0;
}

static void pt_choose_sync_period(struct cf_cpu *c, const struct capabilities *caps, u64 *ctl)
{
	unsigned int encoding = pt_nearest_encoding(caps->psb_periods,
						    ilog2(cf_params.sync_period / SZ_2K));

	*ctl |= FIELD_PREP(RTIT_CTL_PSB_FREQ, encoding);
	c->desc->sync_period = SZ_2K << encoding;
}

static int pt_describe_local(struct cf_cpu *c)
{
	struct cpuflight_pt_settings *settings = &c->desc->settings.pt;
	const struct cpuinfo_x86 *info = &cpu_data(c->cpu);
	struct capabilities caps = pt_read_capabilities();
	u64 platform_info;
	unsigned int i;
	int err;

	if (!caps.topa)
		return cf_cpu_set_error(c, -EOPNOTSUPP,
					"its Intel PT has no table of outputs (ToPA)");

	settings->ctl = BASE_CTL;
	err = cf_filter_check(c, min_t(unsigned int, caps.nr_ranges, MAX_RANGES)) ?:
	      pt_choose_timing(c, &caps, &settings->ctl);
	if (err)
		return err;
	for (i = 0; i < cf_params.nr_only; i++)
		settings->ctl |= CTL_FILTER_BY(i);
	pt_choose_sync_period(c, &caps, &settings->ctl);

	settings->family = info->x86;
	settings->model = info->x86_model;
	settings->stepping = info->x86_stepping;
	if (info->cpuid_level >= CPUID_LEAF_CRYSTAL) {
		settings->crystal_denominator = cpuid_eax(CPUID_LEAF_CRYSTAL);
		settings->crystal_numerator = cpuid_ebx(CPUID_LEAF_CRYSTAL);
	}
	if (!rdmsrq_safe(MSR_PLATFORM_INFO, &platform_info))
		settings->nominal_ratio = FIELD_GET(PLATFORM_INFO_RATIO, platform_info);
	c->desc->protocol = CPUFLIGHT_PROTOCOL_INTEL_PT;
	return 0;
}

static int pt_describe(struct cf_cpu *c)
{
	return cf_cpu_call(c, pt_describe_local);
}

static int pt_allocate(struct cf_cpu *c, struct cf_buffer *buffer)
{
	/* Broadwell's table holds one output, and then the END entry that leads back to it. */
	bool one_block = !(cpuid_ecx(CPUID_LEAF_PT) & PT_ECX_TOPA_ENTRIES);
	struct cf_ring *ring = &buffer->ring;
	int node = cpu_to_mem(c->cpu);

	if (one_block && !is_power_of_2(ring->size))
		return cf_cpu_set_error(c, -EINVAL,
					"its Intel PT writes to one block (make buffer_size a power of two, 4M at most)");
	if (one_block && cf_ring_alloc_contiguous(ring, node)) {
		if (ring->is_reserved)
			return cf_cpu_no_memory(c);
		return cf_cpu_set_error(c, -ENOMEM,
					"its Intel PT writes to one block, and none of %zuK is free (use a smaller buffer_size, 4M at most, or load cpuflight at boot)",
					ring->size / SZ_1K);
	}

	if (one_block || !cf_ring_alloc(ring, node))
		buffer->hw = cf_topa_alloc(ring, node);
	if (!buffer->hw)
		return cf_cpu_no_memory(c);
	buffer->tables_size = ((struct topa *)buffer->hw)->nr_tables * PAGE_SIZE;
	return 0;
}

static void pt_free(struct cf_stream *stream, struct cf_buffer *buffer)
{
	cf_topa_free(buffer->hw);
	buffer->hw = NULL;
	buffer->tables_size = 0;
	cf_ring_free(&buffer->ring);
}

/*
 * Every access is the _safe kind: a hypervisor may advertise more than it
 * implements, and without ftrace we do not see VMXON coming.
 */
static int pt_msr_error(struct cf_cpu *c)
{
	return cf_cpu_set_error(c, -EIO, "it refuses our Intel PT settings");
}

static int pt_check_is_off(struct cf_cpu *c)
{
	u64 ctl;

	if (rdmsrq_safe(MSR_IA32_RTIT_CTL, &ctl))
		return pt_msr_error(c);
	if (ctl & RTIT_CTL_TRACEEN)
		return cf_cpu_set_error(c, -EBUSY,
					"Intel PT is already on (firmware, a debugger or another module)");
	return 0;
}

/* All that we write. Of the last ones, that is a pair for each module of only=. */
static const u32 msrs[] = {
	MSR_IA32_RTIT_CTL, MSR_IA32_RTIT_STATUS, MSR_IA32_RTIT_OUTPUT_BASE,
	MSR_IA32_RTIT_OUTPUT_MASK,
	MSR_IA32_RTIT_ADDR0_A, MSR_IA32_RTIT_ADDR0_B, MSR_IA32_RTIT_ADDR1_A, MSR_IA32_RTIT_ADDR1_B,
	MSR_IA32_RTIT_ADDR2_A, MSR_IA32_RTIT_ADDR2_B, MSR_IA32_RTIT_ADDR3_A, MSR_IA32_RTIT_ADDR3_B,
};

static size_t pt_nr_msrs(void)
{
	return ARRAY_SIZE(msrs) - 2 * (MAX_RANGES - cf_params.nr_only);
}

static DEFINE_PER_CPU(u64 [ARRAY_SIZE(msrs)], as_found);

static int pt_claim_local(struct cf_cpu *c)
{
	int err = pt_check_is_off(c);
	size_t i;

	for (i = 0; !err && i < pt_nr_msrs(); i++) {
		if (rdmsrq_safe(msrs[i], this_cpu_ptr(&as_found[i])))
			err = pt_msr_error(c);
	}
	return err;
}

/* Unless somebody has taken it from us */
static int pt_release_local(struct cf_cpu *c)
{
	size_t i;

	if (pt_check_is_off(c))
		return 0;
	for (i = 0; i < pt_nr_msrs(); i++)
		wrmsrq_safe(msrs[i], this_cpu_read(as_found[i]));
	return 0;
}

/* While it runs, the processor may move to another table between our two reads. */
static int pt_position(const struct cf_buffer *buffer, u64 *offset)
{
	struct topa_position position;
	u64 base;

	if (rdmsrq_safe(MSR_IA32_RTIT_OUTPUT_BASE, &position.base) ||
	    rdmsrq_safe(MSR_IA32_RTIT_OUTPUT_MASK, &position.mask_ptrs) ||
	    rdmsrq_safe(MSR_IA32_RTIT_OUTPUT_BASE, &base) || base != position.base)
		return -EIO;
	return cf_topa_offset(buffer->hw, &buffer->ring, position, offset);
}

static int pt_set_ranges(struct cf_cpu *c)
{
	unsigned int i;

	for (i = 0; i < cf_params.nr_only; i++) {
		struct cf_range range = cf_filter_range(i);

		if (wrmsrq_safe(MSR_IA32_RTIT_ADDR0_A + 2 * i, range.first) ||
		    wrmsrq_safe(MSR_IA32_RTIT_ADDR0_B + 2 * i, range.last))
			return pt_msr_error(c);
	}
	return 0;
}

static int pt_prepare(struct cf_cpu *c)
{
	const struct cf_buffer *buffer = c->stream->live;
	struct topa_position position =
		cf_topa_position(buffer->hw, &buffer->ring, c->stream->ring_desc->head);
	int err;

	if (cf_vmx_forbids_tracing()) {
		cf_cpu_set_error(c, -EBUSY, "it cannot trace while KVM has VMX turned on");
		c->is_blocked_by_vmx = true;
		return -EBUSY;
	}
	err = pt_check_is_off(c);
	if (err)
		return err;

	/* With the status goes the byte count, so that the trace begins with a PSB. */
	if (wrmsrq_safe(MSR_IA32_RTIT_STATUS, 0) ||
	    wrmsrq_safe(MSR_IA32_RTIT_OUTPUT_BASE, position.base) ||
	    wrmsrq_safe(MSR_IA32_RTIT_OUTPUT_MASK, position.mask_ptrs))
		return pt_msr_error(c);
	return pt_set_ranges(c);
}

static int pt_start(struct cf_cpu *c)
{
	if (wrmsrq_safe(MSR_IA32_RTIT_CTL, c->desc->settings.pt.ctl | RTIT_CTL_TRACEEN))
		return pt_msr_error(c);
	return 0;
}

static int pt_stop(struct cf_cpu *c, u64 *head)
{
	u64 status;

	/* This can fail only where VMXON has already stopped the trace. */
	wrmsrq_safe(MSR_IA32_RTIT_CTL, c->desc->settings.pt.ctl);
	/* Clearing TraceEn flushes the packets; a fence makes them visible. */
	wmb();

	if (!rdmsrq_safe(MSR_IA32_RTIT_STATUS, &status) && (status & RTIT_STATUS_ERROR))
		c->trace_errors++;

	if (pt_position(c->stream->live, head))
		return cf_cpu_set_error(c, -EIO, "Intel PT lost our settings (reload cpuflight)");
	return 0;
}

/* Setting TraceEn sends a TSC packet, and so no address range is spent on this. */
static void pt_timestamp(struct cf_cpu *c)
{
	u64 ctl = c->desc->settings.pt.ctl;

	if (!wrmsrq_safe(MSR_IA32_RTIT_CTL, ctl))
		wrmsrq_safe(MSR_IA32_RTIT_CTL, ctl | RTIT_CTL_TRACEEN);
}

static int pt_init(void)
{
	int err = cf_vmx_init();

	if (err)
		return err;
	err = cf_nohz_init();
	if (err)
		cf_vmx_exit();
	return err;
}

static void pt_exit(void)
{
	cf_nohz_exit();
	cf_vmx_exit();
}

static const struct cf_backend intel_pt = {
	.name		= "Intel PT",
	.pmu		= "intel_pt",
	.pmu_conflicts	= ", or LBR or BTS, which some processors cannot have beside it",
	.init		= pt_init,
	.exit		= pt_exit,
	.describe	= pt_describe,
	.allocate	= pt_allocate,
	.free		= pt_free,
	.claim_local	= pt_claim_local,
	.release_local	= pt_release_local,
	.position	= pt_position,
	.prepare	= pt_prepare,
	.start		= pt_start,
	.stop		= pt_stop,
	.timestamp	= pt_timestamp,
};

/**
 * cf_find_backend() - choose the back end for this machine
 *
 * Context: Module loading.
 * Return: The back end, or NULL with a message if there is none.
 */
const struct cf_backend *cf_find_backend(void)
{
	if (boot_cpu_has(X86_FEATURE_INTEL_PT))
		return &intel_pt;

	pr_err("cannot record: this CPU does not offer Intel PT%s\n",
	       boot_cpu_has(X86_FEATURE_HYPERVISOR) ? " (virtual machines usually hide it)" : "");
	return NULL;
}
