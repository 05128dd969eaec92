// SPDX-License-Identifier: GPL-2.0-or-later
#include "values/words.h"

/* Of a longer fill or copy, only so much is seen. */
#define MAX_BLOCK	(8 * KIB)

/* Of one whose length is not known, so much is taken to be written. */
#define VAGUE_BLOCK	64

/* Past so many entries for each access, on average, blocks are cut short. */
#define MAX_ENTRIES	8

int cf_words_init(struct cf_replay *replay)
{
	struct cf_words *words = cf_alloc(1, sizeof(*words));

	replay->words = words;
	if (!words)
		return -1;
	words->hash_bits = 63 - __builtin_clzll(replay->accesses.count | KIB);
	words->heads = cf_alloc(BIT(words->hash_bits), sizeof(*words->heads));
	return words->heads && vec_grow(&words->list, 1) && vec_grow(&words->entries, 1) ? 0 : -1;
}

void cf_words_free(struct cf_words *words)
{
	if (!words)
		return;
	free(words->list.data);
	free(words->entries.data);
	free(words->heads);
	free(words);
}

static u32 find_word(const struct cf_words *words, u64 address)
{
	u32 i = words->heads[cf_hash(address, words->hash_bits)];

	while (i && words->list.data[i].address != address)
		i = words->list.data[i].next;
	return i;
}

/* Addresses come to light in runs, so the place is seldom far from the last. */
static void find_place(const struct cf_words *words, const struct cf_word *word, u32 access,
		       u32 *before, u32 *after)
{
	const struct cf_entry *entries = words->entries.data;

	*before = word->recent;
	*after = entries[*before].next;
	for (; *before && entries[*before].access >= access; *before = entries[*before].previous)
		*after = *before;
	for (; *after && entries[*after].access < access; *after = entries[*after].next)
		*before = *after;
}

const struct cf_word *cf_words_find(const struct cf_replay *replay, u64 address, u32 access,
				    u32 *before, u32 *after)
{
	struct cf_words *words = replay->words;
	struct cf_word *word = &words->list.data[find_word(words, address)];

	find_place(words, word, access, before, after);
	word->recent = *before ?: *after;
	return word->recent ? word : NULL;
}

static int add_entry(struct cf_replay *replay, u32 access, u64 address, u8 bytes)
{
	struct cf_words *words = replay->words;
	u32 *head = &words->heads[cf_hash(address, words->hash_bits)], index = words->entries.count;
	struct cf_entry entry = { access, find_word(words, address), .bytes = bytes };
	struct cf_word *word;

	if (!entry.word) {
		const struct cf_word added = { address, .next = *head };

		if (vec_append(&words->list, &added, 1))
			return -1;
		entry.word = words->list.count - 1;
		*head = entry.word;
	}
	word = &words->list.data[entry.word];
	find_place(words, word, access, &entry.previous, &entry.next);
	if (vec_append(&words->entries, &entry, 1))
		return -1;

	if (entry.previous)
		words->entries.data[entry.previous].next = index;
	if (entry.next)
		words->entries.data[entry.next].previous = index;
	word->recent = index;
	cf_note_entry(replay, &entry);
	return 0;
}

static u64 size_of(const struct cf_replay *replay, const struct cf_memory_access *access)
{
	const struct cf_node *length = cf_node(&replay->graph, access->length);

	if (!cf_is_block_access(access))
		return access->size;
	if (length->known != CF_ALL_BITS ||
	    replay->words->entries.count > MAX_ENTRIES * replay->accesses.count + MAX_BLOCK)
		return min_u64(length->bits | ~length->known, VAGUE_BLOCK);
	return min_u64(length->bits, MAX_BLOCK);
}

void cf_words_add(struct cf_replay *replay, u32 index)
{
	struct cf_memory_access *access = cf_access_at(replay, index);
	u64 address = access->address, left = size_of(replay, access);

	for_each_entry(entry, replay, index)
		cf_entry_at(replay, entry)->bytes = 0;
	access->first_entry = replay->words->entries.count;

	while (left && cf_is_kernel_address(address)) {
		unsigned int first = address % WORD, size = min_u64(left, WORD - first);
		u8 bytes = UINT8_MAX >> (WORD - size) % WORD << first;

		if (add_entry(replay, index, address - first, bytes)) {
			replay->graph.lacks_memory = true;
			return;
		}
		address += size;
		left -= size;
	}
}

bool cf_entry_part(const struct cf_replay *replay, const struct cf_entry *entry, unsigned int byte,
		   struct cf_part *part)
{
	const struct cf_memory_access *access = cf_access_at(replay, entry->access);
	u64 offset = cf_word_of(replay, entry)->address + byte - access->address;
	const struct cf_node *pattern = cf_node(&replay->graph, access->value);

	if (!cf_is_block_access(access)) {
		*part = (struct cf_part) { access->value, offset };
		return true;
	}
	/* Nearly every fill is with zeros. */
	*part = (struct cf_part) {};
	return access->code == CF_OP_FILL && access->size &&
	       cf_is_known(&replay->graph, access->length) &&
	       !(cf_size_mask(access->size) & (pattern->bits | ~pattern->known));
}
