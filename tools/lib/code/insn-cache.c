// SPDX-License-Identifier: GPL-2.0-or-later
/* An entry never changes and is never replaced, so no lock is needed. */
#include <stdlib.h>

#include "code/insn-cache.h"

/* A busy kernel runs some 100,000 different instructions. All the entries take about 16 MiB. */
#define SLOT_BITS	18
#define MAX_PROBES	8
#define NR_SLOTS	(BIT(SLOT_BITS) + MAX_PROBES)

/* No instruction's text depends on more bytes. */
#define MAX_INSN_SIZE	15

struct entry {
	u64 address;
	u64 referent;
	char text[];
};

struct cf_insn_cache {
	const struct cf_versions *versions;
	struct entry *slots[NR_SLOTS];
};

struct cf_insn_cache *cf_insn_cache_new(const struct cf_versions *versions)
{
	struct cf_insn_cache *cache = cf_alloc(1, sizeof(*cache));

	if (cache)
		cache->versions = versions;
	return cache;
}

void cf_insn_cache_free(struct cf_insn_cache *cache)
{
	for (size_t i = 0; cache && i < NR_SLOTS; i++)
		free(cache->slots[i]);
	free(cache);
}

/* Another thread may have taken the slot meanwhile. */
static void fill_slot(struct entry **slot, u64 address, u64 referent, const char *text)
{
	size_t size = strlen(text) + 1;
	struct entry *entry = malloc(sizeof(*entry) + size), *none = NULL;

	if (!entry)
		return;
	*entry = (struct entry) { address, referent };
	memcpy(entry->text, text, size);
	if (!__atomic_compare_exchange_n(slot, &none, entry, false, __ATOMIC_RELEASE,
					 __ATOMIC_RELAXED))
		free(entry);
}

u64 cf_disassemble_cached(struct cf_insn_cache *cache, u64 address, u64 earliest,
			  char text[CF_INSN_TEXT_SIZE])
{
	struct entry **slot = &cache->slots[cf_hash(address, SLOT_BITS)];
	const struct entry *entry = NULL;
	u64 referent;

	for (int i = 0; i < MAX_PROBES; i++, slot++) {
		entry = __atomic_load_n(slot, __ATOMIC_ACQUIRE);
		if (!entry)
			break;
		if (entry->address == address) {
			memcpy(text, entry->text, strlen(entry->text) + 1);
			return entry->referent;
		}
	}

	referent = cf_disassemble(cache->versions, address, earliest, text);
	if (!entry && cf_is_settled(cache->versions, address, MAX_INSN_SIZE))
		fill_slot(slot, address, referent, text);
	return referent;
}
