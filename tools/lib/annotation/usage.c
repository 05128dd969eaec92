// SPDX-License-Identifier: GPL-2.0-or-later
/* Follows a thread's steps forwards, past interrupts and ftrace, which save every register. */
#include "annotation/usage.h"
#include "stack/stack.h"

#define MAX_STEPS	512
#define MAX_SKIPPED	65536

enum reach {
	OWN_CODE,		/* until it calls, or leaves the function */
	TO_FIRST_CALL,		/* through any returns */
	TO_FIRST_RETURN,	/* through any calls. After that, no argument is left. */
};

struct walk {
	struct cf_usage *usage;
	enum reach reach;
	u32 live;		/* the registers in question that have yet to be written */
	const struct cf_function *function;	/* of the step */
};

static bool is_call(const struct cf_step *step)
{
	return step->branch == CF_BRANCH_CALL || step->branch == CF_BRANCH_INDIRECT_CALL;
}

static const struct cf_function *function_of(const struct walk *walk, const struct cf_step *step)
{
	if (cf_function_contains(walk->function, step->address))
		return walk->function;
	return cf_function_at(walk->usage->functions, step->address, step->earliest);
}

/* The thread's next step at the @address, if it comes there soon; or else CF_NO_STEP */
static size_t skip_to(const struct cf_replay *replay, size_t at, u64 address, enum cf_branch by)
{
	enum cf_branch last = CF_BRANCH_NONE;

	for (size_t i = 0; i < MAX_SKIPPED && at != CF_NO_STEP; i++) {
		struct cf_step step = cf_replay_step(replay, at);

		if (step.address == address && last == by)
			return at;
		last = step.kind == CF_STEP_INSN ? step.branch : CF_BRANCH_NONE;
		at = cf_replay_thread_next(replay, at);
	}
	return CF_NO_STEP;
}

static bool calls_tracer(const struct walk *walk, const struct cf_step *step, size_t next)
{
	const struct cf_function *target;
	struct cf_step first;

	if (step->branch != CF_BRANCH_CALL || !walk->function || next == CF_NO_STEP ||
	    step->address - walk->function->address > CF_FTRACE_SITE_MAX)
		return false;
	first = cf_replay_step(walk->usage->replay, next);
	target = function_of(walk, &first);
	return !target || target->role == CF_ROLE_FTRACE_TRAMPOLINE;
}

static void note_read(struct walk *walk, unsigned int reg, u64 size)
{
	if (walk->live & BIT(reg))
		walk->usage->sizes[reg] = max_u64(walk->usage->sizes[reg], size);
}

/*
 * Returns whether a function begins at the @address, and its prototype says what it reads. One with
 * variable arguments would save every register.
 */
static bool pass_to_function(struct walk *walk, u64 address)
{
	const struct cf_prototype *prototype = NULL;

	if (walk->function && address <= walk->function->address)
		prototype = cf_prototype_of(walk->usage->types, walk->function);
	if (!prototype || prototype->is_clone)
		return false;
	vec_for_each(parameter, &prototype->parameters) {
		if (parameter->passing == CF_PASSED_IN_REGISTER)
			note_read(walk, parameter->where, parameter->type.size);
	}
	return true;
}

/* A retpoline calls and returns in order to jump. */
static bool ends_walk(const struct walk *walk, const struct cf_step *step)
{
	if (walk->function && walk->function->role == CF_ROLE_INDIRECT_THUNK)
		return false;
	if (step->branch == CF_BRANCH_RETURN)
		return walk->reach != TO_FIRST_CALL;
	return step->branch >= CF_BRANCH_SYSTEM_CALL ||
	       (is_call(step) && walk->reach != TO_FIRST_RETURN);
}

static size_t step_after(const struct walk *walk, size_t at, const struct cf_step *step)
{
	const struct cf_replay *replay = walk->usage->replay;
	size_t next = cf_replay_thread_next(replay, at);

	if (step->kind == CF_STEP_INTERRUPT)
		return skip_to(replay, next, step->address, CF_BRANCH_SYSTEM_RETURN);
	if (calls_tracer(walk, step, next))
		return skip_to(replay, next, step->address + step->insn->length, CF_BRANCH_RETURN);
	return ends_walk(walk, step) ? CF_NO_STEP : next;
}

/* An instruction that was interrupted, or that has faulted, wanted its operands all the same. */
static void follow(struct cf_usage *usage, size_t at, u32 registers, enum reach reach)
{
	struct walk walk = { usage, reach, registers };

	memset(usage->sizes, 0, sizeof(usage->sizes));
	for (size_t i = 0; i < MAX_STEPS && walk.live && at != CF_NO_STEP; i++) {
		struct cf_step step = cf_replay_step(usage->replay, at);
		const struct cf_function *last = walk.function;

		if (step.kind > CF_STEP_INTERRUPT || !step.insn)
			return;
		walk.function = function_of(&walk, &step);
		if (i && walk.function != last &&
		    (reach == OWN_CODE || pass_to_function(&walk, step.address)))
			return;

		for (u32 rest = walk.live; rest; rest &= rest - 1) {
			unsigned int reg = __builtin_ctz(rest);

			note_read(&walk, reg, step.insn->reads[reg]);
		}
		if (step.kind == CF_STEP_INSN)
			walk.live &= ~step.insn->writes;
		at = step_after(&walk, at, &step);
	}
}

static u32 argument_registers(const struct cf_convention *convention)
{
	u32 registers = 0;

	for (size_t i = 0; i < convention->nr_arguments; i++)
		registers |= BIT(convention->arguments[i]);
	return registers;
}

void cf_find_arguments_read(struct cf_usage *usage, size_t step)
{
	follow(usage, step, argument_registers(usage->convention), TO_FIRST_RETURN);
}

bool cf_reads_on_entry(struct cf_usage *usage, size_t step, u32 registers)
{
	follow(usage, step, registers, OWN_CODE);
	return !cf_is_zeros(usage->sizes, sizeof(usage->sizes));
}

/* A caller that knows its callee may keep a value of its own in the register. */
static bool was_left_alone(const struct cf_usage *usage, size_t at, u64 entry)
{
	for (size_t i = 0; entry && i < MAX_STEPS; i++) {
		struct cf_step step;

		at = cf_replay_previous(usage->replay, at);
		if (at == CF_NO_STEP)
			break;
		step = cf_replay_step(usage->replay, at);
		if (step.place < entry)
			return true;
		if (step.kind != CF_STEP_INSN || !step.insn ||
		    (step.insn->writes & BIT(usage->convention->result)))
			break;
	}
	return false;
}

/* On arm64 a result may go straight on as the next call's first argument. */
unsigned int cf_result_size(struct cf_usage *usage, size_t step, u64 entry)
{
	const struct cf_convention *convention = usage->convention;
	u32 result = BIT(convention->result);

	if (was_left_alone(usage, step, entry))
		return 0;
	follow(usage, step, result, TO_FIRST_CALL);
	if (!usage->sizes[convention->result] && (result & argument_registers(convention)))
		follow(usage, step, result, TO_FIRST_RETURN);
	return usage->sizes[convention->result];
}
