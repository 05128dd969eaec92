// SPDX-License-Identifier: GPL-2.0-or-later
/* Versions of the programs that make and read dumps, which are known to fail with some kernels. */
#include <string.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "dump/dump.h"
#include "preflight/preflight.h"

struct program {
	const char *name;
	const char *command;
	bool expected;		/* on a machine with kdump */
};

static const struct program programs[] = {
	{ "kexec", "kexec --version", true },
	{ "makedumpfile", "makedumpfile -v", true },
	{ "crash", "crash --version" },
};

static bool is_arm64(const struct utsname *kernel)
{
	return !strcmp(kernel->machine, "aarch64");
}

static int is_6_12_or_later(const struct utsname *kernel)
{
	return strverscmp(kernel->release, "6.12") >= 0;
}

static int lacks_text_symbol(const struct utsname *kernel)
{
	char line[CF_LINE_SIZE];
	bool found = false;
	FILE *file;

	if (!is_arm64(kernel))
		return false;
	file = fopen("/proc/kallsyms", "re");
	if (!file)
		return cf_fail("/proc/kallsyms: %m");

	/* They are in order, and the whole list takes long to make. */
	while (!found && fgets(line, sizeof(line), file) && !strstr(line, " _stext\n"))
		found = strstr(line, " _text\n");
	fclose(file);
	return !found;
}

/* With pages of 64K they are an older feature, and no trouble. */
static int has_52_bit_addresses(const struct utsname *kernel)
{
	u8 start[CF_DUMP_MAGIC_SIZE] = "\177ELF";
	struct cf_dump dump;
	FILE *file;
	u64 bits;
	int err;

	if (!is_arm64(kernel) || getpagesize() == 64 * KIB)
		return false;
	file = fopen(CF_KCORE, "re");
	if (!file)
		return cf_fail(CF_KCORE ": %m");

	err = cf_dump_open(&dump, start, fileno(file)) ?:
	      cf_dump_info(&dump, "NUMBER(VA_BITS)", &bits);
	cf_dump_close(&dump);
	fclose(file);
	return err ? cf_fail_in(CF_KCORE) : bits == 52;
}

/* Each was seen in the version given, and is assumed of older ones. The worst come first. */
static const struct fault {
	const char *program;
	const char *version;
	int (*applies)(const struct utsname *kernel);	/* or fails */
	const char *effect;
	const char *remedy;
} faults[] = {
	{
		"kexec", "2.0.25", lacks_text_symbol,
		"makes an unreadable vmcore of an arm64 kernel with no _text in /proc/kallsyms",
		"run a kernel that is built with CONFIG_KALLSYMS_ALL, or show kexec a /proc/kallsyms that has _text (Documentation/reference/arm64.rst)",
	}, {
		"makedumpfile", "1.7.6", has_52_bit_addresses,
		"refuses an arm64 kernel that is built for 52-bit addresses",
		"have the capture kernel copy /proc/vmcore whole, or run cpuflight save /proc/vmcore",
	}, {
		"makedumpfile", "1.7.2", is_6_12_or_later,
		"drops slab pages of Linux 6.12 without a word, which costs the dump but not the trace",
		"install a newer makedumpfile, or filter less (-d 1)",
	}, {
		"crash", "8.0.2", is_6_12_or_later,
		"cannot open a dump of Linux 6.12, though cpuflight can",
		"install crash 8.0.6 or later",
	},
};

/* The first word of its output that is numbers and dots. Only root's path has sbin. */
static bool find_version(const struct program *program, char version[32])
{
	char command[128], word[32];
	FILE *output;

	snprintf(command, sizeof(command), "PATH=$PATH:/usr/sbin:/sbin %s </dev/null 2>/dev/null",
		 program->command);
	output = popen(command, "re");
	if (!output)
		return false;

	version[0] = '\0';
	while (!version[0] && fscanf(output, "%31s", word) == 1) {
		if (sscanf(word, "%31[0-9.]", version) != 1 || !strchr(version, '.'))
			version[0] = '\0';
	}
	pclose(output);
	return version[0];
}

static void check_program(struct cf_preflight *preflight, const char *name, const char *version)
{
	struct utsname kernel;

	uname(&kernel);
	for (const struct fault *fault = faults; fault < faults + ARRAY_SIZE(faults); fault++) {
		int applies;

		if (strcmp(fault->program, name) != 0 || strverscmp(version, fault->version) > 0)
			continue;
		applies = fault->applies(&kernel);
		if (applies < 0)
			cf_not_ok(preflight, name, CF_UNSURE, fault->remedy,
				  "%s %s; whether this is one cannot be told: %s", version,
				  fault->effect, cf_error());
		else if (applies)
			cf_not_ok(preflight, name, CF_WARNING, fault->remedy, "%s %s", version,
				  fault->effect);
		if (applies)
			return;
	}
	cf_ok(preflight, name, "%s has no fault that is known with this kernel", version);
}

void cf_check_programs(struct cf_preflight *preflight)
{
	char version[32];

	for (size_t i = 0; i < ARRAY_SIZE(programs); i++) {
		if (find_version(&programs[i], version))
			check_program(preflight, programs[i].name, version);
		else if (programs[i].expected)
			cf_not_ok(preflight, programs[i].name, CF_UNSURE,
				  "if kdump uses it, put it on the PATH",
				  "'%s' gives no version", programs[i].command);
	}
}
