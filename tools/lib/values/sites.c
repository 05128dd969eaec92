// SPDX-License-Identifier: GPL-2.0-or-later
#include "values/sites.h"

static int translate(const struct cf_versions *versions, struct cf_site_of_insn *site, size_t size)
{
	union cf_insn_buffer buffer;
	struct cf_insn *copy;

	site->has_changed = !cf_is_settled(versions, site->address, sizeof(site->bytes));
	if (!cf_translate(&buffer, versions->capture->system.arch,
			  (struct cf_span) { site->bytes, size }, site->address))
		return 0;

	size = sizeof(*copy) + buffer.insn.nr_ops * sizeof(*copy->ops);
	copy = cf_alloc(1, size);
	if (!copy)
		return -1;
	site->insn = memcpy(copy, &buffer, size);
	return 0;
}

u32 cf_find_site(struct cf_sites *sites, u64 address, u64 earliest)
{
	u32 *head = &sites->heads[cf_hash(address, CF_SITE_BITS)];
	struct cf_site_of_insn site = { address, .next = *head };
	size_t size = SIZE_MAX;

	for (u32 i = *head; i; i = sites->list.data[i - 1].next) {
		const struct cf_site_of_insn *known = &sites->list.data[i - 1];

		if (known->address != address)
			continue;
		if (known->has_changed && size == SIZE_MAX)
			size = cf_versions_read(sites->versions, address, earliest, site.bytes,
						sizeof(site.bytes));
		if (!known->has_changed || !memcmp(known->bytes, site.bytes, sizeof(site.bytes)))
			return i - 1;
	}

	size = cf_versions_read(sites->versions, address, earliest, site.bytes, sizeof(site.bytes));
	if (vec_append(&sites->list, &site, 1) ||
	    translate(sites->versions, vec_last(&sites->list), size))
		return CF_NONE;
	*head = sites->list.count;
	return *head - 1;
}

void cf_sites_free(struct cf_sites *sites)
{
	vec_for_each(site, &sites->list)
		free((void *)site->insn);
	free(sites->list.data);
}
