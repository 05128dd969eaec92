// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * The dump is later than the trace. This decides which of its bytes should still be as they were
 * at a replay's end.
 */
#include "values/words.h"

/* If one word has changed unseen, so may those that share so many bytes with it. */
#define LINE		64

/* A stack is aligned to its size, which is at least this. */
#define LEAST_STACK	(16 * KIB)

static void find_last_frames(struct cf_replay *replay, const struct cf_lane *lane)
{
	size_t step = lane->ending;

	replay->last_top = cf_node_of_register(replay, step, replay->machine->stack_pointer);
	for (; step != CF_NO_STEP && replay->steps.data[step].kind != CF_STEP_ENTER;
	     step = cf_replay_thread_previous(replay, step))
		replay->last_entry = step;
}

int cf_survey_sequel(struct cf_replay *replay)
{
	const struct cf_capture *capture = replay->capture;
	struct cf_common *common = replay->common;

	replay->has_dump = capture->ram && capture->ram->is_recent && replay->lanes->is_last;
	for (const struct cf_lane *lane = replay->lanes; lane < cf_end_of_lanes(replay); lane++) {
		if (lane->ending != CF_NONE && cf_is_culprit(capture, lane->history->trace.cpu))
			find_last_frames(replay, lane);
	}
	if (!replay->has_dump || common->later)
		return 0;
	common->later = cf_find_later_stores(replay->recording, &common->tasks, &common->codes);
	return common->later ? 0 : -1;
}

static u64 *stack_slot(const struct cf_replay *replay, u64 address)
{
	return &replay->words->stacks[cf_hash(address / LEAST_STACK, CF_STACK_BITS)];
}

static u64 *changed_slot(const struct cf_replay *replay, u64 address)
{
	return &replay->words->changed[cf_hash(address / LINE, CF_CHANGED_BITS)];
}

void cf_note_changed(struct cf_replay *replay, u64 address)
{
	*changed_slot(replay, address) = address / LINE;
}

/* A CPU that did not crash has gone on with its work, and the sequel has only some of that. */
static bool runs_later(const struct cf_replay *replay, size_t step)
{
	const struct cf_lane *lane = &replay->lanes[replay->steps.data[step].lane];

	return cf_code_of(replay, step)->runs_later ||
	       !cf_is_culprit(replay->capture, lane->history->trace.cpu);
}

/* An instruction that runs again is likely to write where it has written before. */
void cf_note_entry(struct cf_replay *replay, const struct cf_entry *entry)
{
	const struct cf_memory_access *access = cf_access_at(replay, entry->access);

	if (access->is_on_stack)
		*stack_slot(replay, access->address) = access->address / LEAST_STACK;
	else if (access->code == CF_OP_STORE && runs_later(replay, access->step))
		cf_word_of(replay, entry)->written_later |= entry->bytes;
}

/* The thread that crashed has only gone deeper since. Of any other stack we believe nothing. */
static bool is_in_last_frames(const struct cf_replay *replay, u64 address, size_t step)
{
	const struct cf_node *top = cf_node(&replay->graph, replay->last_top);

	return step >= replay->last_entry && top->known == CF_ALL_BITS && address >= top->bits &&
	       address / LEAST_STACK == top->bits / LEAST_STACK;
}

u8 cf_read_word(const struct cf_replay *replay, size_t step, u64 address,
		const struct cf_word *word, u64 *bits)
{
	struct cf_ram *ram = replay->capture->ram;

	if (!ram)
		return 0;
	if (ram->is_constant(ram, address))
		return ram->read(ram, address, bits, WORD) ? UINT8_MAX : 0;
	if (!replay->has_dump || !ram->read(ram, address, bits, WORD))
		return 0;
	/* The recorder changes its own state as it swaps the rings, which is in neither trace. */
	if (*changed_slot(replay, address) == address / LINE ||
	    (word && cf_in_recorder(replay->capture, cf_code_of(replay, step)->address)))
		return 0;
	if (*stack_slot(replay, address) == address / LEAST_STACK)
		return is_in_last_frames(replay, address, step) ? UINT8_MAX : 0;
	return ~(cf_written_later(replay->common->later, address) |
		 (word ? word->written_later : 0));
}
