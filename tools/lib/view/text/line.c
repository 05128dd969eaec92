// SPDX-License-Identifier: GPL-2.0-or-later

#include <stdio.h>
#include <string.h>

#include "code/disassemble.h"
#include "view/text/text.h"

#define TIME_WIDTH	12
#define LOG_TIME_WIDTH	17
#define CPU_WIDTH	3
#define INSN_WIDTH	40
#define DEFAULT_WIDTH	100
#define TIME_SIZE	48
#define LOCATION_SIZE	(2 * CF_TEXT_SIZE + 64)
#define BODY_SIZE	(2 * LOCATION_SIZE + CF_INSN_TEXT_SIZE + 64)
#define MAX_INDENT	256		/* that is written with the rest of a line */
#define ELLIPSIS	" > ..."

const char *cf_paint(const struct cf_view *view, enum cf_style style)
{
	static const char * const codes[] = {
		[CF_PLAIN]	= "\033[m",
		[CF_HEADING]	= "\033[1m",
		[CF_FAINT]	= "\033[2m",
		[CF_GOOD]	= "\033[32m",
		[CF_DOUBTFUL]	= "\033[33m",
		[CF_BAD]	= "\033[1;31m",
		[CF_ASIDE]	= "\033[36m",
	};

	return view->has_colour ? codes[style] : "";
}

static void print_spaces(const struct cf_view *view, int count)
{
	static const char spaces[] = "                                ";

	for (; count > 0; count -= sizeof(spaces) - 1)
		fwrite_unlocked(spaces, 1, min_u64(count, sizeof(spaces) - 1), view->out);
}

static char *put_location(char *to, const struct cf_function *function, u64 address)
{
	if (!function)
		return cf_put_hex(to, address);

	to = cf_put_escaped(to, function->name, SIZE_MAX);
	if (address != function->address) {
		*to++ = address > function->address ? '+' : '-';
		to = cf_put_hex(to, max_u64(address, function->address) -
				    min_u64(address, function->address));
	}
	if (!*function->module && !function->fate)
		return to;

	to = cf_put_escaped(stpcpy(to, " ["), function->module, SIZE_MAX);
	if (function->fate)
		to = stpcpy(stpcpy(to, ", "), cf_fate_name(function->fate));
	return stpcpy(to, "]");
}

static void print_up_to(const struct cf_view *view, const char *text, const char *end)
{
	fwrite_unlocked(text, 1, end - text, view->out);
}

void cf_print_location(const struct cf_view *view, const struct cf_function *function, u64 address)
{
	char text[LOCATION_SIZE];

	print_up_to(view, text, put_location(text, function, address));
}

size_t cf_location_width(const struct cf_function *function)
{
	if (!function)
		return strlen("0xffffffffffffffff");
	return strlen(function->name) + strlen("+0xfff") +
	       (*function->module ? strlen(function->module) + strlen(" []") : 0);
}

void cf_print_origin(const struct cf_view *view, const struct cf_origin *origin, size_t column)
{
	char file[CF_TEXT_SIZE], function[CF_TEXT_SIZE], text[2 * CF_TEXT_SIZE + 32];
	size_t width = (view->width ?: DEFAULT_WIDTH) - strlen(ELLIPSIS);

	for (size_t i = origin ? origin->count : 0; i--;) {
		const struct cf_source_line *line = &origin->data[i];
		bool is_own = i + 1 == origin->count;

		column += snprintf(text, sizeof(text), "%s%s:%d%s%s", is_own ? "  # " : " > ",
				   cf_escape(file, basename(line->file), SIZE_MAX), line->line,
				   is_own ? "" : " in ",
				   is_own ? "" : cf_escape(function, line->function, SIZE_MAX));
		fputs(is_own || column <= width ? text : ELLIPSIS, view->out);
		if (!is_own && column > width)
			break;
	}
}

void cf_print_log_time(const struct cf_view *view, u64 ns)
{
	fprintf(view->out, "[%5llu.%06llu]", ns / NS_PER_SECOND, ns % NS_PER_SECOND / 1000);
}

/* Returns its length. */
static size_t format_time(char text[TIME_SIZE], const struct cf_recording *recording, u64 time)
{
	u64 zero = recording->zero_time;
	char bare[TIME_SIZE - 2] = "", *start = bare;
	size_t length, padding;

	if (time && time == zero) {
		start = "0     ";
	} else if (time) {
		start = cf_duration_text_before(bare + sizeof(bare), recording->capture,
						max_u64(time, zero) - min_u64(time, zero));
		*--start = time < zero ? '-' : '+';
	}
	length = strlen(start);
	padding = TIME_WIDTH - min_u64(TIME_WIDTH, length);
	memset(text, ' ', TIME_SIZE);
	memcpy(text + padding, start, length);
	return padding + length + 2;
}

static size_t format_log_time(char text[TIME_SIZE], u64 time, u64 ns)
{
	if (!time)
		return sprintf(text, "%*s  ", LOG_TIME_WIDTH, "");
	return sprintf(text, "[%5llu.%09llu]  ", ns / NS_PER_SECOND, ns % NS_PER_SECOND);
}

/* All that a time's text depends on */
struct time_key {
	u64 time, zero, hz, log_ns;
	bool is_log_time;
};

static bool is_same_time(const struct time_key *a, const struct time_key *b)
{
	return a->time == b->time && a->zero == b->zero && a->hz == b->hz &&
	       a->log_ns == b->log_ns && a->is_log_time == b->is_log_time;
}

/* It may write TIME_SIZE bytes. Many lines in a row have the same time. */
static char *put_time(char *to, const struct cf_view *view, u64 time)
{
	static _Thread_local struct {
		struct time_key key;
		size_t length;
		char text[TIME_SIZE];
	} last;
	const struct cf_recording *recording = view->recording;
	struct time_key key = { time, recording->zero_time, recording->capture->system.clock_hz };

	key.is_log_time = view->is_merged && !cf_time_to_log(recording->capture, time, &key.log_ns);
	if (!last.length || !is_same_time(&key, &last.key)) {
		last.key = key;
		last.length = key.is_log_time ? format_log_time(last.text, time, key.log_ns) :
						format_time(last.text, recording, time);
	}
	memcpy(to, last.text, TIME_SIZE);
	return to + last.length;
}

void cf_print_time(const struct cf_view *view, u64 time)
{
	char text[TIME_SIZE];

	print_up_to(view, text, put_time(text, view, time));
}

static void print_interrupt(const struct cf_view *view, const struct cf_line *line)
{
	const char *name = cf_interrupt_name_of(line);

	fputs(name ?: "interrupt to ", view->out);
	if (!name)
		cf_print_location(view, line->function, line->address);
	fputs(line->has_from ? " at " : " in user mode", view->out);
	if (line->has_from)
		cf_print_location(view, line->from_function, line->from);
	if (line->returned)
		fputs(", returned", view->out);
	if (line->returned && line->served && !line->is_unfolded) {
		fputs(", handled by ", view->out);
		cf_print_location(view, line->served, line->served->address);
	}
}

static void print_firmware(const struct cf_view *view, const struct cf_line *line)
{
	char text[CF_TEXT_SIZE];

	fputs("firmware at ", view->out);
	cf_print_location(view, line->function, line->address);
	if (line->duration)
		fprintf(view->out, ", for %s%s", line->is_at_most ? "at most " : "",
			cf_duration_text(text, view->recording->capture, line->duration));
}

static char *put_branch(char *to, const struct cf_line *line)
{
	to = stpcpy(to, line->kind == CF_LINE_ABORT ? "transaction aborted" :
						      cf_branch_name(line->branch));
	to = put_location(stpcpy(to, " at "), line->from_function, line->from);
	return put_location(stpcpy(to, " -> "), line->function, line->address);
}

static void print_stray(const struct cf_view *view, const struct cf_line *line)
{
	char text[BODY_SIZE];

	print_up_to(view, text, put_branch(text, line));
	if (line->expected) {
		fputs(line->function && line->function->role == CF_ROLE_RETURN_THUNK ?
		      ", and never reached " : ", not to ", view->out);
		cf_print_location(view, line->expected_function, line->expected);
	}
}

static char *put_spaces(char *to, size_t count)
{
	return (char *)memset(to, ' ', count) + count;
}

static char *put_insn(char *to, const struct cf_view *view, const struct cf_line *line)
{
	struct cf_function variable;
	struct cf_site operand;
	size_t length;

	to = put_spaces(to, __builtin_clzll(line->address | 1) / 4);
	to = put_spaces(cf_put_hex_digits(to, line->address), 2);
	operand = cf_disassemble_line(view, line, to, &variable);
	length = strlen(to);
	to = put_spaces(to + length, INSN_WIDTH - min_u64(INSN_WIDTH, length) + 2);
	to = put_location(to, line->function, line->address);
	if (operand.function)
		to = put_location(stpcpy(to, " -> "), operand.function, operand.address);
	return line->kind == CF_LINE_FAULTING_INSN ? stpcpy(to, " (not completed)") : to;
}

/* For the kinds of which there may be millions. Returns NULL for the others. */
static inline char *put_common_body(char *to, const struct cf_view *view,
				    const struct cf_line *line)
{
	switch (line->kind) {
	case CF_LINE_CALL:
	case CF_LINE_OUTER:
		return put_location(to, line->function, line->address);
	case CF_LINE_ABORT:
	case CF_LINE_BRANCH:
		return put_branch(to, line);
	case CF_LINE_INSN:
	case CF_LINE_FAULTING_INSN:
		return put_insn(to, view, line);
	default:
		return NULL;
	}
}

static void print_rare_body(const struct cf_view *view, const struct cf_line *line)
{
	char text[CF_TEXT_SIZE];

	switch (line->kind) {
	case CF_LINE_THREAD:
		fprintf(view->out, "-- %s --",
			line->thread ? cf_thread_text(text, line->thread) : "unknown thread");
		break;
	case CF_LINE_GAP:
		/* By number: a name might be that of code which has taken the address since. */
		fprintf(view->out, "-- gap (%s)", cf_gap_name(line->gap));
		if (line->address)
			fprintf(view->out, " at 0x%llx", line->address);
		if (line->duration)
			fprintf(view->out, " of %s",
				cf_duration_text(text, view->recording->capture, line->duration));
		fputs(" --", view->out);
		break;
	case CF_LINE_INTERRUPT:
		print_interrupt(view, line);
		break;
	case CF_LINE_ENTER:
	case CF_LINE_LEAVE:
		fputs(line->kind == CF_LINE_ENTER ? "enter at " : "leave at ", view->out);
		cf_print_location(view, line->function, line->address);
		break;
	case CF_LINE_LOOP:
		fprintf(view->out, "loop, %llu times:", line->count);
		break;
	case CF_LINE_RECURSION:
		fprintf(view->out, "recursion through %u call%s, %llu times:", line->period,
			line->period == 1 ? "" : "s", line->count);
		break;
	case CF_LINE_FIRMWARE:
		print_firmware(view, line);
		break;
	case CF_LINE_STRAY:
		print_stray(view, line);
		break;
	default:
		fputs("...", view->out);
	}
}

void cf_print_line_body(const struct cf_view *view, const struct cf_line *line)
{
	char text[BODY_SIZE], *end = put_common_body(text, view, line);

	if (end)
		print_up_to(view, text, end);
	else
		print_rare_body(view, line);
}

static enum cf_style style_of(const struct cf_line *line)
{
	if (line->kind == CF_LINE_GAP)
		return CF_DOUBTFUL;
	if (line->kind == CF_LINE_STRAY || line->kind == CF_LINE_FAULTING_INSN || line->replaced ||
	    (line->function && line->function->fate == CF_FATE_UNLOADED))
		return CF_BAD;
	if (line->kind == CF_LINE_THREAD || line->kind == CF_LINE_INTERRUPT ||
	    line->kind == CF_LINE_FIRMWARE || line->kind == CF_LINE_ABORT)
		return CF_ASIDE;
	return CF_PLAIN;
}

/* Roughly where its source lines begin */
static size_t line_width(const struct cf_view *view, const struct cf_line *line)
{
	size_t width = (view->is_merged ? LOG_TIME_WIDTH + 12 : TIME_WIDTH + 2) + 2 * line->depth +
		       cf_location_width(line->function);

	if (line->kind == CF_LINE_CALL)
		return width + (line->count > 1) * strlen(" (9999 times)");
	if (cf_line_is_insn(line))
		return width + 60;
	return width + cf_location_width(line->from_function) + 24;
}

static char *put_style(char *to, const struct cf_view *view, enum cf_style style)
{
	return view->has_colour ? stpcpy(to, cf_paint(view, style)) : to;
}

static char *put_cpu(char *to, const struct cf_view *view)
{
	char *number = stpcpy(to, view->is_unordered ? "~ CPU " : "  CPU ");

	to = cf_put_decimal(number, view->cpu, 1);
	return put_spaces(to, CPU_WIDTH - min_u64(CPU_WIDTH, to - number) + 1);
}

/* There may be millions of lines, so all of a common one is written at once. */
static void print_start_and_body(const struct cf_view *view, const struct cf_line *line)
{
	char text[TIME_SIZE + MAX_INDENT + BODY_SIZE + 64], *to, *end;
	int indent = 2 * line->depth;

	to = put_time(put_style(text, view, CF_FAINT), view, line->time);
	to = put_style(to, view, CF_PLAIN);
	if (view->is_merged)
		to = put_cpu(to, view);
	if (indent < 0 || indent > MAX_INDENT) {
		print_up_to(view, text, to);
		print_spaces(view, indent);
		to = text;
	} else {
		to = put_spaces(to, indent);
	}

	to = put_style(to, view, view->has_colour ? style_of(line) : CF_PLAIN);
	end = put_common_body(to, view, line);
	if (!end) {
		print_up_to(view, text, to);
		print_rare_body(view, line);
	}
	print_up_to(view, text, put_style(end ?: text, view, CF_PLAIN));
}

int cf_text_line(const struct cf_view *view, const struct cf_line *line)
{
	const struct cf_origin *origin;
	size_t values_width = 0;

	print_start_and_body(view, line);
	if (view->annotation)
		values_width = cf_print_annotation(view, line);
	if ((line->kind == CF_LINE_CALL || line->kind == CF_LINE_INTERRUPT) && line->count > 1)
		fprintf(view->out, " (%llu times)", line->count);
	if (line->replaced) {
		fputs(", where ", view->out);
		cf_print_location(view, line->replaced, line->replaced->address);
		fputs(" was", view->out);
	}
	origin = cf_origin_of_line(view, line);
	if (origin)
		cf_print_origin(view, origin, line_width(view, line) + values_width);
	fputc_unlocked('\n', view->out);
	return 0;
}

int cf_text_begin_cpu(const struct cf_view *view, bool is_first)
{
	fprintf(view->out, "%s%sCPU %u%s\n", is_first ? "" : "\n", cf_paint(view, CF_HEADING),
		view->cpu, cf_paint(view, CF_PLAIN));
	return 0;
}

int cf_text_coverage(const struct cf_view *view, u64 time, bool is_complete)
{
	cf_print_time(view, time);
	fprintf(view->out, "== from here the history %s every CPU ==\n",
		is_complete ? "covers" : "does not cover");
	return 0;
}

int cf_text_filter(const struct cf_view *view)
{
	const struct cpuflight_system *system = &view->recording->capture->system;
	char text[CF_TEXT_SIZE];

	fprintf(view->out, "%sFiltered:%s only the code of %s was traced\n",
		cf_paint(view, CF_DOUBTFUL), cf_paint(view, CF_PLAIN),
		cf_filter_text(text, system));
	return 0;
}
