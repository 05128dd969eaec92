// SPDX-License-Identifier: GPL-2.0-or-later
/* Nothing but addresses, for comparison with other decoders. Gaps go to a stream of their own. */
#include <stdio.h>

#include "view/text/text.h"

static void print_gap(const struct cf_view *view, const struct cf_line *line)
{
	/* So that the gap is in its place if both streams go to one file */
	fflush(view->out);
	fprintf(view->gaps, "CPU %u: gap (%s)", view->cpu, cf_gap_name(line->gap));
	if (line->address)
		fprintf(view->gaps, " at 0x%llx", line->address);
	fputc('\n', view->gaps);
}

static void print_address(const struct cf_view *view, u64 address)
{
	char text[sizeof("ffffffffffffffff")], *end = cf_put_hex_digits(text, address);

	*end++ = '\n';
	fwrite_unlocked(text, 1, end - text, view->out);
}

static int print_address_line(const struct cf_view *view, const struct cf_line *line)
{
	if (line->kind == CF_LINE_INSN || line->kind == CF_LINE_BRANCH ||
	    line->kind == CF_LINE_CALL)
		print_address(view, line->address);
	else if (line->kind == CF_LINE_GAP)
		print_gap(view, line);
	return 0;
}

const struct cf_formatter cf_address_formatter = {
	.line = print_address_line,
};
