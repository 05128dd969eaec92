// SPDX-License-Identifier: GPL-2.0-or-later
/* The Intel PT model's packet encoder. */
#include "qemu/osdep.h"
#include "qemu/timer.h"
#include "cpu.h"
#include "exec/helper-proto.h"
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
#define OP_PSB_HALF	0x8202820282028202ULL

#define SHORT_TNT_BITS	6
#define MODE_UNSAID	0xff

static void put(struct pt_unit *pt, uint64_t value, unsigned int bytes)
{
	for (; bytes; bytes--, value >>= 8)
		pt_output_byte(pt, value);
}

static uint64_t read_tsc(struct pt_unit *pt)
{
	return cpu_get_tsc(pt->env) + pt->env->tsc_offset;
}

/* The modelled core runs at the TSC's rate, so a cycle is a TSC tick. */
static void put_cyc_at(struct pt_unit *pt, uint64_t tsc)
{
	unsigned int threshold = CTL_CYC_THRESH(pt->ctl);
	int64_t cycles = tsc - pt->last_cyc;

	if (!(pt->ctl & CTL_CYC_EN) || cycles < (threshold ? 1 << (threshold - 1) : 1))
		return;

	pt->last_cyc = tsc;
	put(pt, (cycles & 0x1f) << 3 | (cycles > 0x1f) << 2 | 3, 1);
	for (cycles >>= 5; cycles; cycles >>= 7)
		put(pt, (cycles & 0x7f) << 1 | (cycles > 0x7f), 1);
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

static void flush_tnt(struct pt_unit *pt)
{
	if (!pt->nr_tnt)
		return;

	put_cyc(pt);
	put(pt, (BIT(pt->nr_tnt) | pt->tnt) << 1, 1);
	pt->tnt = 0;
	pt->nr_tnt = 0;
}

static void put_tnt_bit(struct pt_unit *pt, bool taken)
{
	pt->tnt = pt->tnt << 1 | taken;
	if (++pt->nr_tnt == SHORT_TNT_BITS)
		flush_tnt(pt);
}

static void put_ip(struct pt_unit *pt, uint8_t opcode, uint64_t ip)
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

	flush_tnt(pt);
	if (opcode != OP_FUP)
		put_cyc(pt);
	put(pt, form << 5 | opcode, 1);
	put(pt, ip, bytes);
	pt->last_ip = ip;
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
	put(pt, OP_MODE, 1);
	put(pt, pt->exec_mode, 1);
}

static void put_pip(struct pt_unit *pt)
{
	if (!(pt->ctl & CTL_OS) || !pt_context_en(pt))
		return;

	flush_tnt(pt);
	put(pt, OP_PIP, 2);
	put(pt, pt->env->cr[3] >> 5 << 1, 6);
}

static void put_mtcs_until(struct pt_unit *pt, uint64_t tsc)
{
	if (!(pt->ctl & CTL_MTC_EN))
		return;

	while (mtc_time(pt, pt->last_mtc + 1) <= tsc) {
		flush_tnt(pt);
		put_cyc_at(pt, mtc_time(pt, ++pt->last_mtc));
		put(pt, OP_MTC, 1);
		put(pt, pt->last_mtc, 1);
	}
	pt->next_poll = cpu_get_host_ticks() + (mtc_time(pt, pt->last_mtc + 1) - tsc);
}

/* The packets that let a decoder set its clock. */
static void put_clocks(struct pt_unit *pt, uint64_t tsc)
{
	uint64_t crystal = tsc / TSC_PER_CRYSTAL_TICK;

	flush_tnt(pt);
	if (pt->ctl & CTL_TSC_EN) {
		put(pt, OP_TSC, 1);
		put(pt, tsc, 7);
	}
	if ((pt->ctl & CTL_TSC_EN) && (pt->ctl & CTL_MTC_EN)) {
		put(pt, OP_TMA, 2);
		put(pt, crystal & 0xffff, 3);
		put(pt, tsc % TSC_PER_CRYSTAL_TICK, 2);
	}
	put(pt, OP_CBR, 2);
	put(pt, CORE_BUS_RATIO, 2);

	pt->last_mtc = crystal >> CTL_MTC_FREQ(pt->ctl);
	pt->last_cyc = tsc;
}

/* Catches up with the clock. It stands still in HLT, and is set again after. */
static void poll_clock(struct pt_unit *pt)
{
	if (pt->halted) {
		pt->halted = false;
		put_clocks(pt, read_tsc(pt));
	} else if ((pt->ctl & CTL_MTC_EN) && cpu_get_host_ticks() >= pt->next_poll) {
		put_mtcs_until(pt, read_tsc(pt));
	}
}

static void put_psb(struct pt_unit *pt, uint64_t tsc, bool with_ip, uint64_t ip)
{
	flush_tnt(pt);
	pt->psb_due = false;
	pt->byte_count = 0;
	pt->last_ip = 0;
	pt->exec_mode = MODE_UNSAID;
	pt->nr_returns = 0;

	put(pt, OP_PSB_HALF, 8);
	put(pt, OP_PSB_HALF, 8);
	if (with_ip) {
		put_mode(pt);
		put_ip(pt, OP_FUP, ip);
	}
	put_pip(pt);
	put_clocks(pt, tsc);
	put(pt, OP_PSBEND, 2);
}

static void poll_psb(struct pt_unit *pt, uint64_t next_ip)
{
	uint64_t tsc;

	if (!pt->psb_due)
		return;

	tsc = read_tsc(pt);
	put_mtcs_until(pt, tsc);
	put_psb(pt, tsc, pt->packet_en, next_ip);
}

static bool wants_packets(struct pt_unit *pt)
{
	return (pt->ctl & CTL_BRANCH_EN) && pt_context_en(pt);
}

static void put_pgd(struct pt_unit *pt)
{
	flush_tnt(pt);
	put_cyc(pt);
	put(pt, OP_TIP_PGD, 1);
	pt->packet_en = false;
}

/* A transfer that may have changed the privilege level or the mode. */
static void put_far(struct pt_unit *pt, uint64_t to)
{
	if (wants_packets(pt)) {
		if (exec_mode(pt) != pt->exec_mode)
			put_mode(pt);
		put_ip(pt, pt->packet_en ? OP_TIP : OP_TIP_PGE, to);
		pt->packet_en = true;
	} else if (pt->packet_en) {
		put_pgd(pt);
	}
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
		put_ip(pt, OP_TIP, to);
		break;
	case LAB_PT_INDIRECT_JUMP:
		put_ip(pt, OP_TIP, to);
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

	if (!pt_trigger_en(pt))
		return;

	poll_clock(pt);
	if (class == LAB_PT_FAR || (class == LAB_PT_WRMSR && !pt->packet_en))
		put_far(pt, to);
	else if (pt->packet_en)
		put_near(pt, class, env->lab_pt_ip + len, to);
	poll_psb(pt, to);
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
	poll_psb(pt, env->eip);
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
	pt->halted = false;
	pt->nr_tnt = 0;
	pt->tnt = 0;
	pt->nr_returns = 0;
	pt->next_poll = 0;
	pt->exec_mode = MODE_UNSAID;
	if (pt->byte_count)
		put_clocks(pt, read_tsc(pt));
	else
		put_psb(pt, read_tsc(pt), wants_packets(pt), pt->env->eip);

	/* Skylake's traces have the whole IP in that TIP.PGE, whatever came before. */
	pt->last_ip = 0;
}

void pt_trace_end(struct pt_unit *pt)
{
	if (!pt_trigger_en(pt))
		return;

	poll_clock(pt);
	if (pt->packet_en) {
		put_ip(pt, OP_FUP, pt->env->eip);
		put_pgd(pt);
	}
}
