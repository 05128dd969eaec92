// SPDX-License-Identifier: GPL-2.0-or-later
/* The registers that gdb requires of each architecture, and one of ours: which are assumed. */
#include "gdb/target.h"

#define ARM64_LINK	30

/* Besides the numbers of struct cpuflight_registers */
enum { NEVER_KNOWN = CPUFLIGHT_NR_REGISTERS, ASSUMED_SET };

/* With a @count, so many that have a number after their name, from @first on */
struct group {
	const char *name, *type;
	u8 size;
	u8 source;
	u8 first, count;
};

struct reg {
	char name[16];
	u8 size;
	const char *type;
	unsigned int source;
};

static const struct group x86_groups[] = {
	{ "rax", "int64", 8, 0 }, { "rbx", "int64", 8, 3 }, { "rcx", "int64", 8, 1 },
	{ "rdx", "int64", 8, 2 }, { "rsi", "int64", 8, 6 }, { "rdi", "int64", 8, 7 },
	{ "rbp", "data_ptr", 8, 5 }, { "rsp", "data_ptr", 8, 4 }, { "r", "int64", 8, 8, 8, 8 },
	{ "rip", "code_ptr", 8, CPUFLIGHT_REGISTER_PC },
	{ "eflags", "int32", 4, CPUFLIGHT_REGISTER_FLAGS },
	{ "cs", "int32", 4, NEVER_KNOWN }, { "ss", "int32", 4, NEVER_KNOWN },
	{ "ds", "int32", 4, NEVER_KNOWN }, { "es", "int32", 4, NEVER_KNOWN },
	{ "fs", "int32", 4, NEVER_KNOWN }, { "gs", "int32", 4, NEVER_KNOWN },
	{ "st", "i387_ext", 10, NEVER_KNOWN, 0, 8 },
	{ "fctrl", "int", 4, NEVER_KNOWN }, { "fstat", "int", 4, NEVER_KNOWN },
	{ "ftag", "int", 4, NEVER_KNOWN }, { "fiseg", "int", 4, NEVER_KNOWN },
	{ "fioff", "int", 4, NEVER_KNOWN }, { "foseg", "int", 4, NEVER_KNOWN },
	{ "fooff", "int", 4, NEVER_KNOWN }, { "fop", "int", 4, NEVER_KNOWN },
	{ "assumed", "assumed_set", 8, ASSUMED_SET },
	{}
};

static const struct group arm64_groups[] = {
	{ "x", "int64", 8, 0, 0, 31 }, { "sp", "data_ptr", 8, 31 },
	{ "pc", "code_ptr", 8, CPUFLIGHT_REGISTER_PC },
	{ "cpsr", "int32", 4, CPUFLIGHT_REGISTER_FLAGS },
	{ "assumed", "assumed_set", 8, ASSUMED_SET },
	{}
};

static bool describe(const struct cf_target *target, unsigned int number, struct reg *reg)
{
	const struct group *group = cf_target_is_arm64(target) ? arm64_groups : x86_groups;

	for (; group->name && number >= max_u64(group->count, 1); group++)
		number -= max_u64(group->count, 1);
	if (!group->name)
		return false;

	*reg = (struct reg) {
		"", group->size, group->type,
		group->source + (group->source == NEVER_KNOWN ? 0 : number),
	};
	if (group->count)
		snprintf(reg->name, sizeof(reg->name), "%s%u", group->name, group->first + number);
	else
		snprintf(reg->name, sizeof(reg->name), "%s", group->name);
	return true;
}

static bool is_general(const struct reg *reg)
{
	return reg->source < CPUFLIGHT_REGISTER_PC;
}

unsigned int cf_count_registers(const struct cf_target *target)
{
	unsigned int count = 0;
	struct reg reg;

	while (describe(target, count, &reg))
		count++;
	return count;
}

static void put_assumed_type(struct cf_bytes *to, const struct cf_target *target)
{
	struct reg reg;

	cf_put(to, "</feature>\n<feature name=\"cpuflight.grades\">\n"
		   "<flags id=\"assumed_set\" size=\"8\">\n");
	for (unsigned int i = 0; describe(target, i, &reg) && is_general(&reg); i++)
		cf_put(to, "<field name=\"%s\" start=\"%u\" end=\"%u\"/>\n", reg.name, i, i);
	cf_put(to, "</flags>\n");
}

/* With an OS ABI, gdb would look for a dynamic linker, and not ask us for the modules. */
void cf_put_description(struct cf_bytes *to, const struct cf_target *target)
{
	bool is_arm64 = cf_target_is_arm64(target);
	struct reg reg;

	cf_put(to, "<?xml version=\"1.0\"?>\n<!DOCTYPE target SYSTEM \"gdb-target.dtd\">\n"
		   "<target version=\"1.0\">\n<architecture>%s</architecture>\n"
		   "<osabi>none</osabi>\n<feature name=\"org.gnu.gdb.%s.core\">\n",
	       is_arm64 ? "aarch64" : "i386:x86-64", is_arm64 ? "aarch64" : "i386");
	for (unsigned int i = 0; describe(target, i, &reg); i++) {
		if (reg.source == ASSUMED_SET)
			put_assumed_type(to, target);
		cf_put(to, "<reg name=\"%s\" bitsize=\"%d\" type=\"%s\"%s/>\n", reg.name,
		       8 * reg.size, reg.type, reg.source == ASSUMED_SET ? " group=\"general\"" : "");
	}
	cf_put(to, "</feature>\n</target>\n");
}

/* No replay has the flags, but the module has kept those at the end. */
static struct cf_value read_flags(const struct cf_task *task)
{
	const struct cpuflight_registers *last = &task->spot.history->trace.cpu->desc.registers;
	u64 needed = BIT(CPUFLIGHT_REGISTER_PC) | BIT(CPUFLIGHT_REGISTER_FLAGS);

	if (!task->spot.is_ending || task->spot.is_insn || (last->known & needed) != needed ||
	    last->values[CPUFLIGHT_REGISTER_PC] != task->spot.address)
		return (struct cf_value) {};
	return (struct cf_value) { last->values[CPUFLIGHT_REGISTER_FLAGS], CF_GRADE_RECORDED };
}

static struct cf_value read_register(const struct cf_target *target, const struct cf_task *task,
				     const struct reg *reg, unsigned int size)
{
	const struct cf_replay *replay = target->position.replay;
	bool has_step = task->step != CF_NO_STEP;
	struct cf_value value, low;

	if (reg->source == CPUFLIGHT_REGISTER_PC && (task->spot.address || has_step))
		return (struct cf_value) { task->spot.address, CF_GRADE_RECORDED };
	if (reg->source == CPUFLIGHT_REGISTER_FLAGS)
		return read_flags(task);
	if (!is_general(reg) || !has_step)
		return (struct cf_value) {};

	value = cf_replay_register(replay, task->step, reg->source, size);
	if (reg->source != ARM64_LINK || size != reg->size)
		return value;
	low = cf_replay_register(replay, task->step, ARM64_LINK, CF_UNSIGNED_SIZE);
	return cf_without_signature(target, value, low);
}

static u64 find_assumed(const struct cf_target *target, const struct cf_task *task)
{
	struct reg reg;
	u64 set = 0;

	for (unsigned int i = 0; describe(target, i, &reg) && is_general(&reg); i++) {
		struct cf_value value = read_register(target, task, &reg, reg.size);

		if (cf_is_given(target, value) && !cf_is_certain(value))
			set |= BIT(i);
	}
	return set;
}

/* gdb takes a register whole or not at all. */
void cf_put_register(struct cf_bytes *to, const struct cf_target *target,
		     const struct cf_task *task, unsigned int number)
{
	struct cf_value value;
	struct reg reg;

	if (!describe(target, number, &reg))
		return;
	if (reg.source == ASSUMED_SET)
		value = (struct cf_value) { find_assumed(target, task), CF_GRADE_PROVEN };
	else
		value = read_register(target, task, &reg, reg.size);

	if (cf_is_given(target, value))
		cf_put_bytes(to, &value.bits, reg.size);
	else
		cf_put(to, "%.*s", 2 * reg.size, "xxxxxxxxxxxxxxxxxxxx");
}

int cf_print_registers(const struct cf_target *target, const struct cf_task *task)
{
	struct reg reg;
	int err = 0;

	for (unsigned int i = 0; !err && describe(target, i, &reg) && is_general(&reg); i++) {
		struct cf_value value = {};
		int size = 16;

		while (!cf_is_given(target, value) && (size /= 2))
			value = read_register(target, task, &reg, size);
		if (size)
			err = cf_link_print(target->link, "%-4s 0x%.*s%0*llx  %s\n", reg.name,
					    16 - 2 * size, "????????????????", 2 * size,
					    value.bits & cf_size_mask(size),
					    cf_grade_word(value.grade));
		else
			err = cf_link_print(target->link, "%-4s unknown\n", reg.name);
	}
	return err;
}
