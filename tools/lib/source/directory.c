// SPDX-License-Identifier: GPL-2.0-or-later
/* Finds the dump in the directory that kdump has made for a crash. */
#include <dirent.h>
#include <fnmatch.h>
#include <stdlib.h>
#include <sys/stat.h>

#include "source/source.h"

#define NOT_LOGS	"!(*dmesg*|*.txt|*.log|*.cpuflight)"

/* In order of preference: the dumps of Debian, Red Hat and SUSE, what is left of one, a capture */
static const char * const patterns[] = {
	"@(vmcore|vmcore.*|dump.*)",
	"@(vmcore|dump)-incomplete*",
	"@(*.cpuflight|cpuflight.*)",
};

static bool name_matches(const char *name, size_t choice)
{
	return !fnmatch(patterns[choice], name, FNM_EXTMATCH) &&
	       (choice == ARRAY_SIZE(patterns) - 1 || !fnmatch(NOT_LOGS, name, FNM_EXTMATCH));
}

static int choose_dump(const char *directory, struct dirent **entries, int count,
		       char found[PATH_MAX])
{
	const char *name = NULL;

	for (size_t choice = 0; !name && choice < ARRAY_SIZE(patterns); choice++) {
		for (int i = 0; i < count; i++) {
			if (!name_matches(entries[i]->d_name, choice))
				continue;
			if (name)
				return cf_fail("it holds both %s and %s: give one of them", name,
					       entries[i]->d_name);
			name = entries[i]->d_name;
		}
	}
	if (!name)
		return cf_fail("the directory holds no vmcore: give one crash's directory, or a file");
	if (snprintf(found, PATH_MAX, "%s/%s", directory, name) >= PATH_MAX)
		return cf_fail("the name is too long");
	return 0;
}

int cf_look_in_directory(const char **path, char found[PATH_MAX])
{
	struct dirent **entries = NULL;
	struct stat status;
	int count, err;

	if (!strcmp(*path, "-") || stat(*path, &status) || !S_ISDIR(status.st_mode))
		return 0;
	count = scandir(*path, &entries, NULL, alphasort);
	err = count < 0 ? cf_fail("%m") : choose_dump(*path, entries, count, found);
	for (int i = 0; i < count; i++)
		free(entries[i]);
	free(entries);
	if (err)
		return cf_fail_in("%s", *path);
	*path = found;
	return 0;
}
