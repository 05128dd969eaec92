// SPDX-License-Identifier: GPL-2.0-or-later
/* Opens a dump, and then does no more, or finds its values, or its trail as a report does. */
#include <stdio.h>

#include "capture/tail-only.h"
#include "source/source.h"
#include "values/trail.h"

static int replay_all(const struct cf_recording *recording)
{
	vec_for_each(history, &recording->cpus) {
		struct cf_replay *replay;

		if (!cf_is_culprit(recording->capture, history->trace.cpu))
			continue;
		replay = cf_replay_new(recording, history, UINT64_MAX, CF_MAX_REPLAY);
		if (!replay)
			return -1;
		printf("%zu\n", cf_replay_length(replay));
		cf_replay_free(replay);
	}
	return 0;
}

int main(int argc, char **argv)
{
	struct cf_capture capture = { .tail_budget = CF_TAIL_BUDGET };
	struct cf_recording recording = {};
	struct cf_trail trail = {};
	struct cf_cpu_set cpus;
	int err;

	if (argc != 3 || (strcmp(argv[1], "open") != 0 && strcmp(argv[1], "values") != 0 &&
			  strcmp(argv[1], "trail") != 0)) {
		fputs("Usage: replay open|values|trail DUMP\n", stderr);
		return 2;
	}

	memset(&cpus, true, sizeof(cpus));
	err = cf_source_open(&capture, argv[2], NULL, 0) ?:
	      cf_recording_open(&recording, &capture, &cpus, CF_DECODER_FAST);
	if (!err && !strcmp(argv[1], "values"))
		err = replay_all(&recording);
	if (!err && !strcmp(argv[1], "trail"))
		err = cf_find_trail(&recording, (struct cf_search) { .is_quick = true }, &trail);
	if (err)
		cf_warn("%s", cf_error());
	free(trail.hops.data);
	cf_recording_close(&recording);
	cf_capture_free(&capture);
	return !!err;
}
