// SPDX-License-Identifier: GPL-2.0-or-later
#include "code/disassemble.h"
#include "stack/loops.h"
#include "stack/threads.h"

/* Fewer is ordinary work. */
#define MIN_ROUNDS	100

/* An onset may hold few rounds of a long loop. The last must then be no longer than the others. */
#define MIN_ROUNDS_IN_STALL	16

#define MAX_EDGES	8

/* A branch back within one function. Times are in blocks of that function's frame. */
struct edge {
	u64 from, to;
	u64 rounds;
	u64 last_taken;
	u64 longest_round;
	u64 last_in_all, longest_in_all;	/* the same two, in blocks of all frames */
};

struct frame_loops {
	u64 place;		/* tells the frame from others at its depth */
	const struct cf_function *function;
	u64 blocks;
	u64 position;
	size_t count;
	struct edge edges[MAX_EDGES];
};

struct cf_loops {
	struct frame_loops frames[CF_MAX_DEPTH];
	size_t depth;
	u64 blocks;
	bool is_stall;
};

struct cf_loops *cf_loops_new(void)
{
	return cf_alloc(1, sizeof(struct cf_loops));
}

void cf_loops_expect_stall(struct cf_loops *loops)
{
	loops->is_stall = true;
}

static struct edge *edge_for(struct frame_loops *frame, const struct cf_flow *block)
{
	struct edge *edge = frame->edges;

	for (size_t i = 0; i < frame->count; i++) {
		if (frame->edges[i].from == block->last)
			return &frame->edges[i];
		if (frame->edges[i].last_taken < edge->last_taken)
			edge = &frame->edges[i];
	}
	if (frame->count < MAX_EDGES)
		edge = &frame->edges[frame->count++];
	*edge = (struct edge) { block->last, block->target, .last_taken = frame->blocks };
	return edge;
}

/* Rounds are counted afresh once a loop is left: past its last branch, or round an outer one. */
static void end_loops(struct frame_loops *frame, const struct cf_flow *block)
{
	for (struct edge *edge = frame->edges; edge < frame->edges + frame->count; edge++) {
		if (block->last == edge->from ? block->target != edge->to :
						block->last >= edge->to && block->target < edge->to)
			*edge = (struct edge) { edge->from, edge->to, 0, edge->last_taken };
	}
}

void cf_loops_step(struct cf_loops *loops, const struct cf_stack *stack, const struct cf_flow *flow)
{
	const struct cf_frame *top;
	struct frame_loops *frame;
	struct edge *edge;

	/* Frames that have returned take their loops with them. */
	loops->depth = cf_is_switch(stack->capture, flow) ? 0 : min_u64(loops->depth, stack->depth);
	while (loops->depth &&
	       loops->frames[loops->depth - 1].place != stack->frames[loops->depth - 1].place)
		loops->depth--;
	for (; loops->depth < stack->depth; loops->depth++) {
		frame = &loops->frames[loops->depth];
		frame->place = stack->frames[loops->depth].place;
		frame->count = 0;
	}
	if (flow->kind != CF_FLOW_BLOCK || !stack->depth)
		return;

	loops->blocks++;

	/* A thunk is no part of the frame's function. */
	top = &stack->frames[stack->depth - 1];
	if (stack->function != top->function)
		return;
	frame = &loops->frames[stack->depth - 1];
	frame->function = top->function;
	frame->position = flow->last;
	frame->blocks++;
	if ((flow->branch != CF_BRANCH_CONDITIONAL && flow->branch != CF_BRANCH_JUMP) ||
	    !flow->has_target ||
	    (top->function && !cf_function_contains(top->function, flow->target)))
		return;
	end_loops(frame, flow);
	if (flow->target > flow->last)
		return;

	edge = edge_for(frame, flow);
	if (edge->rounds) {
		edge->longest_round = max_u64(edge->longest_round,
					      frame->blocks - edge->last_taken);
		edge->longest_in_all = max_u64(edge->longest_in_all,
					       loops->blocks - edge->last_in_all);
	}
	edge->last_in_all = loops->blocks;
	edge->last_taken = frame->blocks;
	edge->rounds++;
}

static bool has_enough_rounds(const struct cf_loops *loops, const struct edge *edge)
{
	return edge->rounds >= MIN_ROUNDS ||
	       (loops->is_stall && edge->rounds >= MIN_ROUNDS_IN_STALL &&
		loops->blocks - edge->last_in_all <= edge->longest_in_all);
}

/* One loop may have several branches back. Its rounds are those of the outermost. */
static struct cf_loop counted_loop(const struct cf_loops *loops, const struct frame_loops *frame)
{
	struct cf_loop loop = { frame->function, UINT64_MAX, 0 };
	u64 widest = 0;

	for (size_t i = 0; i < frame->count; i++) {
		const struct edge *edge = &frame->edges[i];

		if (!has_enough_rounds(loops, edge) ||
		    frame->blocks - edge->last_taken > edge->longest_round)
			continue;
		loop.first = min_u64(loop.first, edge->to);
		loop.last = max_u64(loop.last, edge->from);
		if (edge->from - edge->to >= widest)
			loop.rounds = edge->rounds;
		widest = max_u64(widest, edge->from - edge->to);
	}
	if (frame->position < loop.first || frame->position > loop.last ||
	    (loop.function && loop.function->role == CF_ROLE_IDLE_LOOP))
		return (struct cf_loop) {};
	return loop;
}

/* Arm traces every branch. */
static struct cf_loop endless_loop(const struct cf_stack *stack, u64 address, u64 earliest)
{
	struct cf_loop loop = { cf_function_at(stack->functions, address, earliest) };

	if (stack->capture->system.arch != CPUFLIGHT_ARCH_X86_64 ||
	    !cf_is_endless_loop(stack->functions->versions, address, earliest, &loop.first,
				&loop.last))
		return (struct cf_loop) {};
	return loop;
}

struct cf_loop cf_loops_find(const struct cf_loops *loops, const struct cf_stack *stack,
			     const struct cf_flow *stop)
{
	struct cf_loop loop = {};

	for (size_t depth = 0; depth < stack->depth && !loop.last; depth++) {
		const struct cf_frame *frame = &stack->frames[depth];
		const struct cf_frame *next = depth + 1 < stack->depth ? frame + 1 : NULL;

		if (next && next->kind == CF_FRAME_INTERRUPT && !next->is_resumed)
			loop = endless_loop(stack, next->from, next->moment.earliest);
		else if (!next && stop)
			loop = endless_loop(stack, stop->address, stop->moment.earliest);
		if (!loop.last && depth < loops->depth)
			loop = counted_loop(loops, &loops->frames[depth]);
	}
	if (!stack->depth && stop)
		return endless_loop(stack, stop->address, stop->moment.earliest);
	return loop;
}
