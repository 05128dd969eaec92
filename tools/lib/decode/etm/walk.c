// SPDX-License-Identifier: GPL-2.0-or-later
/* Reads ETMv4 or ETE packets, and follows the code from each waypoint to the next. */
#include <string.h>

#include "decode/etm/events.h"
#include "decode/etm/routes.h"
#include "flow/returns.h"
#include "packet/etm-addresses.h"

#define IDR2_WFX_ARE_WAYPOINTS	BIT(31)
#define VERSION_4_3		0x43

#define EXCEPTION_TYPE(byte)	((byte) >> 1 & 0x1f)

/* ETE gives these two no address. */
#define ETE_RESET		0x00
#define ETE_TRANSACTION_FAILS	0x18

#define MAX_BEFORE_INFO		64	/* bytes of a segment */

struct walk {
	const struct cpuflight_cpu *cpu;
	struct cf_span bytes;
	cf_etm_sink *sink;
	cf_etm_code *code;		/* NULL if it does not follow the code */
	void *context;
	bool wfx_are_waypoints;

	size_t start, end;		/* of the packet */
	bool has_ended;
	u64 time;
	u32 cycle_threshold;
	struct cf_etm_addresses addresses;
	bool has_info, has_context, is_aarch64;
	u8 exception;			/* its second byte, until its address has come */

	bool has_begun;
	enum { LOST, AT_NEXT, AFTER_INDIRECT } position;
	u64 next;
	u64 link;			/* of an indirect call, until its target is known */
	u32 insns_left;
	struct cf_returns returns;
};

struct cf_etm_atoms cf_etm_atoms_of(u8 header)
{
	static const u8 format_4[] = { 0xe, 0x0, 0xa, 0x5 };
	static const u8 format_5[] = { 0x1e, 0x00, 0x0a, 0x15 };
	u32 run = (header & 0x1f) + 3;

	switch (header) {
	case 0xf6 ... 0xf7:
		return (struct cf_etm_atoms) { 1, header & 1 };
	case 0xd8 ... 0xdb:
		return (struct cf_etm_atoms) { 2, header & 3 };
	case 0xf8 ... 0xff:
		return (struct cf_etm_atoms) { 3, header & 7 };
	case 0xdc ... 0xdf:
		return (struct cf_etm_atoms) { 4, format_4[header & 3] };
	case 0xd5 ... 0xd7:
	case 0xf5:
		return (struct cf_etm_atoms) { 5, format_5[header == 0xf5 ? 0 : header & 3] };
	default:
		return (struct cf_etm_atoms) { run + 1, BIT(run + !(header & 0x20)) - 1 };
	}
}

static int emit_event(const struct walk *walk, struct cf_etm_event event)
{
	event.start = walk->start;
	event.offset = walk->end;
	return walk->sink(walk->context, &event);
}

static int emit_end(struct walk *walk, enum cf_gap gap)
{
	walk->has_ended = true;
	return emit_event(walk, (struct cf_etm_event) { CF_ETM_END, .gap = gap });
}

static void lose_position(struct walk *walk, enum cf_gap why)
{
	walk->position = LOST;
	walk->link = 0;
	cf_returns_clear(&walk->returns, why);
}

static int emit_gap(struct walk *walk, enum cf_gap gap)
{
	lose_position(walk, gap);
	return emit_event(walk, (struct cf_etm_event) { CF_ETM_GAP, .gap = gap });
}

/* Up to a waypoint or to the address @stop. Returns the kind of the last instruction. */
static enum cf_etm_insn_kind walk_range(struct walk *walk, u64 stop, struct cf_etm_event *range)
{
	enum cf_etm_insn_kind kind = CF_ETM_PLAIN;
	struct cf_span code = {};
	u64 next = walk->next;
	u32 count = 0, insn = 0;

	for (; kind == CF_ETM_PLAIN && next != stop; next += CF_A64_SIZE, count++) {
		if (code.size < CF_A64_SIZE)
			code = walk->code(walk->context, next);
		if (!code.size || count == walk->insns_left) {
			kind = code.size ? CF_ETM_IMPASSABLE : CF_ETM_MISSING;
			break;
		}
		memcpy(&insn, code.data, CF_A64_SIZE);
		code = (struct cf_span) { code.data + CF_A64_SIZE, code.size - CF_A64_SIZE };
		kind = cf_etm_kind_of(insn, walk->wfx_are_waypoints);
	}

	range->address = walk->next;
	range->count = count;
	range->last_insn = insn;
	range->is_checked = kind != CF_ETM_IMPASSABLE;
	walk->insns_left -= count;
	walk->next = next;
	return kind;
}

/* The @range has ended short of where the trace says. */
static int emit_broken_range(struct walk *walk, enum cf_etm_insn_kind kind,
			     struct cf_etm_event range)
{
	int result;

	range.kind = CF_ETM_PRELUDE;
	range.taken = true;
	result = emit_event(walk, range);
	if (kind != CF_ETM_MISSING)
		return result ?: emit_gap(walk, CF_GAP_CODE_MISMATCH);
	lose_position(walk, CF_GAP_NO_CODE);
	return result ?:
	       emit_event(walk, (struct cf_etm_event) { CF_ETM_NO_CODE, .address = walk->next });
}

static int go_on_at(struct walk *walk, u64 address)
{
	if (walk->position == AT_NEXT && walk->next != address)
		lose_position(walk, CF_GAP_CODE_MISMATCH);
	if (walk->link)
		cf_returns_push(&walk->returns, walk->link);
	walk->link = 0;
	walk->next = address;
	walk->position = AT_NEXT;
	walk->has_begun = true;
	return emit_event(walk, (struct cf_etm_event) { CF_ETM_ADDRESS, .address = address });
}

/* Before code is followed. An indirect branch with no address has gone where the stack says. */
static inline int resolve_position(struct walk *walk)
{
	u64 target;

	if (walk->position == AFTER_INDIRECT)
		return cf_returns_pop(&walk->returns, &target) ? go_on_at(walk, target) :
		       emit_gap(walk, walk->returns.why_empty);
	if (walk->position == LOST || walk->is_aarch64)
		return 0;
	return emit_gap(walk, walk->has_context ? CF_GAP_AARCH32 : CF_GAP_CODE_MISMATCH);
}

static inline int pass_waypoint(struct walk *walk, struct cf_etm_event range)
{
	s64 words = 0;
	enum cf_branch branch = range.taken ? cf_a64_branch(range.last_insn, &words) :
					      CF_BRANCH_NONE;

	if (branch == CF_BRANCH_CALL)
		cf_returns_push(&walk->returns, walk->next);
	else if (branch == CF_BRANCH_INDIRECT_CALL)
		walk->link = walk->next;

	if (cf_a64_is_direct(branch))
		walk->next += (words - 1) * CF_A64_SIZE;
	else if (branch)
		walk->position = AFTER_INDIRECT;
	return emit_event(walk, range);
}

static int on_atom(struct walk *walk, bool taken)
{
	struct cf_etm_event range = { CF_ETM_RANGE, .taken = taken };
	enum cf_etm_insn_kind kind = walk_range(walk, walk->next - 1, &range);

	return kind == CF_ETM_WAYPOINT ? pass_waypoint(walk, range) :
					 emit_broken_range(walk, kind, range);
}

static int emit_atoms(struct walk *walk, u32 count)
{
	return emit_event(walk, (struct cf_etm_event) { CF_ETM_ATOMS, .count = count });
}

/* An address that the stack gives comes between two atoms, and so splits their packet. */
static int on_atoms(struct walk *walk, struct cf_etm_atoms atoms)
{
	u32 step = walk->code && walk->returns.is_in_use ? 1 : atoms.count;
	int result = 0;

	for (u32 i = 0; i < atoms.count && !result; i++) {
		if (walk->code)
			result = resolve_position(walk);
		if (!result && !(i % step))
			result = emit_atoms(walk, step);
		if (!result && walk->code && walk->position == AT_NEXT)
			result = on_atom(walk, atoms.taken >> i & 1);
	}
	return result;
}

/* Up to the waypoint at @source, with no branch taken on the way */
static int run_to_source(struct walk *walk, u64 source)
{
	int result = source < walk->next ? emit_gap(walk, CF_GAP_CODE_MISMATCH) : 0;

	while (!result && walk->position == AT_NEXT && walk->next != source) {
		struct cf_etm_event range = { CF_ETM_RANGE };
		enum cf_etm_insn_kind kind = walk_range(walk, source + CF_A64_SIZE, &range);
		s64 words;

		if (kind != CF_ETM_WAYPOINT)
			return emit_broken_range(walk, kind, range);
		if (walk->next == source + CF_A64_SIZE) {
			walk->next = range.address;
			break;
		}
		range.taken = !cf_a64_branch(range.last_insn, &words);
		result = pass_waypoint(walk, range);
	}
	return result;
}

static int on_source(struct walk *walk, u64 source)
{
	int result;

	if (!walk->code || !walk->has_begun)
		return emit_atoms(walk, 1);

	result = resolve_position(walk) ?: emit_atoms(walk, 1);
	if (!result && walk->position == AT_NEXT)
		result = run_to_source(walk, source);
	if (!result && walk->position == LOST && walk->is_aarch64) {
		walk->insns_left = 1;
		result = go_on_at(walk, source);
	}
	return result ?: walk->position == AT_NEXT ? on_atom(walk, true) : 0;
}

static int run_to_exception(struct walk *walk, u64 address)
{
	int result = walk->position == AT_NEXT &&
		     walk->next == address ? 0 : resolve_position(walk);

	if (!result && walk->position == AT_NEXT && address < walk->next)
		return emit_gap(walk, CF_GAP_CODE_MISMATCH);

	while (!result && walk->position == AT_NEXT && walk->next != address) {
		struct cf_etm_event range = { CF_ETM_PRELUDE, .taken = true };
		enum cf_etm_insn_kind kind = walk_range(walk, address, &range);
		s64 words;

		if (kind > CF_ETM_WAYPOINT)
			return emit_broken_range(walk, kind, range);
		range.is_checked = !cf_a64_branch(range.last_insn, &words);
		result = range.is_checked ? emit_event(walk, range) :
			 emit_broken_range(walk, kind, range);
	}
	return result;
}

static int on_exception(struct walk *walk, u8 info, u64 address)
{
	int result = info & CF_ETM_AT_TARGET ? go_on_at(walk, address) : 0;

	if (!result && walk->code)
		result = run_to_exception(walk, address);
	walk->position = LOST;
	return result ?: emit_event(walk, (struct cf_etm_event) {
		CF_ETM_EXCEPTION, .address = address, .count = EXCEPTION_TYPE(info),
	});
}

static void read_context(struct walk *walk, const struct cf_packet *packet, const u8 *bytes)
{
	walk->has_context = true;
	walk->is_aarch64 = bytes[packet->context_at] & CF_ETM_CONTEXT_AARCH64;
}

static int on_address(struct walk *walk, const struct cf_packet *packet, const u8 *bytes)
{
	u8 exception = walk->exception;
	u64 address;

	/* AArch32 has no upper half to keep. */
	if (packet->bits == 32 && !walk->is_aarch64)
		walk->addresses.data[0] = (u32)walk->addresses.data[0];
	address = cf_etm_expand_address(&walk->addresses, packet);
	if (packet->context_at)
		read_context(walk, packet, bytes);
	walk->exception = 0;
	return exception ? on_exception(walk, exception, address) : go_on_at(walk, address);
}

static bool has_address(const struct walk *walk, const struct cf_packet *packet, u8 info)
{
	if (walk->cpu->protocol == CPUFLIGHT_PROTOCOL_ETE &&
	    (EXCEPTION_TYPE(info) == ETE_RESET || EXCEPTION_TYPE(info) == ETE_TRANSACTION_FAILS))
		return false;
	return packet->size == 2 && !(info & CF_ETM_HAS_ADDRESS) != !(info & CF_ETM_AT_TARGET);
}

bool cf_etm_find_marked_time(const struct cpuflight_cpu *cpu, struct cf_span bytes, size_t offset,
			     u64 *time)
{
	struct cf_packet packet;

	for (; offset < bytes.size; offset += packet.size) {
		packet = cf_packet_at(cpu, bytes, offset);
		switch (packet.kind) {
		case CF_PACKET_TRACE_INFO:
			*time = 0;
			break;
		case CF_PACKET_TIME:
			*time = cf_packet_value(&packet, *time);
			return true;
		case CF_PACKET_BAD:
		case CF_PACKET_MARKER:
		case CF_PACKET_OVERFLOW:
		case CF_PACKET_DISCARD:
			return false;
		default:
			break;
		}
	}
	return false;
}

static int on_time(struct walk *walk, const struct cf_packet *packet)
{
	struct cf_etm_event event = { CF_ETM_TIME, .time = walk->time };

	if (packet->kind == CF_PACKET_MARKER)
		return cf_etm_has_markers(walk->cpu) &&
		       cf_etm_find_marked_time(walk->cpu, walk->bytes, walk->end, &event.time) ?
		       emit_event(walk, event) : 0;

	walk->time = cf_packet_value(packet, walk->time);
	event.time = walk->time;
	return cf_etm_has_markers(walk->cpu) ? 0 : emit_event(walk, event);
}

static bool may_follow_exception(enum cf_packet_kind kind)
{
	return kind == CF_PACKET_ADDRESS || kind == CF_PACKET_SAME_ADDRESS ||
	       kind == CF_PACKET_CONTEXT || kind == CF_PACKET_CUT;
}

static bool needs_info(enum cf_packet_kind kind)
{
	return kind != CF_PACKET_SYNC && kind != CF_PACKET_TRACE_INFO && kind != CF_PACKET_OTHER &&
	       kind != CF_PACKET_PAD && kind != CF_PACKET_CUT && kind != CF_PACKET_BAD &&
	       kind != CF_PACKET_OVERFLOW && kind != CF_PACKET_DISCARD;
}

/* A Cortex-A53 or A57 may go on a little after the A-Sync. That belongs to the segment before. */
static int pass_before_info(struct walk *walk)
{
	return walk->end < min_u64(walk->bytes.size, MAX_BEFORE_INFO) ?
	       emit_atoms(walk, 0) : emit_end(walk, CF_GAP_BAD_PACKET);
}

static int on_packet(struct walk *walk, const struct cf_packet *packet, const u8 *bytes)
{
	if (walk->exception && !may_follow_exception(packet->kind))
		return emit_end(walk, CF_GAP_BAD_PACKET);
	if (!walk->has_info && needs_info(packet->kind))
		return pass_before_info(walk);

	switch (packet->kind) {
	case CF_PACKET_BRANCHES:
		return on_atoms(walk, cf_etm_atoms_of(bytes[0]));
	case CF_PACKET_ADDRESS:
	case CF_PACKET_SAME_ADDRESS:
		return on_address(walk, packet, bytes);
	case CF_PACKET_TAKEN_AT:
	case CF_PACKET_TAKEN_AT_SAME:
		return on_source(walk, cf_etm_expand_address(&walk->addresses, packet));
	case CF_PACKET_EXCEPTION:
		walk->exception = bytes[1];
		return has_address(walk, packet, bytes[1]) ? 0 : emit_end(walk, CF_GAP_BAD_PACKET);
	case CF_PACKET_CONTEXT:
		read_context(walk, packet, bytes);
		return 0;
	case CF_PACKET_TRACE_ON:
		lose_position(walk, CF_GAP_CODE_MISMATCH);
		return emit_event(walk, (struct cf_etm_event) { CF_ETM_TRACE_ON });
	case CF_PACKET_TIME:
	case CF_PACKET_MARKER:
		return on_time(walk, packet);
	case CF_PACKET_CYCLES:
		return !walk->code ? 0 : emit_event(walk, (struct cf_etm_event) {
			CF_ETM_CYCLES,
			.count = packet->bits ? packet->value + walk->cycle_threshold : 0,
		});
	case CF_PACKET_TRACE_INFO:
		walk->has_info = true;
		walk->addresses = (struct cf_etm_addresses) {};
		walk->time = 0;
		walk->cycle_threshold = packet->value;
		return 0;
	case CF_PACKET_OVERFLOW:
		return emit_end(walk, CF_GAP_OVERFLOW);
	case CF_PACKET_DISCARD:
	case CF_PACKET_CUT:
		return emit_end(walk, CF_GAP_MISSING_TRACE);
	case CF_PACKET_BAD:
		return emit_end(walk, CF_GAP_BAD_PACKET);
	default:
		return 0;
	}
}

static bool may_begin_burst(const struct walk *walk)
{
	return walk->bytes.data[walk->start] >= CF_ETM_FIRST_ATOMS && walk->position == AT_NEXT &&
	       walk->code && walk->has_info && walk->is_aarch64 && !walk->exception &&
	       !walk->returns.is_in_use;
}

/* Some packet is left after it. */
static int offer_burst(struct walk *walk)
{
	struct cf_etm_position position = { walk->start, walk->next, walk->addresses };
	struct cf_etm_event burst = { CF_ETM_BURST, .position = &position };
	int result = emit_event(walk, burst);

	walk->start = position.offset;
	walk->next = position.next;
	walk->addresses = position.addresses;
	return result;
}

int cf_etm_walk(const struct cf_trace *trace, struct cf_span bytes, cf_etm_sink *sink,
		cf_etm_code *code, void *context)
{
	const struct cpuflight_cpu *cpu = &trace->cpu->desc;
	struct walk walk = {
		cpu, bytes, sink, code, context,
		cf_etm_version(cpu) >= VERSION_4_3 &&
		(cpu->settings.etm.idr[2] & IDR2_WFX_ARE_WAYPOINTS),
		.returns.is_in_use = cpu->settings.etm.configr & CF_ETM_RETURN_STACK,
		.returns.why_empty = CF_GAP_CODE_MISMATCH,
	};
	int result = 0;

	for (; walk.start < bytes.size && !result && !walk.has_ended; walk.start = walk.end) {
		struct cf_packet packet = { .kind = CF_PACKET_BRANCHES, .size = 1 };

		result = may_begin_burst(&walk) ? offer_burst(&walk) : 0;
		if (result)
			break;
		if (bytes.data[walk.start] < CF_ETM_FIRST_ATOMS)
			packet = cf_packet_at(cpu, bytes, walk.start);
		walk.end = walk.start + packet.size;
		walk.insns_left = CF_ETM_MAX_INSNS;
		result = on_packet(&walk, &packet, bytes.data + walk.start);
	}
	return result;
}
