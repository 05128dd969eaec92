/* SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef CF_BASE_SCRATCH_H
#define CF_BASE_SCRATCH_H

#include <stdio.h>

/**
 * cf_scratch_directory() - say where temporary files go
 *
 * Return: $TMPDIR, or /var/tmp.
 */
const char *cf_scratch_directory(void);

/**
 * cf_scratch_file() - open a temporary file that has no name
 *
 * Return: the file, or NULL with the cause in errno.
 */
FILE *cf_scratch_file(void);

#endif
