// SPDX-License-Identifier: GPL-2.0-or-later
#include <ctype.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include <ini.h>

#include "import/ini.h"

/* Lookups are linear, so a file's size is bounded. A thousand dumps of memory fit. */
#define MAX_SETTINGS	4096
#define MAX_LINE	4096

static int add_setting(void *context, const char *section, const char *key, const char *value)
{
	struct cf_settings *settings = context;
	const char *equals = strchr(value, '=');
	struct cf_setting *setting;
	size_t length;
	bool quoted;

	/* Arm DS writes TRCIDR0(id:0x78)=..., and to inih a colon ends the key. */
	if (strchr(key, '(') && !strchr(key, ')') && equals)
		value = equals + 1 + strspn(equals + 1, " \t");
	length = strlen(value);
	quoted = length > 1 && value[0] == '"' && value[length - 1] == '"';

	if (settings->list.count > MAX_SETTINGS)
		return true;
	setting = vec_grow(&settings->list, 1);
	if (!setting)
		return false;

	setting->section = strdup(section);
	setting->key = strdup(key);
	setting->value = quoted ? strndup(value + 1, length - 2) : strdup(value);
	return setting->section && setting->key && setting->value;
}

int cf_settings_read(struct cf_settings *settings, const struct cf_import *import, const char *path)
{
	struct cf_bytes text = {};
	int line;

	*settings = (struct cf_settings) { .path = strdup(path) };
	if (!settings->path)
		return cf_no_memory();

	/* Or an indented key would continue the value before it. */
	ini_allow_multiline = false;
	ini_max_line = MAX_LINE;
	line = cf_import_text(import, path, MIB, &text) ?:
	       ini_parse_string((char *)text.data, add_setting, settings);
	free(text.data);

	if (line > 0)
		return cf_fail("%s: line %d: expected [SECTION] or KEY=VALUE", path, line);
	if (settings->list.count > MAX_SETTINGS)
		return cf_fail("%s: it has more than the limit of %d keys", path, MAX_SETTINGS);
	return line;
}

void cf_settings_free(struct cf_settings *settings)
{
	vec_for_each(setting, &settings->list) {
		free(setting->section);
		free(setting->key);
		free(setting->value);
	}
	free(settings->list.data);
	free(settings->path);
}

const char *cf_setting(const struct cf_settings *settings, const char *section, const char *key)
{
	size_t length = strlen(key);

	vec_for_each(setting, &settings->list) {
		if (!strcasecmp(setting->section, section) &&
		    !strncasecmp(setting->key, key, length) &&
		    (!setting->key[length] || strchr(" (", setting->key[length])))
			return setting->value;
	}
	return NULL;
}

const char *cf_setting_needed(const struct cf_settings *settings, const char *section,
			      const char *key)
{
	const char *value = cf_setting(settings, section, key);

	if (!value)
		cf_error_set("%s: [%s] has no %s", settings->path, section, key);
	return value;
}

int cf_setting_number(const struct cf_settings *settings, const char *section, const char *key,
		      u64 *value)
{
	const char *text = cf_setting(settings, section, key);
	char *end;

	if (!text)
		return 0;

	/* With a leading zero it could be meant as octal, decimal or hex. */
	errno = 0;
	*value = strtoull(text, &end, 0);
	if (!isdigit((u8)text[0]) || *end || errno ||
	    (text[0] == '0' && isdigit((u8)text[1]) && *value))
		return cf_fail("%s: [%s] %s: give a decimal number, or 0x and a hex one",
			       settings->path, section, key);
	return 0;
}
