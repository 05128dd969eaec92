// SPDX-License-Identifier: GPL-2.0-or-later
/* Finds the last writes to an address, in a replay of each CPU. */
#include "values/hops.h"

struct job {
	struct cf_search search;
	size_t most;
	struct cf_last_writes *writes;
	bool is_whole;		/* no longer replay would have more */
};

static bool counts(const struct cf_replay *replay, const struct cf_memory_access *access)
{
	return access->code != CF_OP_LOAD && !replay->steps.data[access->step].lane &&
	       access->step < replay->lanes->ending;
}

static int search_replay(struct job *job, const struct cf_replay *replay)
{
	struct cf_last_writes *writes = job->writes;
	enum cf_grade least = job->search.is_certain ? CF_GRADE_CONVENTION : CF_GRADE_ASSUMED;
	size_t found = 0;

	for (u32 i = 1; i < replay->accesses.count; i++) {
		if (!counts(replay, cf_access_at(replay, i)))
			continue;
		writes->stores++;
		writes->unplaced += cf_describe_access(replay, i).address.grade < least;
	}
	for (u32 i = replay->accesses.count;
	     found < job->most && (i = cf_find_store(replay, i, writes->address, 1));) {
		struct cf_hop hop;

		if (!counts(replay, cf_access_at(replay, i)))
			continue;
		if (cf_describe_write(replay, i, &hop))
			return -1;
		hop.grade = hop.address.bits == writes->address ? hop.address.grade :
			    min_u64(hop.address.grade, hop.size.grade ?: CF_GRADE_ASSUMED);
		hop.rank = found;
		if (hop.grade >= least && vec_append(&writes->hops, &hop, 1))
			return -1;
		found += hop.grade >= least;
	}
	writes->since = max_u64(writes->since, cf_start_time(replay));
	job->is_whole &= cf_replay_is_whole(replay);
	return 0;
}

static int newest_first(const void *a, const void *b)
{
	const struct cf_hop *first = a, *second = b;

	return compare_u64(second->time, first->time) ?: compare_u64(first->cpu, second->cpu) ?:
	       compare_u64(first->rank, second->rank);
}

static int search_cpus(struct job *job, const struct cf_recording *recording, size_t count)
{
	struct cf_last_writes *writes = job->writes;

	*writes = (struct cf_last_writes) { writes->address, writes->hops };
	writes->hops.count = 0;
	job->is_whole = true;
	vec_for_each(history, &recording->cpus) {
		struct cf_replay *replay = cf_replay_new(recording, history, UINT64_MAX, count);
		int err = replay ? search_replay(job, replay) : -1;

		cf_replay_free(replay);
		if (err)
			return -1;
	}
	vec_sort(&writes->hops, newest_first);
	writes->hops.count = min_u64(writes->hops.count, job->most);
	return 0;
}

int cf_find_writes(const struct cf_recording *recording, struct cf_search search, size_t most,
		   struct cf_last_writes *writes)
{
	size_t limit = min_u64(CF_MAX_SEARCH / recording->cpus.count, CF_MAX_REPLAY);
	struct job job = { search, most, writes };

	for (size_t count = CF_FIRST_SEARCH;; count = min_u64(count * CF_SEARCH_GROWTH, limit)) {
		if (search_cpus(&job, recording, count))
			return -1;
		if (job.is_whole || count >= limit ||
		    (writes->hops.count == most && vec_last(&writes->hops)->time >= writes->since))
			return 0;
	}
}
