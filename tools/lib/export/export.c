// SPDX-License-Identifier: GPL-2.0-or-later
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#include "export/parts.h"
#include "view/strings.h"
#include "view/view.h"

int cf_export_check(const struct cf_export *export)
{
	if (export->last_ns && cf_recording_check_clock(export->recording, "leave out --last"))
		return -1;
	return cf_say_filter(&(struct cf_view) { export->recording });
}

u64 cf_export_since(const struct cf_export *export, const struct cf_history *history)
{
	u64 end = history->ending.time;

	if (!export->last_ns)
		return 0;
	return end - min_u64(end, cf_ticks_in(export->recording->capture, export->last_ns));
}

size_t cf_export_first_sync(const struct cf_export *export, const struct cf_history *history)
{
	return cf_segment_at(&history->trace, cf_export_since(export, history));
}

FILE *cf_export_create(int directory, const char *name)
{
	int fd = openat(directory, name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
	FILE *file = fd < 0 ? NULL : fdopen(fd, "w");

	if (!file)
		cf_error_set("%s: %m", name);
	if (!file && fd >= 0)
		close(fd);
	return file;
}

int cf_export_close(FILE *file, const char *name, int err)
{
	bool failed = ferror(file);

	if ((fclose(file) || failed) && !err)
		return cf_fail("%s: %m", name);
	return err;
}

/* A space would end it. */
static void write_word(const char *name, FILE *file)
{
	char text[CF_TEXT_SIZE];

	for (const char *c = cf_escape(text, name, SIZE_MAX); *c; c++)
		fputc(*c == ' ' ? '?' : *c, file);
}

void cf_export_symbols(const struct cf_capture *capture, bool with_modules, FILE *file)
{
	const struct cf_symbols *symbols = &capture->symbols;

	vec_for_each(symbol, &symbols->list) {
		const char *module = cf_symbols_text(symbols, symbol->module);
		u64 end = symbol->address + symbol->size;

		if (cf_symbol_is_alias(symbols, symbol))
			continue;

		fprintf(file, "%016llx t ", symbol->address);
		write_word(cf_symbols_text(symbols, symbol->name), file);
		if (*module && with_modules) {
			fputs("\t[", file);
			write_word(module, file);
			fputc(']', file);
		}
		fputc('\n', file);

		/* The list has no sizes, so a name would spread over code that has none. */
		if (symbol->size && !cf_symbols_find(symbols, end))
			fprintf(file, "%016llx t unnamed_code\n", end);
	}
}
