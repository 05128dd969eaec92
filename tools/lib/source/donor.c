// SPDX-License-Identifier: GPL-2.0-or-later
/* Finds the code for a recording that has none: in a file, a directory, or the running kernel. */
#include <dirent.h>
#include <stdlib.h>
#include <sys/stat.h>

#include "source/parts.h"

static int read_donor(const struct cf_capture *capture, const char *path, struct cf_capture *donor)
{
	*donor = (struct cf_capture) {
		.ends_budget = CF_ENDS_BUDGET, .incident_time = capture->trigger.time,
	};
	if (cf_read_file(donor, path))
		return -1;
	if (!donor->code.ranges.count)
		return cf_fail("%s: it holds no code (cpuflight save adds that)", path);
	if (!cf_same_id(donor->system.boot_id, capture->system.boot_id))
		return cf_fail("%s: its code is from another boot than the trace", path);
	return 0;
}

/* Of the trace's own load, the later the better; one of another load is the last resort. */
static u64 merit(const struct cf_capture *capture, const struct cf_capture *donor)
{
	if (!donor->code.ranges.count)
		return 0;
	if (!cf_same_id(donor->system.load_id, capture->system.load_id) ||
	    cf_changes_are_lost(&donor->changes))
		return 1;
	return donor->changes.is_pinned ? UINT64_MAX : 2 + cf_changes_seen(&donor->changes);
}

static void consider(const struct cf_capture *capture, const char *directory, const char *name,
		     struct cf_capture *best)
{
	struct cf_capture donor = {}, other;
	char *path;

	if (asprintf(&path, "%s/%s", directory, name) < 0)
		return;
	if (read_donor(capture, path, &donor)) {
		cf_warn("going on without %s", cf_error());
	} else if (merit(capture, &donor) > merit(capture, best)) {
		other = *best;
		*best = donor;
		donor = other;
	}
	cf_capture_free(&donor);
	free(path);
}

/* Among the files whose names begin with the boot's ID. Returns whether there is any. */
static bool search(const struct cf_capture *capture, const char *directory, struct cf_capture *best)
{
	struct dirent **entries = NULL;
	int count = scandir(directory, &entries, NULL, alphasort);
	char boot[CF_BOOT_ID_SIZE];

	cf_boot_id_text(boot, capture->system.boot_id);
	for (int i = 0; i < count; i++) {
		if (cf_starts_with(entries[i]->d_name, boot))
			consider(capture, directory, entries[i]->d_name, best);
		free(entries[i]);
	}
	free(entries);
	return best->code.ranges.count;
}

static int read_given(const struct cf_capture *capture, const char *path, struct cf_capture *donor)
{
	char boot[CF_BOOT_ID_SIZE];
	struct stat status;

	if (stat(path, &status) || !S_ISDIR(status.st_mode))
		return read_donor(capture, path, donor);
	if (!search(capture, path, donor))
		return cf_fail("%s: it has no code whose name begins with %s, the ID of the trace's boot",
			       path, cf_boot_id_text(boot, capture->system.boot_id));
	return 0;
}

static int read_kept(const struct cf_capture *capture, const char *path, struct cf_capture *donor)
{
	char boot[CF_BOOT_ID_SIZE];

	if (search(capture, CF_KEPT_CODE, donor))
		return 0;
	if (capture->damaged) {
		cf_warn(CF_NO_CODE_WARNING);
		return 0;
	}
	return cf_fail("%s: it holds no code, and is from another boot: give --code with a capture or vmcore of that boot, or with its machine's %s (boot %s)",
		       path, CF_KEPT_CODE, cf_boot_id_text(boot, capture->system.boot_id));
}

int cf_find_code(struct cf_capture *capture, const char *path, const char *code_path)
{
	bool is_running = !code_path && (!path || cf_is_running_boot(capture->system.boot_id));
	struct cf_capture donor = {};
	int err;

	if (capture->code.ranges.count && code_path)
		return cf_fail("%s: it has its own code, so leave out --code", path);
	/* An imported trace names no kernel, and may well have no code. */
	if (capture->code.ranges.count || (!code_path && !capture->system.release[0]))
		return 0;

	if (is_running) {
		donor.system = capture->system;
		donor.incident_time = capture->trigger.time;
		err = cf_read_running_code(&donor);
	} else {
		err = code_path ? read_given(capture, code_path, &donor) :
				  read_kept(capture, path, &donor);
	}
	if (!err && (is_running || donor.code.ranges.count))
		err = cf_adopt_code(capture, &donor, is_running ||
				    (capture->trigger.time &&
				     donor.trigger.time >= capture->trigger.time));
	cf_capture_free(&donor);
	return err;
}
