// SPDX-License-Identifier: GPL-2.0-or-later
/* A line's values, as JSON. */
#include "view/datum.h"
#include "view/json/json.h"

static struct cf_json new_entry(const struct cf_json *json)
{
	return (struct cf_json) { json->view, json_object_new_object() };
}

static void add_entry(struct cf_json *json, const char *key, struct cf_json entry)
{
	cf_json_add(json, key, entry.object);
	json->failed |= entry.failed;
}

void cf_json_grade(struct cf_json *json, enum cf_grade grade)
{
	cf_json_add(json, "grade",
		    json_object_new_string(grade > CF_GRADE_ASSUMED ? "certain" : "assumed"));
	cf_json_add(json, "basis", json_object_new_string(cf_basis_name(grade)));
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

static struct cf_json describe(const struct cf_json *json, const struct cf_line *line,
			       const struct cf_datum *datum, bool is_result)
{
	const struct cf_parameter *parameter = datum->parameter;
	const struct cf_capture *capture = json->view->recording->capture;
	struct cf_json entry = new_entry(json);
	char text[CF_TEXT_SIZE];

	if (parameter && *parameter->name)
		cf_json_name(&entry, "name", parameter->name, SIZE_MAX);
	if (parameter && parameter->type.name)
		cf_json_name(&entry, "type", parameter->type.name, SIZE_MAX);
	if (!parameter || parameter->passing == CF_PASSED_IN_REGISTER)
		cf_json_name(&entry, "register", cf_register_name(text, capture, datum->reg),
			     SIZE_MAX);
	if (datum->size)
		cf_json_add(&entry, "size", json_object_new_int(datum->size));
	add_value(&entry, line, datum->value);
	if (datum->value.grade && (parameter || is_result))
		cf_json_add(&entry, "text",
			    json_object_new_string(cf_datum_text(text, datum, is_result)));
	return entry;
}

static void add_data(struct cf_json *json, const char *key, const struct cf_line *line,
		     const struct cf_data *data)
{
	struct json_object *list = json_object_new_array();

	vec_for_each(datum, data) {
		struct cf_json entry = describe(json, line, datum, false);

		cf_json_append(json, list, &entry);
	}
	cf_json_add(json, key, list);
}

void cf_json_value(struct cf_json *json, const char *key, const struct cf_line *line,
		   struct cf_value value)
{
	struct cf_json entry;

	if (!value.grade)
		return;
	entry = new_entry(json);
	add_value(&entry, line, value);
	add_entry(json, key, entry);
}

static void add_accesses(struct cf_json *json, const struct cf_line *line)
{
	const struct cf_annotation *annotation = json->view->annotation;
	struct json_object *list = json_object_new_array();

	for (size_t i = 0; i < annotation->nr_accesses; i++) {
		const struct cf_data_access *access = &annotation->accesses[i];
		struct cf_json entry = new_entry(json);

		cf_json_add(&entry, "access",
			    json_object_new_string(access->is_store ? "store" : "load"));
		cf_json_value(&entry, "address", line, access->address);
		cf_json_value(&entry, "length", line, access->size);
		cf_json_value(&entry, "data", line, access->value);
		cf_json_append(json, list, &entry);
	}
	cf_json_add(json, "accesses", list);
}

void cf_json_annotation(struct cf_json *json, const struct cf_line *line)
{
	const struct cf_annotation *annotation = json->view->annotation;

	if (annotation->has_arguments)
		add_data(json, "arguments", line, &annotation->arguments);
	if (annotation->is_variadic)
		cf_json_add(json, "variadic", json_object_new_boolean(true));
	if (annotation->has_result)
		add_entry(json, "result", describe(json, line, &annotation->result, true));
	if (annotation->reads.count)
		add_data(json, "reads", line, &annotation->reads);
	if (annotation->writes.count)
		add_data(json, "writes", line, &annotation->writes);
	if (annotation->nr_accesses)
		add_accesses(json, line);
}
