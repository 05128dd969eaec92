/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Values, as every format writes them. */
#ifndef CF_VIEW_DATUM_H
#define CF_VIEW_DATUM_H

#include "view/strings.h"
#include "view/view.h"

/**
 * cf_datum_text() - write a known value as its type has it, such as "NULL" or "-EINVAL"
 * @text: room for it
 * @datum: the value
 * @is_result: a function has returned it, so it may be an error's number
 *
 * Return: @text, or a constant.
 */
const char *cf_datum_text(char text[CF_TEXT_SIZE], const struct cf_datum *datum, bool is_result);

/* The name of its register's low bytes, such as "edi" or "w0". Returns @text. */
const char *cf_datum_register(char text[CF_REGISTER_NAME_SIZE], const struct cf_capture *capture,
			      const struct cf_datum *datum);

/* What was at an address at a line's time, or NULL. @variable is as for cf_variable_at(). */
const struct cf_function *cf_symbol_at(const struct cf_view *view, const struct cf_line *line,
				       u64 address, struct cf_function *variable);

/* Such as "proven", for any but CF_GRADE_UNKNOWN */
const char *cf_basis_name(enum cf_grade grade);

#endif
