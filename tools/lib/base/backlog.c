// SPDX-License-Identifier: GPL-2.0-or-later
#include "base/backlog.h"

size_t cf_backlog_add(struct cf_backlog *backlog, FILE *file, const char *bytes, size_t size)
{
	struct cf_page *page = backlog->last;

	if (!page || (page->size && page->file != file))
		return 0;
	size = min_u64(size, sizeof(page->bytes) - page->size);
	memcpy(page->bytes + page->size, bytes, size);
	page->file = file;
	page->size += size;
	return size;
}

int cf_backlog_grow(struct cf_backlog *backlog, struct cf_backlog *spare)
{
	struct cf_page *page = spare->first ?: malloc(sizeof(*page));

	if (!page)
		return cf_no_memory();
	if (spare->first) {
		spare->first = page->next;
		spare->last = page->next ? spare->last : NULL;
		spare->count--;
	}
	page->next = NULL;
	page->size = 0;
	cf_backlog_move(&(struct cf_backlog) { page, page, 1 }, backlog);
	return 0;
}

void cf_backlog_move(struct cf_backlog *from, struct cf_backlog *to)
{
	if (!from->first)
		return;
	*(to->last ? &to->last->next : &to->first) = from->first;
	to->last = from->last;
	to->count += from->count;
	*from = (struct cf_backlog) {};
}

void cf_backlog_free(struct cf_backlog *backlog)
{
	for (struct cf_page *page = backlog->first, *next; page; page = next) {
		next = page->next;
		free(page);
	}
	*backlog = (struct cf_backlog) {};
}
