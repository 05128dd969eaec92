// SPDX-License-Identifier: GPL-2.0-or-later
/* A line's values, as JSON. */
#include "view/datum.h"
#include "view/json/json.h"

void cf_json_grade(struct cf_json *json, enum cf_grade grade)
{
	cf_json_string(json, "grade", grade > CF_GRADE_ASSUMED ? "certain" : "assumed");
	cf_json_string(json, "basis", cf_basis_name(grade));
}

static void add_value(struct cf_json *json, const struct cf_line *line, struct cf_value value)
{
	struct cf_location_keys keys = *CF_LOCATION_KEYS("");
	const struct cf_function *symbol;
	struct cf_function variable;

	if (!value.grade)
		return;
	symbol = cf_symbol_at(json->view, line, value.bits, &variable);
	keys.address = "value";
	if (symbol == &variable)
		keys.function = "variable";
	cf_json_location(json, &keys, symbol, value.bits);
	cf_json_grade(json, value.grade);
}

static void add_datum(struct cf_json *json, const char *key, const struct cf_line *line,
		      const struct cf_datum *datum, bool is_result)
{
	const struct cf_parameter *parameter = datum->parameter;
	const struct cf_capture *capture = json->view->recording->capture;
	char text[CF_TEXT_SIZE];

	cf_json_open_object(json, key);
	if (parameter && *parameter->name)
		cf_json_name(json, "name", parameter->name, SIZE_MAX);
	if (parameter && parameter->type.name)
		cf_json_name(json, "type", parameter->type.name, SIZE_MAX);
	if (!parameter || parameter->passing == CF_PASSED_IN_REGISTER)
		cf_json_name(json, "register", cf_register_name(text, capture, datum->reg),
			     SIZE_MAX);
	if (datum->size)
		cf_json_signed(json, "size", datum->size);
	add_value(json, line, datum->value);
	if (datum->value.grade && (parameter || is_result))
		cf_json_string(json, "text", cf_datum_text(text, datum, is_result));
	cf_json_close_object(json);
}

static void add_data(struct cf_json *json, const char *key, const struct cf_line *line,
		     const struct cf_data *data)
{
	cf_json_open_list(json, key);
	vec_for_each(datum, data)
		add_datum(json, NULL, line, datum, false);
	cf_json_close_list(json);
}

void cf_json_value(struct cf_json *json, const char *key, const struct cf_line *line,
		   struct cf_value value)
{
	if (!value.grade)
		return;
	cf_json_open_object(json, key);
	add_value(json, line, value);
	cf_json_close_object(json);
}

static void add_accesses(struct cf_json *json, const struct cf_line *line)
{
	const struct cf_annotation *annotation = json->view->annotation;

	cf_json_open_list(json, "accesses");
	for (size_t i = 0; i < annotation->nr_accesses; i++) {
		const struct cf_data_access *access = &annotation->accesses[i];

		cf_json_open_object(json, NULL);
		cf_json_string(json, "access", access->is_store ? "store" : "load");
		cf_json_value(json, "address", line, access->address);
		cf_json_value(json, "length", line, access->size);
		cf_json_value(json, "data", line, access->value);
		cf_json_close_object(json);
	}
	cf_json_close_list(json);
}

void cf_json_annotation(struct cf_json *json, const struct cf_line *line)
{
	const struct cf_annotation *annotation = json->view->annotation;

	if (annotation->has_arguments)
		add_data(json, "arguments", line, &annotation->arguments);
	if (annotation->is_variadic)
		cf_json_bool(json, "variadic", true);
	if (annotation->has_result)
		add_datum(json, "result", line, &annotation->result, true);
	if (annotation->reads.count)
		add_data(json, "reads", line, &annotation->reads);
	if (annotation->writes.count)
		add_data(json, "writes", line, &annotation->writes);
	if (annotation->nr_accesses)
		add_accesses(json, line);
}
