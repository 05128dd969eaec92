// SPDX-License-Identifier: GPL-2.0-or-later
/* Finds the code for a recording that has none: in a file, a directory, or the running kernel. */
#include <dirent.h>
#include <errno.h>
#include <stdlib.h>
#include <sys/stat.h>

#include "kernel/kernel.h"
#include "source/parts.h"

static int read_code_source(const struct cf_capture *capture, const char *path,
			    struct cf_capture *code_source)
{
	*code_source = (struct cf_capture) {
		.tail_budget = CF_TAIL_BUDGET, .incident_time = capture->trigger.time,
	};
	if (cf_read_file(code_source, path))
		return -1;
	if (!code_source->code.ranges.count)
		return cf_fail("%s: it holds no code (cpuflight save adds that)", path);
	if (!cf_same_id(code_source->system.boot_id, capture->system.boot_id))
		return cf_fail("%s: its code is from another boot than the trace", path);
	return 0;
}

/* Of the trace's own load, the later the better; one of another load is the last resort. */
static u64 code_source_score(const struct cf_capture *capture, const struct cf_capture *code_source)
{
	if (!code_source->code.ranges.count)
		return 0;
	if (!cf_same_id(code_source->system.load_id, capture->system.load_id) ||
	    cf_changes_are_lost(&code_source->changes))
		return 1;
	return code_source->changes.is_pinned ? UINT64_MAX :
	       2 + cf_changes_seen(&code_source->changes);
}

static void consider_file(const struct cf_capture *capture, const char *directory, const char *name,
			  struct cf_capture *best)
{
	struct cf_capture code_source = {}, other;
	char *path;

	if (asprintf(&path, "%s/%s", directory, name) < 0) {
		cf_note_no_memory();
		return;
	}
	if (read_code_source(capture, path, &code_source)) {
		cf_warn("going on without %s", cf_error());
	} else if (code_source_score(capture, &code_source) > code_source_score(capture, best)) {
		other = *best;
		*best = code_source;
		code_source = other;
	}
	cf_capture_free(&code_source);
	free(path);
}

/* Among the files whose names begin with the boot's ID. Returns whether there is any. */
static bool search_directory(const struct cf_capture *capture, const char *directory,
			     struct cf_capture *best)
{
	struct dirent **entries = NULL;
	int count = scandir(directory, &entries, NULL, alphasort);
	char boot[CF_BOOT_ID_SIZE];

	if (count < 0 && errno == ENOMEM)
		cf_note_no_memory();
	cf_boot_id_text(boot, capture->system.boot_id);
	for (int i = 0; i < count; i++) {
		if (cf_starts_with(entries[i]->d_name, boot))
			consider_file(capture, directory, entries[i]->d_name, best);
		free(entries[i]);
	}
	free(entries);
	return best->code.ranges.count;
}

static int read_given(const struct cf_capture *capture, const char *path,
		      struct cf_capture *code_source)
{
	char boot[CF_BOOT_ID_SIZE], found[PATH_MAX];
	const char *file = path;

	if (search_directory(capture, path, code_source))
		return 0;
	if (cf_look_in_directory(&file, found))
		return cf_fail("%s: it has no code whose name begins with %s, the ID of the trace's boot",
			       path, cf_boot_id_text(boot, capture->system.boot_id));
	return read_code_source(capture, file, code_source);
}

static int add_boot_of_name(const char *name, struct cf_boots *boots)
{
	struct cf_boot boot;

	return cf_parse_hex(name, boot.id, sizeof(boot.id)) ? vec_append(boots, &boot, 1) : 0;
}

static int add_boot_of_file(const char *path, struct cf_boots *boots)
{
	struct cf_capture code_source = { .tail_budget = CF_TAIL_BUDGET };
	int err = cf_read_file(&code_source, path) || !vec_grow(boots, 1) ? -1 : 0;

	if (!err)
		memcpy(vec_last(boots)->id, code_source.system.boot_id, sizeof(boots->data->id));
	cf_capture_free(&code_source);
	return err;
}

/* A pipe could not be read a second time, for its code. */
int cf_list_boots(const char *code_path, struct cf_boots *boots)
{
	DIR *directory = opendir(code_path);
	char found[PATH_MAX];
	struct stat status;
	int err = 0;

	if (!directory && errno == ENOMEM)
		return cf_no_memory();
	for (struct dirent *entry; directory && !err && (entry = readdir(directory));)
		err = add_boot_of_name(entry->d_name, boots);
	if (directory)
		closedir(directory);
	if (err || boots->count || cf_look_in_directory(&code_path, found) ||
	    stat(code_path, &status) || !S_ISREG(status.st_mode))
		return err;
	return add_boot_of_file(code_path, boots);
}

static int read_kept(const struct cf_capture *capture, const char *path,
		     struct cf_capture *code_source)
{
	char boot[CF_BOOT_ID_SIZE];

	if (search_directory(capture, CF_KEPT_CODE, code_source))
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
	struct cf_capture code_source = {};
	int err;

	if (capture->code.ranges.count && code_path)
		return cf_fail("%s: it has its own code, so leave out --code", path);
	/* An imported trace names no kernel, and may well have no code. */
	if (capture->code.ranges.count || (!code_path && !capture->system.release[0]))
		return 0;

	if (is_running) {
		code_source.system = capture->system;
		code_source.incident_time = capture->trigger.time;
		err = cf_read_running_code(&code_source);
	} else {
		err = code_path ? read_given(capture, code_path, &code_source) :
				  read_kept(capture, path, &code_source);
	}
	if (!err && (is_running || code_source.code.ranges.count))
		err = cf_merge_code(capture, &code_source, is_running ||
				    (capture->trigger.time &&
				     code_source.trigger.time >= capture->trigger.time));
	cf_capture_free(&code_source);
	return err;
}
