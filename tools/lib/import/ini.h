/* SPDX-License-Identifier: GPL-2.0-or-later */
/* An .ini file of an OpenCSD snapshot. Sections and keys match in either case. */
#ifndef CF_IMPORT_INI_H
#define CF_IMPORT_INI_H

#include "import/import.h"

struct cf_setting {
	char *section, *key, *value;
};

struct cf_settings {
	char *path;
	DECLARE_VEC(list, struct cf_setting);
};

/* The caller calls cf_settings_free() after a failure too. */
int cf_settings_read(struct cf_settings *settings, const struct cf_import *import,
		     const char *path);
void cf_settings_free(struct cf_settings *settings);

/* NULL if it is not there. A register's key may go on with remarks in brackets. */
const char *cf_setting(const struct cf_settings *settings, const char *section, const char *key);

/* As above, but with an error */
const char *cf_setting_needed(const struct cf_settings *settings, const char *section,
			      const char *key);

/* Leaves *@value as it is if the key is not there. */
int cf_setting_number(const struct cf_settings *settings, const char *section, const char *key,
		      u64 *value);

#endif
