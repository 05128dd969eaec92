// SPDX-License-Identifier: GPL-2.0-or-later
#include "capture/klog.h"
#include "recording/printed-registers.h"

/* They take this many lines after that of the PC, at most. */
#define MAX_LINES	20
#define LINE_SIZE	(CF_MAX_NAME + 64)

/* The kernel may have begun its report so long before the recorder saw it. */
#define LEAD_NS		(NS_PER_SECOND / 100)

#define A64_LR	30
#define A64_SP	31

struct reading {
	const struct cf_history *history;
	bool is_arm64;
	u64 pc;
	const struct cf_function *function;
	struct cpuflight_registers registers;
	bool is_mixed;
};

static const char *place_in(const struct reading *reading, const char *text)
{
	const char *prefix = reading->is_arm64 ? "pc : " : "RIP: 0010:";

	return cf_starts_with(text, prefix) ? text + strlen(prefix) : NULL;
}

/* Such as "name+0x1c/0x40 [module]", or a bare address */
static bool is_pc(const struct reading *reading, const char *place)
{
	const struct cf_function *function = reading->function;
	const char *plus = strchr(place, '+');

	if (!plus)
		return cf_starts_with(place, "0x") &&
		       cf_is_traced_pc(reading->history->trace.capture, reading->pc,
				       strtoull(place, NULL, 16));
	if (!function || strtoull(plus + 1, NULL, 16) != reading->pc - function->address)
		return false;
	for (size_t i = 0; i <= function->nr_aliases; i++) {
		const char *name = i ? function->aliases[i - 1] : function->name;

		if (place + strlen(name) == plus && cf_starts_with(place, name))
			return true;
	}
	return false;
}

static int number_of(const struct reading *reading, const char *name)
{
	static const char * const x86[] = {
		"RAX", "RCX", "RDX", "RBX", "RSP", "RBP", "RSI", "RDI",
		"R08", "R09", "R10", "R11", "R12", "R13", "R14", "R15",
	};
	char *end;
	u64 number = strtoull(name + 1, &end, 10);

	if (reading->is_arm64 && *name == 'x')
		return end > name + 1 && !*end && number < A64_LR ? (int)number : -1;
	if (reading->is_arm64)
		return strcmp(name, "sp") != 0 ? -1 : A64_SP;
	for (size_t i = 0; i < ARRAY_SIZE(x86); i++) {
		if (!strcmp(name, x86[i]))
			return (int)i;
	}
	return -1;
}

/* Each is "NAME: DIGITS". That of RSP has the segment before its digits. */
static void read_line(struct reading *reading, const char *text)
{
	struct cpuflight_registers *registers = &reading->registers;
	char name[16], value[32];
	int length, number;

	for (; sscanf(text, " %15[A-Za-z0-9_] : %31[0-9a-f:]%n", name, value, &length) == 2;
	     text += length) {
		const char *digits = (strrchr(value, ':') ?: value - 1) + 1;

		number = number_of(reading, name);
		if (number < 0 || strlen(digits) != 16)
			continue;
		reading->is_mixed |= registers->known & BIT(number);
		registers->known |= BIT(number);
		registers->values[number] = strtoull(digits, NULL, 16);
	}
}

static const char *text_of(const struct cf_klog_line *line, char text[LINE_SIZE])
{
	snprintf(text, LINE_SIZE, "%.*s", (int)min_u64(line->text.size, LINE_SIZE),
		 line->text.data);
	return text;
}

/* From the line after the PC's. Returns whether they are all there. */
static bool read_report(struct reading *reading, struct cf_klog_line line)
{
	u64 all = reading->is_arm64 ? UINT32_MAX & ~BIT(A64_LR) : UINT16_MAX;
	const struct cf_bytes *log = &reading->history->trace.capture->log;
	char text[LINE_SIZE];

	reading->registers = (struct cpuflight_registers) {};
	for (int i = 0; i < MAX_LINES && cf_klog_next(log, &line); i++) {
		reading->is_mixed |= !!place_in(reading, text_of(&line, text));
		read_line(reading, text);
		if (reading->registers.known == all)
			return true;
	}
	return false;
}

bool cf_find_printed_registers(const struct cf_history *history, u64 pc, u64 earliest,
			       struct cpuflight_registers *registers)
{
	const struct cf_capture *capture = history->trace.capture;
	struct reading reading = {
		history, capture->system.arch == CPUFLIGHT_ARCH_ARM64, pc,
		cf_function_at(history->trace.functions, pc, earliest),
	};
	u64 since = cf_time_minus(cf_klog_time_of(capture, &capture->trigger), LEAD_NS);
	struct cf_klog_line line = {};
	char text[LINE_SIZE];

	/* A log that begins too late may have only a later report at the same place. */
	if (since && cf_klog_next(&capture->log, &line) && line.ns > since + LEAD_NS)
		return false;

	registers->known = 0;
	line = (struct cf_klog_line) {};
	while (cf_klog_next(&capture->log, &line)) {
		const char *place = place_in(&reading, text_of(&line, text));

		if (!place || line.ns < since || !is_pc(&reading, place) ||
		    !read_report(&reading, line))
			continue;
		if (registers->known &&
		    memcmp(registers, &reading.registers, sizeof(*registers)) != 0)
			return false;
		*registers = reading.registers;
	}
	return registers->known && !reading.is_mixed;
}
