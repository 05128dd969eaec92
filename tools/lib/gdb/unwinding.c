// SPDX-License-Identifier: GPL-2.0-or-later
#include "code/a64.h"
#include "code/semantics.h"
#include "decode/pt/insn.h"
#include "gdb/unwinding.h"

#define WORD		8
#define MAX_FUNCTION	MIB
#define MAX_DEPTH	((s64)MIB)

static const struct cf_abi x86_abi = { 4, 5, WORD, 6, { 3, 5, 12, 13, 14, 15 } };
static const struct cf_abi arm64_abi = {
	31, 29, 0, 12, { 19, 20, 21, 22, 23, 24, 25, 26, 27, 28, 29, 30 },
};

static const struct cf_layout lost = { CF_NO_DEPTH, CF_NO_DEPTH };

struct control {
	enum cf_branch branch;
	u64 target;		/* of a direct one */
	u8 length;
	bool is_trap;
};

/* What we know of an operation's result */
struct term {
	enum { OTHER, CONSTANT, DEPTH, CALLERS } kind;
	s64 number;		/* for the last, an index of the preserved registers */
};

/* Whether paths agree with those that were known before them */
struct verdict {
	bool agrees, disagrees;
};

void cf_unwinding_init(struct cf_unwinding *unwinding, const struct cf_functions *functions)
{
	bool is_arm64 = functions->versions->capture->system.arch == CPUFLIGHT_ARCH_ARM64;

	*unwinding = (struct cf_unwinding) { functions, is_arm64 ? &arm64_abi : &x86_abi };
}

void cf_unwinding_free(struct cf_unwinding *unwinding)
{
	free(unwinding->layouts.data);
	free(unwinding->pending.data);
	free(unwinding->visited.data);
	free(unwinding->cold.data);
}

static bool decode(const struct cf_unwinding *unwinding, struct cf_span code, u64 address,
		   struct control *control)
{
	struct cf_pt_insn x86;
	s64 words = 0;
	u32 a64;

	if (unwinding->abi == &x86_abi) {
		if (cf_x86_decode(&x86, address, code, CF_X86_64_BIT) != CF_X86_KNOWN)
			return false;
		*control = (struct control) {
			x86.branch, address + x86.size + x86.distance, x86.size,
			(x86.flags & CF_INSN_TRAPS) || x86.branch == CF_BRANCH_SYSTEM_CALL,
		};
		return true;
	}
	if (code.size < sizeof(a64))
		return false;
	memcpy(&a64, code.data, sizeof(a64));
	*control = (struct control) { .length = sizeof(a64), .is_trap = cf_a64_traps(a64) };
	control->branch = cf_a64_branch(a64, &words);
	control->target = address + words * sizeof(a64);
	return true;
}

static int index_of(const struct cf_abi *abi, unsigned int reg)
{
	const u8 *found = memchr(abi->preserved, (int)reg, abi->nr_preserved);

	return found ? (int)(found - abi->preserved) : -1;
}

static struct term get(const struct cf_abi *abi, const struct cf_layout *layout, unsigned int reg)
{
	s32 depth = reg == abi->sp ? layout->sp : reg == abi->fp ? layout->fp : CF_NO_DEPTH;
	int index = index_of(abi, reg);

	if (depth != CF_NO_DEPTH)
		return (struct term) { DEPTH, depth };
	if (index >= 0 && !(layout->changed & BIT(index)))
		return (struct term) { CALLERS, index };
	return (struct term) {};
}

static struct term add(struct term base, u64 bytes)
{
	s64 depth = (s64)(base.number - bytes);

	if (base.kind != DEPTH || depth < 0 || depth >= MAX_DEPTH)
		return (struct term) {};
	return (struct term) { DEPTH, depth };
}

static void set(const struct cf_abi *abi, struct cf_layout *layout, unsigned int reg,
		struct term value)
{
	s32 depth = value.kind == DEPTH ? (s32)value.number : CF_NO_DEPTH;
	int index = index_of(abi, reg);

	if (reg == abi->sp)
		layout->sp = depth;
	if (reg == abi->fp)
		layout->fp = depth;
	if (index >= 0 && value.kind == CALLERS && value.number == index)
		layout->changed &= ~BIT(index);
	else if (index >= 0)
		layout->changed |= BIT(index);
}

static struct term evaluate(const struct cf_abi *abi, struct cf_layout *layout,
			    const struct cf_op *op, const struct term *terms)
{
	struct term a = terms[op->a], b = terms[op->b], place = add(a, op->constant);
	bool is_slot = op->size == WORD && place.kind == DEPTH && place.number;

	switch (op->code) {
	case CF_OP_CONSTANT:
		return (struct term) { CONSTANT, (s64)op->constant };
	case CF_OP_GET:
		return get(abi, layout, op->reg);
	case CF_OP_SIGN_POINTER:
		return a;
	case CF_OP_ADD:
	case CF_OP_SUB:
		if (op->size == WORD && b.kind == CONSTANT)
			return add(a, op->code == CF_OP_ADD ? (u64)b.number : -(u64)b.number);
		break;
	case CF_OP_LOAD:
		for (int i = 0; is_slot && i < abi->nr_preserved; i++) {
			if (layout->slots[i] == place.number)
				return (struct term) { CALLERS, i };
		}
		break;
	case CF_OP_STORE:
		if (is_slot && b.kind == CALLERS && !layout->slots[b.number])
			layout->slots[b.number] = (s32)place.number;
		break;
	case CF_OP_SET:
		set(abi, layout, op->reg, a);
		break;
	case CF_OP_FORGET:
		for (unsigned int reg = 0; reg < 32; reg++) {
			if (op->constant & BIT(reg))
				set(abi, layout, reg, (struct term) {});
		}
		break;
	}
	return (struct term) {};
}

static void execute(const struct cf_unwinding *unwinding, struct cf_layout *layout,
		    struct cf_span code, u64 address)
{
	const struct cf_abi *abi = unwinding->abi;
	struct term terms[CF_MAX_OPS] = {};
	union cf_insn_buffer buffer;

	if (!cf_translate(&buffer, unwinding->functions->versions->capture->system.arch, code,
			  address)) {
		*layout = lost;
		return;
	}
	for (size_t i = 0; i < buffer.insn.nr_ops; i++)
		terms[i] = evaluate(abi, layout, &buffer.insn.ops[i], terms);

	/* What has been popped is no longer safe from interrupts. */
	for (int i = 0; layout->sp != CF_NO_DEPTH && i < abi->nr_preserved; i++) {
		if (layout->slots[i] > layout->sp)
			layout->slots[i] = 0;
	}
}

static int note_jump(struct cf_unwinding *unwinding, const struct cf_arrival *arrival)
{
	const struct cf_function *other;

	if (arrival->address - unwinding->function->address < unwinding->code.size)
		return vec_append(&unwinding->pending, arrival, 1);
	other = cf_function_now_at(unwinding->functions, arrival->address);
	if (!other || !cf_is_cold_part(other) || unwinding->is_cold_sorted)
		return 0;
	return vec_append(&unwinding->cold, arrival, 1);
}

static void compare(struct verdict *verdict, s32 depth, s32 expected)
{
	if (depth != CF_NO_DEPTH && expected != CF_NO_DEPTH)
		*(depth == expected ? &verdict->agrees : &verdict->disagrees) = true;
}

static bool is_call(enum cf_branch branch)
{
	return branch == CF_BRANCH_CALL || branch == CF_BRANCH_INDIRECT_CALL;
}

/* Up to an unconditional branch, or to code that has been seen */
static int follow_path(struct cf_unwinding *unwinding, struct cf_arrival at, bool is_guess,
		       struct verdict *verdict)
{
	struct control control;
	u32 offset;

	while ((offset = at.address - unwinding->function->address) < unwinding->code.size) {
		struct cf_span code = {
			unwinding->code.data + offset, unwinding->code.size - offset,
		};
		struct cf_layout *layout = &unwinding->layouts.data[offset];

		if (layout->length) {
			if (!layout->is_guess)
				compare(verdict, at.layout.sp, layout->sp);
			break;
		}
		if (!decode(unwinding, code, at.address, &control))
			break;
		/* A caller's frame is looked up at its call, which changes the link register. */
		if (unwinding->abi == &arm64_abi && is_call(control.branch))
			at.layout.changed |= BIT(arm64_abi.nr_preserved - 1);
		*layout = at.layout;
		layout->length = control.length;
		layout->is_trap = control.is_trap;
		layout->is_guess = is_guess;
		if (vec_append(&unwinding->visited, &offset, 1))
			return -1;

		if (!control.branch)
			execute(unwinding, &at.layout, code, at.address);
		at.address += control.length;
		if (control.branch == CF_BRANCH_RETURN)
			compare(verdict, at.layout.sp, unwinding->abi->entry_depth);
		if ((control.branch == CF_BRANCH_CONDITIONAL || control.branch == CF_BRANCH_JUMP) &&
		    note_jump(unwinding, &(struct cf_arrival) { control.target, at.layout }))
			return -1;
		if (control.is_trap || control.branch == CF_BRANCH_JUMP ||
		    control.branch == CF_BRANCH_INDIRECT_JUMP || control.branch >= CF_BRANCH_RETURN)
			break;
	}
	return 0;
}

/* A guess stands only if its paths meet known ones, or return, with the stack as it should be. */
static int follow_paths(struct cf_unwinding *unwinding, struct cf_arrival start, bool is_guess)
{
	struct verdict verdict = {};
	int err;

	unwinding->visited.count = 0;
	err = follow_path(unwinding, start, is_guess, &verdict);
	while (!err && unwinding->pending.count)
		err = follow_path(unwinding, unwinding->pending.data[--unwinding->pending.count],
				  is_guess, &verdict);

	vec_for_each(offset, &unwinding->visited) {
		struct cf_layout *layout = &unwinding->layouts.data[*offset];

		layout->is_guess = false;
		if (is_guess && (verdict.disagrees || !verdict.agrees)) {
			layout->sp = CF_NO_DEPTH;
			layout->fp = CF_NO_DEPTH;
		}
	}
	return err;
}

/* Static keys, jump tables, fixups and traps that return lead to code that no branch names. */
static int follow_the_rest(struct cf_unwinding *unwinding)
{
	const struct cf_layout *layouts = unwinding->layouts.data, *deepest = &lost, *last = &lost;

	for (size_t offset = 0; offset < unwinding->code.size; offset++) {
		const struct cf_layout *layout = &layouts[offset];

		if (layout->length && layout->sp >= deepest->sp &&
		    (layout->sp > deepest->sp || layout->changed > deepest->changed))
			deepest = layout;
	}
	for (size_t offset = 0; offset < unwinding->code.size; offset += last->length) {
		struct cf_arrival guess = {
			unwinding->function->address + offset, last->is_trap ? *last : *deepest,
		};

		if (guess.layout.sp == CF_NO_DEPTH)
			guess.layout = *deepest;
		if (!layouts[offset].length && follow_paths(unwinding, guess, true))
			return -1;
		last = &layouts[offset];
		if (!last->length)
			break;
	}
	return 0;
}

/* No call leads to these, so the stack has no return address of theirs. */
static bool is_entry(const struct cf_function *function)
{
	static const char * const prefixes[] = {
		"asm_exc_", "asm_sysvec_", "asm_common_interrupt", "asm_spurious_interrupt",
		"asm_int80_", "entry_", "irq_entries_start", "spurious_entries_start", "error_return",
		"swapgs_restore_", "restore_regs_", "common_interrupt_return", "syscall_return_via_",
		"native_irq_return_", "paranoid_exit", "first_nmi", "repeat_nmi", "end_repeat_nmi",
		"nmi_restore", "secondary_startup", "common_startup", "__secondary_switched",
		"ret_to_kernel", "ret_to_user", "tramp_",
	};
	const char *name = function->name;

	for (size_t i = 0; i < ARRAY_SIZE(prefixes); i++) {
		if (cf_starts_with(name, prefixes[i]))
			return true;
	}
	if (cf_starts_with(name, "el0t_") || cf_starts_with(name, "el1h_"))
		return !strstr(name, "_handler");
	return function->role == CF_ROLE_THREAD_START || function->role == CF_ROLE_VECTORS ||
	       function->role == CF_ROLE_EVENT_ENTRY || function->role == CF_ROLE_RETURN_HOOK;
}

static int compare_arrivals(const void *a, const void *b)
{
	return compare_u64(((const struct cf_arrival *)a)->address,
			   ((const struct cf_arrival *)b)->address);
}

static int follow_cold_part(struct cf_unwinding *unwinding)
{
	u64 start = unwinding->function->address;

	if (!unwinding->is_cold_sorted)
		vec_sort(&unwinding->cold, compare_arrivals);
	unwinding->is_cold_sorted = true;

	for (size_t i = vec_rank(&unwinding->cold, address, start - 1);
	     i < unwinding->cold.count &&
	     unwinding->cold.data[i].address - start < unwinding->code.size; i++) {
		if (follow_paths(unwinding, unwinding->cold.data[i], false))
			return -1;
	}
	return 0;
}

int cf_unwind_function(struct cf_unwinding *unwinding, const struct cf_function *function)
{
	const struct cf_functions *functions = unwinding->functions;
	const struct cf_code_range *range = cf_code_find(&functions->versions->capture->code,
							 function->address);
	const struct cf_arrival entry = {
		function->address, { unwinding->abi->entry_depth, CF_NO_DEPTH },
	};
	u64 size = min_u64(function->size, MAX_FUNCTION);

	unwinding->function = function;
	unwinding->layouts.count = 0;
	if (function + 1 < functions->list.data + functions->present)
		size = min_u64(size, function[1].address - function->address);
	if (!range || !size)
		return 0;
	unwinding->code = (struct cf_span) {
		range->bytes.data + (function->address - range->address),
		min_u64(size, cf_code_range_end(range) - function->address),
	};
	if (!vec_grow(&unwinding->layouts, unwinding->code.size))
		return -1;

	if (is_entry(function))
		return 0;
	if (cf_is_cold_part(function))
		return follow_cold_part(unwinding);
	return follow_paths(unwinding, entry, false) ?: follow_the_rest(unwinding);
}
