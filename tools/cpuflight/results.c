// SPDX-License-Identifier: GPL-2.0-or-later
/* Reads the tests' TAP, and passes it on as the kernel's runner would, or as JSON. */
#include <fcntl.h>
#include <stdarg.h>
#include <stdlib.h>
#include <unistd.h>

#include "selftest.h"
#include "view/json/json.h"

#define RESULTS		"results.txt"
#define SKIP_MARK	" # SKIP"
#define STATUS_SKIPPED	4

enum verdict { PASSED, FAILED, SKIPPED, NR_VERDICTS };

static struct cf_view json_view;	/* with no stream unless JSON is wanted */
static const char *results_directory;
static FILE *results;
static unsigned int counts[NR_VERDICTS], nr_programs;
static bool is_incomplete;

static struct program {
	const char *name;
	unsigned long planned, seen, failed;
	char skipped[256];
	DECLARE_VEC(output, char);	/* the lines since the last result, each with a NUL */
} program;

static __printf(1, 2) void print_tap(const char *format, ...)
{
	FILE *streams[] = { results, json_view.out ? NULL : stdout, NULL };
	va_list args;

	for (size_t i = 0; streams[i]; i++) {
		va_start(args, format);
		vfprintf(streams[i], format, args);
		va_end(args);
		fflush(streams[i]);
	}
}

static void print_json(struct cf_json *json)
{
	cf_json_end(json);
	fflush(stdout);
}

/* The file is synchronous, so that after a hang it shows how far the tests came. */
int results_begin(const char *directory, bool as_json)
{
	char path[PATH_MAX + sizeof(RESULTS)];
	int fd;

	snprintf(path, sizeof(path), "%s/" RESULTS, directory);
	fd = open(path, O_WRONLY | O_CREAT | O_EXCL | O_DSYNC | O_CLOEXEC, 0600);
	results = fd < 0 ? NULL : fdopen(fd, "w");
	if (!results)
		return cf_fail("%s: %m", path);
	results_directory = directory;
	json_view.out = as_json ? stdout : NULL;
	print_tap("TAP version 13\n");
	return 0;
}

/* "name: value" */
void results_fact(const char *line)
{
	const char *colon = strstr(line, ": ");
	struct cf_json json;

	print_tap("# %s\n", line);
	if (!json_view.out || !colon)
		return;
	json = cf_json_begin(&json_view, "fact");
	cf_json_name(&json, "name", line, colon - line);
	cf_json_name(&json, "value", colon + 2, SIZE_MAX);
	print_json(&json);
}

void results_plan(size_t programs)
{
	print_tap("1..%zu\n", programs);
}

void results_begin_program(const char *name)
{
	program = (struct program) { name };
	print_tap("# selftests: cpuflight: %s\n", name);
}

static void keep_output(const char *line)
{
	if (!json_view.out)
		return;
	line += cf_starts_with(line, "# ") ? 2 : 0;
	is_incomplete |= vec_append(&program.output, line, strlen(line) + 1) != 0;
}

static void add_output(struct cf_json *json)
{
	cf_json_open_list(json, "output");
	for (const char *line = program.output.data; line < vec_end(&program.output);
	     line += strlen(line) + 1)
		cf_json_name(json, NULL, line, SIZE_MAX);
	cf_json_close_list(json);
	free(program.output.data);
	program.output = (typeof(program.output)) {};
}

/* Of one @test, whose name has that @size, or with NULL of the whole program */
static void print_result(const char *test, size_t size, enum verdict verdict, const char *reason)
{
	static const char * const names[] = { "pass", "fail", "skip" };
	struct cf_json json;

	if (!json_view.out)
		return;
	json = cf_json_begin(&json_view, test ? "test" : "program");
	cf_json_name(&json, "program", program.name, SIZE_MAX);
	if (test)
		cf_json_name(&json, "test", test, size);
	cf_json_string(&json, "verdict", names[verdict]);
	if (*reason)
		cf_json_name(&json, "reason", reason, SIZE_MAX);
	if (program.output.count)
		add_output(&json);
	print_json(&json);
}

static const char *reason_after(const char *mark)
{
	mark += strlen(SKIP_MARK);
	return mark + strspn(mark, " ");
}

/* What follows "ok" */
static void read_result(const char *rest, bool is_ok)
{
	const char *name = rest + strspn(rest, " "), *mark;
	enum verdict verdict;

	name += strspn(name, "0123456789");
	name += strspn(name, " ");
	mark = strstr(name, SKIP_MARK);
	verdict = !is_ok ? FAILED : mark ? SKIPPED : PASSED;

	counts[verdict]++;
	program.seen++;
	program.failed += !is_ok;
	print_result(name, mark ? (size_t)(mark - name) : SIZE_MAX, verdict,
		     mark ? reason_after(mark) : "");
}

void results_line(const char *line)
{
	print_tap("# %s\n", line);
	if (cf_starts_with(line, "ok ") || cf_starts_with(line, "not ok ")) {
		read_result(strstr(line, "ok") + 2, line[0] == 'o');
	} else if (cf_starts_with(line, "1..")) {
		const char *mark = strstr(line, SKIP_MARK);

		program.planned = strtoul(line + 3, NULL, 10);
		if (mark)
			snprintf(program.skipped, sizeof(program.skipped), "%s",
				 reason_after(mark));
	} else if (!cf_starts_with(line, "TAP version")) {
		keep_output(line);
	}
}

/* A program also fails by what no test shows, such as a warning of the kernel's. */
void results_end_program(int status)
{
	bool is_whole = program.planned && program.seen == program.planned;
	enum verdict verdict = status == STATUS_SKIPPED && !program.seen ? SKIPPED :
			       !status && is_whole && !program.failed ? PASSED : FAILED;

	if (verdict == SKIPPED || (verdict == FAILED && !program.failed))
		counts[verdict]++;
	print_tap("%sok %u selftests: cpuflight: %s", verdict == FAILED ? "not " : "",
		  ++nr_programs, program.name);
	if (verdict == FAILED)
		print_tap(" # exit=%d", status);
	print_tap("%s\n", verdict == SKIPPED ? SKIP_MARK : "");
	print_result(NULL, 0, verdict, verdict == SKIPPED ? program.skipped : "");
}

static void print_totals(bool has_passed, const char *trouble)
{
	const char *saved = where_recording_is_saved();
	struct cf_json json;

	if (trouble)
		print_tap("Bail out! %s\n", trouble);
	print_tap("# %s: %u passed, %u failed, %u skipped\n", has_passed ? "PASSED" : "FAILED",
		  counts[PASSED], counts[FAILED], counts[SKIPPED]);
	if (!json_view.out)
		return;

	json = cf_json_begin(&json_view, "selftest");
	cf_json_bool(&json, "ok", has_passed);
	cf_json_signed(&json, "passed", counts[PASSED]);
	cf_json_signed(&json, "failed", counts[FAILED]);
	cf_json_signed(&json, "skipped", counts[SKIPPED]);
	cf_json_name(&json, "directory", results_directory, SIZE_MAX);
	if (saved)
		cf_json_name(&json, "saved", saved, SIZE_MAX);
	if (trouble)
		cf_json_name(&json, "error", trouble, SIZE_MAX);
	print_json(&json);
}

/* @trouble is why the run is not complete, or NULL. It fails unless the machine has passed. */
int results_end(const char *trouble)
{
	bool is_written;

	if (!trouble && !counts[PASSED] && !counts[FAILED])
		trouble = "every test has skipped, for the reasons that they give";
	print_totals(!trouble && !counts[FAILED], trouble);
	is_written = !ferror(results);
	is_written &= !fclose(results);

	if (trouble)
		return cf_fail("%s", trouble);
	if (counts[FAILED])
		return cf_fail("%u of the tests failed: please send us the directory %s",
			       counts[FAILED], results_directory);
	if (!is_written)
		return cf_fail("%s/" RESULTS " could not be written", results_directory);
	return is_incomplete ? cf_no_memory() : 0;
}
