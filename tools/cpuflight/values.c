// SPDX-License-Identifier: GPL-2.0-or-later
/* The values of options. */
#include <ctype.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "cli.h"

#define DIGITS	"0123456789"

/* Returns the choice's index. */
int parse_choice(const char *option, const char *value, const char * const *choices, size_t count)
{
	char list[128] = "";

	for (size_t i = 0; i < count; i++) {
		size_t used = strlen(list);

		if (!strcasecmp(value, choices[i]))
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
	if (!strcmp(text, "current") && host.cpu < CF_MAX_CPUS) {
		cpus->has[host.cpu] = true;
		return check_current_task("--cpu");
	}
	while (!parse_cpu_range(&rest, cpus)) {
		if (!*rest)
			return 0;
		if (*rest++ != ',')
			break;
	}
	return cf_fail("--cpu %s: give a list of CPUs below %d, such as 0,4-7", text, CF_MAX_CPUS);
}

/* Exactly, as a double would not after months of uptime */
static int seconds_to_ns(const char *text, u64 *ns)
{
	u64 unit = NS_PER_SECOND;

	*ns = 0;
	if (*text != '.' && parse_decimal(&text, INT64_MAX / unit - 1, ns))
		return -1;
	*ns *= unit;
	for (text += *text == '.'; isdigit((u8)*text); text++) {
		unit /= 10;
		*ns += (*text - '0') * unit;
	}
	return 0;
}

/* Returns NULL if the text does not begin with one. */
static const char *skip_number(const char *text)
{
	size_t whole = strspn(text, DIGITS);
	size_t fraction = text[whole] == '.' ? strspn(text + whole + 1, DIGITS) : 0;

	return whole + fraction ? text + whole + (text[whole] == '.') + fraction : NULL;
}

/* Such as 20us or "1.5 ms". Leaves the message to the caller, as do the next two. */
int parse_duration(const char *text, u64 *ns)
{
	static const struct {
		const char *name;
		u64 ns;
	} units[] = {
		{ "ns", 1 }, { "us", 1000 }, { "\u00b5s", 1000 }, { "\u03bcs", 1000 },
		{ "ms", 1000000 }, { "s", NS_PER_SECOND }, { "min", 60 * NS_PER_SECOND },
		{ "h", 3600 * NS_PER_SECOND },
	};
	char *unit;
	double number = strtod(text, &unit);

	unit += strspn(unit, " ");
	for (size_t i = 0; i < ARRAY_SIZE(units); i++) {
		double scaled = number * (double)units[i].ns + 0.5;

		if (!strcasecmp(unit, units[i].name) && scaled >= 1 && scaled < (double)INT64_MAX) {
			*ns = (u64)scaled;
			return 0;
		}
	}
	return -1;
}

/* Such as 500M or "1.5 GiB" */
int parse_size(const char *text, u64 *bytes)
{
	static const char units[] = "kmgt";
	const char *rest = skip_number(text), *unit;
	double size = strtod(text, NULL);

	if (!rest)
		return -1;
	rest += strspn(rest, " ");
	unit = *rest ? strchr(units, tolower((u8)*rest++)) : NULL;
	if (!unit || (*rest && strcasecmp(rest, "b") != 0 && strcasecmp(rest, "ib") != 0))
		return -1;
	size *= (double)BIT(10 * (unit - units + 1));
	if (size < 1 || size > (double)INT64_MAX)
		return -1;
	*bytes = (u64)size;
	return 0;
}

/* As the kernel log has it, as we print it, or else a whole number: the counter's value */
int parse_instant(const char *text, struct cf_instant *instant)
{
	bool is_bracketed;
	const char *rest;
	char *end;

	text += strspn(text, " ");
	if (*text == '-' || *text == '+' || !strcmp(text, "0")) {
		instant->kind = *text == '-' ? CF_NS_BEFORE_ZERO : CF_NS_AFTER_ZERO;
		instant->value = 0;
		return *text == '0' ? 0 : parse_duration(text + 1, &instant->value);
	}

	is_bracketed = *text == '[';
	text += is_bracketed;
	text += strspn(text, " ");
	rest = skip_number(text);
	if (!rest)
		return -1;
	if (is_bracketed || strchr(text, '.') || !strcmp(rest, "s")) {
		instant->kind = CF_LOG_NS;
		rest += *rest == (is_bracketed ? ']' : 's');
		return rest[strspn(rest, " ")] ? -1 : seconds_to_ns(text, &instant->value);
	}

	errno = 0;
	*instant = (struct cf_instant) {
		CF_COUNTER, strtoull(text, &end, strncasecmp(text, "0x", 2) ? 10 : 16),
	};
	return errno || end[strspn(end, " ")] ? -1 : 0;
}

/* In hexadecimal with or without 0x, since the kernel and crash print it without */
int parse_address(const char *value, u64 *address)
{
	char *end;

	errno = 0;
	*address = strtoull(value, &end, 16);
	if (!isxdigit((u8)*value) || *end || errno || !cf_is_kernel_address(*address))
		return cf_fail("--address %s: give a kernel address, such as ffff888104786780",
			       value);
	return 0;
}
