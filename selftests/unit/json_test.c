// SPDX-License-Identifier: GPL-2.0-or-later
/* The writer of JSON, against what printf() makes of the same values. */
#include <setjmp.h>
#include <stdarg.h>
#include <stdlib.h>

#include "view/json/writer.h"

#include <cmocka.h>

#define MAX_STRING	3000

struct text {
	FILE *file;
	char *data;
	size_t size;
};

static void open_text(struct text *text)
{
	text->file = open_memstream(&text->data, &text->size);
	assert_non_null(text->file);
}

/* Of any length, since digits are counted */
static u64 random_number(unsigned int *seed)
{
	u64 bits = 0;

	for (int i = 0; i < 4; i++)
		bits = bits << 16 ^ rand_r(seed);
	return bits >> rand_r(seed) % 64;
}

static void add_numbers(struct cf_json *json, FILE *expected, u64 number)
{
	cf_json_open_list(json, "numbers");
	cf_json_unsigned(json, NULL, number);
	cf_json_signed(json, NULL, (s64)-number);
	cf_json_thousandths(json, NULL, number);
	cf_json_close_list(json);
	fprintf(expected, "\"numbers\":[%llu,%lld,%llu.%03llu],", number, (s64)-number,
		number / 1000, number % 1000);
}

/* It may be longer than the writer's buffer, and all of it may need escapes. */
static void add_string(struct cf_json *json, FILE *expected, unsigned int *seed)
{
	size_t length = rand_r(seed) % MAX_STRING >> rand_r(seed) % 8;
	int highest = rand_r(seed) % 2 ? UINT8_MAX : ' ' - 1;
	char string[MAX_STRING] = "";

	fputs("\"string\":\"", expected);
	for (size_t i = 0; i < length; i++) {
		int byte = 1 + rand_r(seed) % highest;

		string[i] = (char)byte;
		fprintf(expected, byte < ' ' ? "\\u%04x" : strchr("\"\\", byte) ? "\\%c" : "%c",
			byte);
	}
	fputs("\",", expected);
	cf_json_string(json, "string", string);
}

static void add_nesting(struct cf_json *json, FILE *expected)
{
	cf_json_open_list(json, "a\\b");
	cf_json_open_object(json, NULL);
	cf_json_close_object(json);
	cf_json_open_object(json, NULL);
	cf_json_bool(json, "yes", true);
	cf_json_bool(json, "no", false);
	cf_json_close_object(json);
	cf_json_null(json, NULL);
	cf_json_close_list(json);
	fputs("\"a\\\\b\":[{},{\"yes\":true,\"no\":false},null]", expected);
}

static void check_object(u64 number, unsigned int seed)
{
	struct text written, expected;
	struct cf_json json;

	open_text(&written);
	open_text(&expected);
	cf_json_start(&json, written.file, "before ");
	fputs("before {", expected.file);
	add_string(&json, expected.file, &seed);
	add_numbers(&json, expected.file, number);
	add_nesting(&json, expected.file);
	cf_json_finish(&json, " after");
	fputs("} after", expected.file);

	fclose(written.file);
	fclose(expected.file);
	assert_string_equal(written.data, expected.data);
	free(written.data);
	free(expected.data);
}

static void random_objects(void **state)
{
	unsigned int numbers = 0;

	for (unsigned int seed = 0; seed < 2000; seed++)
		check_object(random_number(&numbers), seed);
}

static void extreme_numbers(void **state)
{
	static const u64 numbers[] = { 0, 9, 10, 999, 1000, INT64_MAX, BIT(63), UINT64_MAX };

	for (size_t i = 0; i < ARRAY_SIZE(numbers); i++)
		check_object(numbers[i], i);
}

int main(void)
{
	const struct CMUnitTest json[] = {
		cmocka_unit_test(random_objects),
		cmocka_unit_test(extreme_numbers),
	};

	return cmocka_run_group_tests(json, NULL, NULL);
}
