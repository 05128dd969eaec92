// SPDX-License-Identifier: GPL-2.0-or-later
/* Follows a bad value back through registers and memory, in ever longer replays. */
#include "values/hops.h"

/* A report has room for no more, and must not take long. */
#define MAX_HOPS	12
#define QUICK_SEARCH	(128 * KIB)
#define QUICK_BUDGET	(64 * KIB)

struct walk {
	const struct cf_replay *replay;
	struct cf_trail *trail;
	struct cf_whereabouts where;
	enum cf_grade grade;
	struct cf_wanted_store wanted;	/* by the last load */
	bool needs_store;		/* it has ended for want of that */
};

static int end_with(struct walk *walk, enum cf_trail_end end)
{
	walk->trail->end = end;
	return CF_DONE;
}

static int run_out(struct walk *walk)
{
	return end_with(walk, cf_replay_is_whole(walk->replay) ? CF_END_HISTORY : CF_END_LIMIT);
}

static bool is_in_thunk(const struct cf_hop *hop)
{
	return hop->site.function && cf_is_thunk(hop->site.function->role);
}

static int add_hop(struct walk *walk, struct cf_hop hop)
{
	if (is_in_thunk(&hop))
		return 0;
	if (walk->trail->hops.count == MAX_HOPS)
		return end_with(walk, CF_END_LENGTH);
	hop.grade = walk->grade;
	return vec_append(&walk->trail->hops, &hop, 1);
}

/* The function that changes stacks has loaded the next thread's registers, and not this one's. */
static size_t step_back(const struct cf_replay *replay, size_t step)
{
	size_t previous = cf_replay_thread_previous(replay, step);

	if (previous == CF_NO_STEP || !replay->steps.data[previous].is_at_switch)
		return previous;
	while (cf_code_of(replay, previous)->address != replay->common->switcher->address ||
	       replay->steps.data[previous].kind != CF_STEP_INSN)
		previous = cf_replay_previous(replay, previous);
	return cf_replay_previous(replay, previous);
}

static bool is_call(enum cf_branch branch)
{
	return branch == CF_BRANCH_CALL || branch == CF_BRANCH_INDIRECT_CALL;
}

/*
 * Goes back to the step that wrote a register, with a hop for each return that brought it along.
 * A call that has left the register alone takes its return's hop away again.
 */
static int find_writer(struct walk *walk, size_t *step)
{
	const struct cf_replay *replay = walk->replay;
	struct cf_hops *hops = &walk->trail->hops;
	size_t first_hop = hops->count, after = *step;
	u64 targets[MAX_HOPS], target = 0;
	int reg = walk->where.reg, result = 0;

	for (; !result && (*step = step_back(replay, after)) != CF_NO_STEP; after = *step) {
		struct cf_step at = cf_replay_step(replay, *step);
		struct cf_hop hop;

		if (at.kind == CF_STEP_ENTER)
			return cf_replay_previous(replay, *step) == CF_NO_STEP ? run_out(walk) :
			       end_with(walk, CF_END_UNTRACED);
		if (at.kind != CF_STEP_INSN || !at.insn)
			continue;
		if (at.branch == CF_BRANCH_RETURN && reg == replay->machine->result && !target)
			target = cf_code_of(replay, after)->address;
		hop = target ? cf_hop_at(replay, CF_HOP_RETURNED, *step) : (struct cf_hop) {};
		if (hop.site.function && hop.site.function->role == CF_ROLE_INDIRECT_THUNK) {
			target = 0;
		} else if (target && !is_in_thunk(&hop)) {
			hop.value = cf_replay_register(replay, after, reg, WORD);
			targets[hops->count % MAX_HOPS] = target;
			target = 0;
			result = add_hop(walk, hop);
		}
		if (at.insn->writes & BIT(reg))
			return result;
		if (is_call(at.branch) && hops->count > first_hop &&
		    targets[hops->count - 1] == at.address + at.insn->length)
			hops->count--;
	}
	return result ?: run_out(walk);
}

/* A store that makes its own value has said it all. */
static int end_at(struct walk *walk, enum cf_hop_kind kind, size_t step, struct cf_value value)
{
	const struct cf_hops *hops = &walk->trail->hops;
	struct cf_hop hop = cf_hop_at(walk->replay, kind, step);
	bool is_told = hops->count && vec_last(hops)->site.address == hop.site.address;

	hop.value = value;
	return (is_told ? 0 : add_hop(walk, hop)) ?: end_with(walk, CF_END_ORIGIN);
}

static int follow_op(struct walk *walk, size_t step, unsigned int op, struct cf_value value)
{
	struct cf_origin_of_op origin = cf_origin_of_op(walk->replay, step, op, value);

	walk->grade = min_u64(walk->grade, origin.grade);
	if (cf_whereabouts_of(walk->replay, step, origin, &walk->where))
		return 0;
	return end_at(walk, origin.kind == CF_FROM_CONSTANT ? CF_HOP_SET : CF_HOP_COMPUTED, step,
		      value);
}

static int follow_register(struct walk *walk)
{
	const struct cf_replay *replay = walk->replay;
	size_t step = walk->where.step;
	int reg = walk->where.reg, result = find_writer(walk, &step);
	const struct cf_insn *insn = result ? NULL : cf_code_of(replay, step)->insn;
	struct cf_value value;

	if (result)
		return result;
	value = cf_replay_register(replay, cf_replay_next(replay, step), reg, WORD);
	for (size_t i = insn->nr_ops; i--;) {
		if (insn->ops[i].code == CF_OP_SET && insn->ops[i].reg == reg)
			return follow_op(walk, step, insn->ops[i].a, value);
	}
	return end_at(walk, CF_HOP_COMPUTED, step, value);
}

static u32 index_of(const struct walk *walk)
{
	return walk->where.load ?: walk->replay->steps.data[walk->where.step].first_access;
}

/* By its address, or else by the pointer that both have used */
static u32 find_source(const struct walk *walk)
{
	const struct cf_whereabouts *where = &walk->where;
	u32 twin = where->load;

	while (twin && cf_access_at(walk->replay, twin)->code == CF_OP_LOAD)
		twin = cf_access_at(walk->replay, twin)->twin;
	if (!where->address.grade)
		return twin;
	return max_u64(twin, cf_find_store(walk->replay, index_of(walk), where->address.bits,
					   where->size));
}

/* Whether what it wrote can be what was read */
static bool agrees(const struct walk *walk, const struct cf_hop *write)
{
	bool is_placed = write->address.grade && walk->where.address.grade;
	s64 shift = is_placed ? 8 * (s64)(write->address.bits - walk->where.address.bits) : 0;
	u64 bits = write->value.bits, mask = cf_size_mask(write->size.bits);

	if (!write->value.grade || !walk->wanted.value.grade || llabs(shift) >= 64 ||
	    (!is_placed && write->size.bits != walk->where.size))
		return true;
	bits = shift < 0 ? bits >> -shift : bits << shift;
	mask = shift < 0 ? mask >> -shift : mask << shift;
	return !((bits ^ walk->wanted.value.bits) & mask & cf_size_mask(walk->where.size));
}

/* A store of an unknown value has been linked to its loads, unless that was a contradiction. */
static bool is_source(const struct walk *walk, const struct cf_hop *write)
{
	return agrees(walk, write) &&
	       (write->value.grade || !walk->where.address.grade ||
		!cf_has_changed_unseen(walk->replay, &walk->wanted));
}

/* On its own stack, a thread's store is the last if we know where all since then have gone. */
static enum cf_grade grade_of_link(const struct walk *walk, u32 store)
{
	const struct cf_replay *replay = walk->replay;
	const struct cf_memory_access *load = cf_access_at(replay, walk->where.load);
	u8 lane = replay->steps.data[walk->where.step].lane;
	enum cf_grade grade = min_u64(walk->where.address.grade, CF_GRADE_CONVENTION);

	if (load->is_restored && load->twin == store)
		return CF_GRADE_CONVENTION;
	if ((!load->is_on_stack && !walk->where.is_saved) ||
	    replay->steps.data[cf_access_at(replay, store)->step].lane != lane)
		return CF_GRADE_ASSUMED;
	for (u32 i = store; i < index_of(walk) && grade > CF_GRADE_ASSUMED; i++) {
		const struct cf_memory_access *access = cf_access_at(replay, i);
		struct cf_data_access data = cf_describe_access(replay, i);

		if (data.is_store && replay->steps.data[access->step].lane == lane)
			grade = min_u64(grade, min_u64(data.address.grade, data.size.grade));
	}
	return max_u64(grade, CF_GRADE_ASSUMED);
}

static bool is_whole_copy(const struct walk *walk, const struct cf_memory_access *store,
			  const struct cf_hop *write)
{
	return store->code == CF_OP_STORE && store->size == walk->where.size &&
	       (!write->address.grade || !walk->where.address.grade ||
		write->address.bits == walk->where.address.bits);
}

static int follow_store(struct walk *walk, u32 index, struct cf_hop *write)
{
	const struct cf_memory_access *store = cf_access_at(walk->replay, index);
	const struct cf_insn *insn = cf_code_of(walk->replay, store->step)->insn;

	for (size_t i = 0; is_whole_copy(walk, store, write) && !write->hits_saved && insn &&
	     i < insn->nr_ops; i++) {
		if (insn->ops[i].code == CF_OP_STORE &&
		    cf_access_of_op(walk->replay, store->step, i) == index)
			return follow_op(walk, store->step, insn->ops[i].b, write->value);
	}
	return end_with(walk, CF_END_ORIGIN);
}

static int lack_store(struct walk *walk, struct cf_hop read, const struct cf_hop *last)
{
	struct cf_ram *ram = walk->replay->capture->ram;
	int result = add_hop(walk, read);

	if (result || !read.address.grade)
		return result ?: end_with(walk, CF_END_NO_ADDRESS);
	if (ram && ram->is_constant(ram, read.address.bits))
		return end_with(walk, CF_END_READ_ONLY);

	walk->needs_store = true;
	walk->wanted.since = last ? last->time : cf_start_time(walk->replay);
	if (!last)
		return run_out(walk);
	walk->trail->last_write = *last;
	walk->trail->last_write.grade = min_u64(walk->grade,
						last->address.grade ?: CF_GRADE_ASSUMED);
	return end_with(walk, CF_END_CHANGED);
}

/* A register that is saved and restored, or spilled by one function, has made no hop. */
static int follow_memory(struct walk *walk)
{
	const struct cf_replay *replay = walk->replay;
	const struct cf_whereabouts *where = &walk->where;
	struct cf_hop read = cf_hop_at(replay, CF_HOP_READ, where->step), write;
	const struct cf_memory_access *store;
	u32 index = find_source(walk), suspect = 0;
	bool is_own;
	int result;

	read.address = where->address;
	read.size = (struct cf_value) { where->size, CF_GRADE_PROVEN };
	if (where->load)
		read.value = cf_describe_access(replay, where->load).value;
	walk->wanted = (struct cf_wanted_store) {
		where->address.bits, where->size, read.value, index,
		cf_replay_step(replay, where->step).history, index_of(walk),
		.until = cf_flow_of(replay, where->step)->moment.latest,
	};
	if (index && cf_describe_write(replay, index, &write))
		return -1;
	if (!index || !is_source(walk, &write)) {
		if (where->address.grade && cf_find_suspect(replay, &walk->wanted, &suspect))
			return -1;
		if (!suspect)
			return lack_store(walk, read, index ? &write : NULL);
		index = suspect;
		if (cf_describe_write(replay, index, &write))
			return -1;
	}

	store = cf_access_at(replay, index);
	is_own = store->is_on_stack && is_whole_copy(walk, store, &write) &&
		 ((where->is_saved && store->saves) || write.site.function == read.site.function ||
		  is_in_thunk(&write));
	write.hits_saved = where->is_saved && !is_own;
	if (!is_whole_copy(walk, store, &write) && !cf_is_certain(write.value))
		write.value = (struct cf_value) {};
	result = is_own ? 0 : add_hop(walk, read);
	walk->grade = min_u64(walk->grade, grade_of_link(walk, index));
	return result ?: (is_own ? 0 : add_hop(walk, write)) ?: follow_store(walk, index, &write);
}

static int follow(struct walk *walk)
{
	int result = 0;

	while (!result)
		result = (walk->where.reg < 0 ? follow_memory : follow_register)(walk);
	return result < 0 ? -1 : 0;
}

struct finding {
	struct cf_replay *replay;
	u32 store;
	struct cf_hop write;
};

/* Two replays of one CPU and one length have the same accesses. */
static int search_cpu(struct walk *walk, const struct cf_history *history, size_t count,
		      struct finding *best)
{
	struct cf_replay *replay = cf_make_replay(walk->replay->recording, history, UINT64_MAX,
						  count, walk->replay->how | CF_REPLAY_BOLD);
	struct cf_wanted_store wanted = walk->wanted;
	u32 store = 0;
	int err;

	if (history != walk->replay->lanes->history) {
		wanted.after = 0;
		wanted.before = 0;
	}
	err = replay ? cf_find_suspect(replay, &wanted, &store) : -1;
	cf_replay_free(store ? best->replay : replay);
	if (!store)
		return err;

	*best = (struct finding) { replay, store };
	err = cf_describe_write(replay, store, &best->write);
	walk->wanted.since = best->write.time;
	return err;
}

/*
 * A replay has only a few of the other CPUs, and not much of each. It has also given up many
 * addresses for fear of a wrong value, but a wrong address will hardly be just the one we want.
 */
static int search_boldly(struct walk *walk, size_t count, u64 budget)
{
	const struct cf_history *own = walk->replay->lanes->history;
	struct finding best = {};
	int err = budget < count ? 0 : search_cpu(walk, own, count, &best);

	vec_for_each(history, &walk->replay->recording->cpus) {
		if (err || budget < 2 * count || history == own || history->trace.foreign_clock ||
		    history->ending.time < walk->wanted.since)
			continue;
		budget -= count;
		err = search_cpu(walk, history, count, &best);
	}
	if (best.replay && !err) {
		walk->replay = best.replay;
		walk->grade = CF_GRADE_ASSUMED;
		err = add_hop(walk, best.write) ?: follow_store(walk, best.store, &best.write) ?:
		      follow(walk);
	}
	cf_replay_free(best.replay);
	return err < 0 ? -1 : 0;
}

static int try_replay(const struct cf_recording *recording, const struct cf_history *culprit,
		      struct cf_search search, size_t count, struct cf_trail *trail)
{
	struct cf_replay *replay = cf_make_replay(recording, culprit, UINT64_MAX, count,
						  search.is_quick ? CF_REPLAY_MAKES_DO : 0);
	struct walk walk = { replay, trail, .grade = CF_GRADE_PROVEN };
	int err = replay ? 0 : -1;

	trail->hops.count = 0;
	trail->end = CF_END_ORIGIN;
	if (!err && cf_find_bad_value(replay, trail, &walk.where)) {
		trail->since = cf_start_time(replay);
		walk.grade = replay->is_doubted ? CF_GRADE_ASSUMED : CF_GRADE_PROVEN;
		err = follow(&walk);
	} else {
		trail->bad = CF_BAD_NOTHING;
	}
	if (!err && walk.needs_store)
		err = search_boldly(&walk, count, search.is_quick ? QUICK_BUDGET : CF_MAX_SEARCH);
	cf_replay_free(replay);
	return err;
}

static void keep_certain(struct cf_trail *trail)
{
	size_t count = 0;

	while (count < trail->hops.count && trail->hops.data[count].grade > CF_GRADE_ASSUMED)
		count++;
	if (count < trail->hops.count ||
	    (trail->end == CF_END_CHANGED && trail->last_write.grade == CF_GRADE_ASSUMED))
		trail->end = CF_END_ASSUMED;
	trail->hops.count = count;
}

int cf_find_trail(const struct cf_recording *recording, struct cf_search search,
		  struct cf_trail *trail)
{
	size_t most = search.is_quick ? QUICK_SEARCH : CF_MAX_REPLAY;
	const struct cpuflight_trigger *trigger = &recording->capture->trigger;
	u32 cause = trigger->cause;

	*trail = (struct cf_trail) { .reg = -1, .cpu = trigger->cpu, .pid = trigger->thread.pid };
	vec_for_each(history, &recording->cpus) {
		if (!cf_is_culprit(recording->capture, history->trace.cpu) ||
		    (cause != CPUFLIGHT_CAUSE_OOPS && cause != CPUFLIGHT_CAUSE_PANIC))
			continue;
		for (size_t count = CF_FIRST_SEARCH; count <= most; count *= CF_SEARCH_GROWTH) {
			if (try_replay(recording, history, search, count, trail))
				return -1;
			if (trail->end != CF_END_LIMIT && trail->end != CF_END_CHANGED &&
			    trail->end != CF_END_NO_ADDRESS)
				break;
		}
	}
	if (search.is_certain)
		keep_certain(trail);
	return 0;
}
