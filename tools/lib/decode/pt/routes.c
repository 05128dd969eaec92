// SPDX-License-Identifier: GPL-2.0-or-later
#include "decode/pt/insn.h"
#include "decode/pt/routes.h"

static void disassemble(struct cf_cfg_node *node, struct cf_span code,
			const struct cf_capture *capture)
{
	struct cf_piece *block = &node->block;
	struct cf_pt_insn insn;

	while (!block->branch && block->count < CF_BLOCK_MAX) {
		struct cf_span rest = { code.data + node->size, code.size - node->size };
		u64 ip = block->address + node->size;

		if (cf_x86_decode(&insn, ip, rest, CF_X86_64_BIT) || (insn.flags & CF_INSN_TRAPS)) {
			node->flags |= CF_NODE_PARTIAL;
			return;
		}

		if (cf_in_recorder(capture, ip) || ip == capture->system.switch_probe)
			node->flags |= CF_NODE_RECORDER;
		node->writes_cr3 |= !!(insn.flags & CF_INSN_WRITES_CR3);
		node->plain += !node->writes_cr3 && !insn.branch;
		block->sizes[block->count++] = insn.size;
		block->last = ip;
		block->branch = insn.branch;
		node->size += insn.size;
		node->distance = insn.distance;
	}
}

/* Returns how many there are, with the last in bit 0. */
static unsigned int read_bits(u32 outcomes, u32 *bits)
{
	unsigned int count = 0;

	for (*bits = 0; outcomes; outcomes >>= 8) {
		u32 payload = (u8)outcomes >> 1;
		unsigned int more = payload ? 31 - __builtin_clz(payload) : 0;

		*bits = *bits << more | payload % BIT(more);
		count += more;
	}
	return count;
}

static void follow_bits(struct cf_route *route, struct cf_cfg *graph, u64 address, u32 bits,
			unsigned int given)
{
	const struct cf_cfg_node *node = cf_cfg_node(graph, address, NULL);
	unsigned int used = 0;

	for (size_t count = 0; node && !node->flags && count < CF_SUPERBLOCK_MAX;) {
		bool jumps = node->block.branch;

		route->nodes[count++] = node;
		if (cf_pt_consumes_trace(node->block.branch)) {
			route->count = count;
			route->used = used;
			route->distance = node->distance;
			if (node->block.branch != CF_BRANCH_CONDITIONAL || used == given)
				return;
			jumps = bits >> (given - ++used) & 1;
		}
		node = cf_cfg_next(graph, node, jumps);
	}
}

static void find_route(struct cf_route *route, struct cf_cfg *graph, u64 address, u32 outcomes)
{
	u32 bits;
	unsigned int given = read_bits(outcomes, &bits);

	follow_bits(route, graph, address, bits, given);
	if ((outcomes & CF_PT_TO_TIP) && route->count &&
	    (route->used < given ||
	     route->nodes[route->count - 1]->block.branch == CF_BRANCH_CONDITIONAL))
		route->count = 0;
}

const struct cf_superblock_ops cf_pt_routes = { disassemble, find_route };
