// SPDX-License-Identifier: GPL-2.0-or-later
/* The Intel PT model's packet encoder. */
#include "qemu/osdep.h"
#include "qemu/timer.h"
#include "cpu.h"
#include "exec/helper-proto.h"
#include "sysemu/cpu-timers.h"
#include "lab-pt.h"
#include "lab-pt-unit.h"

/* Opcodes, first byte lowest */
#define OP_TIP_PGD	0x01
#define OP_TIP		0x0d
#define OP_TIP_PGE	0x11
#define OP_TSC		0x19
#define OP_FUP		0x1d
#define OP_MTC		0x59
#define OP_MODE		0x99
#define OP_CBR		0x0302
#define OP_PSBEND	0x2302
#define OP_PIP		0x4302
#define OP_TMA		0x7302
#define OP_PSB		0x8202
#define OP_STOP		0x8302
#define OP_LONG_TNT	0xa302
#define OP_VMCS		0xc802
#define OP_OVF		0xf302

#define SHORT_TNT_BITS	6
#define LONG_TNT_BITS	47
#define MODE_TSX	0x20
#define MODE_UNSAID	0xff

/* Skylake's traces lack about one MTC in so many. */
#define MTC_DROP_ODDS	200

#define BRANCHES_PER_SMI	5000
#define VMCS_PAGE		0x12345

static void put(struct pt_unit *pt, uint16_t opcode, uint64_t payload, unsigned int payload_size)
{
	unsigned int opcode_size = opcode >> 8 ? 2 : 1;
	uint8_t bytes[2 + sizeof(payload)];

	stw_le_p(bytes, opcode);
	stq_le_p(bytes + opcode_size, payload);
	pt_output_packet(pt, bytes, opcode_size + payload_size);
}

static uint64_t read_tsc(struct pt_unit *pt)
{
	return cpu_get_tsc(pt->env) + pt->env->tsc_offset;
}

/* Runs at the TSC's rate. Where that is the host's, this takes no lock. */
static int64_t poll_ticks(struct pt_unit *pt)
{
	return icount_enabled() ? read_tsc(pt) : cpu_get_host_ticks();
}

/* The modelled core runs at the TSC's rate, so a cycle is a TSC tick. */
static void put_cyc_at(struct pt_unit *pt, uint64_t tsc)
{
	unsigned int threshold = CTL_CYC_THRESH(pt->ctl);
	int64_t cycles = tsc - pt->last_cyc;
	uint8_t bytes[10], *end = bytes;

	/* The counter runs on through an overflow. */
	if (!(pt->ctl & CTL_CYC_EN) || pt->overflow ||
	    cycles < (threshold ? 1 << (threshold - 1) : 1))
		return;

	pt->last_cyc = tsc;
	*end++ = (cycles & 0x1f) << 3 | (cycles > 0x1f) << 2 | 3;
	for (cycles >>= 5; cycles; cycles >>= 7)
		*end++ = (cycles & 0x7f) << 1 | (cycles > 0x7f);
	pt_output_packet(pt, bytes, end - bytes);
}

static uint64_t mtc_time(struct pt_unit *pt, uint64_t mtc)
{
	return (mtc << CTL_MTC_FREQ(pt->ctl)) * TSC_PER_CRYSTAL_TICK;
}

static void put_cyc(struct pt_unit *pt)
{
	uint64_t tsc;

	if (!(pt->ctl & CTL_CYC_EN))
		return;

	/* The clock runs while we encode: do not count past an MTC still to come. */
	tsc = read_tsc(pt);
	if (pt->ctl & CTL_MTC_EN)
		tsc = MIN(tsc, mtc_time(pt, pt->last_mtc + 1));
	put_cyc_at(pt, tsc);
}

static void encode_ip(struct pt_unit *pt, uint8_t opcode, uint64_t ip)
{
	uint64_t changed = ip ^ pt->last_ip;
	unsigned int form, bytes;

	if (!(changed >> 16)) {
		form = 1;
		bytes = 2;
	} else if (!(changed >> 32)) {
		form = 2;
		bytes = 4;
	} else if (ip == sextract64(ip, 0, 48)) {
		form = 3;
		bytes = 6;
	} else {
		form = 6;
		bytes = 8;
	}

	put(pt, form << 5 | opcode, ip, bytes);
	pt->last_ip = ip;
}

/* The TIPs that were deferred follow the TNT that they waited for. */
static void flush_tnt(struct pt_unit *pt)
{
	if (!pt->nr_tnt)
		return;

	put_cyc(pt);
	if (pt->nr_tnt > SHORT_TNT_BITS)
		put(pt, OP_LONG_TNT, BIT_ULL(pt->nr_tnt) | pt->tnt, 6);
	else
		put(pt, (BIT(pt->nr_tnt) | pt->tnt) << 1, 0, 0);
	for (unsigned int i = 0; i < pt->nr_deferred; i++)
		encode_ip(pt, OP_TIP, pt->deferred[i]);
	pt->tnt = 0;
	pt->nr_tnt = 0;
	pt->nr_deferred = 0;
}

static void put_tnt_bit(struct pt_unit *pt, bool taken)
{
	pt->tnt = pt->tnt << 1 | taken;
	if (++pt->nr_tnt == (pt_variants.long_tnt ? LONG_TNT_BITS : SHORT_TNT_BITS))
		flush_tnt(pt);
}

static void put_ip(struct pt_unit *pt, uint8_t opcode, uint64_t ip)
{
	flush_tnt(pt);
	if (opcode != OP_FUP)
		put_cyc(pt);
	encode_ip(pt, opcode, ip);
}

/* A TIP may wait for the TNT to fill. A return's may not: it would seem compressed. */
static void put_indirect(struct pt_unit *pt, uint64_t ip)
{
	if (pt_variants.deferred_tips && pt->nr_tnt && pt->nr_deferred < MAX_DEFERRED_TIPS &&
	    !pt_one_in(pt, 16))
		pt->deferred[pt->nr_deferred++] = ip;
	else
		put_ip(pt, OP_TIP, ip);
}

static uint8_t exec_mode(struct pt_unit *pt)
{
	if (pt->env->hflags & HF_CS64_MASK)
		return 1;
	return pt->env->hflags & HF_CS32_MASK ? 2 : 0;
}

static void put_mode(struct pt_unit *pt)
{
	flush_tnt(pt);
	pt->exec_mode = exec_mode(pt);
	put(pt, OP_MODE, pt->exec_mode, 1);
}

static void put_pip(struct pt_unit *pt)
{
	if (!(pt->ctl & CTL_OS) || !pt_context_en(pt))
		return;

	flush_tnt(pt);
	put(pt, OP_PIP, pt->env->cr[3] >> 5 << 1, 6);
}

static void put_mtcs_until(struct pt_unit *pt, uint64_t tsc)
{
	if (!(pt->ctl & CTL_MTC_EN))
		return;

	while (mtc_time(pt, pt->last_mtc + 1) <= tsc) {
		if (!pt_variants.loose_timing)
			flush_tnt(pt);
		pt->last_mtc++;
		if (pt_variants.loose_timing && pt_one_in(pt, MTC_DROP_ODDS))
			continue;
		put_cyc_at(pt, mtc_time(pt, pt->last_mtc));
		put(pt, OP_MTC, pt->last_mtc, 1);
	}
	pt->next_poll = poll_ticks(pt) + (mtc_time(pt, pt->last_mtc + 1) - tsc);
}

/* The packets that let a decoder set its clock. */
static void put_clocks(struct pt_unit *pt, uint64_t tsc)
{
	uint64_t crystal = tsc / TSC_PER_CRYSTAL_TICK;

	flush_tnt(pt);
	if (pt_variants.loose_timing)
		put_cyc_at(pt, tsc);
	if (pt->ctl & CTL_TSC_EN)
		put(pt, OP_TSC, tsc, 7);
	if ((pt->ctl & CTL_TSC_EN) && (pt->ctl & CTL_MTC_EN))
		put(pt, OP_TMA, (crystal & 0xffff) | tsc % TSC_PER_CRYSTAL_TICK << 24, 5);
	put(pt, OP_CBR, CORE_BUS_RATIO, 2);

	pt->last_mtc = crystal >> CTL_MTC_FREQ(pt->ctl);
	pt->last_cyc = tsc;
}

/* Catches up with the clock. It stands still in HLT, and is set again after. */
static void poll_clock(struct pt_unit *pt)
{
	if (pt->halted) {
		pt->halted = false;
		put_clocks(pt, read_tsc(pt));
	} else if ((pt->ctl & CTL_MTC_EN) && poll_ticks(pt) >= pt->next_poll) {
		put_mtcs_until(pt, read_tsc(pt));
	}
}

static void put_psb(struct pt_unit *pt, uint64_t tsc, bool with_ip, uint64_t ip, bool is_periodic)
{
	uint16_t psb[8];

	flush_tnt(pt);
	pt->psb_due = false;
	pt->byte_count = 0;
	pt->last_ip = 0;
	pt->exec_mode = MODE_UNSAID;
	pt->nr_returns = 0;

	for (int i = 0; i < ARRAY_SIZE(psb); i++)
		psb[i] = cpu_to_le16(OP_PSB);
	pt_output_packet(pt, (uint8_t *)psb, sizeof(psb));
	if (pt_variants.loose_timing && with_ip)
		put(pt, OP_MODE, MODE_TSX, 1);
	if (with_ip) {
		put_mode(pt);
		put_ip(pt, OP_FUP, ip);
	}
	put_pip(pt);
	if (pt_variants.vmx_root)
		put(pt, OP_VMCS, VMCS_PAGE, 5);

	/* A PSB+ is many bytes at once, and so a likely place. */
	if (pt_variants.overflow && pt_one_in(pt, 16))
		pt_output_overflow(pt);
	if (pt_variants.loose_timing && is_periodic)
		put_mtcs_until(pt, tsc);
	put_clocks(pt, tsc);
	put(pt, OP_PSBEND, 0, 0);
}

/* All that the encoder remembered is lost with the packets. */
static void end_overflow(struct pt_unit *pt)
{
	pt->overflow = 0;
	pt->tnt = 0;
	pt->nr_tnt = 0;
	pt->nr_deferred = 0;
	pt->nr_returns = 0;
	pt->last_ip = 0;

	/* There is room for both, even if the CYC fills the buffer again. */
	put_cyc(pt);
	pt->overflow = 0;
	put(pt, OP_OVF, 0, 0);
}

/* What is sent between two instructions */
static void poll_boundary(struct pt_unit *pt, uint64_t next_ip)
{
	uint64_t tsc;

	if (pt->overflow && !--pt->overflow) {
		end_overflow(pt);
		if (pt->packet_en)
			put_ip(pt, OP_FUP, next_ip);
	}
	if (!pt->psb_due || pt->overflow)
		return;

	tsc = read_tsc(pt);
	if (!pt_variants.loose_timing)
		put_mtcs_until(pt, tsc);
	put_psb(pt, tsc, pt->packet_en, next_ip, true);
}

/* Whether a range of that kind has the address, or else @if_none if there is no such range */
static bool is_in_range(const struct pt_unit *pt, unsigned int kind, uint64_t ip, bool if_none)
{
	for (int n = 0; n < NR_RANGES; n++) {
		if (CTL_ADDR_CFG(pt->ctl, n) != kind)
			continue;
		if (ip >= pt->ranges[2 * n] && ip <= pt->ranges[2 * n + 1])
			return true;
		if_none = false;
	}
	return if_none;
}

static bool passes_filter(const struct pt_unit *pt, uint64_t ip)
{
	return is_in_range(pt, ADDR_CFG_FILTER, ip, true);
}

static bool wants_packets(struct pt_unit *pt)
{
	return (pt->ctl & CTL_BRANCH_EN) && pt_context_en(pt) && pt->filter_en;
}

static void put_pgd(struct pt_unit *pt)
{
	flush_tnt(pt);
	put_cyc(pt);
	put(pt, OP_TIP_PGD, 0, 0);
	pt->packet_en = false;
}

/* A transfer that may have changed the privilege level, the mode or FilterEn */
static void put_far(struct pt_unit *pt, uint64_t to)
{
	pt->filter_en = passes_filter(pt, to);
	if (wants_packets(pt)) {
		if (exec_mode(pt) != pt->exec_mode)
			put_mode(pt);
		put_ip(pt, pt->packet_en ? OP_TIP : OP_TIP_PGE, to);
		pt->packet_en = true;
	} else if (pt->packet_en && pt_context_en(pt)) {
		put_ip(pt, OP_TIP_PGD, to);
		pt->packet_en = false;
	} else if (pt->packet_en) {
		put_pgd(pt);
	}
}

/* A near branch into the filter's ranges or out of them has no TNT bit and no TIP. */
static void put_crossing(struct pt_unit *pt, enum lab_pt_class class, uint64_t to)
{
	if (pt_variants.skl014 && pt->packet_en && (class == LAB_PT_CALL || class == LAB_PT_JUMP))
		put_pgd(pt);
	put_far(pt, to);
	pt->nr_returns = 0;
}

static void stop_if_in_range(struct pt_unit *pt, uint64_t ip)
{
	if (!pt_context_en(pt) || !is_in_range(pt, ADDR_CFG_STOP, ip, false))
		return;
	if (pt->packet_en)
		put_pgd(pt);
	put(pt, OP_STOP, 0, 0);
	pt_output_drain(pt);
	pt->faults |= STATUS_STOPPED;
}

/* An SMI clears TraceEn, and RSM sets it again. The firmware between them takes no time. */
static void put_smi(struct pt_unit *pt, uint64_t ip)
{
	put_ip(pt, OP_FUP, ip);
	put_pgd(pt);
	put_mtcs_until(pt, read_tsc(pt));
	put_clocks(pt, read_tsc(pt));
	pt->exec_mode = MODE_UNSAID;
	pt->nr_returns = 0;
	put_far(pt, ip);
}

static void push_return(struct pt_unit *pt, uint64_t ip)
{
	pt->returns[++pt->return_top % RETURN_STACK_DEPTH] = ip;
	pt->nr_returns = MIN(pt->nr_returns + 1, RETURN_STACK_DEPTH);
}

static bool pop_return_matches(struct pt_unit *pt, uint64_t ip)
{
	if (!pt->nr_returns)
		return false;

	pt->nr_returns--;
	return pt->returns[pt->return_top-- % RETURN_STACK_DEPTH] == ip;
}

static void put_near(struct pt_unit *pt, enum lab_pt_class class, uint64_t next, uint64_t to)
{
	switch (class) {
	case LAB_PT_TAKEN:
	case LAB_PT_NOT_TAKEN:
		put_tnt_bit(pt, class == LAB_PT_TAKEN);
		break;
	case LAB_PT_CALL:
		/* A call of the next instruction only reads the IP. */
		if (to != next)
			push_return(pt, next);
		break;
	case LAB_PT_INDIRECT_CALL:
		push_return(pt, next);
		put_indirect(pt, to);
		break;
	case LAB_PT_INDIRECT_JUMP:
		put_indirect(pt, to);
		break;
	case LAB_PT_RETURN:
		if (pop_return_matches(pt, to) && !(pt->ctl & CTL_DIS_RETC))
			put_tnt_bit(pt, true);
		else
			put_ip(pt, OP_TIP, to);
		break;
	default:
		break;
	}
}

/* The instruction of @len bytes at env->lab_pt_ip has completed, and leads to @to. */
void helper_lab_pt_branch(CPUX86State *env, uint32_t class, uint32_t len, target_ulong to)
{
	struct pt_unit *pt = pt_unit_of(env);
	/* Only the targets of branches are compared with the ranges. */
	bool is_compared = pt->ctl >> 32 && class != LAB_PT_NOT_TAKEN && class != LAB_PT_WRMSR;

	if (!pt_trigger_en(pt))
		return;

	poll_clock(pt);
	if (class == LAB_PT_FAR || (class == LAB_PT_WRMSR && !pt->packet_en))
		put_far(pt, to);
	else if (is_compared && passes_filter(pt, to) != pt->filter_en)
		put_crossing(pt, class, to);
	else if (pt->packet_en)
		put_near(pt, class, env->lab_pt_ip + len, to);
	poll_boundary(pt, to);
	if (is_compared)
		stop_if_in_range(pt, to);
	if (pt_variants.smi && pt->packet_en && pt_one_in(pt, BRANCHES_PER_SMI))
		put_smi(pt, to);
}

void helper_lab_pt_halt(CPUX86State *env)
{
	struct pt_unit *pt = pt_unit_of(env);

	if (!pt_trigger_en(pt))
		return;

	poll_clock(pt);
	pt->halted = true;
}

/* An interrupt or exception, taken with @from still to execute, has been delivered. */
void lab_pt_interrupt(CPUX86State *env, uint64_t from)
{
	struct pt_unit *pt = pt_unit_of(env);

	if (!pt_trigger_en(pt))
		return;

	poll_clock(pt);
	if (pt->packet_en)
		put_ip(pt, OP_FUP, from);
	put_far(pt, env->eip);
	poll_boundary(pt, env->eip);
}

void lab_pt_cr3_written(CPUX86State *env)
{
	struct pt_unit *pt = pt_unit_of(env);

	if (pt_trigger_en(pt))
		put_pip(pt);
}

/*
 * TraceEn is being set; TIP.PGE follows once the WRMSR has completed. Like
 * Skylake (erratum SKD024), we put a FUP in this PSB+ although PacketEn is clear.
 */
void pt_trace_begin(struct pt_unit *pt)
{
	if (!pt_trigger_en(pt))
		return;

	pt->packet_en = false;
	pt->filter_en = passes_filter(pt, pt->env->eip);
	pt->halted = false;
	pt->nr_tnt = 0;
	pt->tnt = 0;
	pt->nr_returns = 0;
	pt->next_poll = 0;
	pt->exec_mode = MODE_UNSAID;
	pt->last_cyc = read_tsc(pt);
	if (pt->byte_count && !pt_variants.single_topa)
		put_clocks(pt, read_tsc(pt));
	else
		put_psb(pt, read_tsc(pt), wants_packets(pt), pt->env->eip, false);

	/* Skylake's traces have the whole IP in that TIP.PGE, whatever came before. */
	pt->last_ip = 0;
}

void pt_trace_end(struct pt_unit *pt)
{
	if (!pt_trigger_en(pt))
		return;

	poll_clock(pt);
	if (pt_variants.overflow && pt->nr_stops++ % 2)
		pt_output_overflow(pt);
	if (pt->packet_en) {
		put_ip(pt, OP_FUP, pt->env->eip);
		put_pgd(pt);
	}
	while (pt->overflow)
		end_overflow(pt);
}
