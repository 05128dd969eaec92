// SPDX-License-Identifier: GPL-2.0-or-later
/* Translates each instruction once, however often it ran. */
#include "values/parts.h"

#define HASH_BITS	16

static int translate(const struct cf_replay *replay, struct cf_site_of_insn *site, size_t size)
{
	const struct cf_versions *versions = &replay->recording->decoding.versions;
	union cf_insn_buffer buffer;
	struct cf_insn *copy;

	site->has_changed = !cf_is_settled(versions, site->address, sizeof(site->bytes));
	if (!cf_translate(&buffer, replay->capture->system.arch,
			  (struct cf_span) { site->bytes, size }, site->address))
		return 0;

	size = sizeof(*copy) + buffer.insn.nr_ops * sizeof(*copy->ops);
	copy = cf_alloc(1, size);
	if (!copy)
		return -1;
	site->insn = memcpy(copy, &buffer, size);
	return 0;
}

u32 cf_find_site(struct cf_replay *replay, u64 address, u64 earliest)
{
	const struct cf_versions *versions = &replay->recording->decoding.versions;
	struct cf_site_of_insn site = { address };
	size_t size = SIZE_MAX;
	u32 *head;

	replay->site_heads = replay->site_heads ?: cf_alloc(BIT(HASH_BITS), sizeof(u32));
	if (!replay->site_heads)
		return CF_NONE;
	head = &replay->site_heads[cf_hash(address, HASH_BITS)];

	for (u32 i = *head; i; i = replay->sites.data[i - 1].next) {
		const struct cf_site_of_insn *known = &replay->sites.data[i - 1];

		if (known->address != address)
			continue;
		if (known->has_changed && size == SIZE_MAX)
			size = cf_versions_read(versions, address, earliest, site.bytes,
						sizeof(site.bytes));
		if (!known->has_changed || !memcmp(known->bytes, site.bytes, sizeof(site.bytes)))
			return i - 1;
	}

	site.next = *head;
	size = cf_versions_read(versions, address, earliest, site.bytes, sizeof(site.bytes));
	if (vec_append(&replay->sites, &site, 1) || translate(replay, vec_last(&replay->sites), size))
		return CF_NONE;
	*head = replay->sites.count;
	return *head - 1;
}

void cf_free_sites(struct cf_replay *replay)
{
	vec_for_each(site, &replay->sites)
		free((void *)site->insn);
	free(replay->sites.data);
	free(replay->site_heads);
}
