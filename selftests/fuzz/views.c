// SPDX-License-Identifier: GPL-2.0-or-later
/* Decodes a capture, and prints it in each way that the tool can. */
#include "export/parts.h"
#include "fuzz.h"
#include "guest/filter.h"
#include "view/json/json.h"
#include "view/show.h"
#include "view/text/text.h"

/* A few bytes of trace can stand for a great many lines. The output then reports itself full. */
#define MAX_OUTPUT	(32 * KIB)

static ssize_t take_output(void *total, const char *bytes, size_t size)
{
	for (size_t i = 0; i < size; i++)
		require(bytes[i] == '\n' || (bytes[i] >= ' ' && bytes[i] <= '~'));
	*(size_t *)total += size;
	return *(size_t *)total > MAX_OUTPUT ? 0 : (ssize_t)size;
}

static const struct cf_formatter * const formatters[] = {
	&cf_text_formatter, &cf_json_formatter, &cf_address_formatter,
};

static int print(const struct cf_recording *recording, unsigned int format,
		 const struct cf_query *options)
{
	static const struct cf_query everything, every_function = {
		.filter.functions = { { "*" }, 1 },
	};
	size_t total = 0;
	FILE *out = fopencookie(&total, "w", (cookie_io_functions_t) { .write = take_output });
	struct cf_view view = { recording, formatters[format], .out = out, .gaps = out };
	int err;

	require(out);
	view.with_registers = true;
	if (options)
		err = cf_show(&view, options);
	else
		err = cf_report(&view, true) ?:
		      cf_stat(&view, recording->zero_time % 2, &everything) ?:
		      cf_stat(&view, CF_TABLE_CALLERS + recording->zero_time % 2, &every_function);
	if (!options && (cf_nr_counters(recording->capture) || recording->zero_time % 3 == 2)) {
		cf_stat(&view, CF_TABLE_THREADS, &everything);
		cf_stat(&view, CF_TABLE_ENTRIES, &everything);
		cf_show_switches(&view, &everything);
	}
	if (!options && recording->zero_time % 3 == 1) {
		cf_why(&view, recording->zero_time % 2);
		cf_last_writes(&view, recording->cpus.data->trace.cpu->desc.registers.values[0], 2,
			       false);
	}
	fclose(out);
	return err;
}

static void export_some(const struct cf_recording *recording, u8 choice)
{
	const struct cf_export export = { recording, choice & BIT(5) ? 100 : 0 };
	struct cf_bytes bytes = {};
	size_t total = 0;
	FILE *out = fopencookie(&total, "w", (cookie_io_functions_t) { .write = take_output });
	FILE *binary = fmemopen(NULL, KIB, "w");

	require(out && binary);
	if (!cf_export_check(&export)) {
		cf_export_timeline(&export, &cf_timeline_chrome, out);
		cf_export_timeline(&export, &cf_timeline_perfetto, binary);
		require(!cf_portable_trace(&export, recording->cpus.data, &bytes));
	}
	free(bytes.data);
	fclose(binary);
	fclose(out);
}

static void print_some(const struct cf_recording *recording, u8 choice)
{
	const struct cf_query options = {
		.level = choice % 3,
		.untrimmed = choice & BIT(7),
		.last_lines = choice & BIT(6) ? 5 : 0,
		.last_ns = choice & BIT(5) ? 100 : 0,
		.values = choice % 5 == 2,
	};
	const struct cf_query question = {
		.level = choice & BIT(7) ? CF_LEVEL_BRANCHES : CF_LEVEL_CALLS,
		.filter = {
			.has_pid = choice % 5 == 1,
			.pid = 1,
			.functions = { { "*a*" }, choice & BIT(0) },
			.hidden = { { "*e*" }, choice % 7 == 1 },
			.depth = choice % 3,
		},
		.around = { choice & BIT(3) ? CF_NS_BEFORE_ZERO : CF_NO_INSTANT, choice },
		.around_ns = 100,
		.last_lines = options.last_lines,
		.merge = choice & BIT(1),
	};

	if (!print(recording, choice >> 4 & 1, NULL))
		successes++;
	print(recording, choice / 3 % 3, &options);
	print(recording, choice / 4 % 2, &question);
	if (choice & BIT(2))
		export_some(recording, choice);
}

static bool has_protocol(const struct cf_capture *capture, bool is_intel_pt)
{
	vec_for_each(cpu, &capture->cpus) {
		bool is_so = cpu->desc.protocol == CPUFLIGHT_PROTOCOL_INTEL_PT;

		if (is_so != is_intel_pt)
			return false;
	}
	return true;
}

/* As save does */
static void strip_guests(struct cf_capture *capture)
{
	require(!cf_capture_rewrite(capture, cf_rewrite_guests, NULL));
	vec_for_each(stream, &capture->streams) {
		vec_for_each(hole, &stream->holes)
			require(*hole + CF_HOLE_SIZE <= stream->trace.count &&
				cf_is_zeros(stream->trace.data + *hole, CF_HOLE_SIZE - 1));
	}
}

/* The first byte chooses the options, and the rest is as for pack_capture(). */
void view_capture(struct piece input, bool is_intel_pt)
{
	struct cf_recording recording = {};
	struct cf_capture capture = {};
	static struct cf_cpu_set cpus;
	struct cf_bytes file = {};

	if (!input.size)
		return;
	choose_all(&cpus);
	pack_capture((struct piece) { input.data + 1, input.size - 1 }, false, &file);
	if (!read_capture(&capture, &file) && has_protocol(&capture, is_intel_pt) &&
	    !cf_recording_open(&recording, &capture, &cpus, CF_DECODER_FAST))
		print_some(&recording, input.data[0]);
	cf_recording_close(&recording);
	strip_guests(&capture);
	cf_capture_free(&capture);
	free(file.data);
}
