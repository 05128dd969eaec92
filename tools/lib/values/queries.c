// SPDX-License-Identifier: GPL-2.0-or-later
/* The values of a replay that has been solved, with their grades. */
#include "values/words.h"

/* A search along a word's entries passes so many, at most. */
#define MAX_SCAN	4096

struct cf_value cf_value_of(const struct cf_replay *replay, struct cf_part part, unsigned int size)
{
	const struct cf_node *node = cf_node(&replay->graph, part.node);
	u64 mask = cf_size_mask(size) << 8 * part.offset;
	struct cf_value value = { (node->bits & mask) >> 8 * part.offset, CF_GRADE_PROVEN };

	if (mask & ~node->known)
		return (struct cf_value) {};
	if (replay->is_doubted || (mask & ~replay->certain[part.node]))
		value.grade = CF_GRADE_ASSUMED;
	else if ((BIT(size) - 1) << part.offset & ~node->proven)
		value.grade = CF_GRADE_CONVENTION;
	else if (node->is_recorded)
		value.grade = CF_GRADE_RECORDED;
	return value;
}

cf_node_id cf_node_of_register(const struct cf_replay *replay, size_t step, unsigned int reg)
{
	const struct cf_write *write = &replay->writes.data[replay->steps.data[step].first_write];

	while ((--write)->reg != reg)
		;
	return write->node;
}

struct cf_value cf_replay_register(const struct cf_replay *replay, size_t step, unsigned int reg,
				   unsigned int size)
{
	if (reg >= cf_nr_registers(replay))
		return (struct cf_value) {};
	return cf_value_of(replay, (struct cf_part) { cf_node_of_register(replay, step, reg) },
			   size);
}

u32 cf_end_of_accesses(const struct cf_replay *replay, size_t step)
{
	return step + 1 < replay->steps.count ? replay->steps.data[step + 1].first_access :
						replay->accesses.count;
}

struct cf_data_access cf_describe_access(const struct cf_replay *replay, u32 index)
{
	const struct cf_memory_access *access = cf_access_at(replay, index);
	struct cf_data_access data = {
		access->code != CF_OP_LOAD,
		cf_value_of(replay, (struct cf_part) { access->base }, WORD),
		{ access->size, CF_GRADE_PROVEN },
	};

	data.address.bits += data.address.grade ? access->offset : 0;
	if (cf_is_block_access(access))
		data.size = cf_value_of(replay, (struct cf_part) { access->length }, WORD);
	else
		data.value = cf_value_of(replay, (struct cf_part) { access->value }, access->size);
	return data;
}

size_t cf_replay_accesses(const struct cf_replay *replay, size_t step,
			  struct cf_data_access accesses[CF_MAX_ACCESSES])
{
	u32 first = replay->steps.data[step].first_access;
	size_t count = min_u64(cf_end_of_accesses(replay, step) - first, CF_MAX_ACCESSES);

	for (size_t i = 0; i < count; i++)
		accesses[i] = cf_describe_access(replay, first + i);
	return count;
}

/* The nearest entry that has the byte, or NULL. Sets *@is_lost if the search has given up. */
static const struct cf_entry *scan(const struct cf_replay *replay, u32 index, unsigned int byte,
				   bool goes_back, bool *is_lost)
{
	for (int i = 0; index && i < MAX_SCAN; i++) {
		const struct cf_entry *entry = cf_entry_at(replay, index);
		const struct cf_memory_access *access = cf_access_at(replay, entry->access);

		if ((entry->bytes & BIT(byte)) && (access->is_placed || access->code != CF_OP_LOAD))
			return entry;
		index = goes_back ? entry->previous : entry->next;
	}
	*is_lost = index;
	return NULL;
}

/* No better than @grade, or than the entry's address */
static struct cf_value byte_of(const struct cf_replay *replay, const struct cf_entry *entry,
			       unsigned int byte, enum cf_grade grade)
{
	const struct cf_memory_access *access = cf_access_at(replay, entry->access);
	struct cf_value value = {};
	struct cf_part part;

	if (access->is_placed && cf_entry_part(replay, entry, byte, &part))
		value = cf_value_of(replay, part, 1);
	grade = min_u64(grade, cf_describe_access(replay, entry->access).address.grade);
	value.grade = min_u64(value.grade, grade);
	return value;
}

/* Whether it is a return address or a saved register, which nothing else should write */
static bool is_saved(const struct cf_replay *replay, const struct cf_entry *before,
		     const struct cf_entry *after, size_t step)
{
	const struct cf_memory_access *store = cf_access_at(replay, before->access);
	const struct cf_memory_access *next = after ? cf_access_at(replay, after->access) : NULL;
	u8 stack_pointer = replay->machine->stack_pointer;
	struct cf_value top = cf_replay_register(replay, step, stack_pointer, WORD);

	if (next && next->is_restored && next->twin == before->access)
		return true;
	return store->saves && store->code == CF_OP_STORE && cf_is_certain(top) &&
	       store->address - top.bits < CF_STACK_SIZE / 4 && !next;
}

static struct cf_value find_byte(const struct cf_replay *replay, size_t step, u64 address)
{
	u32 first = replay->steps.data[step].first_access, older, newer;
	const struct cf_word *word = cf_words_find(replay, address & -WORD, first, &older, &newer);
	unsigned int byte = address % WORD;
	bool is_lost = false;
	const struct cf_entry *before = scan(replay, older, byte, true, &is_lost);
	const struct cf_entry *after = scan(replay, newer, byte, false, &is_lost);
	const struct cf_memory_access *next = after ? cf_access_at(replay, after->access) : NULL;
	u16 epoch = cf_access_at(replay, min_u64(first, replay->accesses.count - 1))->epoch;
	struct cf_value value = {};
	u64 bits;

	if (next && next->code == CF_OP_LOAD && next->step == step)
		return byte_of(replay, after, byte, CF_GRADE_PROVEN);
	/* If the next load contradicts the last store, the memory changed at some unknown time. */
	if (before && next && next->code == CF_OP_LOAD && (next->doubts & CF_DOUBT_SOURCE))
		return value;
	if (before && cf_access_at(replay, before->access)->epoch == epoch)
		value = byte_of(replay, before, byte, is_saved(replay, before, after, step) ?
				CF_GRADE_CONVENTION : CF_GRADE_ASSUMED);
	if (!value.grade && next && next->code == CF_OP_LOAD && next->epoch == epoch)
		value = byte_of(replay, after, byte, CF_GRADE_ASSUMED);
	if (!value.grade && !after && !is_lost && epoch == replay->epoch &&
	    (cf_read_word(replay, step, address & -WORD, word, &bits) & BIT(byte)))
		value = (struct cf_value) { (u8)(bits >> 8 * byte), CF_GRADE_ASSUMED };
	return value;
}

struct cf_value cf_replay_memory(const struct cf_replay *replay, size_t step, u64 address,
				 unsigned int size)
{
	struct cf_ram *ram = replay->capture->ram;
	struct cf_value value = { 0, CF_GRADE_PROVEN };

	if (ram && ram->is_constant(ram, address) && ram->is_constant(ram, address + size - 1) &&
	    ram->read(ram, address, &value.bits, size))
		return value;
	for (unsigned int i = 0; i < size && value.grade; i++) {
		struct cf_value byte = find_byte(replay, step, address + i);

		value.bits |= byte.bits << 8 * i;
		value.grade = min_u64(value.grade, byte.grade);
	}
	return value.grade ? value : (struct cf_value) {};
}
