/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Files under gzip, bzip2, xz, lz4 or zstd. */
#ifndef CF_BASE_UNPACK_H
#define CF_BASE_UNPACK_H

#include <stdio.h>

#include "base/base.h"

#define CF_UNPACK_MAX_START	KIB

/**
 * cf_unpack() - read a file's content, whether it is compressed or not
 * @start: the bytes that have been read already
 * @size: how many those are, at most CF_UNPACK_MAX_START
 * @file: the rest. It must outlive the result.
 * @damage: gets the cause if the content ends at damage, or else ""
 *
 * Return: a stream to read, or NULL if libarchive or memory is lacking.
 */
FILE *cf_unpack(const void *start, size_t size, FILE *file, char damage[CF_ERROR_SIZE]);

/**
 * cf_copy_to_scratch() - copy a file to a temporary one
 * @start: the bytes that have been read already
 * @size: how many those are
 * @file: the rest
 *
 * Return: the copy, or NULL if either file fails.
 */
FILE *cf_copy_to_scratch(const void *start, size_t size, FILE *file);

#endif
