// SPDX-License-Identifier: GPL-2.0-or-later
#include "decode/pt/insn.h"
#include "decode/pt/routes.h"

/* Past so many blocks, a route ends as soon as it can. */
#define ENOUGH_BLOCKS	24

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
		block->sizes[block->count++] = insn.size;
		block->last = ip;
		block->branch = insn.branch;
		node->size += insn.size;
		node->distance = insn.distance;
	}
}

static void find_route(struct cf_route *route, struct cf_cfg *graph, u64 address, u16 bits)
{
	unsigned int given = 31 - __builtin_clz(bits), used = 0;

	for (size_t count = 0; count < (route->count ? ENOUGH_BLOCKS : CF_SUPERBLOCK_MAX);) {
		const struct cf_cfg_node *node = cf_cfg_node(graph, address, NULL);
		bool jumps;

		if (!node || node->flags)
			return;
		route->nodes[count++] = node;
		jumps = node->block.branch;

		if (cf_pt_consumes_trace(node->block.branch)) {
			route->count = count;
			route->used = used;
			if (node->block.branch != CF_BRANCH_CONDITIONAL || used == given)
				return;
			jumps = bits >> (given - ++used) & 1;
		}
		address += node->size + (jumps ? node->distance : 0);
	}
}

const struct cf_superblock_ops cf_pt_routes = { disassemble, find_route };
