// SPDX-License-Identifier: GPL-2.0-or-later
#include <string.h>

#include "code/a64.h"
#include "stack/chains.h"
#include "stack/filtered.h"
#include "stack/thunks.h"

/* In arm64's table, those from user mode are the last eight, in two sets of four. */
#define VECTOR_SIZE		0x80
#define VECTORS_SIZE		0x800

#define A64_LINK_PAST_NEXT	0x1000005e	/* ADR X30, .+8 */
#define X86_CALL_SIZE		5

struct cf_stack *cf_stack_new(const struct cf_functions *functions,
			      const struct cf_stack_listener *listener, void *context)
{
	struct cf_stack *stack = cf_alloc(1, sizeof(*stack));

	if (stack) {
		stack->capture = functions->versions->capture;
		stack->functions = functions;
		stack->listener = listener;
		stack->context = context;
	}
	return stack;
}

int cf_stack_reset(struct cf_stack *stack)
{
	stack->depth = 0;
	stack->transaction_depth = 0;
	stack->pending = (struct cf_transfer) {};
	stack->unseen_return.branch = CF_BRANCH_NONE;
	return stack->listener ? stack->listener->reset(stack->context) : 0;
}

static inline const struct cf_function *function_at(struct cf_stack *stack,
						    const struct cf_flow *flow, u64 address)
{
	if (flow->function && (address == flow->address || address == flow->last))
		return flow->function;
	if (cf_function_contains(stack->function, address))
		return stack->function;
	return cf_function_near(stack->functions, &stack->nameless, address, flow->moment.earliest);
}

static void move_to(struct cf_stack *stack, const struct cf_flow *flow)
{
	const struct cf_function *function = function_at(stack, flow, flow->address);

	if (function != stack->function)
		stack->role = cf_role_in(function);
	stack->function = function;
}

/* A frame is made where it will lie: to copy one that is fresh takes longer than all the rest. */
static inline struct cf_frame *next_frame(struct cf_stack *stack)
{
	return memset(&stack->frames[stack->depth], 0, sizeof(*stack->frames));
}

static void name_event(struct cf_stack *stack, const struct cf_function *handler)
{
	for (struct cf_frame *frame = &stack->frames[stack->depth]; frame-- > stack->frames;) {
		if (cf_is_fred_event(frame))
			frame->handler = frame->handler ?: handler;
		if (frame->kind == CF_FRAME_INTERRUPT)
			break;
	}
}

static inline int push_next(struct cf_stack *stack, const struct cf_flow *flow)
{
	struct cf_frame *frame = &stack->frames[stack->depth];
	int result = 0;

	if (stack->depth == CF_MAX_DEPTH) {
		result = cf_stack_reset(stack);
		frame = memcpy(stack->frames, frame, sizeof(*frame));
	}
	frame->time = flow->time;
	frame->moment = flow->moment;
	frame->place = flow->place;
	frame->function = function_at(stack, flow, frame->address);
	if (cf_role_in(frame->function) == CF_ROLE_EVENT_HANDLER)
		name_event(stack, frame->function);
	stack->depth++;
	return result ?: cf_tell_of_entry(stack, stack->listener, frame);
}

int cf_stack_push(struct cf_stack *stack, const struct cf_flow *flow, struct cf_frame frame)
{
	*next_frame(stack) = frame;
	return push_next(stack, flow);
}

static inline int push_transfer(struct cf_stack *stack, const struct cf_flow *flow,
				const struct cf_transfer *transfer, enum cf_frame_kind kind,
				u64 return_to)
{
	struct cf_frame *frame = next_frame(stack);

	frame->kind = kind;
	frame->is_indirect = transfer->branch == CF_BRANCH_INDIRECT_CALL ||
			     transfer->branch == CF_BRANCH_INDIRECT_JUMP;
	frame->address = transfer->to;
	frame->from = transfer->from;
	frame->from_function = transfer->from_function;
	frame->return_to = return_to;
	return push_next(stack, flow);
}

int cf_stack_pop_to(struct cf_stack *stack, size_t depth)
{
	return cf_pop_to(stack, stack->listener, depth);
}

int cf_stack_return_to(struct cf_stack *stack, const struct cf_flow *flow, size_t depth)
{
	return cf_return_to(stack, stack->listener, flow->place, depth);
}

int cf_stack_report_stray(struct cf_stack *stack, const struct cf_flow *flow,
			  const struct cf_transfer *transfer, const struct cf_frame *expected)
{
	if (!stack->listener || !stack->listener->stray)
		return 0;
	return stack->listener->stray(stack->context, flow, transfer, expected);
}

static int report_resume(struct cf_stack *stack, const struct cf_transfer *transfer)
{
	if (!stack->listener || !stack->listener->resume || !cf_is_kernel_address(transfer->to))
		return 0;
	return stack->listener->resume(stack->context);
}

static int do_return(struct cf_stack *stack, const struct cf_flow *flow,
		     const struct cf_transfer *transfer);

/* The function whose entry has called the @trampoline */
static bool is_hooked_by(const struct cf_frame *trampoline, const struct cf_function *function)
{
	return trampoline->kind == CF_FRAME_TRAMPOLINE && trampoline->from_function == function;
}

static bool is_in_trampoline(const struct cf_stack *stack)
{
	return !stack->function || stack->role == CF_ROLE_FTRACE_TRAMPOLINE;
}

/* A tracer's trampoline need not go back to where it was called. */
static int leave_trampoline(struct cf_stack *stack, const struct cf_flow *flow,
			    const struct cf_transfer *transfer, const struct cf_frame *trampoline)
{
	size_t depth = trampoline - stack->frames;
	const struct cf_frame *hooked = cf_returning_frame(stack, depth, transfer->to);
	struct cf_transfer jump = {
		.from = trampoline->from, .from_function = trampoline->from_function,
		.to = transfer->to,
	};

	/* It has run the function itself, for BPF's fexit, and returns for it. */
	if (hooked && hooked->return_to == transfer->to)
		return cf_stack_return_to(stack, flow, hooked - stack->frames);
	/* It goes on in another trampoline, or runs the function and comes back. */
	if (is_in_trampoline(stack) || is_hooked_by(trampoline, stack->function))
		return cf_stack_pop_to(stack, depth + 1);
	/* A live patch, or an injected error */
	if (stack->function && stack->function->address == transfer->to &&
	    stack->role != CF_ROLE_RETURN_HOOK)
		return cf_stack_pop_to(stack, depth) ?:
		       push_transfer(stack, flow, &jump, CF_FRAME_TAIL_CALL, 0);
	return cf_stack_pop_to(stack, depth) ?: do_return(stack, flow, transfer);
}

/* arm64's BPF trampoline runs a function by RET, having set the link register to what follows. */
static bool is_back_in_trampoline(const struct cf_stack *stack, const struct cf_flow *flow, u64 to)
{
	u32 insn = 0;

	if (cf_stack_is_arm64(stack) && is_in_trampoline(stack))
		cf_versions_read(stack->functions->versions, to - 2ULL * CF_A64_SIZE,
				 flow->moment.earliest, &insn, sizeof(insn));
	return insn == A64_LINK_PAST_NEXT;
}

static int do_return(struct cf_stack *stack, const struct cf_flow *flow,
		     const struct cf_transfer *transfer)
{
	const struct cf_frame *frame = cf_returning_frame(stack, stack->depth, transfer->to);

	if (stack->role == CF_ROLE_THREAD_START && stack->function &&
	    stack->function->address == transfer->to)
		return cf_stack_reset(stack);
	/* Spectre's mitigations go on to the real vectors by RET, to balance a BL. */
	if (stack->role == CF_ROLE_VECTORS)
		return 0;
	if (frame && frame->kind == CF_FRAME_TRAMPOLINE && frame->return_to != transfer->to)
		return leave_trampoline(stack, flow, transfer, frame);
	/* The hook will go on to the caller. */
	if (stack->role == CF_ROLE_RETURN_HOOK && stack->function != transfer->from_function &&
	    !(frame && frame->return_to == transfer->to))
		return stack->depth ? push_transfer(stack, flow, transfer, CF_FRAME_LOCAL, 0) : 0;
	if (!frame || frame->kind == CF_FRAME_OUTER || frame->return_to == transfer->to)
		return cf_stack_return_to(stack, flow, frame ? frame - stack->frames : 0);
	if (is_back_in_trampoline(stack, flow, transfer->to))
		return push_transfer(stack, flow, transfer, CF_FRAME_LOCAL, 0);
	return cf_stack_report_stray(stack, flow, transfer, frame) ?: cf_stack_reset(stack);
}

static bool is_breakpoint(const struct cf_frame *frame)
{
	return frame->exception == CF_EXCEPTION_TRAP ||
	       frame->exception == CF_EXCEPTION_BREAKPOINT ||
	       (frame->function && !strcmp(frame->function->name, "asm_exc_int3")) ||
	       (frame->handler && !strcmp(frame->handler->name, "exc_int3"));
}

/*
 * A breakpoint's handler has done the work of the instruction that it covers, or sends the
 * CPU to a copy of it. Whether that was a call, only a return will tell.
 */
static int leave_breakpoint(struct cf_stack *stack, const struct cf_flow *flow,
			    struct cf_transfer transfer)
{
	bool is_entry = stack->function && stack->function->address == transfer.to &&
			stack->role == CF_ROLE_FUNCTION;
	u64 call_size = cf_stack_is_arm64(stack) ? CF_A64_SIZE : X86_CALL_SIZE;

	if (cf_role_in(transfer.from_function) == CF_ROLE_RETURN_HOOK)
		return do_return(stack, flow, &transfer);
	if (!is_entry && stack->function && stack->role == CF_ROLE_FUNCTION)
		return 0;

	return push_transfer(stack, flow, &transfer, is_entry ? CF_FRAME_TAIL_CALL : CF_FRAME_LOCAL,
			     transfer.from + call_size);
}

static int do_system_return(struct cf_stack *stack, const struct cf_flow *flow,
			    const struct cf_transfer *transfer)
{
	/* An IRET to the next instruction serialises the CPU, and leaves nothing. */
	if (transfer->to == transfer->return_to)
		return 0;

	for (size_t depth = stack->depth; depth--;) {
		const struct cf_frame *frame = &stack->frames[depth];
		int result;

		if (frame->kind != CF_FRAME_INTERRUPT && frame->kind != CF_FRAME_SYSTEM_CALL)
			continue;

		stack->pending = frame->interrupted;
		result = cf_stack_pop_to(stack, depth);
		if (result || !depth || stack->pending.branch || !is_breakpoint(frame) ||
		    frame->from_function == stack->function)
			return result;
		return leave_breakpoint(stack, flow, (struct cf_transfer) {
			.from = frame->from,
			.from_function = frame->from_function,
			.to = transfer->to,
		});
	}
	return cf_stack_pop_to(stack, 0) ?: report_resume(stack, transfer);
}

static int do_call(struct cf_stack *stack, const struct cf_flow *flow,
		   const struct cf_transfer *transfer)
{
	const struct cf_function *caller = transfer->from_function;
	enum cf_frame_kind kind = CF_FRAME_CALL;

	/* It only reads the IP, is a static call of nothing, or is that BL in the vectors. */
	if (transfer->to == transfer->return_to ||
	    (cf_stack_is_arm64(stack) && (!stack->function || stack->role == CF_ROLE_VECTORS) &&
	     transfer->to == transfer->return_to + CF_A64_SIZE))
		return 0;

	if (transfer->branch == CF_BRANCH_SYSTEM_CALL)
		kind = CF_FRAME_SYSTEM_CALL;
	else if ((caller && caller == stack->function && transfer->to != caller->address) ||
		 transfer->to == stack->capture->system.switch_probe ||
		 (stack->depth && stack->function && transfer->to != stack->function->address &&
		  is_hooked_by(&stack->frames[stack->depth - 1], stack->function)))
		kind = CF_FRAME_LOCAL;
	else if (caller && transfer->from - caller->address <= CF_FTRACE_SITE_MAX &&
		 is_in_trampoline(stack))
		kind = CF_FRAME_TRAMPOLINE;
	return push_transfer(stack, flow, transfer, kind, transfer->return_to);
}

static int do_jump(struct cf_stack *stack, const struct cf_flow *flow,
		   const struct cf_transfer *transfer)
{
	size_t depth;

	if (transfer->from_function == stack->function ||
	    stack->role == CF_ROLE_FTRACE_TRAMPOLINE || stack->role == CF_ROLE_VECTORS ||
	    (!stack->function && cf_role_in(transfer->from_function) == CF_ROLE_FTRACE_TRAMPOLINE))
		return 0;

	depth = cf_depth_after_jump(stack, stack->function);
	return depth ? cf_stack_pop_to(stack, depth) :
		       push_transfer(stack, flow, transfer, CF_FRAME_TAIL_CALL, 0);
}

static int follow_transfer(struct cf_stack *stack, const struct cf_flow *flow,
			   const struct cf_transfer *transfer)
{
	switch (transfer->branch) {
	case CF_BRANCH_NONE:
		return 0;
	case CF_BRANCH_CALL:
	case CF_BRANCH_INDIRECT_CALL:
	case CF_BRANCH_SYSTEM_CALL:
		return do_call(stack, flow, transfer);
	case CF_BRANCH_RETURN:
		return do_return(stack, flow, transfer);
	default:
		if (transfer->branch == CF_BRANCH_INDIRECT_JUMP &&
		    transfer->from_function != stack->function &&
		    cf_role_in(transfer->from_function) == CF_ROLE_RETURN_HOOK)
			return do_return(stack, flow, transfer);
		return stack->depth ? do_jump(stack, flow, transfer) : 0;
	}
}

/* The pending branch has come through any thunks, to the function that we are now in. */
static int complete_transfer(struct cf_stack *stack, const struct cf_flow *flow)
{
	int result;

	/* This one may leave another pending, which the interrupt had cut into. */
	if (stack->pending.branch == CF_BRANCH_SYSTEM_RETURN) {
		struct cf_transfer transfer = stack->pending;

		stack->pending = (struct cf_transfer) {};
		return do_system_return(stack, flow, &transfer);
	}
	result = follow_transfer(stack, flow, &stack->pending);
	stack->pending = (struct cf_transfer) {};
	return result;
}

/* The CPU has come to flow->address. Returns as a sink does, and whether that is in a thunk. */
static int arrive_at_flow(struct cf_stack *stack, const struct cf_flow *flow, bool *in_thunk)
{
	const struct cpuflight_system *system = &stack->capture->system;
	int result = 0;

	move_to(stack, flow);
	stack->pending.to = flow->address;
	if (stack->pending.branch == CF_BRANCH_SYSTEM_RETURN)
		result = complete_transfer(stack, flow);

	*in_thunk = (!stack->function || cf_is_thunk(stack->role)) && cf_pass_thunk(stack, flow);
	if (*in_thunk)
		return result;

	/* The recorder's probe is where a thread's timeslice begins, but no part of it. */
	if (!stack->depth && cf_function_contains(stack->function, system->switch_probe)) {
		stack->pending = (struct cf_transfer) {};
		return result;
	}

	/* A function's padding leads to its entry. */
	stack->pending.to = max_u64(flow->address, stack->function ? stack->function->address : 0);
	result = result ?: complete_transfer(stack, flow);
	if (result || stack->depth)
		return result;
	return cf_stack_push(stack, flow, (struct cf_frame) {
		.kind = CF_FRAME_OUTER, .address = flow->address,
	});
}

static int on_block(struct cf_stack *stack, const struct cf_flow *block)
{
	bool in_thunk;
	int result = arrive_at_flow(stack, block, &in_thunk);

	if (!in_thunk)
		stack->pending = (struct cf_transfer) {
			.branch = block->branch,
			.from = block->last,
			.from_function = function_at(stack, block, block->last),
			.return_to = cf_block_end(block),
		};
	return result;
}

/* The pending branch led where nothing is known to have run, so no frame is entered. */
static int abandon_transfer(struct cf_stack *stack, const struct cf_flow *flow)
{
	struct cf_transfer transfer = stack->pending;
	const struct cf_frame *frame = cf_returning_frame(stack, stack->depth, flow->address);
	bool misled = transfer.branch == CF_BRANCH_RETURN && frame &&
		      frame->return_to != flow->address;

	stack->pending = (struct cf_transfer) {};
	transfer.to = flow->address;
	if (!transfer.branch || transfer.to == transfer.return_to)
		return 0;
	return cf_stack_report_stray(stack, flow, &transfer, misled ? frame : NULL);
}

static int on_interrupt(struct cf_stack *stack, const struct cf_flow *flow)
{
	struct cf_frame frame = {
		.kind = CF_FRAME_INTERRUPT,
		.address = flow->target,
		.from = flow->address,
		.exception = flow->exception,
	};
	bool in_thunk;
	int result;

	if (flow->no_code && stack->pending.branch == CF_BRANCH_INDIRECT_CALL)
		frame.wild_call = stack->pending.from;
	result = flow->no_code ? abandon_transfer(stack, flow) :
		 arrive_at_flow(stack, flow, &in_thunk);
	frame.from_function = flow->no_code ?
		cf_function_gone_from(stack->functions, flow->address, flow->moment.earliest) :
		stack->function;
	frame.interrupted = stack->pending;
	stack->pending = (struct cf_transfer) {};
	return result ?: cf_stack_push(stack, flow, frame);
}

static int report_detour(struct cf_stack *stack, const struct cf_flow *flow,
			 const struct cf_flow *back)
{
	if (!stack->listener || !stack->listener->detour)
		return 0;
	return stack->listener->detour(stack->context, flow, back);
}

static int on_transaction(struct cf_stack *stack, const struct cf_flow *flow)
{
	bool in_thunk;
	int result = arrive_at_flow(stack, flow, &in_thunk);

	stack->transaction_depth = stack->depth;
	if (stack->depth)
		stack->transaction_place = stack->frames[stack->depth - 1].place;
	return result;
}

/* The stack is again as it was when the transaction began. We have it unless it has returned. */
static int on_abort(struct cf_stack *stack, const struct cf_flow *flow)
{
	bool in_thunk;
	int result = flow->no_code ? 0 : arrive_at_flow(stack, flow, &in_thunk);
	size_t depth = stack->transaction_depth;

	result = result ?: report_detour(stack, flow, NULL);
	stack->pending = (struct cf_transfer) {};
	stack->transaction_depth = 0;
	if (!depth || depth > stack->depth ||
	    stack->frames[depth - 1].place != stack->transaction_place)
		return result ?: cf_stack_reset(stack);
	return result ?: cf_stack_pop_to(stack, depth);
}

static int on_leave(struct cf_stack *stack, const struct cf_flow *flow)
{
	bool is_call = stack->pending.branch == CF_BRANCH_SYSTEM_CALL &&
		       stack->pending.from == flow->address;
	bool in_thunk;

	if (cf_is_filtered(stack->capture) && !flow->comes_back)
		return cf_leave_filter(stack, flow);
	if (flow->comes_back) {
		stack->absence = is_call ? CF_CALLED_FIRMWARE : CF_TAKEN_BY_FIRMWARE;
		stack->left = *flow;
	}
	if (stack->absence == CF_TAKEN_BY_FIRMWARE && cf_is_kernel_address(flow->address))
		return arrive_at_flow(stack, flow, &in_thunk);

	if (stack->pending.branch >= CF_BRANCH_SYSTEM_CALL)
		stack->pending = (struct cf_transfer) {};
	if (flow->comes_back || !cf_is_kernel_address(flow->address))
		return 0;
	return cf_stack_pop_to(stack, 0);
}

/* Under KPTI the table that user mode enters by has no symbol. */
static int enter_arm64(struct cf_stack *stack, const struct cf_flow *flow, bool was_away)
{
	static const u8 exceptions[] = {
		CF_EXCEPTION_UNKNOWN, CF_EXCEPTION_IRQ, CF_EXCEPTION_FIQ, CF_EXCEPTION_SERROR,
	};
	const struct cf_function *interrupted = stack->function;
	struct cf_frame frame = {
		.kind = CF_FRAME_INTERRUPT,
		.address = flow->address,
		.exception = exceptions[flow->address / VECTOR_SIZE % ARRAY_SIZE(exceptions)],
	};

	move_to(stack, flow);
	if ((stack->function && stack->role != CF_ROLE_VECTORS) || flow->address % VECTOR_SIZE)
		return 0;

	if (flow->address % VECTORS_SIZE >= VECTORS_SIZE / 2) {
		frame.kind = frame.exception ? CF_FRAME_INTERRUPT : CF_FRAME_SYSTEM_CALL;
		return cf_stack_push(stack, flow, frame);
	}
	if (!was_away)
		return 0;

	/* A hypervisor or firmware has taken it first, and hands it on. */
	frame.from = stack->left.address;
	frame.from_function = interrupted;
	frame.interrupted = stack->pending;
	stack->pending = (struct cf_transfer) {};
	return cf_stack_push(stack, flow, frame);
}

static int on_enter(struct cf_stack *stack, const struct cf_flow *flow)
{
	struct cf_frame frame = { .kind = CF_FRAME_SYSTEM_CALL, .address = flow->address };
	typeof(stack->absence) absence = stack->absence;

	/* User code goes on where it was, and so does the recorder when it starts tracing. */
	stack->absence = CF_IN_KERNEL;
	if (!cf_is_kernel_address(flow->address))
		return 0;
	if (absence == CF_TAKEN_BY_FIRMWARE && flow->address == stack->left.address)
		return report_detour(stack, &stack->left, flow);
	if (cf_is_filtered(stack->capture))
		return cf_enter_filter(stack, flow);
	if (cf_stack_is_arm64(stack))
		return enter_arm64(stack, flow, absence);

	move_to(stack, flow);
	if (stack->function && cf_interrupt_name(stack->function->name))
		frame.kind = CF_FRAME_INTERRUPT;
	else if (!stack->function || stack->function->address != flow->address)
		return 0;
	return cf_stack_push(stack, flow, frame);
}

int cf_stack_step(struct cf_stack *stack, const struct cf_flow *flow)
{
	switch (flow->kind) {
	case CF_FLOW_BLOCK:
		return on_block(stack, flow);
	case CF_FLOW_CHAIN:
		return cf_stack_step_chain(stack, flow);
	case CF_FLOW_INTERRUPT:
		return on_interrupt(stack, flow);
	case CF_FLOW_ENTER:
		return on_enter(stack, flow);
	case CF_FLOW_LEAVE:
		return on_leave(stack, flow);
	case CF_FLOW_TRANSACTION:
		return on_transaction(stack, flow);
	case CF_FLOW_ABORT:
		return on_abort(stack, flow);
	case CF_FLOW_GAP:
		/* Other code may be at the same address after it. */
		stack->function = NULL;
		stack->role = CF_ROLE_FUNCTION;
		stack->absence = CF_IN_KERNEL;
		return (flow->address ? abandon_transfer(stack, flow) : 0) ?: cf_stack_reset(stack);
	default:
		return 0;
	}
}

size_t cf_stack_sleeping_depth(const struct cf_stack *stack)
{
	size_t depth = stack->depth;

	while (depth && cf_role_in(stack->frames[depth - 1].function) != CF_ROLE_SCHEDULER)
		depth--;
	return depth;
}

int cf_stack_switch(struct cf_stack *stack, const struct cf_frame *frames, size_t count)
{
	size_t old = cf_stack_sleeping_depth(stack), tracing = stack->depth - old;
	struct cf_transfer call_of_probe = stack->pending;
	int result = cf_stack_reset(stack);

	if (!old || !count || count + tracing >= CF_MAX_DEPTH)
		return result;

	/* The tracepoint's own frames have yet to return, but are neither thread's. */
	memmove(&stack->frames[count], &stack->frames[old], tracing * sizeof(*frames));
	for (size_t i = 0; i < tracing; i++)
		stack->frames[count + i].kind = CF_FRAME_LOCAL;
	memcpy(stack->frames, frames, count * sizeof(*frames));
	while (stack->depth < count && !result)
		result = cf_tell_of_entry(stack, stack->listener, &stack->frames[stack->depth++]);
	stack->depth = count + tracing;
	stack->pending = call_of_probe;
	return result;
}
