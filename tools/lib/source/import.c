// SPDX-License-Identifier: GPL-2.0-or-later
/* Makes a capture of a raw Intel PT trace, pieces of code, and a list of symbols. */
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "source/source.h"

/* A list of symbols gives no sizes; this bounds the last before a hole. */
#define MAX_FUNCTION_SIZE	(256 * KIB)

static int read_all(FILE *file, u64 limit, struct cf_bytes *bytes)
{
	u8 buffer[64 * KIB];
	struct stat status;
	size_t size;

	if (fstat(fileno(file), &status))
		return cf_fail("%m");

	while ((size = fread(buffer, 1, sizeof(buffer), file))) {
		if (max_u64(status.st_size, bytes->count + size) > limit)
			return cf_fail("larger than the limit of %llu MiB", limit / MIB);
		if (vec_append(bytes, buffer, size))
			return -1;
	}
	if (ferror(file))
		return cf_fail("%m");
	return bytes->count ? 0 : cf_fail("the file is empty");
}

static int read_file(const char *path, u64 limit, struct cf_bytes *bytes)
{
	FILE *file = fopen(path, "re");
	int err = file ? read_all(file, limit, bytes) : cf_fail("%m");

	if (file)
		fclose(file);
	return err ? cf_fail_in("%s", path) : 0;
}

static int add_trace(struct cf_capture *capture, const struct cf_pt_import *import)
{
	static const u8 psb[] = { 2, 0x82, 2, 0x82, 2, 0x82, 2, 0x82,
				  2, 0x82, 2, 0x82, 2, 0x82, 2, 0x82 };
	const struct cpuflight_stream stream = { .state = CPUFLIGHT_STREAM_STOPPED };
	const struct cpuflight_cpu cpu = {
		.protocol = CPUFLIGHT_PROTOCOL_INTEL_PT,
		.settings.pt = import->settings,
	};
	struct cf_bytes *trace;

	if (cf_capture_add_stream(capture, &stream) || cf_capture_add_cpu(capture, &cpu))
		return -1;

	trace = &vec_last(&capture->streams)->trace;
	if (read_file(import->trace, CF_MAX_TRACE, trace))
		return -1;
	if (!memmem(trace->at, trace->count, psb, sizeof(psb)))
		return cf_fail("%s: not an Intel PT trace: it has no synchronisation point (PSB)",
			       import->trace);
	if (!memcmp(trace->at, "PERFILE2", 8) || !memcmp(trace->at, "cpuflight", 9))
		return cf_fail("%s: not a raw Intel PT trace, but a file that contains some",
			       import->trace);
	return 0;
}

static int add_image(struct cf_capture *capture, const struct cf_image_file *image)
{
	struct cf_bytes bytes = {};
	int err = read_file(image->path, CF_MAX_CODE, &bytes) ?:
		  cf_code_add(&capture->code, image->address, bytes.at, bytes.count);

	free(bytes.at);
	return err;
}

/* ADDRESS TYPE NAME [MODULE], as in /proc/kallsyms and System.map */
static int add_symbol_line(struct cf_symbols *symbols, char *line)
{
	char *words[5] = {}, *rest, *end;
	const char *module = "";
	u64 address;

	for (size_t i = 0; i < ARRAY_SIZE(words); i++)
		words[i] = strtok_r(i ? NULL : line, " \t\r", &rest);
	/* nm gives an undefined symbol no address. */
	if (!words[0] || (words[1] && !words[2] && !words[0][1] && strchr("Uvw", words[0][0])))
		return 0;

	address = strtoull(words[0], &end, 16);
	if (*end || end - words[0] > 18 || !words[2] || words[1][1] || words[4] ||
	    (words[3] && words[3][0] != '['))
		return cf_fail("expected ADDRESS TYPE NAME [MODULE], as in /proc/kallsyms");
	if (words[3])
		module = strtok_r(words[3], "[]", &rest) ?: "";

	if (!address || !strchr("tTwW", words[1][0]))
		return 0;
	return cf_symbols_add(symbols, address, MAX_FUNCTION_SIZE, words[2], module);
}

static int add_symbol_lines(struct cf_symbols *symbols, struct cf_bytes *text)
{
	const char *line_end = memchr(text->at, '\n', text->count) ? "\n" : "\r";
	char *rest, *line;

	if (memchr(text->at, '\0', text->count))
		return cf_fail("not plain text (if it is UTF-16, save it as UTF-8)");
	if (!vec_grow(text, 1))
		return -1;

	rest = (char *)text->at;
	if (cf_starts_with(rest, "\xef\xbb\xbf"))
		rest += 3;
	for (size_t number = 1; (line = strsep(&rest, line_end)); number++) {
		if (add_symbol_line(symbols, line))
			return cf_fail_in("line %zu", number);
	}
	if (!symbols->list.count)
		return cf_fail("no function has an address (copy /proc/kallsyms as root)");
	return 0;
}

static int add_symbols(struct cf_symbols *symbols, const char *path)
{
	struct cf_bytes text = {};
	int err = read_file(path, CF_MAX_NAMES, &text);

	if (!err && add_symbol_lines(symbols, &text))
		err = cf_fail_in("%s", path);
	free(text.at);
	return err;
}

int cf_import_pt(struct cf_capture *capture, const struct cf_pt_import *import)
{
	capture->system.arch = CPUFLIGHT_ARCH_X86_64;
	if (add_trace(capture, import))
		return -1;

	vec_for_each(image, &import->images) {
		if (add_image(capture, image))
			return -1;
	}
	if (import->kallsyms && add_symbols(&capture->symbols, import->kallsyms))
		return -1;
	return cf_capture_finish(capture);
}
