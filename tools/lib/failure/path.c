// SPDX-License-Identifier: GPL-2.0-or-later
/* A failing call as lines. */
#include "failure/parts.h"
#include "listing/calls.h"

/* With no origin to lead the way, so many levels of calls are listed. */
#define BLIND_LEVELS	4

struct path {
	struct cf_walk walk;
	struct cf_calls calls;
	bool is_full;
	bool is_past_origin;		/* its function has returned */
	size_t depth;
	u32 levels[CF_MAX_DEPTH + 1];	/* of each call under way: how far it is off the way back */
};

static bool is_on_way_back(const struct cf_failure *failure, u64 entered)
{
	vec_for_each(stage, &failure->way_back) {
		if (stage->entered == entered)
			return true;
	}
	return false;
}

static int path_enter(struct cf_walk *walk, const struct cf_frame *frame)
{
	struct path *path = cf_walk_owner(walk, struct path);
	u32 level = path->depth ? path->levels[path->depth - 1] + 1 : 0;

	if (level == 1 && is_on_way_back(walk->failure, walk->tick))
		level = 0;
	path->levels[path->depth++] = level;
	if (!path->is_full && level &&
	    (path->is_past_origin || level > (walk->failure->arising ? 1 : BLIND_LEVELS)))
		return 0;
	return cf_calls_listener.enter(&path->calls, frame);
}

static int path_leave(struct cf_walk *walk, const struct cf_frame *frame)
{
	struct path *path = cf_walk_owner(walk, struct path);
	const struct cf_failure *failure = walk->failure;

	path->depth -= !!path->depth;
	path->is_past_origin |= failure->arising && failure->way_back.data->entered ==
						    walk->entered[cf_frame_index(walk, frame)];
	return cf_calls_listener.leave(&path->calls, frame);
}

int cf_list_failure(struct cf_failure *failure, bool is_full, cf_line_sink *sink, void *context)
{
	static const struct cf_filter everything;
	struct path *path = cf_alloc(1, sizeof(*path));
	int err;

	if (!path)
		return -1;
	path->walk = (struct cf_walk) { failure, path_enter, path_leave };
	path->is_full = is_full;
	path->calls.filter = &everything;
	path->calls.trace = &failure->flow.turns.data->history->trace;
	path->calls.sink = sink;
	path->calls.context = context;

	err = cf_walk_call(&path->walk) ?: cf_calls_flush(&path->calls);
	cf_calls_free(&path->calls);
	free(path);
	return err < 0 ? -1 : 0;
}
