/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Moves bulky arrays from the heap to a temporary file, which is mapped. They are
 * used as before, but their pages can be given up at any moment and by any thread.
 */
#ifndef CF_BASE_SPILL_H
#define CF_BASE_SPILL_H

#include <stdio.h>

#include "base/base.h"

/* So much stays on the heap. */
#define CF_HEAP_SHARE	(32 * MIB)

/* All zeros to begin with. It must outlive its arrays, which are freed with vec_free(). */
struct cf_spill {
	u8 *map;
	FILE *file;
	u64 size;
	u64 on_heap;		/* what it has let be; may begin higher, to let less be */
	bool has_failed;
};

/* An array that cannot be moved stays where it is, and there is a warning. */
#define vec_spill(spill, vec)	cf_spill_vec(spill, (struct cf_vec *)(vec), sizeof(*(vec)->data))

/* As vec_append(), for an array that is to be spilled, and need not be on the heap until then */
#define vec_spill_append(spill, vec, from, n) \
	cf_spill_append(spill, (struct cf_vec *)(vec), sizeof(*(vec)->data), from, n)

/**
 * cf_spill_vec() - move an array to the file, unless the heap's share has room for it
 * @spill: the spill file
 * @vec: the array. If it cannot be moved it stays, and there is a warning.
 * @size: of an element
 */
void cf_spill_vec(struct cf_spill *spill, struct cf_vec *vec, size_t size);

/**
 * cf_spill_append() - add to an array that is to be spilled
 * @spill: the spill file
 * @vec: the array
 * @size: of an element
 * @from: the new elements
 * @n: how many
 *
 * Return: 0, or -1 for want of memory.
 */
int cf_spill_append(struct cf_spill *spill, struct cf_vec *vec, size_t size, const void *from,
		    size_t n);

/**
 * cf_spill_drop_pages() - give up the memory of the spilled arrays, which stay readable
 * @spill: the spill file
 *
 * Context: Any thread, at any time.
 */
void cf_spill_drop_pages(const struct cf_spill *spill);

/**
 * cf_spill_free() - close the file, after its arrays have been freed
 * @spill: the spill file
 */
void cf_spill_free(struct cf_spill *spill);

#endif
