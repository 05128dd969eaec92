// SPDX-License-Identifier: GPL-2.0-or-later
/* The values of options. The input is given to every one that has a parser. */
#include "fuzz.h"

/* The command keeps its options in a variable of its own, which we must clear. */
#include "../../tools/cpuflight/import.c" // NOLINT(bugprone-suspicious-include)

enum status failed(void)
{
	return STATUS_FAILED;
}

enum status misused(void)
{
	return STATUS_USAGE;
}

static bool is_taken_by(const struct command *command, const char *value)
{
	bool taken = false;

	for (const struct option *option = command->options; option->name; option++) {
		if (option->val >= OPTION_OWN && option->has_arg)
			taken |= !command->parse(option->val, value);
	}
	return taken;
}

int LLVMFuzzerTestOneInput(const u8 *data, size_t size)
{
	char *value = strndup((const char *)data, size);
	static struct cf_cpu_set cpus;
	bool taken;

	require(value);
	taken = !parse_cpu_list(value, &cpus);
	require(!taken || memchr(cpus.has, true, sizeof(cpus.has)));
	taken |= is_taken_by(&show_command, value);

	/* Any text will do as the name of a file. */
	is_taken_by(&import_command, value);
	successes += taken || import.images.count || import.settings.family;

	vec_for_each(image, &import.images)
		free((char *)image->path);
	free(import.images.data);
	import = (struct cf_import) {};
	free(value);
	return 0;
}
