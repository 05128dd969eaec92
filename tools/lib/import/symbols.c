// SPDX-License-Identifier: GPL-2.0-or-later
/* Symbols from a list in text. */
#include <stdlib.h>
#include <string.h>

#include "import/import.h"

/* A list of symbols gives no sizes; this bounds the last before a hole. */
#define MAX_FUNCTION_SIZE	(256 * KIB)

/* ADDRESS TYPE NAME [MODULE], as in /proc/kallsyms and System.map */
static int add_symbol_line(struct cf_symbols *symbols, char *line)
{
	char *words[5] = {}, *rest, *end;
	const char *module = "";
	u64 address;

	for (size_t i = 0; i < ARRAY_SIZE(words); i++)
		words[i] = strtok_r(i ? NULL : line, " \t", &rest);
	/* nm gives an undefined symbol no address. */
	if (!words[0] || (words[1] && !words[2] && !words[0][1] && strchr("Uvw", words[0][0])))
		return 0;

	address = strtoull(words[0], &end, 16);
	if (*end || end - words[0] > 18 || !words[2] || words[1][1] || words[4] ||
	    (words[3] && words[3][0] != '['))
		return cf_fail("expected ADDRESS TYPE NAME [MODULE], as in /proc/kallsyms");
	if (words[3])
		module = strtok_r(words[3], "[]", &rest) ?: "";

	if (!address || !strchr("tTwW", words[1][0]))
		return 0;
	return cf_symbols_add(symbols, address, MAX_FUNCTION_SIZE, words[2], module);
}

static int add_symbol_lines(struct cf_symbols *symbols, struct cf_bytes *text)
{
	char *rest = (char *)text->data, *line;

	if (cf_starts_with(rest, "\xef\xbb\xbf"))
		rest += 3;
	for (size_t number = 1; (line = strsep(&rest, "\n")); number++) {
		if (add_symbol_line(symbols, line))
			return cf_fail_in("line %zu", number);
	}
	if (!symbols->list.count)
		return cf_fail("no function has an address (copy /proc/kallsyms as root)");
	return 0;
}

int cf_import_symbols(const struct cf_import *import, struct cf_symbols *symbols)
{
	struct cf_bytes text = {};
	int err;

	if (!import->kallsyms)
		return 0;

	err = cf_import_text(import, import->kallsyms, CF_MAX_NAMES, &text);
	if (!err && add_symbol_lines(symbols, &text))
		err = cf_fail_in("%s", import->kallsyms);
	free(text.data);
	return err;
}
