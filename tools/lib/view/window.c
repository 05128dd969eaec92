// SPDX-License-Identifier: GPL-2.0-or-later
/* The window of time that a query asks for. */
#include "view/show.h"

static u64 time_plus(u64 time, u64 ticks)
{
	return time + min_u64(UINT64_MAX - time, ticks);
}

/* With no instant, *@time stays as it is. */
static int find_instant(const struct cf_recording *recording, struct cf_instant instant, u64 *time)
{
	u64 ticks = cf_ticks_in(recording->capture, instant.value);

	if (instant.kind == CF_LOG_NS)
		return cf_time_from_log(recording->capture, instant.value, time);
	if (instant.kind == CF_COUNTER)
		*time = instant.value;
	else if (instant.kind)
		*time = (instant.kind == CF_NS_BEFORE_ZERO ? cf_time_minus : time_plus)
				(recording->zero_time, ticks);
	return 0;
}

static int refuse_window(const struct cf_capture *capture, const char *option, u64 start, u64 end)
{
	u64 start_ns, end_ns;

	if (cf_time_to_log(capture, start, &start_ns) || cf_time_to_log(capture, end, &end_ns))
		return cf_fail("%s: the history covers only the counter values %llu to %llu",
			       option, start, end);
	return cf_fail("%s: the history covers only the log times %llu.%06llu to %llu.%06llu, which are the counter values %llu to %llu",
		       option, start_ns / NS_PER_SECOND, start_ns % NS_PER_SECOND / 1000,
		       end_ns / NS_PER_SECOND, end_ns % NS_PER_SECOND / 1000, start, end);
}

static int check_window(const struct cf_recording *recording, const struct cf_query *query)
{
	const struct cf_filter *filter = &query->filter;
	u64 start = UINT64_MAX, end = 0;

	vec_for_each(history, &recording->cpus) {
		if (history->trace.syncs.count)
			start = min_u64(start, history->trace.start_time);
		if (history->onset)
			start = min_u64(start, history->onset->history.trace.start_time);
		if (query->level == CF_LEVEL_SWITCHES && history->trace.cpu->switches.count)
			start = min_u64(start, history->trace.cpu->switches.data->time);
		end = max_u64(end, cf_end_of(history, query->untrimmed));
	}
	if (filter->from > filter->until)
		return cf_fail("--since is later than --until");
	if (filter->until >= start && filter->from <= end)
		return 0;
	return refuse_window(recording->capture, query->around.kind ? "--around" :
			     filter->from > end ? "--since" : "--until", min_u64(start, end), end);
}

int cf_find_window(const struct cf_recording *recording, struct cf_query *query)
{
	u64 reach = query->around.kind ? cf_ticks_in(recording->capture, query->around_ns) : 0;
	u64 from = 0, until = UINT64_MAX;

	if (query->last_ns && cf_recording_check_clock(recording, "give --last a number of lines"))
		return -1;
	if (!cf_has_window(query))
		return 0;

	if (cf_recording_check_clock(recording, query->around.kind ? "leave out --around" :
						"leave out --since and --until") ||
	    find_instant(recording, query->around.kind ? query->around : query->since, &from) ||
	    find_instant(recording, query->around.kind ? query->around : query->until, &until))
		return -1;
	query->filter.from = cf_time_minus(from, reach);
	query->filter.until = time_plus(until, reach) ?: 1;
	return check_window(recording, query);
}
