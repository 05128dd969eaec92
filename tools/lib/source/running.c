// SPDX-License-Identifier: GPL-2.0-or-later
/* The running kernel: its recording from debugfs, and its code from /proc/kcore. */
#include <ctype.h>
#include <errno.h>
#include <unistd.h>

#include "kernel/kernel.h"
#include "source/parts.h"

#define MODULE_DIR	"/sys/module/cpuflight"
#define LIST		CF_DEBUGFS "/incidents/list"
#define KCORE		"/proc/kcore"
#define BOOT_ID		"/proc/sys/kernel/random/boot_id"
#define ISOLATED	"/sys/devices/system/cpu/nohz_full"

static void read_word(const char *path, char *text, int size)
{
	FILE *file = fopen(path, "re");

	if (!file || !fgets(text, size, file))
		text[0] = '\0';
	if (file)
		fclose(file);
}

char *cf_boot_id_text(char text[CF_BOOT_ID_SIZE], const u8 *id)
{
	char *end = text;

	for (int i = 0; i < 16; i++)
		end += sprintf(end, i >= 4 && i <= 10 && i % 2 == 0 ? "-%02x" : "%02x", id[i]);
	return text;
}

bool cf_is_running_boot(const u8 *id)
{
	char text[CF_BOOT_ID_SIZE], wanted[CF_BOOT_ID_SIZE];

	read_word(BOOT_ID, text, sizeof(text));
	return !strcmp(text, cf_boot_id_text(wanted, id));
}

bool cf_machine_has_isolated_cpus(void)
{
	char text[2];

	read_word(ISOLATED, text, sizeof(text));
	return isdigit((u8)text[0]);
}

int cf_check_loaded(void)
{
	if (access(MODULE_DIR, F_OK))
		return cf_fail("not recording: cpuflight.ko is not loaded");
	if (access(CF_DEBUGFS "/snapshot", R_OK))
		return cf_fail(CF_DEBUGFS "/snapshot: %m (%s)",
			       errno == ENOENT ? "is debugfs mounted?" : "this needs root");
	return 0;
}

int cf_read_debugfs(struct cf_capture *capture, const char *name)
{
	char path[sizeof(CF_DEBUGFS) + 32];

	snprintf(path, sizeof(path), CF_DEBUGFS "/%s", name);
	return cf_check_loaded() ?: cf_read_file(capture, path);
}

/* A module that was loaded before this tool was installed may have no list. */
int cf_read_running_list(struct cf_capture *capture)
{
	struct cf_capture list = { .purpose = CF_READ_LIST };
	int err = access(LIST, F_OK) ? 0 : cf_read_file(&list, LIST);

	swap(capture->incidents, list.incidents);
	cf_capture_free(&list);
	return err;
}

/* Its number falls if an older one is dropped meanwhile. The list has its latest count. */
int cf_read_running_incident(struct cf_capture *capture, const struct cpuflight_trigger *listed)
{
	for (u32 number = capture->incident; number; number--) {
		struct cf_capture head = { .purpose = CF_READ_LIST };
		char path[sizeof(CF_DEBUGFS) + 32];
		bool is_there;

		snprintf(path, sizeof(path), CF_DEBUGFS "/incidents/%u", number);
		is_there = !cf_read_file(&head, path) && head.trigger.serial == listed->serial;
		cf_capture_free(&head);
		if (!is_there)
			continue;
		if (cf_read_file(capture, path))
			return -1;
		if (capture->trigger.serial != listed->serial)
			break;
		capture->trigger = *listed;
		return 0;
	}
	return cf_fail("incident %u was dropped while it was being read", capture->incident);
}

static int copy_onset(struct cf_stream *to, const struct cf_onset *from)
{
	return cf_stream_add_onset(to, &from->desc) ?:
	       vec_append(&to->onset->stream.trace, from->stream.trace.data,
			  from->stream.trace.count);
}

static int add_part(struct cf_capture *capture, const struct cf_capture *part)
{
	vec_for_each(stream, &part->streams) {
		if (cf_capture_add_stream(capture, &stream->desc) ||
		    vec_append(&vec_last(&capture->streams)->trace, stream->trace.data,
			       stream->trace.count))
			return -1;
		if (stream->onset && copy_onset(vec_last(&capture->streams), stream->onset))
			return -1;
		cf_spill_trace(capture, vec_last(&capture->streams));
	}
	vec_for_each(cpu, &part->cpus) {
		if (cf_capture_add_cpu(capture, &cpu->desc))
			return -1;
		for_each_log_kind(kind) {
			if (cf_log_copy(&vec_last(&capture->cpus)->logs[kind], &cpu->logs[kind],
					kind, 0))
				return -1;
		}
	}
	return 0;
}

/* One after another, so that no other CPU is interrupted. */
int cf_read_each_cpu(struct cf_capture *capture, const struct cf_cpu_set *cpus)
{
	int err = cf_check_loaded();

	for (u32 cpu = 0; !err && cpu < CF_MAX_CPUS; cpu++) {
		char path[sizeof(CF_DEBUGFS) + 32];
		struct cf_capture part = {};

		snprintf(path, sizeof(path), CF_DEBUGFS "/cpu%u/snapshot", cpu);
		if (!cpus->has[cpu] || cf_capture_cpu(capture, cpu) || access(path, F_OK))
			continue;
		if (cf_read_file(&part, path)) {
			cf_warn("going on without %s", cf_error());
		} else if (capture->cpus.count) {
			err = add_part(capture, &part);
		} else {
			*capture = part;
			continue;
		}
		cf_capture_free(&part);
	}
	return err ?: cf_capture_finish(capture);
}

/* Returns 1 if the module is loaded. */
static int read_context(struct cf_dump *dump, struct cf_capture *capture)
{
	struct cpuflight_anchor anchor;
	int found = cf_anchor_find(dump, &anchor);

	memset(capture->system.load_id, 0, sizeof(capture->system.load_id));
	return found <= 0 ? found : cf_anchor_read_context(dump, &anchor, capture) ?: 1;
}

/* The changes come after the code, and so include any made while we were reading it. */
static int read_code(struct cf_dump *dump, struct cf_capture *capture)
{
	return cf_dump_read_text(dump, capture) || read_context(dump, capture) < 0 ? -1 : 0;
}

/* Of what changes while we read it, we may have either version. */
static int copy_code(struct cf_dump *dump, struct cf_capture *capture)
{
	struct cf_changes *changes = &capture->changes;
	struct cf_capture before = {};
	int loaded = read_context(dump, &before);
	u64 seen = cf_changes_seen(&before.changes);
	int err = loaded ? loaded < 0 : cf_fail("cpuflight.ko is not loaded");

	capture->system = before.system;
	if (!err)
		err = read_code(dump, capture);
	if (!err && (!cf_same_id(before.system.load_id, capture->system.load_id) ||
		     changes->lost > seen))
		err = cf_fail("it changed too much meanwhile: try again");
	for (u64 n = seen; !err && n < cf_changes_seen(changes); n++)
		cf_change_invalidate(&changes->list.data[n - changes->lost]);
	cf_capture_free(&before);
	return err ? -1 : 0;
}

static int read_kcore(struct cf_capture *capture, cf_dump_reader *read)
{
	return cf_read_file_with(capture, KCORE, read, NULL) ?
	       cf_fail_in("cannot read the running kernel's code") : 0;
}

int cf_read_running_code(struct cf_capture *capture)
{
	return read_kcore(capture, read_code);
}

static int read_changes(struct cf_dump *dump, struct cf_capture *capture)
{
	return read_context(dump, capture) < 0 ? -1 : 0;
}

int cf_read_running_changes(struct cf_capture *capture)
{
	return read_kcore(capture, read_changes);
}

int cf_source_copy_code(struct cf_capture *capture)
{
	return cf_check_loaded() ?: read_kcore(capture, copy_code);
}
