// SPDX-License-Identifier: GPL-2.0-or-later
#include "listing/calls.h"
#include "listing/flat.h"

static bool is_wanted(const struct cf_filter *filter, const struct cf_function *function)
{
	return cf_wants_function(filter, function) && !cf_globs_match(&filter->hidden, function);
}

static const struct cf_function *move_to(struct cf_flat *flat, u64 address, u64 earliest)
{
	if (!cf_function_contains(flat->function, address)) {
		flat->function = cf_function_at(flat->trace->functions, address, earliest);
		flat->is_wanted = is_wanted(flat->filter, flat->function);
	}
	return flat->function;
}

static int list_insns(struct cf_flat *flat, const struct cf_flow *block, struct cf_line *line)
{
	int result = 0;

	line->kind = CF_LINE_INSN;
	for (int i = 0; i < block->count && !result; line->address += block->sizes[i++]) {
		line->function = move_to(flat, line->address, block->moment.earliest);
		if (flat->is_wanted)
			result = flat->sink(flat->context, line);
	}
	return result;
}

/* A branch is shown if either of its ends is. */
static int list_branch(struct cf_flat *flat, const struct cf_flow *block, struct cf_line *line)
{
	bool leaves_wanted;

	if (!block->branch || !block->has_target ||
	    (block->branch == CF_BRANCH_CONDITIONAL && block->target == cf_block_end(block)))
		return 0;

	line->kind = CF_LINE_BRANCH;
	line->branch = block->branch;
	line->address = block->target;
	line->from = block->last;
	line->has_from = true;
	line->from_function = move_to(flat, block->last, block->moment.earliest);
	leaves_wanted = flat->is_wanted;
	if (block->no_code)
		line->function = cf_function_gone_from(flat->trace->functions, block->target,
						       block->target_earliest);
	else
		line->function = move_to(flat, block->target, block->target_earliest);
	return leaves_wanted || flat->is_wanted ? flat->sink(flat->context, line) : 0;
}

int cf_flat_step(struct cf_flat *flat, const struct cf_flow *flow)
{
	struct cf_line line = {
		.context = flow->context,
		.time = flow->time,
		.moment = flow->moment,
		.address = flow->address,
	};
	u64 earliest = flow->moment.earliest;

	if (flow->kind == CF_FLOW_BLOCK && flat->with_places)
		line.place = flow->place;
	if (flow->kind == CF_FLOW_BLOCK && flat->level == CF_LEVEL_INSNS)
		return list_insns(flat, flow, &line);
	if (flow->kind == CF_FLOW_BLOCK)
		return list_branch(flat, flow, &line);

	/* Other code may be at the same address after this. */
	flat->function = NULL;
	switch (flow->kind) {
	case CF_FLOW_INTERRUPT:
		line.kind = CF_LINE_INTERRUPT;
		line.exception = flow->exception;
		line.address = flow->target;
		line.from = flow->address;
		line.has_from = true;
		line.count = 1;
		line.from_function = (flow->no_code ? cf_function_gone_from : cf_function_at)
					(flat->trace->functions, flow->address, earliest);
		break;
	case CF_FLOW_ENTER:
		line.kind = CF_LINE_ENTER;
		if (flat->smi.address && flat->smi.address == flow->address)
			line = cf_detour_line(flat->trace, &flat->smi, flow);
		flat->smi.address = 0;
		break;
	case CF_FLOW_LEAVE:
		line.kind = CF_LINE_LEAVE;
		if (!flow->comes_back || !flat->trace->protocol->resumes_after_firmware)
			break;
		flat->smi = *flow;
		return 0;
	case CF_FLOW_ABORT:
		line = cf_detour_line(flat->trace, flow, NULL);
		break;
	default:
		return 0;
	}

	line.context = flow->context;
	line.function = cf_function_at(flat->trace->functions, line.address, earliest);
	if (!is_wanted(flat->filter, line.function) &&
	    !(line.has_from && is_wanted(flat->filter, line.from_function)))
		return 0;
	return flat->sink(flat->context, &line);
}

int cf_flat_fault(struct cf_flat *flat, const struct cf_flow *flow)
{
	struct cf_line line = {
		.kind = CF_LINE_FAULTING_INSN,
		.context = flow->context,
		.time = flow->time,
		.moment = flow->moment,
		.address = flow->address,
		.place = flat->with_places ? flow->place : 0,
	};

	if (flow->kind != CF_FLOW_INTERRUPT || flow->no_code)
		return 0;
	line.function = move_to(flat, flow->address, flow->moment.earliest);
	return flat->is_wanted ? flat->sink(flat->context, &line) : 0;
}
