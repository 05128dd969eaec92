/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Captures made of other tools' files. The caller frees the capture, after a failure too. */
#ifndef CF_IMPORT_IMPORT_H
#define CF_IMPORT_IMPORT_H

#include "capture/capture.h"

struct cf_image_file {
	const char *path;
	u64 address;
};

struct cf_import {
	const char *kallsyms;
	/* Is asked before each file is read, and may fail. */
	int (*check_input)(const void *context, const char *path);
	const void *context;

	/* For an OpenCSD snapshot */
	const char *directory;

	/* For Intel PT */
	const char *trace;
	DECLARE_VEC(images, struct cf_image_file);
	struct cpuflight_pt_settings settings;
};

/**
 * cf_import_pt() - make a capture of a raw Intel PT trace
 * @capture: the capture
 * @import: the files
 *
 * Return: 0, or -1 if a file cannot be read or is not what it should be.
 */
int cf_import_pt(struct cf_capture *capture, const struct cf_import *import);

/**
 * cf_import_opencsd() - make a capture of an OpenCSD snapshot
 * @capture: the capture
 * @import: the files
 *
 * Return: 0, or -1 if a file cannot be read or is not what it should be.
 */
int cf_import_opencsd(struct cf_capture *capture, const struct cf_import *import);

/* files.c: these name the file in their errors. Text gets LF line ends, and a NUL. */
int cf_import_file(const struct cf_import *import, const char *path, u64 limit,
		   struct cf_bytes *bytes);
int cf_import_text(const struct cf_import *import, const char *path, u64 limit,
		   struct cf_bytes *text);

/* symbols.c */
int cf_import_symbols(const struct cf_import *import, struct cf_symbols *symbols);

#endif
