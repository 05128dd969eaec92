// SPDX-License-Identifier: GPL-2.0-or-later
#include "stack/stack.h"
#include "stack/threads.h"
#include "values/hops.h"

/* A function's call is looked for so many flows back, at most. */
#define MAX_FLOWS	(64 * KIB)

struct cf_site cf_site_of(const struct cf_replay *replay, size_t step)
{
	struct cf_step at = cf_replay_step(replay, step);

	return (struct cf_site) {
		at.address, cf_function_at(at.history->trace.functions, at.address, at.earliest),
	};
}

struct cf_hop cf_hop_at(const struct cf_replay *replay, enum cf_hop_kind kind, size_t step)
{
	struct cf_step at = cf_replay_step(replay, step);

	return (struct cf_hop) {
		kind, CF_GRADE_PROVEN, at.history->trace.cpu->desc.cpu, at.thread, at.time,
		cf_site_of(replay, step),
	};
}

static int find_caller(const struct cf_replay *replay, size_t step, struct cf_site *caller)
{
	const struct cf_replay_step *at = &replay->steps.data[step];
	const struct cf_flows *flows = &replay->lanes[at->lane].flows;
	struct cf_stack *stack = cf_stack_new(&replay->recording->decoding.functions, NULL, NULL);
	struct cf_flow own = flows->data[at->flow];
	int err = stack ? 0 : -1;

	for (size_t i = min_u64(at->flow + MAX_FLOWS, flows->count - 1); !err && i > at->flow; i--)
		err = cf_is_switch(replay->capture, &flows->data[i]) ? cf_stack_reset(stack) :
		      cf_stack_step(stack, &flows->data[i]);
	own.branch = CF_BRANCH_NONE;
	err = err ?: cf_stack_step(stack, &own);
	if (!err && stack->depth) {
		const struct cf_frame *frame = &stack->frames[stack->depth - 1];

		if (frame->kind == CF_FRAME_CALL || frame->kind == CF_FRAME_TAIL_CALL)
			*caller = (struct cf_site) { frame->from, frame->from_function };
	}
	free(stack);
	return err;
}

int cf_describe_write(const struct cf_replay *replay, u32 store, struct cf_hop *hop)
{
	struct cf_data_access data = cf_describe_access(replay, store);
	size_t step = cf_access_at(replay, store)->step;

	*hop = cf_hop_at(replay, CF_HOP_WRITTEN, step);
	hop->value = data.value;
	hop->address = data.address;
	hop->size = data.size;
	return find_caller(replay, step, &hop->caller);
}

static u32 find_store_in_word(const struct cf_replay *replay, u32 before, u64 word, u8 bytes)
{
	u32 index, after;

	cf_words_find(replay, word, before, &index, &after);
	while (index) {
		const struct cf_entry *entry = cf_entry_at(replay, index);
		const struct cf_memory_access *access = cf_access_at(replay, entry->access);

		if ((entry->bytes & bytes) && access->is_placed && access->code != CF_OP_LOAD)
			return entry->access;
		index = entry->previous;
	}
	return 0;
}

u32 cf_find_store(const struct cf_replay *replay, u32 before, u64 address, unsigned int size)
{
	u16 bytes = (BIT(size) - 1) << address % WORD;

	return max_u64(find_store_in_word(replay, before, address & -WORD, bytes),
		       find_store_in_word(replay, before, (address & -WORD) + WORD, bytes >> WORD));
}

bool cf_has_changed_unseen(const struct cf_replay *replay, const struct cf_wanted_store *what)
{
	u32 index, after;

	cf_words_find(replay, what->address & -WORD, what->before + 1, &index, &after);
	for (; index && cf_entry_at(replay, index)->access > what->after;
	     index = cf_entry_at(replay, index)->previous) {
		const struct cf_memory_access *load =
			cf_access_at(replay, cf_entry_at(replay, index)->access);
		struct cf_value value = cf_value_of(replay, (struct cf_part) { load->value },
						    what->size);

		if (load->code == CF_OP_LOAD && load->is_placed && load->address == what->address &&
		    load->size == what->size &&
		    ((load->doubts & CF_DOUBT_SOURCE) ||
		     (value.grade && what->value.grade && value.bits != what->value.bits)))
			return true;
	}
	return false;
}

u64 cf_start_time(const struct cf_replay *replay)
{
	const struct cf_flows *flows = &replay->lanes->flows;

	for (size_t i = flows->count; i--;) {
		if (flows->data[i].time)
			return flows->data[i].time;
	}
	return 0;
}
