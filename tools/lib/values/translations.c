// SPDX-License-Identifier: GPL-2.0-or-later
#include "values/translations.h"

static int translate(const struct cf_versions *versions, struct cf_translation *code, size_t size)
{
	union cf_insn_buffer buffer;
	struct cf_insn *copy;

	code->has_changed = !cf_is_settled(versions, code->address, sizeof(code->bytes));
	if (!cf_translate(&buffer, versions->capture->system.arch,
			  (struct cf_span) { code->bytes, size }, code->address))
		return 0;

	size = sizeof(*copy) + buffer.insn.nr_ops * sizeof(*copy->ops);
	copy = cf_alloc(1, size);
	if (!copy)
		return -1;
	code->insn = memcpy(copy, &buffer, size);
	return 0;
}

u32 cf_find_translation(struct cf_translations *codes, u64 address, u64 earliest)
{
	u32 *head = &codes->heads[cf_hash(address, CF_TRANSLATION_BITS)];
	struct cf_translation code = { address, .next = *head };
	size_t size = SIZE_MAX;

	for (u32 i = *head; i; i = codes->list.data[i - 1].next) {
		const struct cf_translation *known = &codes->list.data[i - 1];

		if (known->address != address)
			continue;
		if (known->has_changed && size == SIZE_MAX)
			size = cf_versions_read(codes->versions, address, earliest, code.bytes,
						sizeof(code.bytes));
		if (!known->has_changed || !memcmp(known->bytes, code.bytes, sizeof(code.bytes)))
			return i - 1;
	}

	size = cf_versions_read(codes->versions, address, earliest, code.bytes, sizeof(code.bytes));
	if (vec_append(&codes->list, &code, 1) ||
	    translate(codes->versions, vec_last(&codes->list), size))
		return CF_NONE;
	*head = codes->list.count;
	return *head - 1;
}

void cf_translations_free(struct cf_translations *codes)
{
	vec_for_each(code, &codes->list)
		free((void *)code->insn);
	free(codes->list.data);
}
