// SPDX-License-Identifier: GPL-2.0-or-later
#include <fnmatch.h>
#include <string.h>

#include "recording/filter.h"

static bool any_glob_matches(const struct cf_globs *globs, const char *name)
{
	for (size_t i = 0; i < globs->count; i++) {
		if (!fnmatch(globs->data[i], name, 0))
			return true;
	}
	return false;
}

bool cf_globs_match_name(const struct cf_globs *globs, const struct cf_function *function)
{
	char stem[CF_MAX_NAME + 1];
	const char *dot;

	if (any_glob_matches(globs, function->name))
		return true;
	for (size_t i = 0; i < function->nr_aliases; i++) {
		if (any_glob_matches(globs, function->aliases[i]))
			return true;
	}

	dot = strchr(function->name, '.');
	if (!dot)
		return false;
	snprintf(stem, sizeof(stem), "%.*s", (int)(dot - function->name), function->name);
	return any_glob_matches(globs, stem);
}

bool cf_globs_match_module(const struct cf_globs *globs, const struct cf_function *function)
{
	if (function && *function->module)
		return any_glob_matches(globs, function->module);
	for (size_t i = 0; function && i < globs->count; i++) {
		if (!strcmp(globs->data[i], "vmlinux"))
			return true;
	}
	return false;
}

static bool lists_pid(const struct cf_filter *filter, u32 pid)
{
	const struct cf_vec pids = { (void *)filter->pids, filter->nr_pids };
	size_t rank = cf_vec_rank(&pids, sizeof(*filter->pids), 0, pid);

	return rank && filter->pids[rank - 1] == pid;
}

bool cf_wants_thread(const struct cf_filter *filter, const struct cpuflight_thread *thread)
{
	char comm[sizeof(thread->comm) + 1] = {};

	if (!cf_picks_threads(filter))
		return true;
	if (!thread || (filter->has_pid && thread->pid != filter->pid) ||
	    (filter->nr_pids && !lists_pid(filter, thread->pid)))
		return false;
	memcpy(comm, thread->comm, sizeof(thread->comm));
	return !filter->comms.count || any_glob_matches(&filter->comms, comm);
}

u8 *cf_mark_functions(const struct cf_filter *filter, const struct cf_functions *functions)
{
	u8 *marks = cf_alloc(functions->list.count + 1, 1);

	for (size_t i = 0; marks && i <= functions->list.count; i++) {
		const struct cf_function *function = i < functions->list.count ?
						     &functions->list.data[i] : NULL;

		marks[i] = (cf_wants_function(filter, function) ? CF_MARK_WANTED : 0) |
			   (cf_globs_match(&filter->hidden, function) ? CF_MARK_HIDDEN : 0);
	}
	return marks;
}

struct cf_stretch cf_stretch_of(const struct cf_scope *scope, const struct cf_history *history)
{
	u64 end = cf_end_of(history, scope->untrimmed);
	struct cf_stretch stretch = {
		.from = scope->last ? cf_time_minus(end, scope->last) : scope->filter.from,
		.until = scope->filter.until ?: UINT64_MAX,
		.end = scope->untrimmed ? UINT64_MAX : history->ending.place,
	};
	size_t window = cf_segment_at(&history->trace, stretch.from);

	stretch.first_sync = window - min_u64(window, CF_LEAD_IN);
	return stretch;
}
