/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Files under gzip, bzip2, xz, lz4 or zstd. */
#ifndef CF_BASE_UNPACK_H
#define CF_BASE_UNPACK_H

#include <stdio.h>

#include "base/base.h"

/*
 * The content of a @file, compressed or not, whose first @size bytes have been read to @start.
 * Both must outlive it. It ends at any damage, whose cause is left in @damage.
 */
FILE *cf_unpack(const void *start, size_t size, FILE *file, char damage[CF_ERROR_SIZE]);

/* Those bytes, and the rest of the @file, in a scratch file */
FILE *cf_copy_to_scratch(const void *start, size_t size, FILE *file);

#endif
