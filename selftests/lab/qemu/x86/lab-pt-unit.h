/* SPDX-License-Identifier: GPL-2.0-or-later */
/* One CPU's trace unit, shared by the parts of the model. */
#ifndef LAB_PT_UNIT_H
#define LAB_PT_UNIT_H

#define CTL_TRACE_EN		BIT_ULL(0)
#define CTL_CYC_EN		BIT_ULL(1)
#define CTL_OS			BIT_ULL(2)
#define CTL_USER		BIT_ULL(3)
#define CTL_TOPA		BIT_ULL(8)
#define CTL_MTC_EN		BIT_ULL(9)
#define CTL_TSC_EN		BIT_ULL(10)
#define CTL_DIS_RETC		BIT_ULL(11)
#define CTL_BRANCH_EN		BIT_ULL(13)
#define CTL_MTC_FREQ(ctl)	extract64(ctl, 14, 4)
#define CTL_CYC_THRESH(ctl)	extract64(ctl, 19, 4)
#define CTL_PSB_FREQ(ctl)	extract64(ctl, 24, 4)
#define CTL_ADDR_CFG(ctl, n)	extract64(ctl, 32 + 4 * (n), 4)

#define ADDR_CFG_FILTER		1
#define ADDR_CFG_STOP		2

#define STATUS_FILTER_EN	BIT_ULL(0)
#define STATUS_CONTEXT_EN	BIT_ULL(1)
#define STATUS_TRIGGER_EN	BIT_ULL(2)
#define STATUS_ERROR		BIT_ULL(4)
#define STATUS_STOPPED		BIT_ULL(5)

#define TSC_PER_CRYSTAL_TICK	100
#define CORE_BUS_RATIO		24
#define RETURN_STACK_DEPTH	64
#define NR_RANGES		2
#define HELD_BYTES		256
#define MAX_DEFERRED_TIPS	32

/* The words of $LAB_HARDWARE, which the manual's page on models explains */
extern struct pt_variants {
	bool deferred_tips, full_entry, long_tnt, loose_timing, overflow, padding, single_topa,
	     skl014, smi, vmx_root;
} pt_variants;

struct pt_unit {
	CPUX86State *env;

	/* Architectural state */
	uint64_t ctl;
	uint64_t faults;	/* STATUS_ERROR and STATUS_STOPPED */
	uint64_t byte_count;
	uint64_t output_base;
	uint64_t output_mask_ptrs;
	uint64_t ranges[2 * NR_RANGES];	/* the first and the last address of each */
	bool filter_en;

	/* Packet bytes that have not reached memory */
	uint8_t held[HELD_BYTES];
	unsigned int nr_held;
	unsigned int overflow;	/* packets are lost for so many more branches */
	unsigned int nr_stops;
	unsigned int seed;

	/* Encoder */
	bool packet_en;
	bool psb_due;
	uint8_t exec_mode;
	uint64_t last_ip;
	uint64_t tnt;
	unsigned int nr_tnt;
	uint64_t deferred[MAX_DEFERRED_TIPS];
	unsigned int nr_deferred;
	uint64_t returns[RETURN_STACK_DEPTH];
	unsigned int return_top, nr_returns;

	/* Clocks */
	bool halted;
	uint64_t last_mtc;	/* crystal clock >> MTCFreq */
	uint64_t last_cyc;
	int64_t next_poll;	/* in poll_ticks() */
};

static inline bool pt_trigger_en(const struct pt_unit *pt)
{
	return (pt->ctl & CTL_TRACE_EN) && !pt->faults;
}

static inline bool pt_context_en(const struct pt_unit *pt)
{
	return pt->ctl & (pt->env->hflags & HF_CPL_MASK ? CTL_USER : CTL_OS);
}

/* Each CPU draws from a sequence of its own, which is the same in every run. */
static inline bool pt_one_in(struct pt_unit *pt, unsigned int n)
{
	return rand_r(&pt->seed) % n == 0;
}

/* lab-pt-regs.c */
struct pt_unit *pt_unit_of(CPUX86State *env);

/* lab-pt-packets.c */
void pt_trace_begin(struct pt_unit *pt);
void pt_trace_end(struct pt_unit *pt);

/* lab-pt-output.c */
void pt_output_check(struct pt_unit *pt);
void pt_output_overflow(struct pt_unit *pt);
void pt_output_packet(struct pt_unit *pt, const uint8_t *bytes, unsigned int size);
void pt_output_drain(struct pt_unit *pt);
void pt_output_end(struct pt_unit *pt);

#endif
