/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The text of instructions that have been disassembled, which threads may share. */
#ifndef CF_CODE_INSN_CACHE_H
#define CF_CODE_INSN_CACHE_H

#include "code/disassemble.h"

struct cf_insn_cache;

/**
 * cf_insn_cache_new() - make an empty cache
 * @versions: the versions of the capture's code
 *
 * Return: the cache, or NULL for want of memory.
 */
struct cf_insn_cache *cf_insn_cache_new(const struct cf_versions *versions);

/**
 * cf_insn_cache_free() - free a cache
 * @cache: may be NULL
 */
void cf_insn_cache_free(struct cf_insn_cache *cache);

/* As cf_disassemble(). A cache that is full, or short of memory, is only slower. */
u64 cf_disassemble_cached(struct cf_insn_cache *cache, u64 address, u64 earliest,
			  char text[CF_INSN_TEXT_SIZE]);

#endif
