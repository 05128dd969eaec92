// SPDX-License-Identifier: GPL-2.0-or-later
/* The values of options. */
#include <ctype.h>
#include <string.h>

#include "cli.h"

/* Returns the choice's index. */
int parse_choice(const char *option, const char *value, const char * const *choices, size_t count)
{
	char list[128] = "";

	for (size_t i = 0; i < count; i++) {
		size_t used = strlen(list);

		if (!strcmp(value, choices[i]))
			return (int)i;
		snprintf(list + used, sizeof(list) - used, "%s%s",
			 !i ? "" : i + 1 < count ? ", " : " or ", choices[i]);
	}
	return cf_fail("%s %s: give %s", option, value, list);
}

/* Takes the digits that *@text begins with. Leaves the message to the caller. */
int parse_decimal(const char **text, u64 max, u64 *value)
{
	if (!isdigit((u8)**text))
		return -1;

	for (*value = 0; isdigit((u8)**text); (*text)++) {
		if (__builtin_mul_overflow(*value, 10, value) ||
		    __builtin_add_overflow(*value, **text - '0', value) || *value > max)
			return -1;
	}
	return 0;
}

static int parse_cpu_range(const char **text, struct cf_cpu_set *cpus)
{
	u64 first, last;

	*text += strspn(*text, " ");
	if (parse_decimal(text, CF_MAX_CPUS - 1, &first))
		return -1;

	last = first;
	if (**text == '-') {
		(*text)++;
		if (parse_decimal(text, CF_MAX_CPUS - 1, &last) || last < first)
			return -1;
	}
	memset(&cpus->has[first], true, last - first + 1);
	return 0;
}

int parse_cpu_list(const char *text, struct cf_cpu_set *cpus)
{
	const char *rest = text;

	memset(cpus, false, sizeof(*cpus));
	while (!parse_cpu_range(&rest, cpus)) {
		if (!*rest)
			return 0;
		if (*rest++ != ',')
			break;
	}
	return cf_fail("--cpu %s: give a list of CPUs below %d, such as 0,4-7", text, CF_MAX_CPUS);
}
