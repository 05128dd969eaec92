// SPDX-License-Identifier: GPL-2.0-or-later
#include <ctype.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include <ini.h>

#include "import/ini.h"

/* Lookups are linear, so a file's size is bounded. A thousand dumps of memory fit. */
#define MAX_ENTRIES	4096
#define MAX_LINE	4096

static int add_entry(void *context, const char *section, const char *key, const char *value)
{
	struct cf_ini *ini = context;
	const char *equals = strchr(value, '=');
	struct cf_ini_entry *entry;
	size_t length;
	bool quoted;

	/* Arm DS writes TRCIDR0(id:0x78)=..., and to inih a colon ends the key. */
	if (strchr(key, '(') && !strchr(key, ')') && equals)
		value = equals + 1 + strspn(equals + 1, " \t");
	length = strlen(value);
	quoted = length > 1 && value[0] == '"' && value[length - 1] == '"';

	if (ini->list.count > MAX_ENTRIES)
		return true;
	entry = vec_grow(&ini->list, 1);
	if (!entry)
		return false;

	entry->section = strdup(section);
	entry->key = strdup(key);
	entry->value = quoted ? strndup(value + 1, length - 2) : strdup(value);
	return entry->section && entry->key && entry->value;
}

int cf_ini_read(struct cf_ini *ini, const struct cf_import *import, const char *path)
{
	struct cf_bytes text = {};
	int line;

	*ini = (struct cf_ini) { .path = strdup(path) };
	if (!ini->path)
		return cf_no_memory();

	/* Or an indented key would continue the value before it. */
	ini_allow_multiline = false;
	ini_max_line = MAX_LINE;
	line = cf_import_text(import, path, MIB, &text) ?:
	       ini_parse_string((char *)text.data, add_entry, ini);
	free(text.data);

	if (line > 0)
		return cf_fail("%s: line %d: expected [SECTION] or KEY=VALUE", path, line);
	if (ini->list.count > MAX_ENTRIES)
		return cf_fail("%s: it has more than the limit of %d keys", path, MAX_ENTRIES);
	return line;
}

void cf_ini_free(struct cf_ini *ini)
{
	vec_for_each(entry, &ini->list) {
		free(entry->section);
		free(entry->key);
		free(entry->value);
	}
	free(ini->list.data);
	free(ini->path);
}

const char *cf_ini_get(const struct cf_ini *ini, const char *section, const char *key)
{
	size_t length = strlen(key);

	vec_for_each(entry, &ini->list) {
		if (!strcasecmp(entry->section, section) &&
		    !strncasecmp(entry->key, key, length) &&
		    (!entry->key[length] || strchr(" (", entry->key[length])))
			return entry->value;
	}
	return NULL;
}

const char *cf_ini_require(const struct cf_ini *ini, const char *section,
			   const char *key)
{
	const char *value = cf_ini_get(ini, section, key);

	if (!value)
		cf_error_set("%s: [%s] has no %s", ini->path, section, key);
	return value;
}

int cf_ini_number(const struct cf_ini *ini, const char *section, const char *key,
		  u64 *value)
{
	const char *text = cf_ini_get(ini, section, key);
	char *end;

	if (!text)
		return 0;

	/* With a leading zero it could be meant as octal, decimal or hex. */
	errno = 0;
	*value = strtoull(text, &end, 0);
	if (!isdigit((u8)text[0]) || *end || errno ||
	    (text[0] == '0' && isdigit((u8)text[1]) && *value))
		return cf_fail("%s: [%s] %s: give a decimal number, or 0x and a hex one",
			       ini->path, section, key);
	return 0;
}
