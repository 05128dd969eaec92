// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * What compiled code and the kernel's entry code keep to: what is saved is restored. None of this
 * needs an address to be known, since a slot on a stack is known by its distance from another.
 */
#include "values/runner.h"

/* A fill or a copy is noted in so many slots, at most. */
#define MAX_BLOCK	1024

/* An index that is not known is taken to reach so many bytes. */
#define USUAL_ARRAY	256

/* From the loads of an entry's neighbours to the store that joins them, at most */
#define LIST_ACCESSES	6

/* The entry code of arm64 has saved all registers within so many instructions. */
#define ENTRY_STEPS	128

#define X86_KERNEL_CS	0x10
#define X86_FRAME_SIZE	(5ULL * WORD)

struct cf_sum cf_sum_of(const struct cf_graph *graph, cf_node_id id, u64 offset)
{
	for (;;) {
		const struct cf_node *node = cf_node(graph, id);

		if (node->known == CF_ALL_BITS)
			return (struct cf_sum) { 0, node->bits + offset };
		if (node->code == CF_OP_UNKNOWN ? !node->a :
		    node->code != CF_OP_ADD || node->size != WORD || !cf_is_known(graph, node->b))
			return (struct cf_sum) { id, offset };
		offset += cf_node(graph, node->b)->bits;
		id = node->a;
	}
}

static void make_alias(struct cf_graph *graph, cf_node_id unknown, cf_node_id value)
{
	struct cf_sum sum = cf_sum_of(graph, value, 0);
	cf_node_id offset = sum.root ? cf_graph_constant(graph, sum.offset) : 0;

	cf_node(graph, unknown)->a = sum.root ?: value;
	cf_node(graph, unknown)->b = offset;
}

void cf_expect_same(struct cf_replay *replay, cf_node_id a, cf_node_id b)
{
	const struct cf_pair pair = { a, b };

	replay->graph.lacks_memory |= vec_append(&replay->conventions, &pair, 1);
}

/* Gives a new node, which by convention is the same. */
cf_node_id cf_by_convention(struct cf_runner *runner, cf_node_id value)
{
	cf_node_id copy = cf_graph_unknown(runner->graph, WORD);

	cf_expect_same(runner->replay, copy, value);
	make_alias(runner->graph, copy, value);
	return copy;
}

bool cf_is_current_slot(const struct cf_runner *runner, cf_node_id base, const struct cf_op *op)
{
	struct cf_sum at = cf_sum_of(runner->graph, base, op->constant);

	return op->size == WORD && at.root == runner->cpu->lane->per_cpu &&
	       at.offset == runner->replay->common->tasks.current && at.offset;
}

static struct cf_slot *slot_of(const struct cf_runner *runner, struct cf_sum at)
{
	return &runner->slots[(cf_hash(at.root, runner->slot_bits) + at.offset / WORD) %
			      BIT(runner->slot_bits)];
}

static struct cf_spread *spread_of(struct cf_runner *runner, cf_node_id root)
{
	return &runner->spreads[cf_hash(root, CF_SPREAD_BITS)];
}

static void note_spread(struct cf_runner *runner, struct cf_sum at, u32 access)
{
	struct cf_spread *spread = spread_of(runner, at.root);
	s64 offset = (s64)at.offset;

	if (spread->root != at.root)
		*spread = (struct cf_spread) { at.root, 0, offset, offset };
	spread->access = access;
	spread->lowest = offset < spread->lowest ? offset : spread->lowest;
	spread->highest = offset > spread->highest ? offset : spread->highest;
}

static void note_spreads(struct cf_runner *runner, struct cf_sum at, u32 access, bool is_vague)
{
	const struct cf_node *root = cf_node(runner->graph, at.root);

	if (is_vague)
		note_spread(runner, at, access);
	if (root->code != CF_OP_ADD)
		return;
	note_spread(runner, cf_sum_of(runner->graph, root->a, at.offset), access);
	note_spread(runner, cf_sum_of(runner->graph, root->b, at.offset), access);
}

static bool is_in_spread(struct cf_runner *runner, struct cf_sum at, u32 since)
{
	const struct cf_spread *spread = spread_of(runner, at.root);

	return spread->root == at.root && spread->access > since &&
	       at.offset - spread->lowest < (u64)spread->highest - spread->lowest + USUAL_ARRAY;
}

static bool is_restore(const struct cf_runner *runner, const struct cf_memory_access *load,
		       const struct cf_memory_access *store)
{
	const struct cf_replay_step *steps = runner->replay->steps.data;

	/* A result or a signal changes them, through a pointer that we may have lost. */
	if (store->code != CF_OP_STORE || (store->is_of_user && store->saves))
		return false;
	if (load->saves == CF_PUSHED || (load->saves && load->saves == store->saves))
		return true;
	return load->is_on_stack && load->twin > runner->cpu->last_foreign_store &&
	       steps[load->step].lane == steps[store->step].lane;
}

static bool find_twin(struct cf_runner *runner, struct cf_memory_access *load, struct cf_sum at)
{
	const struct cf_slot *slot = slot_of(runner, at);
	const struct cf_memory_access *twin = cf_access_at(runner->replay, slot->access);
	u64 offset = at.offset - slot->start.offset;

	if (!slot->access || slot->start.root != at.root || twin->epoch != load->epoch ||
	    (offset >= slot->size && -offset >= load->size))
		return false;

	load->twin = slot->access;
	load->is_partial = cf_is_block_access(twin) || offset >= WORD ||
			   offset + load->size > twin->size || at.offset % WORD + load->size > WORD;
	if (load->is_partial)
		return false;
	load->twin_offset = offset;
	load->is_restored = is_restore(runner, load, twin);
	if (!load->is_restored && is_in_spread(runner, at, load->twin)) {
		load->twin = 0;
		return false;
	}
	if ((load->is_restored || load->is_on_stack) && load->size == WORD &&
	    !cf_is_known(runner->graph, load->value))
		make_alias(runner->graph, load->value, twin->value);
	return true;
}

/* The load, just before an access, that a node is the value of; or NULL */
static const struct cf_memory_access *recent_load(const struct cf_replay *replay, u32 index,
						  cf_node_id value)
{
	for (u32 i = index; --i && index - i <= LIST_ACCESSES;) {
		if (cf_access_at(replay, i)->code == CF_OP_LOAD &&
		    cf_access_at(replay, i)->value == value)
			return cf_access_at(replay, i);
	}
	return NULL;
}

/* A store of one neighbour of a list's entry to the other takes that entry off the list. */
static void note_unlinking(struct cf_replay *replay, u32 index)
{
	const struct cf_memory_access *store = cf_access_at(replay, index);
	const struct cf_memory_access *previous = recent_load(replay, index, store->base);
	const struct cf_memory_access *next = previous ? recent_load(replay, index, store->value) :
							 NULL;
	struct cf_sum first, second;

	if (!next)
		return;
	first = cf_sum_of(&replay->graph, next->base, next->offset);
	second = cf_sum_of(&replay->graph, previous->base, previous->offset);
	if (first.root == second.root && second.offset - first.offset == WORD &&
	    cf_node(&replay->graph, first.root)->code == CF_OP_UNKNOWN)
		cf_node(&replay->graph, first.root)->c = index;
}

/* Outside the entry code, a register that calls do not preserve is on the stack as a variable. */
static bool is_save(const struct cf_runner *runner, const struct cf_memory_access *store)
{
	const struct cf_machine *machine = runner->replay->machine;

	return store->saves == CF_PUSHED || store->step - runner->cpu->last_event < ENTRY_STEPS ||
	       ((machine->preserved | BIT(A64_LR)) & BIT(store->saves - 1));
}

void cf_match_access(struct cf_runner *runner, u32 index)
{
	struct cf_memory_access *access = cf_access_at(runner->replay, index);
	const struct cf_node *length = cf_node(runner->graph, access->length);
	struct cf_sum at = cf_sum_of(runner->graph, access->base, access->offset);
	struct cf_sum top = cf_sum_of(runner->graph, cf_stack_pointer(runner), 0);
	u64 size = cf_is_block_access(access) ? length->bits : access->size;
	bool is_vague = cf_is_block_access(access) &&
			(length->known != CF_ALL_BITS || size > MAX_BLOCK);

	access->is_of_user = runner->cpu->is_entering;
	access->is_static = !at.root;
	access->is_on_stack = access->saves ||
			      (at.root == top.root && at.offset - top.offset + KIB < CF_STACK_SIZE);
	if (access->code == CF_OP_LOAD && find_twin(runner, access, at))
		return;
	if (access->code == CF_OP_STORE && access->size == WORD && !access->is_on_stack)
		note_unlinking(runner->replay, index);
	if (access->code != CF_OP_LOAD)
		note_spreads(runner, at, index, is_vague);
	if (access->code != CF_OP_LOAD && (!access->is_on_stack || is_vague))
		runner->cpu->last_foreign_store = index;
	if (access->code == CF_OP_LOAD || (access->saves && !is_save(runner, access)))
		access->saves = 0;

	size = is_vague ? WORD : size;
	for (u64 done = 0; done < size + at.offset % WORD; done += WORD)
		*slot_of(runner, (struct cf_sum) { at.root, at.offset + done }) =
			(struct cf_slot) { at, size, index };
}

static void push_frame_word(struct cf_runner *runner, u64 offset, cf_node_id value)
{
	cf_add_access(runner, (struct cf_memory_access) {
		offset, .base = cf_stack_pointer(runner), .value = value, .code = CF_OP_STORE,
		.size = WORD, .saves = CF_PUSHED,
	});
}

enum { IS_HANDLER = 1, HAS_ERROR_CODE = 2, HAS_OWN_STACK = 4 };

/* By the IDT's entry points. FRED and Xen have others, and other frames. */
static unsigned int kind_of_handler(const struct cf_function *function)
{
	static const struct {
		const char *prefix;
		u8 kind;
	} handlers[] = {
		{ "asm_exc_page_fault", HAS_ERROR_CODE },
		{ "asm_exc_general_protection", HAS_ERROR_CODE },
		{ "asm_exc_stack_segment", HAS_ERROR_CODE },
		{ "asm_exc_segment_not_present", HAS_ERROR_CODE },
		{ "asm_exc_control_protection", HAS_ERROR_CODE },
		{ "asm_exc_nmi", HAS_OWN_STACK },
		{ "asm_exc_debug", HAS_OWN_STACK },
		{ "asm_exc_machine_check", HAS_OWN_STACK },
		{ "asm_exc_invalid_op" }, { "asm_exc_divide_error" }, { "asm_sysvec_" },
		{ "irq_entries_start" }, { "spurious_entries_start" },
	};

	for (size_t i = 0; function && i < ARRAY_SIZE(handlers); i++) {
		if (cf_starts_with(function->name, handlers[i].prefix))
			return IS_HANDLER | handlers[i].kind;
	}
	return 0;
}

/* An x86 CPU aligns the stack, and pushes SS, RSP, RFLAGS, CS, RIP and perhaps an error code. */
static void push_x86_frame(struct cf_runner *runner, const struct cf_flow *interrupt)
{
	const struct cf_functions *functions = &runner->replay->recording->decoding.functions;
	unsigned int kind = kind_of_handler(cf_function_at(functions, interrupt->target,
							   interrupt->target_earliest));
	u64 code_size = kind & HAS_ERROR_CODE ? WORD : 0;
	cf_node_id old = cf_stack_pointer(runner), top;
	struct cf_graph *graph = runner->graph;

	if (kind && !(kind & HAS_OWN_STACK)) {
		top = cf_graph_with(graph, CF_OP_AND, WORD, old, -16ULL);
		top = cf_by_convention(runner, cf_graph_with(graph, CF_OP_SUB, WORD, top,
							     X86_FRAME_SIZE + code_size));
	} else {
		top = cf_graph_unknown(graph, WORD);
	}
	cf_set_register(runner, runner->replay->machine->stack_pointer, top);
	if (!kind)
		return;

	cf_add_access(runner, (struct cf_memory_access) {
		.base = top, .length = cf_graph_constant(graph, X86_FRAME_SIZE + code_size),
		.code = CF_OP_FILL,
	});
	push_frame_word(runner, code_size, cf_graph_constant(graph, interrupt->address));
	push_frame_word(runner, code_size + WORD, cf_graph_constant(graph, X86_KERNEL_CS));
	push_frame_word(runner, code_size + 3ULL * WORD, old);
}

/* On arm64 the kernel's exceptions change no register, unless a hypervisor has come between. */
void cf_enter_handler(struct cf_runner *runner, const struct cf_flow *interrupt)
{
	runner->cpu->last_event = cf_current_step(runner);
	if (!cf_is_arm64(runner->replay))
		push_x86_frame(runner, interrupt);
	else if (interrupt->exception == CF_EXCEPTION_CALL || !interrupt->has_target)
		cf_forget_registers(runner, UINT32_MAX);
}
