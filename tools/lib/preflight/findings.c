// SPDX-License-Identifier: GPL-2.0-or-later
/* Prints the findings, and what they come to. */
#include <stdarg.h>
#include <stdio.h>

#include "preflight/preflight.h"

void cf_found(struct cf_preflight *preflight, struct cf_finding finding, const char *format, ...)
{
	char text[CF_MAX_NAME];
	va_list args;

	va_start(args, format);
	vsnprintf(text, sizeof(text), format, args);
	va_end(args);

	preflight->counts[finding.verdict]++;
	if (preflight->view.formatter->finding(&preflight->view, &finding, text))
		preflight->failed = true;
}

void cf_conclude(struct cf_preflight *preflight)
{
	if (preflight->view.formatter->conclusion(&preflight->view, preflight->counts))
		preflight->failed = true;
}
