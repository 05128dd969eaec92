/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What the searches for a value's trail and for an address's writes share. */
#ifndef CF_VALUES_HOPS_H
#define CF_VALUES_HOPS_H

#include "values/trail.h"
#include "values/words.h"

/* A search begins with so many instructions of a CPU, and each further try has this many times. */
#define CF_FIRST_SEARCH	(16 * KIB)
#define CF_SEARCH_GROWTH	8

/* Of all CPUs together, in one try */
#define CF_MAX_SEARCH	(4ULL * CF_MAX_REPLAY)

/* What an operation's result was made from */
struct cf_origin_of_op {
	enum { CF_FROM_CONSTANT, CF_FROM_REGISTER, CF_FROM_LOAD, CF_FROM_SEVERAL } kind;
	u8 op;			/* the one that got the register, or loaded */
	bool is_index;		/* it was added to a good pointer */
	enum cf_grade grade;	/* of the values by which one operand was chosen */
};

/* What is closer to the top is more likely a negative number. */
static inline bool cf_is_pointer(struct cf_value value)
{
	return value.grade && cf_is_kernel_address(value.bits) && value.bits < -MIB;
}

/* operands.c. @result is what the operation gave, if that is known. */
struct cf_value cf_value_of_op(const struct cf_replay *replay, size_t step, unsigned int op);
struct cf_origin_of_op cf_origin_of_op(const struct cf_replay *replay, size_t step, unsigned int op,
				       struct cf_value result);
/* The access that a load or a store of a step's has made */
u32 cf_access_of_op(const struct cf_replay *replay, size_t step, unsigned int op);

/* Where a value is just before a step: in a register, or else in memory */
struct cf_whereabouts {
	size_t step;
	int reg;
	u32 load;		/* that gets it in that step, or 0 */
	struct cf_value address;
	u8 size;
	bool is_saved;		/* a function or an interrupt's handler should have put it there */
};

/* bad-value.c: fills in the trail's heading, and returns whether there is anything to follow. */
bool cf_find_bad_value(const struct cf_replay *replay, struct cf_trail *trail,
		       struct cf_whereabouts *start);
/* Where an operation of a step took the value from. Returns false if from no one place. */
bool cf_whereabouts_of(const struct cf_replay *replay, size_t step, struct cf_origin_of_op origin,
		       struct cf_whereabouts *where);

/* The store that a load has got its value from */
struct cf_wanted_store {
	u64 address;
	u8 size;
	struct cf_value value;
	u32 after;		/* an access that it follows */
	const struct cf_history *reader;
	u32 before;		/* the load, for a store by its own CPU */
	u64 since, until;	/* times, for one by another */
};

/* suspects.c: finds the last that can be it, or 0. Returns 0, or -1 for want of memory. */
int cf_find_suspect(const struct cf_replay *replay, const struct cf_wanted_store *what, u32 *store);

/* hops.c */
struct cf_site cf_site_of(const struct cf_replay *replay, size_t step);
struct cf_hop cf_hop_at(const struct cf_replay *replay, enum cf_hop_kind kind, size_t step);
/* Returns 0, or -1 for want of memory. */
int cf_describe_write(const struct cf_replay *replay, u32 store, struct cf_hop *hop);
/* The last store before an access that is known to touch any of so many bytes, or 0 */
u32 cf_find_store(const struct cf_replay *replay, u32 before, u64 address, unsigned int size);
/* Whether the memory is seen to have changed between @what's two accesses */
bool cf_has_changed_unseen(const struct cf_replay *replay, const struct cf_wanted_store *what);
/* The time of its own CPU's first step, or 0 */
u64 cf_start_time(const struct cf_replay *replay);

#endif
