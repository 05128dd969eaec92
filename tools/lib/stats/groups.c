// SPDX-License-Identifier: GPL-2.0-or-later
#include <search.h>
#include <stdlib.h>

#include "recording/parts.h"
#include "stats/groups.h"

/* A choice is odd if one call of so many has made it, or a few of many times more. */
#define RIVALS_OF_ONE	6
#define RIVALS_OF_EACH	30
#define MAX_ALIKE	5

/* As the end of a turn, it stands for all of them from that branch. */
#define ANYWHERE	UINT64_MAX

/* How many of a function's calls took a turn */
struct tally {
	u64 from, to;
	u64 calls, finished;
	const struct cf_group *counted;		/* the last group to be */
};

static int compare_keys(const void *a, const void *b)
{
	const struct cf_group *first = a, *second = b;

	return compare_u64((uintptr_t)first->last.function, (uintptr_t)second->last.function) ?:
	       compare_u64(first->key, second->key) ?:
	       compare_u64(first->nr_turns, second->nr_turns) ?:
	       compare_u64(first->last.is_unfinished, second->last.is_unfinished);
}

/* The finaliser of SplitMix64 */
static u64 mix(u64 value)
{
	value = (value ^ value >> 30) * 0xbf58476d1ce4e5b9;
	value = (value ^ value >> 27) * 0x94d049bb133111eb;
	return value ^ value >> 31;
}

static struct cf_group *add_group(struct cf_groups *groups, const struct cf_group *key)
{
	struct cf_group *group = cf_alloc(1, sizeof(*group) + key->nr_turns * sizeof(*key->turns));

	if (!group)
		return NULL;
	*group = *key;
	if (!tsearch(group, &groups->index, compare_keys)) {
		free(group);
		cf_note_no_memory();
		return NULL;
	}
	// NOLINTNEXTLINE(bugprone-sizeof-expression): the rows are pointers
	return vec_append(&groups->rows, &group, 1) ? NULL : group;
}

/* Adds @key's count of calls, the last of which took those @turns. */
static int add_calls(struct cf_groups *groups, const struct cf_group *key,
		     const struct cf_turn *turns)
{
	struct cf_group **known = tfind(key, &groups->index, compare_keys);
	struct cf_group *group = known ? *known : add_group(groups, key);

	if (!group)
		return -1;
	groups->calls += key->count;
	group->count += known ? key->count : 0;
	if (key->last.time < group->last.time)
		return 0;
	group->last = key->last;
	if (key->nr_turns)
		memcpy(group->turns, turns, key->nr_turns * sizeof(*turns));
	return 0;
}

static int add_call(void *context, const struct cf_invocation *call, const struct cf_turn *turns,
		    size_t count)
{
	struct cf_groups *groups = context;
	struct cf_group key = { *call, groups->by == CF_BY_CALLER ? call->from : 0, .count = 1 };

	/* A sum is the same in whichever order a loop's rounds took them. */
	for (; key.nr_turns < count; key.nr_turns++)
		key.key += mix(mix(turns[key.nr_turns].from) + turns[key.nr_turns].to);
	return add_calls(groups, &key, turns);
}

/* The first of a group's turns from a branch: to that place, or to anywhere */
static const struct cf_turn *find_turn(const struct cf_group *group, u64 from, u64 to)
{
	for (const struct cf_turn *turn = group->turns; turn < group->turns + group->nr_turns;
	     turn++) {
		if (turn->from == from && (to == ANYWHERE || turn->to == to))
			return turn;
	}
	return NULL;
}

static const struct cf_turn *first_own_turn(const struct cf_group *group,
					    const struct cf_group *other)
{
	for (size_t i = 0; i < group->nr_turns; i++) {
		if (!find_turn(other, group->turns[i].from, group->turns[i].to))
			return &group->turns[i];
	}
	return NULL;
}

static bool has_called(const struct cf_group *group, const struct cf_function *callee)
{
	for (size_t i = 0; i < group->nr_turns; i++) {
		if (group->turns[i].callee == callee)
			return true;
	}
	return false;
}

/* The first function that @group has called from the branch at @from on, and @other has not */
static const struct cf_function *first_own_callee(const struct cf_group *group,
						  const struct cf_group *other, u64 from)
{
	const struct cf_turn *turn = find_turn(group, from, ANYWHERE);

	for (; turn && turn < group->turns + group->nr_turns; turn++) {
		if (turn->callee && !has_called(other, turn->callee))
			return turn->callee;
	}
	return NULL;
}

/* A call that has not finished may yet make any other. */
static struct cf_parting part_at(const struct cf_group *group, const struct cf_group *other,
				 const struct cf_turn *turn)
{
	return (struct cf_parting) {
		.turn = turn,
		.is_missing = !find_turn(group, turn->from, turn->to),
		.called = other->last.is_unfinished ? NULL :
			  first_own_callee(group, other, turn->from),
		.skipped = group->last.is_unfinished ? NULL :
			   first_own_callee(other, group, turn->from),
	};
}

static int compare_tallies(const void *a, const void *b)
{
	const struct tally *first = a, *second = b;

	return compare_u64(first->from, second->from) ?: compare_u64(first->to, second->to);
}

static struct tally *find_tally(void * const *tallies, u64 from, u64 to)
{
	struct tally **node = tfind(&(struct tally) { from, to }, tallies, compare_tallies);

	return node ? *node : NULL;
}

static int count_turn(void **tallies, const struct cf_group *group, u64 from, u64 to)
{
	struct tally *tally = find_tally(tallies, from, to);

	if (!tally) {
		tally = cf_alloc(1, sizeof(*tally));
		if (!tally)
			return -1;
		*tally = (struct tally) { from, to };
		if (!tsearch(tally, tallies, compare_tallies)) {
			free(tally);
			return cf_no_memory();
		}
	}
	if (tally->counted != group) {
		tally->calls += group->count;
		tally->finished += group->last.is_unfinished ? 0 : group->count;
	}
	tally->counted = group;
	return 0;
}

static bool is_odd(u64 alike, u64 rivals)
{
	return alike == 1 ? rivals >= RIVALS_OF_ONE :
			    alike <= MAX_ALIKE && rivals >= RIVALS_OF_EACH * alike;
}

/* It is set against the commonest of the @peers that chose otherwise at the same branch. */
static void find_oddity(struct cf_group *group, struct cf_group * const *peers, size_t count,
			void * const *tallies)
{
	for (const struct cf_turn *turn = group->turns; turn < group->turns + group->nr_turns;
	     turn++) {
		group->alike = find_tally(tallies, turn->from, turn->to)->calls;
		group->rivals = find_tally(tallies, turn->from, ANYWHERE)->calls;
		for (size_t i = 0; turn->is_choice && is_odd(group->alike, group->rivals) &&
		     i < count; i++) {
			if (find_turn(peers[i], turn->from, ANYWHERE) &&
			    !find_turn(peers[i], turn->from, turn->to)) {
				group->oddity = part_at(group, peers[i], turn);
				return;
			}
		}
	}
}

static bool is_start_of_others(const struct cf_group *group, void * const *tallies)
{
	for (size_t i = 0; i < group->nr_turns; i++) {
		if (!find_tally(tallies, group->turns[i].from, group->turns[i].to)->finished)
			return false;
	}
	return true;
}

/* The groups of one function, the commonest first. One that says nothing is left with no total. */
static int compare_peers(struct cf_groups *groups, struct cf_group * const *peers, size_t count)
{
	const struct cf_group *commonest = *peers;
	void *tallies = NULL;
	u64 total = 0;
	int err = 0;

	for (size_t i = 0; i < count; i++) {
		const struct cf_group *group = peers[i];

		total += group->count;
		for (size_t j = 0; !err && j < group->nr_turns; j++)
			err = count_turn(&tallies, group, group->turns[j].from, ANYWHERE) ?:
			      count_turn(&tallies, group, group->turns[j].from, group->turns[j].to);
	}
	for (size_t i = 0; !err && i < count; i++) {
		struct cf_group *group = peers[i];
		const struct cf_turn *turn = first_own_turn(group, commonest) ?:
					     first_own_turn(commonest, group);

		if (group->last.is_unfinished && !commonest->last.is_unfinished &&
		    is_start_of_others(group, &tallies)) {
			groups->unfinished += group->count;
			continue;
		}
		group->total = total;
		if (turn)
			group->parting = part_at(group, commonest, turn);
		find_oddity(group, peers, count, &tallies);
	}
	tdestroy(tallies, free);
	return err;
}

/* Of equals, that whose last call is the later. No two calls begin in the same place. */
static int compare_last_calls(const struct cf_group *first, const struct cf_group *second)
{
	return compare_u64(second->last.time, first->last.time) ?:
	       compare_u64(first->last.cpu, second->last.cpu) ?:
	       compare_u64(second->last.first_place, first->last.first_place) ?:
	       compare_keys(first, second);
}

/* Of equally common paths, the earlier is the more likely to be the healthy one. */
static int compare_by_function(const void *a, const void *b)
{
	const struct cf_group *first = *(void * const *)a, *second = *(void * const *)b;

	return compare_u64((uintptr_t)first->last.function, (uintptr_t)second->last.function) ?:
	       compare_u64(first->last.is_unfinished, second->last.is_unfinished) ?:
	       compare_u64(second->count, first->count) ?: compare_last_calls(second, first);
}

static int compare_rarest_first(const void *a, const void *b)
{
	const struct cf_group *first = *(void * const *)a, *second = *(void * const *)b;
	__uint128_t left = (__uint128_t)first->count * second->total;
	__uint128_t right = (__uint128_t)second->count * first->total;

	return (left > right) - (left < right) ?: compare_last_calls(first, second);
}

static int compare_groups(struct cf_groups *groups)
{
	struct cf_group **rows = groups->rows.data;
	size_t count = groups->rows.count, end;

	// NOLINTNEXTLINE(bugprone-sizeof-expression): the rows are pointers
	vec_sort(&groups->rows, compare_by_function);
	for (size_t first = 0; first < count; first = end) {
		for (end = first; end < count &&
		     rows[end]->last.function == rows[first]->last.function;)
			end++;
		if (compare_peers(groups, rows + first, end - first))
			return -1;
	}

	groups->rows.count = 0;
	for (size_t i = 0; i < count; i++) {
		if (rows[i]->total)
			rows[groups->rows.count++] = rows[i];
	}
	// NOLINTNEXTLINE(bugprone-sizeof-expression): the rows are pointers
	vec_sort(&groups->rows, compare_rarest_first);
	return 0;
}

struct grouping {
	const struct cf_call_choice *choice;
	struct cf_groups *groups;
};

static int group_history(const void *context, const struct cf_history *history, void *result)
{
	const struct grouping *grouping = context;
	const struct cf_call_choice *choice = grouping->choice;
	struct cf_stretch stretch = choice->stretch_of(choice->scope, history);
	struct cf_groups *own = result;
	struct cf_invocation_search search = {
		&choice->scope->filter, choice->marks, grouping->groups->by == CF_BY_PATH, add_call,
		own,
	};
	int err;

	own->by = grouping->groups->by;
	err = cf_trace_check_start(&history->trace, stretch.first_sync) ?:
	      cf_find_invocations(&search, &history->trace, stretch);
	own->gaps = search.gaps;
	return err;
}

static int merge_groups(void *context, void *result)
{
	const struct grouping *grouping = context;
	struct cf_groups *own = result;
	int err = 0;

	vec_for_each(row, &own->rows)
		err = err ?: add_calls(grouping->groups, *row, (*row)->turns);
	grouping->groups->gaps += own->gaps;
	cf_groups_free(own);
	return err;
}

int cf_group_chosen_calls(const struct cf_recording *recording,
			  const struct cf_call_choice *choice, struct cf_groups *groups)
{
	static const struct cf_cpu_work work = { sizeof(*groups), group_history, merge_groups };

	return cf_work_on_cpus(recording, &work, &(struct grouping) { choice, groups }) ?:
	       compare_groups(groups);
}

int cf_group_calls(const struct cf_recording *recording, const struct cf_scope *scope,
		   struct cf_groups *groups)
{
	u8 *marks = cf_mark_functions(&scope->filter, &recording->decoding.functions);
	const struct cf_call_choice choice = { scope, marks, cf_stretch_of };
	int err = marks ? cf_group_chosen_calls(recording, &choice, groups) : -1;

	free(marks);
	return err;
}

void cf_groups_free(struct cf_groups *groups)
{
	tdestroy(groups->index, free);
	free(groups->rows.data);
}
