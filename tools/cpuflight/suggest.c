// SPDX-License-Identifier: GPL-2.0-or-later
/* What a mistyped word was probably meant to be. */
#include <ctype.h>
#include <string.h>

#include "cli.h"

/* How many letters must be added, dropped, changed or swapped with the next; case is free. */
static size_t edit_distance(const char *a, size_t a_size, const char *b, size_t b_size)
{
	u16 rows[3][CF_MAX_NAME + 1];

	for (size_t j = 0; j <= b_size; j++)
		rows[0][j] = j;
	for (size_t i = 1; i <= a_size; i++) {
		const u16 *above = rows[(i - 1) % 3], *two_above = rows[(i + 1) % 3];
		u16 *row = rows[i % 3];

		row[0] = i;
		for (size_t j = 1; j <= b_size; j++) {
			bool differs = tolower((u8)a[i - 1]) != tolower((u8)b[j - 1]);

			row[j] = min_u64(min_u64(above[j], row[j - 1]) + 1, above[j - 1] + differs);
			if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1])
				row[j] = min_u64(row[j], two_above[j - 2] + 1);
		}
	}
	return rows[a_size % 3][b_size];
}

struct suggestion suggest_for(const char *typed, size_t size)
{
	return (struct suggestion) { typed, size, .too_far = 1 + min_u64(size / 3, 3) };
}

void suggest_consider(struct suggestion *suggestion, const char *word)
{
	size_t size = strlen(word), found;
	size_t least = max_u64(size, suggestion->size) - min_u64(size, suggestion->size);

	if (size > CF_MAX_NAME || least >= suggestion->too_far)
		return;
	found = edit_distance(suggestion->typed, suggestion->size, word, size);
	if (found < suggestion->too_far) {
		suggestion->best = word;
		suggestion->too_far = found;
	}
}

/* Adds it, if there is one, to cf_error(). Returns -1. */
int fail_suggesting(const struct suggestion *suggestion, const char *prefix)
{
	char cause[CF_ERROR_SIZE];

	if (!suggestion->best)
		return -1;
	memcpy(cause, cf_error(), sizeof(cause));
	return cf_fail("%s; did you mean %s%s?", cause, prefix, suggestion->best);
}
