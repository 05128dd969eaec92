// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * OpenCSD's decoder trusts its code: it passes over atoms that fit no branch,
 * and keeps to itself the addresses that would show it wrong. So we watch the
 * packets too, each of which it gives us before the ranges that come of it.
 */
#include "code/a64.h"
#include "decode/etm/events.h"
#include "decode/etm/opencsd.h"
#include "flow/returns.h"
#include "packet/etm-addresses.h"

/* An exception whose address implies that of the branch before it */
#define ADDRESS_IS_TARGET	2

/* Older versions have no name for it, and take it for a bad one. */
#define PACKET_INSTRUMENTATION	0x09

#define CBZ_W0			0x34000000
#define N_ATOM			0xf6

struct reader {
	const struct cf_trace *trace;
	cf_etm_sink *sink;
	void *context;
	struct cf_span bytes;
	int result;
	bool ended;
	cf_etm_code *code;	/* NULL if it does not follow the code */
	u64 code_left;
	size_t start;		/* of the last packet */
	size_t offset;		/* after the last that is fit to decode */

	enum { OUTSIDE, AWAITS_ADDRESS, INSIDE } exception;
	u32 exception_type;
	bool exception_at_target;
	u64 time;

	struct cf_returns returns;
	bool after_indirect;
	u64 link;		/* of that branch, if it is a call */
};

static void emit_event(struct reader *reader, struct cf_etm_event event)
{
	event.start = reader->start;
	event.offset = reader->offset;
	if (!reader->ended)
		reader->result = reader->sink(reader->context, &event);
	reader->ended |= reader->result || event.kind == CF_ETM_END;
}

static void emit_end(struct reader *reader, enum cf_gap gap)
{
	emit_event(reader, (struct cf_etm_event) { CF_ETM_END, .gap = gap });
}

static void emit_exception(struct reader *reader, u64 address)
{
	emit_event(reader, (struct cf_etm_event) {
		CF_ETM_EXCEPTION, .address = address, .count = reader->exception_type,
	});
}

static void on_address(struct reader *reader, u64 address)
{
	if (reader->exception == OUTSIDE || reader->exception_at_target)
		emit_event(reader, (struct cf_etm_event) { CF_ETM_ADDRESS, .address = address });
	if (reader->exception == OUTSIDE)
		return;

	reader->exception = INSIDE;
}

static bool is_address(const ocsd_etmv4_i_pkt *packet)
{
	return (packet->type >= ETM4_PKT_I_ADDR_CTXT_L_32IS0 &&
		packet->type <= ETM4_PKT_I_ADDR_CTXT_L_64IS1) ||
	       (packet->type >= ETM4_PKT_I_ADDR_MATCH && packet->type <= ETM4_PKT_I_ADDR_L_64IS1);
}

static void on_time(struct reader *reader, const ocsd_etmv4_i_pkt *packet)
{
	const struct cpuflight_cpu *cpu = &reader->trace->cpu->desc;
	bool is_marker = packet->type == ETE_PKT_I_TS_MARKER;
	struct cf_etm_event event = { CF_ETM_TIME };

	if (!is_marker)
		reader->time = packet->ts.timestamp;
	event.time = reader->time;
	if (is_marker == cf_etm_has_markers(cpu) &&
	    (!is_marker ||
	     cf_etm_find_marked_time(cpu, reader->bytes, reader->offset, &event.time)))
		emit_event(reader, event);
}

static void on_packet(const void *context, ocsd_datapath_op_t op, ocsd_trc_index_t index,
		      const void *data, uint32_t size, const uint8_t *bytes)
{
	struct reader *reader = (struct reader *)context;
	const ocsd_etmv4_i_pkt *packet = data;

	if (op != OCSD_OP_DATA || reader->ended)
		return;
	reader->start = index;
	reader->offset = index + size;
	reader->code_left = CF_ETM_MAX_INSNS * CF_A64_SIZE;
	if (reader->exception == INSIDE)
		reader->exception = OUTSIDE;
	if (is_address(packet)) {
		on_address(reader, packet->v_addr.val);
		return;
	}

	if (reader->exception == AWAITS_ADDRESS && packet->type != ETM4_PKT_I_INCOMPLETE_EOT &&
	    packet->type != ETM4_PKT_I_CTXT)
		emit_end(reader, CF_GAP_BAD_PACKET);

	switch ((int)packet->type) {
	case ETM4_PKT_I_ATOM_F6 ... ETM4_PKT_I_ATOM_F3:
		emit_event(reader,
			   (struct cf_etm_event) { CF_ETM_ATOMS, .count = packet->atom.num });
		break;
	case ETM4_PKT_I_EXCEPT:
		reader->exception = AWAITS_ADDRESS;
		reader->exception_type = packet->exception_info.exceptionType;
		reader->exception_at_target =
			packet->exception_info.addr_interp == ADDRESS_IS_TARGET;
		break;
	case ETE_PKT_I_SRC_ADDR_MATCH ... ETE_PKT_I_SRC_ADDR_L_64IS1:
		emit_event(reader, (struct cf_etm_event) { CF_ETM_ATOMS, .count = 1 });
		break;
	case ETM4_PKT_I_TIMESTAMP:
	case ETE_PKT_I_TS_MARKER:
		on_time(reader, packet);
		break;
	case ETM4_PKT_I_TRACE_ON:
		emit_event(reader, (struct cf_etm_event) { CF_ETM_TRACE_ON });
		break;
	case ETM4_PKT_I_OVERFLOW:
		emit_end(reader, CF_GAP_OVERFLOW);
		break;
	case ETM4_PKT_I_DISCARD:
	case ETM4_PKT_I_INCOMPLETE_EOT:
		emit_end(reader, CF_GAP_MISSING_TRACE);
		break;
	case ETM4_PKT_I_TRACE_INFO:
		reader->time = 0;
		if (packet->curr_spec_depth)
			emit_end(reader, CF_GAP_BAD_PACKET);
		break;
	case ETM4_PKT_I_CCNT_F2 ... ETM4_PKT_I_CCNT_F3:
		if (reader->code)
			emit_event(reader, (struct cf_etm_event) {
				CF_ETM_CYCLES, .count = packet->cycle_count,
			});
		break;
	case ETM4_PKT_I_ASYNC:
	case ETM4_PKT_I_EXCEPT_RTN:
	case ETM4_PKT_I_IGNORE ... ETM4_PKT_I_CTXT:
	case PACKET_INSTRUMENTATION:
		break;
	default:
		/* Or it needs a feature that we never turn on. */
		emit_end(reader, CF_GAP_BAD_PACKET);
	}
	if (reader->ended)
		reader->offset = index;
}

static void on_range(struct reader *reader, const ocsd_generic_trace_elem *range)
{
	bool is_call = range->last_instr_exec && range->last_i_subtype == OCSD_S_INSTR_BR_LINK;
	bool has_waypoint = reader->exception != INSIDE && range->last_i_type != OCSD_INSTR_OTHER;

	if (range->isa != ocsd_isa_aarch64) {
		emit_event(reader, (struct cf_etm_event) { CF_ETM_GAP, .gap = CF_GAP_AARCH32 });
		return;
	}
	emit_event(reader, (struct cf_etm_event) {
		has_waypoint ? CF_ETM_RANGE : CF_ETM_PRELUDE, .address = range->st_addr,
		.count = range->num_instr_range, .taken = range->last_instr_exec,
	});

	reader->after_indirect = range->last_instr_exec &&
				 range->last_i_type == OCSD_INSTR_BR_INDIRECT;
	if (is_call && reader->after_indirect)
		reader->link = range->en_addr;
	else if (is_call && has_waypoint)
		cf_returns_push(&reader->returns, range->en_addr);
}

static ocsd_datapath_resp_t on_element(const void *context, ocsd_trc_index_t index, uint8_t id,
				       const ocsd_generic_trace_elem *element)
{
	struct reader *reader = (struct reader *)context;

	switch (element->elem_type) {
	case OCSD_GEN_TRC_ELEM_INSTR_RANGE:
		on_range(reader, element);
		break;
	case OCSD_GEN_TRC_ELEM_ADDR_NACC:
		cf_returns_clear(&reader->returns, CF_GAP_NO_CODE);
		emit_event(reader,
			   (struct cf_etm_event) { CF_ETM_NO_CODE, .address = element->st_addr });
		break;
	case OCSD_GEN_TRC_ELEM_EXCEPTION:
		if (reader->exception == INSIDE)
			emit_exception(reader, element->en_addr);
		break;
	case OCSD_GEN_TRC_ELEM_NO_SYNC:
		if (element->unsync_eot_info == UNSYNC_BAD_PACKET)
			emit_end(reader, CF_GAP_BAD_PACKET);
		break;
	default:
		break;
	}
	return reader->ended ? OCSD_RESP_WAIT : OCSD_RESP_CONT;
}

/* An old OpenCSD would step over a recent branch, so it gets one that does the same. */
static u32 substitute_insn(u32 insn)
{
	s64 words = 0;

	if (cf_a64_is_pc_return(insn))
		return CF_A64_RET;
	if (cf_a64_is_texit(insn))
		return CF_A64_ERET;
	if (cf_a64_is_compare_branch(insn) && cf_a64_branch(insn, &words))
		return CBZ_W0 | (words & 0x7ffff) << 5;
	return insn;
}

static uint32_t read_code(const void *context, ocsd_vaddr_t address, ocsd_mem_space_acc_t space,
			  uint32_t size, uint8_t *to)
{
	struct reader *reader = (struct reader *)context;
	struct cf_span code = reader->code(reader->context, address);
	u32 insn;

	if (size > reader->code_left)
		return 0;
	reader->code_left -= size;
	size = min_u64(size, code.size) / CF_A64_SIZE * CF_A64_SIZE;
	for (size_t at = 0; at < size; at += CF_A64_SIZE) {
		memcpy(&insn, code.data + at, sizeof(insn));
		insn = substitute_insn(insn);
		memcpy(to + at, &insn, sizeof(insn));
	}
	return size;
}

/*
 * OpenCSD 1.3.3 will not let C watch the packets of its ETE decoder. That is its
 * ETMv4 decoder, told that the version is TRCDEVARCH's, so we tell it the same.
 */
ocsd_err_t cf_etm_add_decoder(dcd_tree_handle_t tree, const struct cpuflight_cpu *desc, int flags,
			      u8 *id)
{
	const struct cpuflight_etm_settings *etm = &desc->settings.etm;
	const u32 *idr = etm->idr;
	ocsd_etmv4_cfg config = {
		idr[0], idr[1], idr[2], idr[8], idr[9], idr[10], idr[11], idr[12], idr[13],
		etm->configr & ~CF_ETM_RETURN_STACK, etm->traceidr, ARCH_AA64, profile_CortexA,
	};

	if (desc->protocol == CPUFLIGHT_PROTOCOL_ETE)
		config.reg_idr1 = cf_etm_version(desc) << 4;
	return ocsd_dt_create_decoder(tree, OCSD_BUILTIN_DCD_ETMV4I, flags, &config, id);
}

static int set_up(dcd_tree_handle_t tree, struct reader *reader)
{
	const struct cpuflight_cpu *desc = &reader->trace->cpu->desc;
	char cause[256];
	ocsd_err_t err;
	u8 id;

	err = cf_etm_add_decoder(tree, desc, !reader->code ? OCSD_CREATE_FLG_PACKET_PROC :
				 OCSD_CREATE_FLG_FULL_DECODER | ETE_OPFLG_PKTDEC_SRCADDR_N_ATOMS,
				 &id) ?:
	      ocsd_dt_attach_packet_callback(tree, id, OCSD_C_API_CB_PKT_MON, on_packet, reader);
	if (!err && reader->code)
		err = ocsd_dt_set_gen_elem_outfn(tree, on_element, reader) ?:
		      ocsd_dt_add_callback_mem_acc(tree, 0, UINT64_MAX, OCSD_MEM_SPACE_ANY,
						   read_code, reader);
	if (!err)
		return 0;

	ocsd_err_str(err, cause, sizeof(cause));
	return cf_fail("OpenCSD refuses CPU %u's settings: %s", desc->cpu, cause);
}

static void feed_bytes(struct reader *reader, dcd_tree_handle_t tree, size_t index, const u8 *bytes,
		       size_t size)
{
	uint32_t used;

	if (!reader->ended &&
	    OCSD_DATA_RESP_IS_FATAL(ocsd_dt_process_data(tree, bytes ? OCSD_OP_DATA : OCSD_OP_EOT,
							 index, size, bytes, &used)))
		emit_end(reader, CF_GAP_BAD_PACKET);
}

static void feed_address(struct reader *reader, dcd_tree_handle_t tree, size_t index, u8 header,
			 u64 address)
{
	u8 bytes[CF_ETM_LONG_SIZE];

	if (reader->link)
		cf_returns_push(&reader->returns, reader->link);
	reader->link = 0;
	reader->after_indirect = false;
	cf_etm_encode_address(bytes, header, address);
	feed_bytes(reader, tree, index, bytes, sizeof(bytes));
}

/* Code is about to be followed, with no address for the last indirect branch if there was one. */
static void feed_return(struct reader *reader, dcd_tree_handle_t tree, size_t index)
{
	u64 target;

	if (reader->after_indirect && cf_returns_pop(&reader->returns, &target))
		feed_address(reader, tree, index, CF_ETM_LONG_ADDRESS, target);
	else if (reader->after_indirect)
		emit_event(reader,
			   (struct cf_etm_event) { CF_ETM_GAP, .gap = reader->returns.why_empty });
	reader->after_indirect = false;
}

/*
 * OpenCSD crashes if its return stack runs empty. So it has none, and is given the trace
 * that a unit without one would have made: an atom at a time, and each address in full.
 */
static void feed_with_returns(struct reader *reader, dcd_tree_handle_t tree, struct cf_span bytes)
{
	struct cf_etm_addresses addresses = {};
	struct cf_packet packet;

	for (size_t at = 0; at < bytes.size && !reader->ended; at += packet.size) {
		const u8 *start = bytes.data + at;

		packet = cf_packet_at(&reader->trace->cpu->desc, bytes, at);
		if (packet.kind == CF_PACKET_TRACE_INFO)
			addresses = (struct cf_etm_addresses) {};
		if (packet.kind == CF_PACKET_TRACE_ON)
			reader->after_indirect = false;
		if (cf_etm_is_source(&packet) ||
		    (packet.kind == CF_PACKET_EXCEPTION && !(start[1] & CF_ETM_AT_TARGET)))
			feed_return(reader, tree, at);

		if (packet.kind == CF_PACKET_BRANCHES) {
			struct cf_etm_atoms atoms = cf_etm_atoms_of(*start);

			for (; atoms.count--; atoms.taken >>= 1) {
				feed_return(reader, tree, at);
				feed_bytes(reader, tree, at, &(u8) { N_ATOM | (atoms.taken & 1) },
					   1);
			}
		} else if (cf_etm_is_source(&packet) || cf_etm_is_target(&packet)) {
			feed_address(reader, tree, at, packet.context_at ? CF_ETM_WITH_CONTEXT :
				     cf_etm_is_source(&packet) ? CF_ETM_LONG_SOURCE :
								 CF_ETM_LONG_ADDRESS,
				     cf_etm_expand_address(&addresses, &packet));
			if (packet.context_at)
				feed_bytes(reader, tree, at, start + packet.context_at,
					   packet.size - packet.context_at);
		} else {
			feed_bytes(reader, tree, at, start, packet.size);
		}
	}
}

static int read_events(struct reader *reader, struct cf_span bytes)
{
	dcd_tree_handle_t tree = ocsd_create_dcd_tree(OCSD_TRC_SRC_SINGLE, 0);

	if (!tree)
		return cf_no_memory();

	reader->result = set_up(tree, reader);
	reader->ended = reader->result;
	if (reader->returns.is_in_use)
		feed_with_returns(reader, tree, bytes);
	else
		feed_bytes(reader, tree, 0, bytes.data, bytes.size);
	feed_bytes(reader, tree, 0, NULL, 0);
	ocsd_destroy_dcd_tree(tree);
	return reader->result;
}

static int keep_end(void *end, const struct cf_etm_event *event)
{
	if (event->kind == CF_ETM_END)
		*(struct cf_etm_event *)end = *event;
	return 0;
}

/* Packets in a wrong order crash OpenCSD 1.3.3's decoder, so we read ahead of it. */
int cf_etm_read_by_opencsd(const struct cf_trace *trace, struct cf_span bytes, cf_etm_sink *sink,
			   cf_etm_code *code, void *context)
{
	struct reader reader = {
		trace, sink, context, bytes, .code = code,
		.returns.is_in_use = trace->cpu->desc.settings.etm.configr & CF_ETM_RETURN_STACK,
		.returns.why_empty = CF_GAP_CODE_MISMATCH,
	};
	struct cf_etm_event end = {};
	struct reader precheck = { trace, keep_end, &end, bytes };

	if (read_events(&precheck, bytes))
		return -1;
	if (precheck.ended)
		bytes.size = precheck.offset;
	if (bytes.size && read_events(&reader, bytes))
		return reader.result;
	if (precheck.ended)
		emit_event(&reader, end);
	return reader.result;
}
