// SPDX-License-Identifier: GPL-2.0-or-later
#include "base/errnos.h"
#include "view/datum.h"

/* From here on an unsigned number is more likely an address or a set of bits than a count. */
#define MAX_DECIMAL	65536

static const char *hex_text(char text[CF_TEXT_SIZE], u64 bits)
{
	snprintf(text, CF_TEXT_SIZE, "0x%llx", bits);
	return text;
}

/* Or NULL. More functions mean "none" or "less" by -1 than mean -EPERM. */
static const char *error_text(char text[CF_TEXT_SIZE], const struct cf_datum *datum)
{
	s64 number = cf_sign_extend(datum->value.bits, datum->size);
	const char *name;

	if (datum->size < sizeof(s32) || number < -CF_MAX_ERRNO || number >= -1)
		return NULL;
	name = cf_errno_name((int)-number);
	if (name)
		snprintf(text, CF_TEXT_SIZE, "-%s", name);
	return name ? text : NULL;
}

static const char *pointer_text(char text[CF_TEXT_SIZE], u64 bits)
{
	const char *name;

	if (-bits > CF_MAX_ERRNO)
		return hex_text(text, bits);
	if (!bits)
		return "NULL";
	name = cf_errno_name((int)-bits);
	if (name)
		snprintf(text, CF_TEXT_SIZE, "ERR_PTR(-%s)", name);
	else
		snprintf(text, CF_TEXT_SIZE, "ERR_PTR(-%llu)", -bits);
	return text;
}

static bool is_named_as_bits(const char *name)
{
	return name && (strstr(name, "flag") || strstr(name, "gfp") || strstr(name, "mask"));
}

static const char *integer_text(char text[CF_TEXT_SIZE], const struct cf_datum *datum,
				bool is_result)
{
	const struct cf_parameter *parameter = datum->parameter;
	u64 bits = datum->value.bits;
	s64 number = cf_sign_extend(bits, datum->size);

	/* mmap() and its like return errors in an unsigned long. */
	if (is_result && (parameter->type.is_signed || datum->size == sizeof(u64)) &&
	    error_text(text, datum))
		return text;
	if (bits && (is_named_as_bits(parameter->name) || is_named_as_bits(parameter->type.name)))
		return hex_text(text, bits);
	if (parameter->type.is_signed ? number < INT32_MIN : bits >= MAX_DECIMAL)
		return hex_text(text, bits);
	snprintf(text, CF_TEXT_SIZE, "%lld", parameter->type.is_signed ? number : (s64)bits);
	return text;
}

const char *cf_datum_text(char text[CF_TEXT_SIZE], const struct cf_datum *datum, bool is_result)
{
	const struct cf_type *type = datum->parameter ? &datum->parameter->type : NULL;
	u64 bits = datum->value.bits;
	const char *name;

	if (!type)
		return is_result && error_text(text, datum) ? text : hex_text(text, bits);
	if (type->kind == CF_TYPE_POINTER)
		return pointer_text(text, bits);
	if (type->kind == CF_TYPE_BOOL && bits <= 1)
		return bits ? "true" : "false";
	if (type->kind == CF_TYPE_AGGREGATE) {
		snprintf(text, CF_TEXT_SIZE, "{0x%llx}", bits);
		return text;
	}
	name = cf_enumerator_name(type, bits);
	return name ? cf_escape(text, name, SIZE_MAX) : integer_text(text, datum, is_result);
}

const char *cf_datum_register(char text[CF_REGISTER_NAME_SIZE], const struct cf_capture *capture,
			      const struct cf_datum *datum)
{
	char whole[CF_REGISTER_NAME_SIZE];
	unsigned int size = datum->size;

	cf_register_name(whole, capture, datum->reg);
	if (size > sizeof(u32))
		return cf_register_name(text, capture, datum->reg);

	/* A64 has no name for less than 32 bits. */
	if (capture->system.arch == CPUFLIGHT_ARCH_ARM64)
		snprintf(text, CF_REGISTER_NAME_SIZE, "w%.2s%s", whole + (*whole == 'x'),
			 size == 1 ? ".b" : size == 2 ? ".h" : "");
	else if (datum->reg >= 8)
		snprintf(text, CF_REGISTER_NAME_SIZE, "%.3s%c", whole,
			 size == 1 ? 'b' : size == 2 ? 'w' : 'd');
	else if (size == 1)
		snprintf(text, CF_REGISTER_NAME_SIZE, "%.*sl", whole[2] == 'x' ? 1 : 2, whole + 1);
	else
		snprintf(text, CF_REGISTER_NAME_SIZE, "%s%.2s", size == 2 ? "" : "e", whole + 1);
	return text;
}

const struct cf_function *cf_symbol_at(const struct cf_view *view, const struct cf_line *line,
				       u64 address, struct cf_function *variable)
{
	const struct cf_function *symbol;

	if (!cf_is_kernel_address(address))
		return NULL;
	symbol = cf_function_at(&view->recording->decoding.functions, address,
				line->moment.earliest);
	if (symbol)
		return symbol;
	/* A module's variables may be where other things were before it was loaded. */
	symbol = cf_variable_at(view, address, variable);
	return symbol && *symbol->module && line->moment.earliest < view->last_load ? NULL : symbol;
}

const char *cf_basis_name(enum cf_grade grade)
{
	static const char * const names[] = {
		[CF_GRADE_ASSUMED]	= "assumed",
		[CF_GRADE_CONVENTION]	= "convention",
		[CF_GRADE_PROVEN]	= "proven",
		[CF_GRADE_RECORDED]	= "recorded",
	};

	return names[grade];
}
