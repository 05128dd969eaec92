// SPDX-License-Identifier: GPL-2.0-or-later
/* Memory as it was at the target's moment. */
#include "code/a64.h"
#include "gdb/target.h"

#define WORD		sizeof(u64)

/* No signature changes this bit, which tells the kernel's addresses from users'. */
#define KERNEL_HALF	BIT(55)

const char *cf_grade_word(enum cf_grade grade)
{
	static const char * const words[] = {
		[CF_GRADE_UNKNOWN] = "unknown",
		[CF_GRADE_ASSUMED] = "assumed",
		[CF_GRADE_CONVENTION] = "certain, by convention",
		[CF_GRADE_PROVEN] = "certain, proven",
		[CF_GRADE_RECORDED] = "certain, recorded",
	};

	return words[grade];
}

size_t cf_read_code(const struct cf_target *target, u64 address, void *to, size_t size)
{
	return cf_versions_read(&target->position.recording->decoding.versions, address,
				cf_step_now(&target->position).earliest, to, size);
}

static bool follows_call(const struct cf_target *target, u64 address)
{
	enum cf_branch branch;
	s64 words;
	u32 insn;

	if (address % sizeof(insn) ||
	    cf_read_code(target, address - sizeof(insn), &insn, sizeof(insn)) != sizeof(insn))
		return false;
	branch = cf_a64_branch(insn, &words);
	return branch == CF_BRANCH_CALL || branch == CF_BRANCH_INDIRECT_CALL;
}

/* gdb 13 would strip a signature as from a user's address, and we seldom know one anyway. */
struct cf_value cf_without_signature(const struct cf_target *target, struct cf_value word,
				     struct cf_value low)
{
	const struct cf_ram *ram = target->capture->ram;
	struct cf_value plain = { low.bits | ~cf_size_mask(CF_UNSIGNED_SIZE), low.grade };

	if (word.grade && ram)
		plain.bits |= ram->signature_mask;
	if (!cf_target_is_arm64(target) || !low.grade || plain.bits == word.bits ||
	    (word.grade && !(word.bits & KERNEL_HALF)) || !follows_call(target, plain.bits))
		return word;
	return plain;
}

static struct cf_value read_data(const struct cf_target *target, u64 address, unsigned int size)
{
	if (!cf_is_kernel_address(address))
		return (struct cf_value) {};
	return cf_replay_memory(target->position.replay, target->position.now, address, size);
}

struct cf_value cf_read_byte(const struct cf_target *target, u64 address)
{
	u8 byte;

	if (cf_read_code(target, address, &byte, 1))
		return (struct cf_value) { byte, CF_GRADE_RECORDED };
	return read_data(target, address, 1);
}

static size_t read_some(const struct cf_target *target, u64 address, u8 *to, size_t size)
{
	size_t done = cf_read_code(target, address, to, size);
	struct cf_value value;

	if (done)
		return done;
	size = min_u64(size, WORD - address % WORD);
	value = read_data(target, address, size);
	if (size == WORD && cf_target_is_arm64(target))
		value = cf_without_signature(target, value,
					     read_data(target, address, CF_UNSIGNED_SIZE));
	if (!cf_is_given(target, value) && size > 1) {
		size = 1;
		value = read_data(target, address, size);
	}
	if (!cf_is_given(target, value))
		return 0;
	memcpy(to, &value.bits, size);
	return size;
}

size_t cf_read_memory(const struct cf_target *target, u64 address, u8 *to, size_t size)
{
	size_t done = 0, part = 1;

	size = min_u64(size, UINT64_MAX - address);
	while (done < size && part) {
		part = read_some(target, address + done, to + done, size - done);
		done += part;
	}
	return done;
}
