// SPDX-License-Identifier: GPL-2.0-or-later
/* A line's values, as text. */
#include "view/datum.h"
#include "view/text/text.h"

/* For the room that is left for source lines */
#define USUAL_WIDTH	20

void cf_print_value(const struct cf_view *view, const struct cf_line *line,
		    const struct cf_datum *datum, bool is_result)
{
	bool is_assumed = datum->value.grade == CF_GRADE_ASSUMED;
	const struct cf_function *symbol;
	struct cf_function variable;
	char text[CF_TEXT_SIZE];

	if (!datum->value.grade) {
		fputc_unlocked('?', view->out);
		return;
	}
	if (is_assumed)
		fputs_unlocked(cf_paint(view, CF_DOUBTFUL), view->out);
	fputs_unlocked(cf_datum_text(text, datum, is_result), view->out);
	symbol = cf_symbol_at(view, line, datum->value.bits, &variable);
	if (symbol) {
		fputs_unlocked(" <", view->out);
		cf_print_location(view, symbol, datum->value.bits);
		fputc_unlocked('>', view->out);
	}
	if (is_assumed)
		fprintf(view->out, "?%s", cf_paint(view, CF_PLAIN));
}

/* *@separator comes before the first, and becomes what goes between two. */
static void print_data(const struct cf_view *view, const struct cf_line *line,
		       const struct cf_data *data, const char **separator)
{
	char text[CF_TEXT_SIZE];

	vec_for_each(datum, data) {
		if (datum->parameter)
			cf_escape(text, datum->parameter->name, SIZE_MAX);
		else
			cf_datum_register(text, view->recording->capture, datum);
		fprintf(view->out, "%s%s%s", *separator, text, *text ? "=" : "");
		cf_print_value(view, line, datum, false);
		*separator = ", ";
	}
}

static void print_accesses(const struct cf_view *view, const struct cf_line *line, bool is_store,
			   const char **separator)
{
	for (size_t i = 0; i < view->annotation->nr_accesses; i++) {
		const struct cf_data_access *access = &view->annotation->accesses[i];

		if (access->is_store != is_store ||
		    (!access->address.grade && !access->value.grade))
			continue;
		fprintf(view->out, "%s[", *separator);
		cf_print_value(view, line, &(struct cf_datum) { .value = access->address }, false);
		fputs_unlocked("]=", view->out);
		cf_print_value(view, line, &(struct cf_datum) { .value = access->value }, false);
		*separator = ", ";
	}
}

size_t cf_print_annotation(const struct cf_view *view, const struct cf_line *line)
{
	const struct cf_annotation *annotation = view->annotation;
	const char *separator = "";

	if (annotation->has_arguments) {
		fputs_unlocked(" (", view->out);
		print_data(view, line, &annotation->arguments, &separator);
		if (annotation->is_variadic)
			fprintf(view->out, "%s...", separator);
		fputc_unlocked(')', view->out);
	}
	if (annotation->has_result) {
		fputs_unlocked(" = ", view->out);
		cf_print_value(view, line, &annotation->result, true);
	}

	separator = "  ; ";
	print_data(view, line, &annotation->reads, &separator);
	print_accesses(view, line, false, &separator);
	separator = *separator == ',' ? " => " : "  ; => ";
	print_data(view, line, &annotation->writes, &separator);
	print_accesses(view, line, true, &separator);

	return USUAL_WIDTH * (annotation->arguments.count + annotation->has_result +
			      annotation->reads.count + annotation->writes.count +
			      2 * annotation->nr_accesses);
}

int cf_text_begin_values(const struct cf_view *view, bool is_certain)
{
	fprintf(view->out, "%sValues:%s %s\n", cf_paint(view, CF_HEADING), cf_paint(view, CF_PLAIN),
		is_certain ? "only certain ones are shown; ? stands for any other" :
		"one that ends in ? is assumed, and may be wrong; ? alone is unknown");
	return 0;
}
