// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * For LD_PRELOAD: fails the allocation whose number is in FAIL_ALLOC, counting from 1. With a
 * + after the number it fails all later ones too. With 0 it prints how many there were.
 */
#include <errno.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>

void *real_malloc(size_t size) __asm__("__libc_malloc");
void *real_calloc(size_t count, size_t size) __asm__("__libc_calloc");
void *real_realloc(void *memory, size_t size) __asm__("__libc_realloc");

static unsigned long made, victim;
static bool has_begun, fails_the_rest;

/* Libraries' constructors have run by now. The loader's failures are not ours to handle. */
static void __attribute__((constructor)) begin(void)
{
	char *end;

	victim = strtoul(getenv("FAIL_ALLOC") ?: "", &end, 10);
	fails_the_rest = *end == '+';
	has_begun = true;
}

static void __attribute__((destructor)) finish(void)
{
	if (!victim)
		fprintf(stderr, "%lu\n", made);
}

static bool fails(void)
{
	unsigned long number = has_begun ? __atomic_add_fetch(&made, 1, __ATOMIC_RELAXED) : 0;

	if (!victim || number < victim || (number > victim && !fails_the_rest))
		return false;
	errno = ENOMEM;
	return true;
}

#pragma GCC visibility push(default)

void *malloc(size_t size)
{
	return fails() ? NULL : real_malloc(size);
}

void *calloc(size_t nmemb, size_t size)
{
	return fails() ? NULL : real_calloc(nmemb, size);
}

void *realloc(void *ptr, size_t size)
{
	return size && fails() ? NULL : real_realloc(ptr, size);
}
