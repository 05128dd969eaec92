// SPDX-License-Identifier: GPL-2.0-or-later
#include <limits.h>
#include <stdio.h>

#include "register-log.h"

static bool read_word(FILE *file, u64 *word)
{
	return fread_unlocked(word, sizeof(*word), 1, file) == 1;
}

static bool update(FILE *file, struct logged *record)
{
	u64 changed;

	if (!read_word(file, &record->values[CPUFLIGHT_REGISTER_PC]) ||
	    !read_word(file, &changed) || changed >> CPUFLIGHT_REGISTER_PC)
		return false;
	for (; changed; changed &= changed - 1) {
		if (!read_word(file, &record->values[__builtin_ctzll(changed)]))
			return false;
	}
	return true;
}

static int read_period(struct register_log *log, FILE *file, u64 count)
{
	struct logged record = {};

	while (count--) {
		if (!update(file, &record))
			return cf_fail("it is cut short or damaged");
		if (vec_append(&log->records, &record, 1))
			return -1;
	}
	return vec_append(&log->ends, &log->records.count, 1);
}

int register_log_read(struct register_log *log, const char *directory, unsigned int cpu)
{
	char path[PATH_MAX];
	int err = 0;
	FILE *file;
	u64 count;

	snprintf(path, sizeof(path), "%s/cpu%u.registers", directory, cpu);
	file = fopen(path, "r");
	if (!file)
		return cf_fail("%s: %m", path);
	while (!err && read_word(file, &count))
		err = read_period(log, file, count);
	fclose(file);
	return err ? cf_fail_in("%s", path) : 0;
}

void register_log_free(struct register_log *log)
{
	vec_free(&log->records);
	vec_free(&log->ends);
}
