// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Follows a segment of Intel PT through the graph of blocks. It reads as far ahead as
 * libipt would, so that each time is the same.
 */
#include <stdlib.h>
#include <string.h>

#include "decode/pt/branches.h"
#include "decode/pt/routes.h"
#include "decode/pt/steps.h"
#include "flow/returns.h"
#include "packet/pt-errata.h"

#define NO_BITS		BIT(63)

/* Three TNTs. With more, paths that seldom come again would fill the cache. */
#define MAX_OUTCOMES	(BIT(24) - 1)

#define CTL_DIS_RETC	BIT(11)

struct walk {
	struct cf_pt_path path;
	struct cf_cfg *graph;
	struct cf_superblocks *cache;
	struct cf_links links;

	struct cf_steps steps;
	const struct cf_step *next;
	const struct cf_step *event;	/* that has been read, and waits for its place */
	u64 bits;
	u64 time;			/* of the last step that was read */

	enum { OFF, ON, LOST } state;
	bool trusts_targets;		/* it is lost, but not because the trace is in doubt */
	u64 ip;
	enum cf_x86_mode mode;
	struct cf_returns returns;
};

static struct cf_pt_position walk_position(const struct walk *walk)
{
	return (struct cf_pt_position) { walk->next->offset, walk->time };
}

static u64 consume_step(struct walk *walk)
{
	if (walk->steps.end - walk->next <= CF_STEPS_AHEAD)
		cf_pt_list_steps(&walk->steps);
	walk->time = walk->next->time;
	return walk->next++->value;
}

static inline void read_event(struct walk *walk)
{
	enum cf_step_kind kind = walk->next->kind;

	if (kind <= CF_STEP_TARGET || walk->bits != NO_BITS)
		return;
	walk->event = walk->next;
	if (kind != CF_STEP_END)
		consume_step(walk);
	if (kind > CF_STEP_END)
		consume_step(walk);
}

static inline bool has_bit(struct walk *walk)
{
	if (walk->bits == NO_BITS && walk->next->kind == CF_STEP_BITS)
		walk->bits = consume_step(walk);
	return walk->bits != NO_BITS;
}

static inline bool consume_bit(struct walk *walk)
{
	bool taken = walk->bits >> 63;

	walk->bits <<= 1;
	return taken;
}

/* The hardware may have deferred the TIP behind the bits of later branches. */
static inline bool consume_target(struct walk *walk)
{
	has_bit(walk);
	while (walk->next->kind == CF_STEP_STATUS)
		consume_step(walk);
	if (walk->next->kind != CF_STEP_TARGET)
		return false;
	walk->ip = consume_step(walk);
	return true;
}

static inline bool walk_return(struct walk *walk)
{
	if (!has_bit(walk))
		return consume_target(walk);
	if (!(walk->bits >> 63) || !cf_returns_pop(&walk->returns, &walk->ip))
		return false;
	return consume_bit(walk);
}

/* Moves walk->ip from the end of the instruction to where it led, if the trace fits. */
static __always_inline bool walk_branch(struct walk *walk, enum cf_branch branch, s32 distance)
{
	if (branch == CF_BRANCH_RETURN) {
		if (walk->event || !walk_return(walk))
			return false;
	} else if (branch == CF_BRANCH_CONDITIONAL) {
		if (walk->event || !has_bit(walk))
			return false;
		walk->ip += consume_bit(walk) ? distance : 0;
	} else if (cf_pt_consumes_trace(branch)) {
		if (branch == CF_BRANCH_INDIRECT_CALL)
			cf_returns_push(&walk->returns, walk->ip);
		if (walk->event || !consume_target(walk))
			return false;
	} else {
		/* A call that only reads the IP has no return. */
		if (branch == CF_BRANCH_CALL && distance)
			cf_returns_push(&walk->returns, walk->ip);
		walk->ip += branch ? distance : 0;
		return true;
	}
	read_event(walk);
	return true;
}

static int walk_emit_gap(struct walk *walk, enum cf_gap gap)
{
	return cf_path_emit_gap(&walk->path, gap, 0) ?: CF_PT_LOST;
}

/* Whether nothing is known of what ran after the branch before this step */
static bool breaks_off(const struct walk *walk, const struct cf_step *step)
{
	return step->kind == CF_STEP_OVERFLOW ||
	       (step->kind == CF_STEP_END && !walk->path.segment->next.has_ip);
}

/* The trace has nothing for this branch. That need not mean that the way to it was wrong. */
static int miss_branch(struct walk *walk, enum cf_branch branch)
{
	struct cf_pt_path *path = &walk->path;
	const struct cf_step *next = walk->event ?: walk->next;

	if (next->kind == CF_STEP_ABORT && walk->event &&
	    cf_pt_has_erratum(&path->segment->trace->cpu->desc.settings.pt, CF_BDM64)) {
		path->flows.count = path->count_at_branch;
		walk->ip = next->value;
		return 0;
	}

	if (branch == CF_BRANCH_RETURN && walk->bits != NO_BITS) {
		if (walk->bits >> 63 && walk->returns.why_empty != CF_GAP_CODE_MISMATCH) {
			consume_bit(walk);
			return walk_emit_gap(walk, walk->returns.why_empty);
		}
	} else if (!walk->event && breaks_off(walk, next)) {
		/* The TNT got out, but not a TIP that was deferred. */
		walk->bits = NO_BITS;
		read_event(walk);
		return 0;
	}
	return cf_path_desync(path, next->kind == CF_STEP_BAD ? CF_GAP_BAD_PACKET :
								CF_GAP_CODE_MISMATCH);
}

/* As many as can be taken with no change of time, and short of any event */
static const struct cf_superblock *find_superblock(struct walk *walk)
{
	const struct cf_pt_path *path = &walk->path;
	const struct cf_step *next = walk->next;
	unsigned int count;

	if (walk->bits == NO_BITS && next->kind == CF_STEP_BITS && next->time <= path->time &&
	    cf_path_has_looked_at(path, next[1].offset))
		walk->bits = consume_step(walk);

	/* In a burst it had best end with the packet, where walk_burst() can take over. */
	count = 63 - __builtin_ctzll(walk->bits);
	count -= count && (walk->next->kind > CF_STEP_TARGET ||
			   (walk->next->kind == CF_STEP_BITS && walk->next->burst_end));
	count = min_u64(min_u64(count, CF_PT_SHORT_TNT_BITS), CF_TIMESTAMP_LAG - 1 - path->lag);
	return cf_superblocks_get(walk->cache, walk->ip,
				  (walk->bits >> 1 | BIT(63)) >> (63 - count) << 1);
}

static void push_returns(struct walk *walk, const struct cf_superblock *sb)
{
	for (const struct cf_piece *piece = sb->coalesced;
	     piece + 1 < sb->coalesced + sb->nr_coalesced; piece++) {
		if (piece->branch == CF_BRANCH_CALL && piece[1].address != cf_piece_end(piece))
			cf_returns_push(&walk->returns, cf_piece_end(piece));
	}
}

/* Room for it has been reserved. */
static inline void add_chain(struct walk *walk, const struct cf_superblock **next, u32 nr_blocks)
{
	struct cf_pt_path *path = &walk->path;
	struct cf_flow *chain = &path->flows.data[path->flows.count++];

	cf_links_take(&walk->links, next, nr_blocks, chain);
	chain->time = path->time;
	chain->moment = path->moment;
}

/* Whether the next step is in a burst, which will change no time */
static bool is_at_burst(const struct walk *walk)
{
	return walk->bits == NO_BITS && cf_pt_can_skip_from(&walk->steps, walk->next) &&
	       max_u64(walk->time, walk->next->time) <= walk->path.time &&
	       cf_path_has_looked_at(&walk->path, walk->next->offset);
}

/*
 * Nearly all of a trace goes through here. It takes superblocks for as long as walk_superblock()
 * would have nothing to do but to move on, which is short of the burst's last packet.
 *
 * Most of them lead from one TIP to the next. Nothing then depends on the superblock, so that the
 * processor can look the next ones up while it waits for that one.
 */
static __always_inline void walk_burst(struct walk *walk, bool has_returns)
{
	const u8 *bytes = walk->steps.bytes.data, *at = bytes + walk->next->offset;
	const u8 *end = bytes + walk->next->burst_end;
	const struct cf_superblock **link = walk->links.next, *sb;
	u64 most = cf_path_calm_branches(&walk->path), conditionals = 0;
	u64 ip = walk->ip, last_ip = walk->next->last_ip;
	u32 nr_blocks = 0;

	/* Each link takes a byte at least. */
	if (end - at > walk->links.end - link)
		return;

	for (;; nr_blocks += sb->nr_blocks, *link++ = sb) {
		u64 word = cf_eight_bytes(at);
		u64 outcomes = cf_pt_even_start(word);

		if (cf_pt_has_odd_byte(word) && outcomes <= MAX_OUTCOMES) {
			unsigned int odd = cf_pt_first_odd_byte(word);
			const u8 *next = at + cf_pt_past_tip(word, odd);

			if (next >= end)
				break;
			sb = cf_superblocks_get(walk->cache, ip, outcomes | CF_PT_TO_TIP);
			if (!sb->branch || conditionals + sb->used > most)
				break;
			conditionals += sb->used;
			last_ip = cf_pt_tip_target(at + odd / 8, last_ip);
			ip = last_ip;
			at = next;
		} else {
			/* One TNT, whose last bit is for the superblock's last branch */
			while (!*at)
				at++;
			if (at + 1 >= end || (*at & 1))
				break;
			sb = cf_superblocks_get(walk->cache, ip, *at >> 1 & ~1);
			if (sb->branch != CF_BRANCH_CONDITIONAL || *at >> sb->used >> 3 ||
			    conditionals + sb->used + 1 > most)
				break;
			conditionals += sb->used + 1;
			ip = sb->end + (*at++ & 2 ? sb->distance : 0);
		}
		if (has_returns)
			push_returns(walk, sb);
		if (has_returns && sb->branch == CF_BRANCH_INDIRECT_CALL)
			cf_returns_push(&walk->returns, sb->end);
	}
	if (!nr_blocks)
		return;

	walk->time = walk->next->time;
	walk->ip = ip;
	cf_pt_skip_steps(&walk->steps, walk->next, at - bytes, last_ip);
	add_chain(walk, link, nr_blocks);
	cf_path_after_calm(&walk->path, conditionals);
	cf_path_arrive(&walk->path, ip);
	cf_path_join_chains(&walk->path);
}

static int walk_superblock(struct walk *walk, const struct cf_superblock *sb)
{
	struct cf_pt_path *path = &walk->path;

	*walk->links.next = sb;
	add_chain(walk, walk->links.next + 1, sb->nr_blocks);
	if (walk->returns.is_in_use)
		push_returns(walk, sb);
	walk->bits <<= sb->used;
	path->lag += sb->used;
	walk->ip = sb->end;
	if (!walk_branch(walk, sb->branch, sb->distance))
		return miss_branch(walk, sb->branch);
	cf_path_after_branch(path, sb->branch, walk_position(walk));
	cf_path_arrive(path, walk->ip);
	cf_path_join_chains(path);
	return 0;
}

/* It stops for an event, and where there is no superblock. */
static int walk_superblocks(struct walk *walk)
{
	while (!walk->event) {
		int result = cf_path_reserve(&walk->path);
		const struct cf_superblock *sb;

		if (result)
			return result;
		if (is_at_burst(walk) && walk->returns.is_in_use)
			walk_burst(walk, true);
		else if (is_at_burst(walk))
			walk_burst(walk, false);

		sb = find_superblock(walk);
		if (!sb->branch || walk->links.next == walk->links.end)
			return 0;
		result = cf_path_reserve(&walk->path) ?: walk_superblock(walk, sb);
		if (result)
			return result;
	}
	return 0;
}

static inline int add_block(struct cf_pt_path *path, const struct cf_piece *piece)
{
	int result = cf_path_reserve(path);

	if (!result)
		path->flows.data[path->flows.count++] = (struct cf_flow) {
			.piece = *piece,
			.kind = CF_FLOW_BLOCK,
			.time = path->time,
			.moment = path->moment,
		};
	return result;
}

static int walk_block(struct walk *walk, const struct cf_cfg_node *node)
{
	const struct cf_piece *block = &node->block;
	struct cf_pt_path *path = &walk->path;
	int result = add_block(path, block);

	if (result)
		return result;
	walk->ip += node->size;
	if (!walk_branch(walk, block->branch, node->distance))
		return miss_branch(walk, block->branch);
	if (cf_pt_consumes_trace(block->branch))
		cf_path_after_branch(path, block->branch, walk_position(walk));
	else if (block->branch && cf_path_is_circling(path, block->last))
		return cf_path_desync(path, CF_GAP_CODE_MISMATCH);
	cf_path_arrive(path, walk->ip);
	return walk_superblocks(walk);
}

static bool can_happen_now(const struct walk *walk, enum cf_step_kind kind)
{
	if (kind == CF_STEP_ENTER)
		return walk->state != ON;
	return walk->state != OFF || kind < CF_STEP_LEAVE;
}

static void walk_resume_at(struct walk *walk, u64 ip)
{
	walk->state = ON;
	walk->ip = ip;
	cf_path_land(&walk->path, walk->next->offset);
}

static int walk_event(struct walk *walk)
{
	const struct cf_step *event = walk->event;
	struct cf_pt_path *path = &walk->path;
	bool is_flow = event->kind >= CF_STEP_OVERFLOW && event->kind != CF_STEP_PAGING;

	if (!can_happen_now(walk, event->kind))
		return cf_path_desync(path, CF_GAP_BAD_PACKET);
	walk->event = NULL;
	read_event(walk);
	cf_path_before_event(path, is_flow ? event->time : 0);

	switch (event->kind) {
	case CF_STEP_MODE:
		walk->mode = event->value;
		return 0;
	case CF_STEP_GUEST:
		return walk_emit_gap(walk, CF_GAP_GUEST);
	case CF_STEP_OVERFLOW:
		return walk_emit_gap(walk, CF_GAP_OVERFLOW);
	case CF_STEP_BAD:
		return cf_path_desync(path, CF_GAP_BAD_PACKET);
	case CF_STEP_ENTER:
		walk_resume_at(walk, event->value);
		return cf_path_emit(path, CF_FLOW_ENTER, walk->ip);
	case CF_STEP_LEAVE:
		walk->state = OFF;
		return cf_path_emit_leave(path, event->value);
	case CF_STEP_PLACE:
	case CF_STEP_TRANSACTION:
		cf_path_confirm_at(path, event->value);
		walk_resume_at(walk, event->value);
		return event->kind == CF_STEP_PLACE ? 0 :
		       cf_path_emit(path, CF_FLOW_TRANSACTION, walk->ip);
	case CF_STEP_INTERRUPT:
	case CF_STEP_ABORT:
		walk_resume_at(walk, event[1].value);
		return cf_path_emit_transfer(path, event->kind == CF_STEP_ABORT ? CF_FLOW_ABORT :
					     CF_FLOW_INTERRUPT, event->value, walk->ip);
	case CF_STEP_STOP:
		walk->state = OFF;
		return cf_path_emit_stop(path, event->value, event[1].value);
	default:
		return 0;
	}
}

static bool awaits_insn(const struct cf_step *event)
{
	return event && (event->kind == CF_STEP_PAGING || event->kind == CF_STEP_LEAVE);
}

static bool awaits_address(const struct cf_step *event)
{
	return event && event->kind >= CF_STEP_PLACE;
}

/* With no filter we trace by privilege alone, which only a far branch changes. */
static bool leaves_by(const struct walk *walk, const struct cf_pt_insn *insn)
{
	const struct cf_capture *capture = walk->path.segment->trace->capture;
	u64 target = walk->event->value;

	if (cf_pt_consumes_trace(insn->branch))
		return (insn->flags & CF_INSN_FAR) || target || cf_is_imported(capture) ||
		       (cf_is_filtered(capture) && insn->branch != CF_BRANCH_CONDITIONAL);
	if (!target && cf_is_filtered(capture))
		return cf_path_branches_out(&walk->path, insn);
	if (!target)
		return insn->flags & CF_INSN_WRITES_CR3;
	return insn->branch && insn->ip + insn->size + insn->distance == target;
}

static bool comes_with(const struct walk *walk, const struct cf_pt_insn *insn)
{
	if (walk->event->kind == CF_STEP_LEAVE)
		return leaves_by(walk, insn);
	return walk->event->kind == CF_STEP_PAGING && (insn->flags & CF_INSN_WRITES_CR3);
}

static int walk_insn(struct walk *walk, const struct cf_pt_insn *insn)
{
	bool has_event;
	int result;

	/* A far branch may have several packets. */
	while ((insn->flags & CF_INSN_FAR) && walk->event &&
	       (walk->event->kind == CF_STEP_PAGING || walk->event->kind == CF_STEP_STATUS)) {
		walk->event = NULL;
		read_event(walk);
	}
	has_event = walk->event && comes_with(walk, insn);

	walk->ip += insn->size;
	if (!has_event && !walk_branch(walk, insn->branch, insn->distance))
		return miss_branch(walk, insn->branch);
	if (has_event &&
	    (insn->branch == CF_BRANCH_CALL || insn->branch == CF_BRANCH_INDIRECT_CALL))
		cf_returns_push(&walk->returns, walk->ip);
	result = cf_path_add_insn(&walk->path, insn, walk_position(walk));
	if (result || has_event)
		return result ?: walk_event(walk);
	if (insn->branch)
		cf_path_arrive(&walk->path, walk->ip);
	return 0;
}

/* Only 64-bit code can be above 4 GiB, and the mode need not be stated until it changes. */
static enum cf_x86_mode mode_of(struct walk *walk)
{
	if (walk->ip > UINT32_MAX)
		return CF_X86_64_BIT;
	if (walk->mode == CF_X86_NO_MODE)
		walk->mode = cf_pt_mode_before(walk->path.segment->trace, walk->path.segment->sync);
	return walk->mode;
}

/* Of the code that is there at this moment. NULL if no node has its first instruction. */
static struct cf_cfg_node *find_node(struct walk *walk)
{
	struct cf_window *window = &walk->path.window;
	struct cf_cfg_node *node;

	if (mode_of(walk) != CF_X86_64_BIT ||
	    walk->path.moment.earliest < walk->path.segment->trace->versions->floor)
		return NULL;

	node = cf_cfg_node(walk->graph, walk->ip, NULL);
	if (!node || !(node->flags & CF_NODE_CHANGES)) {
		window->end = 0;
	} else {
		node = cf_path_move_window(&walk->path, walk->ip) ?
		       cf_cfg_node(walk->graph, walk->ip, window) : NULL;
		if (node && node->size > window->end - walk->ip)
			return NULL;
	}
	return node && node->block.count ? node : NULL;
}

/* Whether an event is waiting that only a write to CR3 or a branch through the trace can bring */
static bool awaits_special_insn(const struct walk *walk)
{
	return awaits_insn(walk->event) && !walk->event->value &&
	       !cf_is_filtered(walk->path.segment->trace->capture);
}

static bool can_run_whole(const struct walk *walk, const struct cf_cfg_node *node)
{
	const struct cf_step *event = walk->event;

	if (node->flags)
		return false;
	if (awaits_insn(event))
		return !node->writes_cr3 && !cf_pt_consumes_trace(node->block.branch) &&
		       awaits_special_insn(walk);
	return !awaits_address(event) || event->value - node->block.address >= node->size;
}

/* The rest of the block is added to these, an instruction at a time. */
static int walk_plain_insns(struct walk *walk, const struct cf_cfg_node *node)
{
	struct cf_piece start = { walk->ip, .count = node->plain };

	for (size_t i = 0; i < start.count; i++) {
		start.last = walk->ip;
		start.sizes[i] = node->block.sizes[i];
		walk->ip += start.sizes[i];
	}
	return add_block(&walk->path, &start);
}

static enum cf_x86_verdict read_insn(struct walk *walk, struct cf_pt_insn *insn)
{
	u8 bytes[CF_X86_MAX_SIZE];

	return cf_path_read_insn(&walk->path, walk->ip, mode_of(walk), insn, bytes);
}

static int walk_code(struct walk *walk)
{
	const struct cf_flow *last = cf_path_held(&walk->path);
	bool begins_block = !last || last->branch || last->count == CF_BLOCK_MAX;
	struct cf_cfg_node *node = begins_block ? find_node(walk) : NULL;
	enum cf_x86_verdict verdict;
	struct cf_pt_insn insn;

	cf_path_arrive(&walk->path, walk->ip);
	if (node && can_run_whole(walk, node))
		return walk_block(walk, node);
	if (node && !node->flags && node->plain && awaits_special_insn(walk))
		return walk_plain_insns(walk, node);
	verdict = read_insn(walk, &insn);
	return verdict ? cf_path_lacks_insn(&walk->path, walk->ip, verdict) :
	       walk_insn(walk, &insn);
}

static bool is_due(const struct walk *walk)
{
	if (walk->state != ON || !walk->event)
		return walk->event;
	if (awaits_address(walk->event))
		return walk->event->value == walk->ip || breaks_off(walk, walk->event);
	return !awaits_insn(walk->event);
}

/* SKD022: a VM entry may look like a stop before it. An SMI would have come back there. */
static int walk_stop(struct walk *walk)
{
	const struct cf_step *next = walk->next;
	struct cf_pt_insn insn;
	int result;

	while (next->kind == CF_STEP_STATUS || next->kind == CF_STEP_PAGING)
		next++;
	if (walk->state != ON || (next->kind == CF_STEP_ENTER && next->value == walk->ip) ||
	    read_insn(walk, &insn) || !(insn.flags & CF_INSN_ENTERS_GUEST))
		return walk_event(walk);

	cf_path_arrive(&walk->path, walk->ip);
	result = cf_path_add_insn(&walk->path, &insn, walk_position(walk));
	walk->state = OFF;
	walk->event = NULL;
	read_event(walk);
	return result ?: cf_path_emit(&walk->path, CF_FLOW_LEAVE, insn.ip);
}

/* They still tell how far the timestamps can be ahead of the code. */
static void skip_bits(struct walk *walk)
{
	for (; walk->bits != NO_BITS; consume_bit(walk))
		cf_path_after_branch(&walk->path, CF_BRANCH_CONDITIONAL, walk_position(walk));
}

static bool can_resume_at(struct walk *walk, const struct cf_step *bits,
			  const struct cf_step *target)
{
	if (!walk->trusts_targets || (bits && !cf_pt_is_in_order(walk->path.segment, bits, target)))
		return false;
	cf_path_look_ahead(&walk->path, target[1].offset);
	return cf_path_move_window(&walk->path, target->value);
}

/* Skips to the next step that says where the CPU is, or that makes another gap. */
static void skip_to_known_ip(struct walk *walk)
{
	const struct cf_step *bits = NULL;	/* if only targets have followed them */

	if (walk->bits != NO_BITS) {
		for (bits = walk->next - 1; bits->kind != CF_STEP_BITS;)
			bits--;
	}
	walk->next = walk->event ?: walk->next;
	walk->event = NULL;

	for (; walk->state == LOST; consume_step(walk)) {
		const struct cf_step *step = walk->next;

		skip_bits(walk);
		switch (step->kind) {
		case CF_STEP_BITS:
			bits = step;
			walk->bits = step->value;
			break;
		case CF_STEP_TARGET:
			walk->ip = step->value;
			walk->state = can_resume_at(walk, bits, step) ? ON : LOST;
			break;
		case CF_STEP_STATUS:
			bits = step->value ? NULL : bits;
			break;
		case CF_STEP_STOP:
			if (step[1].value && cf_is_filtered(walk->path.segment->trace->capture)) {
				read_event(walk);
				return;
			}
			consume_step(walk);
			bits = NULL;
			break;
		case CF_STEP_MODE:
			walk->mode = step->value;
			bits = NULL;
			break;
		case CF_STEP_PAGING:
		case CF_STEP_LEAVE:
		case CF_STEP_BAD:
			bits = NULL;
			break;
		default:
			read_event(walk);
			return;
		}
	}
	read_event(walk);
	cf_path_after_branch(&walk->path, CF_BRANCH_INDIRECT_JUMP, walk_position(walk));
}

/* After a gap, which is the last flow */
static void walk_resync(struct walk *walk)
{
	enum cf_gap gap = vec_last(&walk->path.flows)->gap;

	walk->state = LOST;
	walk->trusts_targets = gap != CF_GAP_CODE_MISMATCH && gap != CF_GAP_BAD_PACKET &&
			       gap != CF_GAP_GUEST;
	cf_returns_clear(&walk->returns, gap);
	skip_to_known_ip(walk);
}

static int walk_next(struct walk *walk)
{
	if (is_due(walk))
		return walk->event->kind == CF_STEP_STOP ? walk_stop(walk) : walk_event(walk);
	if (walk->state == ON)
		return walk_code(walk);
	return cf_path_desync(&walk->path, CF_GAP_BAD_PACKET);
}

/* The mode does not change in traced code without a packet. */
static bool contradicts_mode(const struct walk *walk)
{
	const struct cf_pt_segment *segment = walk->path.segment;
	enum cf_x86_mode before;

	if (walk->state != ON || walk->ip > UINT32_MAX || walk->mode == CF_X86_NO_MODE)
		return false;
	before = cf_pt_mode_before(segment->trace, segment->sync);
	return before != CF_X86_NO_MODE && before != walk->mode;
}

static int walk_segment(struct walk *walk)
{
	struct cf_pt_path *path = &walk->path;
	int result = 0;

	read_event(walk);
	cf_path_look_ahead(path, walk->next->offset);
	if (contradicts_mode(walk))
		result = cf_path_desync(path, CF_GAP_BAD_PACKET);

	for (;; result = walk_next(walk)) {
		if (result == CF_PT_LOST)
			walk_resync(walk);
		else if (result)
			return result;
		if (is_due(walk) && walk->event->kind == CF_STEP_END)
			break;
	}

	if (walk->state == ON && !path->segment->next.has_ip)
		return cf_path_emit_gap(path, path->segment->next.why_no_ip, 0);
	if (walk->state == ON)
		cf_path_confirm_at(path, walk->ip);
	return 0;
}

int cf_pt_follow_graph(const struct cf_pt_segment *segment, cf_flows_sink *sink, void *context)
{
	struct cf_superblocks *cache = segment->trace->state;
	struct walk walk = {
		.graph = cache->graph,
		.cache = cache,
		.bits = NO_BITS,
		.returns.is_in_use = !(segment->trace->cpu->desc.settings.pt.ctl & CTL_DIS_RETC),
		.returns.why_empty = CF_GAP_CODE_MISMATCH,
	};
	int result;

	cf_path_begin(&walk.path, segment, sink, context);
	result = cf_pt_read_steps(&walk.steps, &walk.path.timeline, segment) ?:
		 cf_links_init(&walk.links, segment->bytes.size);
	if (!result) {
		walk.next = walk.steps.list;
		walk.state = walk.steps.is_on ? ON : OFF;
		walk.ip = walk.steps.ip;
		walk.mode = walk.steps.mode;
		result = walk_segment(&walk);
	}
	result = cf_path_end(&walk.path, result);
	cf_pt_free_steps(&walk.steps);
	free(walk.links.data);
	return result;
}
