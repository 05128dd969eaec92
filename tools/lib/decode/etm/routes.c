// SPDX-License-Identifier: GPL-2.0-or-later
#include "decode/etm/events.h"
#include "decode/etm/routes.h"

/* It stops short of a WFI or the like, which is a waypoint only on some CPUs. */
static void disassemble(struct cf_cfg_node *node, struct cf_span code,
			const struct cf_capture *capture)
{
	struct cf_piece *block = &node->block;
	s64 words = 1;
	u32 insn = 0;

	memset(block->sizes, CF_A64_SIZE, sizeof(block->sizes));
	while (!node->is_waypoint && block->count < CF_BLOCK_MAX) {
		u64 address = block->address + node->size;
		enum cf_etm_insn_kind kind = CF_ETM_MISSING;

		if (code.size - node->size >= CF_A64_SIZE) {
			memcpy(&insn, code.data + node->size, CF_A64_SIZE);
			kind = cf_etm_kind_of(insn, false);
		}
		if (kind > CF_ETM_WAYPOINT || cf_a64_is_wfx(insn)) {
			node->flags |= CF_NODE_PARTIAL;
			return;
		}

		if (cf_in_recorder(capture, address) || address == capture->system.switch_probe)
			node->flags |= CF_NODE_RECORDER;
		node->is_waypoint = kind == CF_ETM_WAYPOINT;
		node->size += CF_A64_SIZE;
		block->last = address;
		block->count++;
	}
	block->branch = cf_a64_branch(insn, &words);
	node->distance = (s32)(words - 1) * CF_A64_SIZE;
}

/* Adds the blocks up to the next waypoint, and returns the last; or NULL if it cannot. */
static const struct cf_cfg_node *add_range(struct cf_route *route, struct cf_cfg *graph,
					   const struct cf_cfg_node *node)
{
	for (size_t insns = 0; node && !node->flags && route->count < CF_SUPERBLOCK_MAX;
	     node = cf_cfg_next(graph, node, false)) {
		insns += node->block.count;
		if (insns > CF_ETM_MAX_INSNS / CF_ETM_MAX_ATOMS)
			break;
		route->nodes[route->count++] = node;
		if (node->is_waypoint)
			return node;
	}
	return NULL;
}

static bool follow_atoms(struct cf_route *route, struct cf_cfg *graph, u64 address, u32 packets)
{
	const struct cf_cfg_node *node = NULL;
	bool taken = false;

	for (; packets; packets >>= 8) {
		struct cf_etm_atoms atoms = cf_etm_atoms_of(packets);

		for (; atoms.count; atoms.count--, atoms.taken >>= 1) {
			if (node && node->block.branch && !cf_a64_is_direct(node->block.branch))
				return false;
			node = add_range(route, graph, node ? cf_cfg_next(graph, node, taken) :
							      cf_cfg_node(graph, address, NULL));
			taken = atoms.taken & 1;
			if (!node || (!taken && node->block.branch != CF_BRANCH_CONDITIONAL))
				return false;
			route->distance = taken ? node->distance : 0;
		}
	}
	return true;
}

static void find_route(struct cf_route *route, struct cf_cfg *graph, u64 address, u32 packets)
{
	if (!follow_atoms(route, graph, address, packets))
		route->count = 0;
}

const struct cf_superblock_ops cf_etm_routes = { disassemble, find_route };
