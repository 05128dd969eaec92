// SPDX-License-Identifier: GPL-2.0-or-later
/* Strings, and the small text files of sysfs, procfs and debugfs. */
#include <fcntl.h>
#include <glob.h>
#include <regex.h>

#include "lib.h"

char *format(const char *fmt, ...)
{
	va_list args;
	char *text;
	int length;

	va_start(args, fmt);
	length = vasprintf(&text, fmt, args);
	va_end(args);
	if (length < 0)
		ksft_exit_fail_msg("out of memory\n");
	return text;
}

/* The rest of the first line that begins with @prefix, or "" if there is no such line or file */
const char *line_after(const char *path, const char *prefix)
{
	FILE *file = fopen(path, "re");
	const char *rest = NULL;
	char *line = NULL;
	size_t size;

	if (!file)
		return "";
	while (!rest && getline(&line, &size, file) > 0) {
		line[strcspn(line, "\n")] = '\0';
		if (!strncmp(line, prefix, strlen(prefix)))
			rest = format("%s", line + strlen(prefix));
	}
	free(line);
	fclose(file);
	return rest ?: "";
}

const char *first_line(const char *path)
{
	return line_after(path, "");
}

int write_text(const char *path, const char *text)
{
	int fd = open(path, O_WRONLY | O_CLOEXEC), err;

	if (fd < 0)
		return -errno;
	err = write(fd, text, strlen(text)) < 0 ? -errno : 0;
	close(fd);
	return err;
}

/* @pattern is an extended regular expression. A mismatch is printed. */
bool matches(const char *text, const char *pattern)
{
	regex_t regex;
	bool found;

	if (regcomp(&regex, pattern, REG_EXTENDED | REG_NOSUB))
		ksft_exit_fail_msg("bad pattern: %s\n", pattern);
	found = !regexec(&regex, text, 0, NULL, 0);
	regfree(&regex);
	if (!found)
		ksft_print_msg("'%s' does not match '%s'\n", text, pattern);
	return found;
}

/* Whether any path fits the shell pattern */
bool exists(const char *pattern)
{
	glob_t paths;
	bool found = !glob(pattern, GLOB_NOSORT, NULL, &paths);

	globfree(&paths);
	return found;
}
