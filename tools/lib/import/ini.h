/* SPDX-License-Identifier: GPL-2.0-or-later */
/* An .ini file of an OpenCSD snapshot. Sections and keys match in either case. */
#ifndef CF_IMPORT_INI_H
#define CF_IMPORT_INI_H

#include "import/import.h"

struct cf_ini_entry {
	char *section, *key, *value;
};

struct cf_ini {
	char *path;
	DECLARE_VEC(list, struct cf_ini_entry);
};

/* The caller calls cf_ini_free() after a failure too. */
int cf_ini_read(struct cf_ini *ini, const struct cf_import *import,
		const char *path);
void cf_ini_free(struct cf_ini *ini);

/* NULL if it is not there. A register's key may go on with remarks in brackets. */
const char *cf_ini_get(const struct cf_ini *ini, const char *section, const char *key);

/* As above, but with an error */
const char *cf_ini_require(const struct cf_ini *ini, const char *section,
			   const char *key);

/* Leaves *@value as it is if the key is not there. */
int cf_ini_number(const struct cf_ini *ini, const char *section, const char *key,
		  u64 *value);

#endif
