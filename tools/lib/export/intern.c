// SPDX-License-Identifier: GPL-2.0-or-later
#include "export/intern.h"

u32 cf_intern(struct cf_intern_table *table, u32 scope, const char *text, bool *is_new)
{
	struct cf_interned added = { table->texts.count, scope };
	size_t length = 0;
	u64 key = scope;
	u32 *head;

	while (text[length])
		key = key * 33 + (u8)text[length++];
	head = &table->heads[cf_hash(key, CF_INTERN_BITS)];

	*is_new = false;
	for (u32 number = *head; number; number = table->entries.data[number - 1].next) {
		const struct cf_interned *entry = &table->entries.data[number - 1];

		if (entry->scope == scope && !strcmp(table->texts.data + entry->text, text))
			return number;
	}

	added.next = *head;
	if (vec_append(&table->texts, text, length + 1) || vec_append(&table->entries, &added, 1))
		return 0;
	*is_new = true;
	*head = table->entries.count;
	return *head;
}

void cf_intern_table_free(struct cf_intern_table *table)
{
	vec_free(&table->entries);
	vec_free(&table->texts);
}
