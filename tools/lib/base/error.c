// SPDX-License-Identifier: GPL-2.0-or-later
#include <errno.h>
#include <pthread.h>
#include <search.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/error.h"
#include "base/progress.h"

static _Thread_local char error_text[CF_ERROR_SIZE];
static atomic_bool lacks_memory;

const char *cf_error(void)
{
	return error_text;
}

void cf_error_set(const char *format, ...)
{
	va_list args;

	if (errno == ENOMEM && strstr(format, "%m"))
		lacks_memory = true;
	va_start(args, format);
	vsnprintf(error_text, sizeof(error_text), format, args);
	va_end(args);
}

void cf_note_no_memory(void)
{
	lacks_memory = true;
	cf_error_set("out of memory");
}

int cf_check_memory(void)
{
	return lacks_memory ? cf_no_memory() : 0;
}

int cf_end_job(int err)
{
	err = cf_check_memory() ?: err;
	lacks_memory = false;
	return err;
}

void cf_error_prefix(const char *format, ...)
{
	char prefix[sizeof(error_text)], cause[sizeof(error_text)];
	va_list args;

	va_start(args, format);
	vsnprintf(prefix, sizeof(prefix), format, args);
	va_end(args);
	memcpy(cause, error_text, sizeof(cause));
	cf_error_set("%s: %s", prefix, cause);
}

static bool warns_only_once;

void cf_warn_only_once(void)
{
	warns_only_once = true;
}

static int compare_texts(const void *a, const void *b)
{
	return strcmp(a, b);
}

static bool is_repeated(const char *text)
{
	static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
	static void *given;
	char *copy = strdup(text), **first;
	bool is_new;

	pthread_mutex_lock(&lock);
	first = copy ? tsearch(copy, &given, compare_texts) : NULL;
	is_new = first && *first == copy;
	pthread_mutex_unlock(&lock);
	if (is_new)
		return false;
	free(copy);
	return first;
}

void cf_warn(const char *format, ...)
{
	char text[2 * sizeof(error_text)], escaped[4 * sizeof(text)], *to = escaped;
	va_list args;

	va_start(args, format);
	vsnprintf(text, sizeof(text), format, args);
	va_end(args);
	if (lacks_memory || (warns_only_once && is_repeated(text)))
		return;

	for (const char *from = text; *from; from++) {
		if (*from >= ' ' && *from <= '~')
			*to++ = *from;
		else
			to += sprintf(to, "\\x%02x", (u8)*from);
	}
	cf_progress_hide();
	fprintf(stderr, "cpuflight: %.*s\n", (int)(to - escaped), escaped);
}
