// SPDX-License-Identifier: GPL-2.0-only
/*
 * Module parameters. Most are taken as text and checked once loading begins,
 * so that a bad one earns a single line that says what is wrong with it.
 */
#include <linux/ctype.h>
#include <linux/kstrtox.h>
#include <linux/log2.h>
#include <linux/module.h>
#include <linux/sizes.h>
#include <linux/string.h>

#include "core/core.h"

/*
 * Less might have no synchronisation point. More, as text, might push out of the kernel's
 * log a backtrace that the console has yet to print.
 */
#define MIN_CONSOLE_BYTES	SZ_4K
#define MAX_CONSOLE_BYTES	(24 * SZ_1K)

/* So many gigabytes still fit in 64 bits. */
#define MAX_DIGITS		10

struct cf_params cf_params = { .enable = true, .onset = true };

const char * const cf_timing_names[] = {
	[CF_TIMING_AUTO]		= "auto",
	[CPUFLIGHT_TIMING_COARSE]	= "coarse",
	[CPUFLIGHT_TIMING_MEDIUM]	= "medium",
	[CPUFLIGHT_TIMING_FINE]		= "fine",
	[CPUFLIGHT_TIMING_CYCLES]	= "cycles",
};

static const char default_buffer_size[] = "4M";
static char *buffer_size = (char *)default_buffer_size;
module_param(buffer_size, charp, 0444);
MODULE_PARM_DESC(buffer_size, "Trace kept per CPU, from 64K to 1G (default: 4M)");

static char *history_size = "4M";
module_param(history_size, charp, 0444);
MODULE_PARM_DESC(history_size, "Earlier versions of the code kept, from 64K to 64M (default: 4M)");

static char *cpus = "all";
module_param(cpus, charp, 0444);
MODULE_PARM_DESC(cpus, "List of CPUs to record (default: all)");

static char *timing = "auto";
module_param(timing, charp, 0444);
MODULE_PARM_DESC(timing, "Timestamps: auto, coarse, medium, fine or cycles (default: auto)");

static char *sink = "auto";
module_param(sink, charp, 0444);
MODULE_PARM_DESC(sink, "On arm64, what writes the trace: auto, trbe or etr (default: auto)");

static char *sync_period = "4K";
module_param(sync_period, charp, 0444);
MODULE_PARM_DESC(sync_period, "Trace bytes between synchronisation points (default: 4K)");

static char *incidents = "4";
module_param(incidents, charp, 0444);
MODULE_PARM_DESC(incidents, "How many incidents are kept, from 1 to 16 (default: 4)");

module_param_named(onset, cf_params.onset, bool, 0444);
MODULE_PARM_DESC(onset, "Keep the trace from the start of a stall (default: 1)");

module_param_named(objects, cf_params.objects, bool, 0444);
MODULE_PARM_DESC(objects, "Log allocations and frees of slab objects and pages (default: 0)");

static char *counters = "";
module_param(counters, charp, 0444);
MODULE_PARM_DESC(counters, "Up to four hardware events to count for each thread (default: none)");

static char *only = "";
module_param(only, charp, 0444);
MODULE_PARM_DESC(only, "Modules to trace, and nothing else (default: all of the kernel)");

static char *reserved = "";
module_param(reserved, charp, 0444);
MODULE_PARM_DESC(reserved, "SIZE@ADDRESS of RAM that keeps the recording over a warm reset");

/* Such as 4096, 4M, 4MiB or 1.5M. Returns 0 for what is not a size. */
static u64 param_parse_size(const char *text)
{
	static const char units[] = "kmg";
	u64 size = 0, divisor = 1;
	bool has_point = false;
	const char *unit;
	int digits = 0;

	/* To the kernel's other parameters it would be octal. */
	if (text[0] == '0' && isdigit(text[1]))
		return 0;
	for (; isdigit(*text) || (*text == '.' && !has_point); text++) {
		if (*text == '.') {
			has_point = true;
			continue;
		}
		if (++digits > MAX_DIGITS)
			return 0;
		size = 10 * size + *text - '0';
		divisor *= has_point ? 10 : 1;
	}
	if (!*text)
		return has_point ? 0 : size;

	unit = strchr(units, tolower(*text++));
	if (!unit || (*text && strcasecmp(text, "b") && strcasecmp(text, "ib")))
		return 0;
	return div64_u64(size << 10 * (unit - units + 1), divisor);
}

static int param_set_console_bytes(const char *text, const struct kernel_param *kp)
{
	char word[16];
	u64 size;

	if (strscpy(word, text, sizeof(word)) < 0)
		return -EINVAL;
	size = param_parse_size(strim(word));
	if (!sysfs_streq(text, "0") && (size < MIN_CONSOLE_BYTES || size > MAX_CONSOLE_BYTES)) {
		pr_err("console_bytes=%s: give 0, or a size from 4K to 24K\n", word);
		return -EINVAL;
	}
	WRITE_ONCE(cf_params.console_bytes, size);
	return 0;
}

static const struct kernel_param_ops console_ops = {
	.set = param_set_console_bytes,
	.get = param_get_uint,
};
module_param_cb(console_bytes, &console_ops, &cf_params.console_bytes, 0644);
MODULE_PARM_DESC(console_bytes, "Trace of the crashing CPU to print at a panic (default: 0)");

/* Each as in the kernel's own memmap= */
static int param_parse_reserved(void)
{
	char *at, *end = NULL;
	u64 size = memparse(reserved, &at), address = *at == '@' ? memparse(at + 1, &end) : 0;

	if (!*reserved)
		return 0;
	if (!size || !address || *end || !PAGE_ALIGNED(size | address) || address + size < size) {
		pr_err("reserved=%s: give SIZE@ADDRESS in whole pages, such as 16M@0x10000000\n",
		       reserved);
		return -EINVAL;
	}
	cf_params.reserved_size = size;
	cf_params.reserved_address = address;
	return 0;
}

static int param_parse_sink(void)
{
	static const char * const names[] = {
		[CF_SINK_AUTO] = "auto", [CF_SINK_TRBE] = "trbe", [CF_SINK_ETR] = "etr",
	};
	int choice = match_string(names, IS_ENABLED(CONFIG_ARM64) ? ARRAY_SIZE(names) : 1, sink);

	if (choice < 0) {
		pr_err("sink=%s: give auto, or on arm64 trbe or etr\n", sink);
		return -EINVAL;
	}
	cf_params.sink = choice;
	return 0;
}

/* As modprobe would take it. Returns NULL for what can be no module's name. */
static const char *param_module_name(char *text)
{
	char *name = strim(text), *at = strrchr(name, '.');

	if (at && at > name && !strcmp(at, ".ko"))
		*at = '\0';
	strreplace(name, '-', '_');
	for (at = name; isalnum(*at) || *at == '_'; at++)
		;
	return *at || at - name >= MODULE_NAME_LEN ? NULL : name;
}

static int param_parse_only(void)
{
	static char names[CPUFLIGHT_ONLY_SIZE];
	char *rest = names;

	if (strscpy(names, only, sizeof(names)) < 0) {
		pr_err("only=%s: give at most %zu characters\n", only, sizeof(names) - 1);
		return -EINVAL;
	}
	while (rest) {
		const char *name = param_module_name(strsep(&rest, ","));

		if (!name || !strcmp(name, KBUILD_MODNAME)) {
			pr_err("only=%s: give the names of other modules, with commas between\n",
			       only);
			return -EINVAL;
		}
		if (*name && match_string(cf_params.only, cf_params.nr_only, name) < 0)
			cf_params.only[cf_params.nr_only++] = name;
	}
	return 0;
}

/**
 * cf_params_parse() - check the parameters that were given as text, and fill in cf_params
 *
 * Context: Module loading.
 * Return: 0, or -EINVAL with a message.
 */
int cf_params_parse(void)
{
	u64 size;
	int mode;

	size = param_parse_size(buffer_size);
	if (size < CF_MIN_BUFFER_SIZE || size > SZ_1G) {
		pr_err("buffer_size=%s: give a size from 64K to 1G\n", buffer_size);
		return -EINVAL;
	}
	cf_params.buffer_size = PAGE_ALIGN(size);
	cf_params.has_default_size = buffer_size == default_buffer_size;

	size = param_parse_size(history_size);
	if (size < SZ_64K || size > SZ_64M) {
		pr_err("history_size=%s: give a size from 64K to 64M\n", history_size);
		return -EINVAL;
	}
	cf_params.history_size = PAGE_ALIGN(size);

	/* What precedes a ring's first synchronisation point cannot be decoded. */
	size = param_parse_size(sync_period);
	if (!is_power_of_2(size) || size < SZ_2K || size > cf_params.buffer_size / 4) {
		pr_err("sync_period=%s: give a power of two from 2K to a quarter of buffer_size\n",
		       sync_period);
		return -EINVAL;
	}
	cf_params.sync_period = size;

	if (kstrtouint(incidents, 10, &cf_params.incidents) || !cf_params.incidents ||
	    cf_params.incidents > CF_MAX_INCIDENTS) {
		pr_err("incidents=%s: give a number from 1 to %d\n", incidents, CF_MAX_INCIDENTS);
		return -EINVAL;
	}

	mode = match_string(cf_timing_names, ARRAY_SIZE(cf_timing_names), timing);
	if (mode < 0) {
		pr_err("timing=%s: give auto, coarse, medium, fine or cycles\n", timing);
		return -EINVAL;
	}
	cf_params.timing = mode;

	if (!strcmp(cpus, "all")) {
		cpumask_copy(&cf_params.cpus, cpu_possible_mask);
	} else if (cpulist_parse(cpus, &cf_params.cpus) || cpumask_empty(&cf_params.cpus) ||
		   !cpumask_subset(&cf_params.cpus, cpu_possible_mask)) {
		pr_err("cpus=%s: give a list of this machine's CPUs, which are %*pbl\n",
		       cpus, cpumask_pr_args(cpu_possible_mask));
		return -EINVAL;
	}
	return param_parse_sink() ?: param_parse_only() ?: param_parse_reserved() ?:
	       cf_counter_param_parse(counters, &cf_params);
}
