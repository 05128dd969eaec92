/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Output that waits for its turn. Its pages are reused, since fresh memory is slow to come by. */
#ifndef CF_BASE_BACKLOG_H
#define CF_BASE_BACKLOG_H

#include <stdio.h>

#include "base/base.h"

#define CF_PAGE_SIZE	(64 * KIB)

struct cf_page {
	struct cf_page *next;
	FILE *file;		/* that it is for */
	size_t size;
	char bytes[CF_PAGE_SIZE];
};

/* All zeros is an empty one. */
struct cf_backlog {
	struct cf_page *first, *last;
	size_t count;
};

/**
 * cf_backlog_add() - add bytes to a backlog's last page
 * @backlog: the backlog
 * @file: where they are to go
 * @bytes: the bytes
 * @size: how many
 *
 * Return: how many it has taken, which is 0 if it needs another page.
 */
size_t cf_backlog_add(struct cf_backlog *backlog, FILE *file, const char *bytes, size_t size);

/**
 * cf_backlog_grow() - give a backlog an empty page
 * @backlog: the backlog
 * @spare: has pages to reuse, or else one is allocated
 *
 * Return: 0, or -1 for want of memory.
 */
int cf_backlog_grow(struct cf_backlog *backlog, struct cf_backlog *spare);

/**
 * cf_backlog_move() - move all pages to the end of another backlog
 * @from: is left empty
 * @to: the other
 */
void cf_backlog_move(struct cf_backlog *from, struct cf_backlog *to);

/**
 * cf_backlog_free() - free a backlog's pages
 * @backlog: is left empty
 */
void cf_backlog_free(struct cf_backlog *backlog);

#endif
