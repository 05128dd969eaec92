// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * The dump is later than the trace. This decides which of its bytes should still be as they were
 * at a replay's end.
 */
#include "recording/sequel.h"
#include "values/words.h"

/* A stack is aligned to its size, which is at least this. */
#define LEAST_STACK	(16 * KIB)

int cf_survey_sequel(struct cf_replay *replay)
{
	const struct cf_capture *capture = replay->capture;
	const struct cf_sequel *sequel;

	replay->has_dump = capture->ram && capture->ram->is_recent && replay->lanes->is_last;
	if (!replay->has_dump)
		return 0;
	sequel = cf_read_sequel_of(replay->recording);
	if (!sequel)
		return -1;
	vec_for_each(site, &replay->sites)
		site->runs_later = cf_sequel_has(sequel, site->address);
	return 0;
}

static u64 *stack_slot(const struct cf_replay *replay, u64 address)
{
	return &replay->words->stacks[cf_hash(address / LEAST_STACK, CF_STACK_BITS)];
}

/* An instruction that runs again is likely to write where it has written before. */
void cf_note_entry(struct cf_replay *replay, const struct cf_entry *entry)
{
	const struct cf_memory_access *access = cf_access_at(replay, entry->access);

	if (access->is_on_stack)
		*stack_slot(replay, access->address) = access->address / LEAST_STACK;
	else if (access->code != CF_OP_LOAD &&
		 replay->sites.data[replay->steps.data[access->step].site].runs_later)
		cf_word_of(replay, entry)->written_later |= entry->bytes;
}

/* The thread that crashed has only gone deeper since. Of any other stack we believe nothing. */
static bool is_in_dead_frame(const struct cf_replay *replay, u64 address)
{
	for (const struct cf_lane *lane = replay->lanes; lane < replay->lanes + replay->nr_lanes;
	     lane++) {
		cf_node_id top;

		if (lane->ending == CF_NONE ||
		    !cf_is_culprit(replay->capture, lane->history->trace.cpu))
			continue;
		top = cf_node_of_register(replay, lane->ending, replay->machine->stack_pointer);
		return cf_is_known(&replay->graph, top) &&
		       address >= cf_node(&replay->graph, top)->bits &&
		       address / LEAST_STACK == cf_node(&replay->graph, top)->bits / LEAST_STACK;
	}
	return false;
}

u8 cf_read_word(const struct cf_replay *replay, u64 address, const struct cf_word *word, u64 *bits)
{
	struct cf_ram *ram = replay->capture->ram;

	if (!ram || (!replay->has_dump && !ram->is_constant(ram, address)) ||
	    !ram->read(ram, address, bits, WORD))
		return 0;
	if (*stack_slot(replay, address) == address / LEAST_STACK)
		return is_in_dead_frame(replay, address) ? UINT8_MAX : 0;
	return word ? ~word->written_later : UINT8_MAX;
}
