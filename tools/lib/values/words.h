/* SPDX-License-Identifier: GPL-2.0-or-later */
/* For each word of memory, the accesses that have been found to touch it, oldest first. */
#ifndef CF_VALUES_WORDS_H
#define CF_VALUES_WORDS_H

#include "values/parts.h"

/* One access's part in one word */
struct cf_entry {
	u32 access;
	u32 word;
	u32 previous, next;	/* 0 at either end */
	u8 bytes;		/* a bit for each; none once the access is found elsewhere */
};

struct cf_word {
	u64 address;
	u32 recent;		/* the entry that was added last */
	u32 next;		/* with the same hash */
	u8 written_later;	/* bytes that the sequel may have written */
};

#define CF_STACK_BITS	12
#define CF_CHANGED_BITS	15

struct cf_words {
	DECLARE_VEC(list, struct cf_word);	/* from 1, as are the entries */
	DECLARE_VEC(entries, struct cf_entry);
	unsigned int hash_bits;
	u32 *heads;

	/* Hash tables, of what is not in the dump as it was */
	u64 stacks[BIT(CF_STACK_BITS)];
	u64 changed[BIT(CF_CHANGED_BITS)];
};

static inline struct cf_entry *cf_entry_at(const struct cf_replay *replay, u32 index)
{
	return &replay->words->entries.data[index];
}

static inline struct cf_word *cf_word_of(const struct cf_replay *replay,
					 const struct cf_entry *entry)
{
	return &replay->words->list.data[entry->word];
}

/* An access's entries are consecutive. */
#define for_each_entry(entry, replay, index) \
	for (u32 entry = cf_access_at(replay, index)->first_entry; \
	     entry && entry < (replay)->words->entries.count && \
	     cf_entry_at(replay, entry)->access == (index); entry++)

/* words.c */
int cf_words_init(struct cf_replay *replay);
void cf_words_free(struct cf_words *words);

/* Gives it entries for its address, in place of any that it had. */
void cf_words_add(struct cf_replay *replay, u32 access);

/* Gives the word, or NULL; and its last entry before an access, and its first from there, or 0. */
const struct cf_word *cf_words_find(const struct cf_replay *replay, u64 address, u32 access,
				    u32 *before, u32 *after);

/* The part of an entry's value from that byte of its word on. Returns false if it has none. */
bool cf_entry_part(const struct cf_replay *replay, const struct cf_entry *entry, unsigned int byte,
		   struct cf_part *part);

/* later.c */
int cf_survey_sequel(struct cf_replay *replay);
/* The dump has contradicted the trace there. */
void cf_note_changed(struct cf_replay *replay, u64 address);
void cf_note_entry(struct cf_replay *replay, const struct cf_entry *entry);

/* The bytes of a word that the dump should have as they were after its last access, at @step */
u8 cf_read_word(const struct cf_replay *replay, size_t step, u64 address,
		const struct cf_word *word, u64 *bits);

#endif
