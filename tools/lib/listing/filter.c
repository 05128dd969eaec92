// SPDX-License-Identifier: GPL-2.0-or-later
#include <fnmatch.h>
#include <string.h>

#include "listing/filter.h"

static bool any_glob_matches(const struct cf_globs *globs, const char *name)
{
	for (size_t i = 0; i < globs->count; i++) {
		if (!fnmatch(globs->data[i], name, 0))
			return true;
	}
	return false;
}

bool cf_globs_match_name(const struct cf_globs *globs, const struct cf_function *function)
{
	char stem[CF_MAX_NAME + 1];
	const char *dot;

	if (any_glob_matches(globs, function->name))
		return true;
	for (size_t i = 0; i < function->nr_aliases; i++) {
		if (any_glob_matches(globs, function->aliases[i]))
			return true;
	}

	dot = strchr(function->name, '.');
	if (!dot)
		return false;
	snprintf(stem, sizeof(stem), "%.*s", (int)(dot - function->name), function->name);
	return any_glob_matches(globs, stem);
}
