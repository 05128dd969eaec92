// SPDX-License-Identifier: GPL-2.0-or-later
/* Follows any Intel PT, by libipt's instruction decoder. This is the reference. */
#include <stdlib.h>

#include "decode/pt/libipt.h"
#include "decode/pt/path.h"

/* Each restart reads its segment again; after this many we wait for the next PSB. */
#define MAX_RESTARTS	32

struct decoder {
	struct cf_pt_path path;
	const struct cf_trace *trace;
	struct pt_insn_decoder *libipt;

	unsigned int landings;		/* how many are behind us */
	struct cf_pt_landing restart;
	enum cf_x86_mode mode;
	bool aborts;			/* the branch that is to come is a transaction's */
	bool after_pip;			/* the last instruction changed CR3 */

	/* Of the last instruction that libipt has asked for */
	struct cf_pt_insn insn;
	enum cf_x86_verdict verdict;

	/* While libipt reads a trace of our own making, the real one is as it was after the PIP. */
	bool makes_exit;
	struct cf_pt_position exit;
};

static struct cf_pt_position libipt_position(const struct decoder *d)
{
	uint64_t offset = 0, tsc;

	if (d->makes_exit)
		return d->exit;
	pt_insn_get_offset(d->libipt, &offset);
	return (struct cf_pt_position) {
		offset + d->restart.shift,
		pt_insn_time(d->libipt, &tsc, NULL, NULL) ? 0 : cf_pt_time(d->trace, tsc),
	};
}

/* An old libipt would misread a recent instruction, so it gets one that does the same. */
static void substitute_insn(const struct cf_pt_insn *insn, u8 *bytes)
{
	static const u8 opcodes[][2] = {
		[CF_BRANCH_NONE]		= { 0x66, 0x90 },
		[CF_BRANCH_INDIRECT_JUMP]	= { 0xff, 0xe0 },
		[CF_BRANCH_INDIRECT_CALL]	= { 0xff, 0xd0 },
		[CF_BRANCH_RETURN]		= { 0x3e, 0xc3 },
		[CF_BRANCH_SYSTEM_CALL]		= { 0x0f, 0x05 },
		[CF_BRANCH_SYSTEM_RETURN]	= { 0x48, 0xcf },
	};
	static const u8 write_cr3[] = { 0x0f, 0x22, 0xd8 };

	memset(bytes, 0x3e, insn->size);
	if (insn->flags & CF_INSN_WRITES_CR3)
		memcpy(bytes + insn->size - sizeof(write_cr3), write_cr3, sizeof(write_cr3));
	else
		memcpy(bytes + insn->size - 2, opcodes[insn->branch], 2);
}

/* It gets one instruction at a time, and so is refused if it takes that for a longer one. */
static int read_code(u8 *to, size_t size, const struct pt_asid *asid, uint64_t ip, void *context)
{
	struct decoder *d = context;
	u8 bytes[CF_X86_MAX_SIZE];

	d->verdict = cf_path_read_insn(&d->path, ip, d->mode, &d->insn, bytes);
	if (d->verdict)
		return -pte_nomap;
	/* It allows for SKL014 only if it is given the ranges, which move with their modules. */
	if (cf_path_branches_out(&d->path, &d->insn))
		substitute_insn(&(struct cf_pt_insn) {
			.size = d->insn.size, .branch = CF_BRANCH_SYSTEM_CALL,
		}, bytes);
	else if (d->insn.flags & CF_INSN_RECENT)
		substitute_insn(&d->insn, bytes);
	size = min_u64(size, d->insn.size);
	memcpy(to, bytes, size);
	return (int)size;
}

static int libipt_emit_gap(struct decoder *d, enum cf_gap gap, u64 address)
{
	return cf_path_emit_gap(&d->path, gap, address) ?: CF_PT_LOST;
}

static int on_enabled(struct decoder *d, u64 ip)
{
	struct cf_pt_landing restart = d->restart;

	d->restart.kind = CF_PT_ENTRY;
	if (restart.kind == CF_PT_INTERRUPT)
		return cf_path_emit_transfer(&d->path, CF_FLOW_INTERRUPT, restart.from, ip);
	if (restart.kind == CF_PT_ABORT)
		return cf_path_emit_transfer(&d->path, CF_FLOW_ABORT, restart.from, ip);
	if (restart.kind == CF_PT_OVERFLOW)
		return cf_path_emit_gap(&d->path, CF_GAP_OVERFLOW, 0);
	return cf_path_emit(&d->path, CF_FLOW_ENTER, ip);
}

static int libipt_run(struct decoder *d, struct cf_span bytes);

/*
 * libipt takes a TIP.PGD to belong to a MOV CR3 before it, as it would under a
 * CR3 filter. A PIP says otherwise: with page-table isolation the kernel's last
 * few instructions are still to come, and we decode them as a trace of their own.
 */
static int on_disabled(struct decoder *d, u64 time, u64 target)
{
	const struct cf_flow *block = cf_path_held(&d->path);
	struct pt_insn_decoder *libipt = d->libipt;
	u8 bytes[CF_PT_EXIT_SIZE];
	int result;

	/* A VM entry has a PIP too, but is a branch. */
	if (!d->after_pip || !block || block->branch) {
		cf_path_before_event(&d->path, d->makes_exit ? d->exit.time : time);
		return cf_path_emit_leave(&d->path, target);
	}

	cf_pt_exit_from(cf_block_end(block), bytes);
	d->makes_exit = true;
	result = libipt_run(d, (struct cf_span) { bytes, sizeof(bytes) });
	d->makes_exit = false;
	d->libipt = libipt;
	return result;
}

static int on_transaction(struct decoder *d, const struct pt_event *event)
{
	if (event->status_update || event->ip_suppressed)
		return 0;
	d->aborts = event->variant.tsx.aborted;
	if (!event->variant.tsx.speculative)
		return 0;
	cf_path_arrive(&d->path, event->variant.tsx.ip);
	return cf_path_emit(&d->path, CF_FLOW_TRANSACTION, event->variant.tsx.ip);
}

static enum cf_x86_mode mode_of(enum pt_exec_mode mode)
{
	if (mode == ptem_64bit)
		return CF_X86_64_BIT;
	return mode == ptem_32bit ? CF_X86_32_BIT : CF_X86_16_BIT;
}

static int on_event(struct decoder *d, const struct pt_event *event)
{
	bool lands = event->type == ptev_enabled || event->type == ptev_async_branch ||
		     (event->type == ptev_overflow && !event->ip_suppressed);
	bool is_flow = lands || event->type == ptev_async_disabled || event->type == ptev_overflow;
	u64 time = event->has_tsc ? cf_pt_time(d->trace, event->tsc) : 0;
	struct cf_pt_path *path = &d->path;
	bool aborts = d->aborts;

	/* Since version 2.1, libipt repeats at a PSB+ whether tracing is on. */
	if ((event->type == ptev_enabled || event->type == ptev_disabled) && event->status_update)
		return 0;
	d->aborts &= !is_flow;
	cf_path_before_event(path, is_flow ? time : 0);

	/* The overflow took the MODE.Exec, without which libipt cannot go on. A restart has one. */
	if (lands && event->type == ptev_overflow && d->mode == CF_X86_NO_MODE)
		return libipt_emit_gap(d, CF_GAP_OVERFLOW, 0);
	if (lands) {
		d->landings++;
		cf_path_land(path, libipt_position(d).offset);
	}

	switch (event->type) {
	case ptev_enabled:
		return on_enabled(d, event->variant.enabled.ip);
	case ptev_async_branch:
		return cf_path_emit_transfer(path, aborts ? CF_FLOW_ABORT : CF_FLOW_INTERRUPT,
					     event->variant.async_branch.from,
					     event->variant.async_branch.to);
	case ptev_tsx:
		return on_transaction(d, event);
	case ptev_disabled:
		return on_disabled(d, time, event->ip_suppressed ? 0 : event->variant.disabled.ip);
	case ptev_exec_mode:
		d->mode = mode_of(event->variant.exec_mode.mode);
		return 0;
	case ptev_paging:
		d->after_pip = true;
		d->exit = libipt_position(d);
		return event->variant.paging.non_root ? cf_path_emit_gap(path, CF_GAP_GUEST, 0) : 0;
	case ptev_async_disabled:
		return cf_path_emit_stop(path, event->variant.async_disabled.at,
					 event->ip_suppressed ? 0 :
					 event->variant.async_disabled.ip);
	case ptev_overflow:
		return cf_path_emit_gap(path, CF_GAP_OVERFLOW, 0);
	default:
		return 0;
	}
}

static bool is_as_we_read_it(const struct cf_pt_insn *insn, const struct pt_insn *found)
{
	return insn->ip == found->ip && insn->size == found->size &&
	       !insn->branch == (found->iclass == ptic_other || found->iclass == ptic_ptwrite);
}

static int on_insn(struct decoder *d, const struct pt_insn *found)
{
	u8 bytes[CF_X86_MAX_SIZE];
	struct cf_pt_insn insn = d->insn;

	/* It may have looked ahead, for an erratum. */
	if (insn.ip != found->ip)
		cf_path_read_insn(&d->path, found->ip, d->mode, &insn, bytes);
	if (!is_as_we_read_it(&insn, found))
		return cf_path_desync(&d->path, CF_GAP_UNKNOWN_INSN);
	d->after_pip = false;
	return cf_path_add_insn(&d->path, &insn, insn.branch ? libipt_position(d) : d->exit);
}

static bool is_at(const struct decoder *d, enum cf_packet_kind kind)
{
	const struct pt_config *config = pt_insn_get_config(d->libipt);
	struct cf_span bytes = { config->begin, config->end - config->begin };
	uint64_t offset;

	return !pt_insn_get_offset(d->libipt, &offset) && offset < bytes.size &&
	       cf_packet_at(&d->trace->cpu->desc, bytes, offset).kind == kind;
}

static int on_error(struct decoder *d, int status, const struct pt_insn *insn)
{
	enum cf_branch branch = d->insn.branch;
	struct cf_pt_path *path = &d->path;

	if (status == -pte_bad_insn)
		return cf_path_desync(path, CF_GAP_UNKNOWN_INSN);
	if (status == -pte_nomap)
		return cf_path_lacks_insn(path, insn->ip, d->verdict);

	/* The TNT got out, but not a TIP that was deferred. */
	if ((branch == CF_BRANCH_INDIRECT_JUMP || branch == CF_BRANCH_INDIRECT_CALL) &&
	    is_at(d, CF_PACKET_OVERFLOW))
		return libipt_emit_gap(d, CF_GAP_OVERFLOW, 0);

	switch (pt_errcode(status)) {
	case pte_nomem:
		return cf_no_memory();
	case pte_bad_opc:
	case pte_bad_packet:
	case pte_bad_context:
	case pte_nosync:
		return cf_path_desync(path, CF_GAP_BAD_PACKET);
	case pte_eos:
		if (path->segment->next.has_ip)
			return cf_path_desync(path, CF_GAP_CODE_MISMATCH);
		/* The trace breaks off in the packets of an event, which may have come at once. */
		path->flows.count = path->count_at_branch;
		return cf_path_emit_gap(path, path->segment->next.why_no_ip, 0);
	default:
		return cf_path_desync(path, CF_GAP_CODE_MISMATCH);
	}
}

static int libipt_follow(struct decoder *d)
{
	const struct cf_pt_header *next = &d->path.segment->next;
	int status = pt_insn_sync_set(d->libipt, 0), result = 0;
	struct pt_event event;
	struct pt_insn insn = {};

	/* A PSB+ with nothing in it or after it */
	if (status == -pte_eos)
		return 0;

	if (!d->makes_exit)
		cf_path_look_ahead(&d->path, libipt_position(d).offset);
	while (!result && status >= 0) {
		bool consumed = status & pts_eos;

		if (status & pts_event_pending) {
			bool was_in_header = is_at(d, CF_PACKET_SYNC_END);

			status = pt_insn_event(d->libipt, &event, sizeof(event));
			if (status >= 0)
				result = on_event(d, &event);
			if (status >= 0 && was_in_header)
				cf_path_look_ahead(&d->path, libipt_position(d).offset);
			continue;
		}
		if (status & pts_ip_suppressed)
			return consumed ? 0 : cf_path_desync(&d->path, CF_GAP_BAD_PACKET);

		status = pt_insn_next(d->libipt, &insn, sizeof(insn));
		cf_path_arrive(&d->path, insn.ip);

		/* Beyond the last packet, only the next PSB+ can say how far the CPU went. */
		if (consumed && !next->has_ip)
			return cf_path_emit_gap(&d->path, next->why_no_ip, 0);
		if (consumed && insn.ip == next->ip) {
			cf_path_confirm_at(&d->path, insn.ip);
			return 0;
		}
		if (status >= 0)
			result = on_insn(d, &insn);
	}
	return result ?: on_error(d, status, &insn);
}

static int libipt_run(struct decoder *d, struct cf_span bytes)
{
	struct pt_config config;
	int result;

	cf_pt_config(d->trace, bytes, &config);
	d->libipt = pt_insn_alloc_decoder(&config);
	if (!d->libipt)
		return cf_no_memory();

	pt_image_set_callback(pt_insn_get_image(d->libipt), read_code, d);
	result = libipt_follow(d);
	pt_insn_free_decoder(d->libipt);
	return result;
}

/* After a gap we pick up at the next interrupt, which may be the very fault. */
static int run_with_restarts(struct decoder *d, struct cf_span segment)
{
	struct cf_bytes restarted = {};
	int result = libipt_run(d, segment);

	for (int i = 0; result == CF_PT_LOST && i < MAX_RESTARTS; i++) {
		result = cf_pt_restart(d->trace, segment, d->landings, &restarted, &d->restart);
		if (result > 0)
			result = libipt_run(d,
					    (struct cf_span) { restarted.data, restarted.count });
	}
	free(restarted.data);
	return result == CF_PT_LOST ? 0 : result;
}

int cf_pt_follow_libipt(const struct cf_pt_segment *segment, cf_flows_sink *sink, void *context)
{
	const struct cf_trace *trace = segment->trace;
	struct decoder d = { .trace = trace, .mode = CF_X86_NO_MODE };
	int result;

	cf_path_begin(&d.path, segment, sink, context);
	result = cf_timeline_read(&d.path.timeline, trace, segment->sync);

	/* libipt makes no event of a PIP in a PSB+ that has no FUP. */
	if (!result && cf_pt_read_header(trace, segment->sync).why_no_ip == CF_GAP_GUEST)
		result = cf_path_emit_gap(&d.path, CF_GAP_GUEST, 0);
	return cf_path_end(&d.path, result ?: run_with_restarts(&d, segment->bytes));
}
