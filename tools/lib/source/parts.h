/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What the ways of opening a source share. */
#ifndef CF_SOURCE_PARTS_H
#define CF_SOURCE_PARTS_H

#include "source/bulk.h"
#include "source/source.h"

typedef int cf_dump_reader(struct cf_dump *dump, struct cf_capture *capture);

/* source.c: a file of any kind, as it is. The first reads a dump by cf_read_dump(). */
int cf_read_file(struct cf_capture *capture, const char *path);
int cf_read_file_with(struct cf_capture *capture, const char *path, cf_dump_reader *read_dump,
		      const char *code_path);

/* ram.c: the same, or with no @path another program's dump. A dump stays open as capture->ram. */
int cf_read_with_ram(struct cf_capture *capture, const char *path, const struct cf_memory *memory,
		     const char *code_path);

/* vmcore.c: a dump's last moments, or whatever else the capture's purpose is */
cf_dump_reader cf_read_dump;
/* The incident of that number, without the code */
cf_dump_reader cf_read_dumped_incident;
/* As struct cf_ram's read_sequel() */
cf_dump_reader cf_read_sequel;
/* All but the bulky parts. Returns 1 if the dump held a whole capture, which has been read. */
int cf_read_outline(struct cf_dump *dump, struct cf_sets *sets, struct cf_capture *capture);

/* incidents.c */
int cf_check_incident_number(const struct cf_capture *capture);
/* Makes a capture file's recording that of the incident which was asked for. */
int cf_choose_incident(struct cf_capture *capture);

/* file.c: a capture or a log is read at once, and a dump only opened */
int cf_open_file(struct cf_capture *capture, const char *path, struct cf_bulk *bulk);

/* console.c */
struct cf_console {
	const u8 *start;		/* what the caller has read of the file */
	size_t start_size;
	FILE *file;
	u64 least_size;
	const char *code_path;		/* or NULL */
};

int cf_console_read(struct cf_capture *capture, const struct cf_console *log);

/* running.c */
#define CF_BOOT_ID_SIZE	37

char *cf_boot_id_text(char text[CF_BOOT_ID_SIZE], const u8 *id);
bool cf_is_running_boot(const u8 *id);
int cf_read_debugfs(struct cf_capture *capture, const char *name);
int cf_read_running_list(struct cf_capture *capture);
int cf_read_running_incident(struct cf_capture *capture, const struct cpuflight_trigger *listed);
int cf_read_each_cpu(struct cf_capture *capture, const struct cf_cpu_set *cpus);

/* With the log of changes as it was after that. capture->system leads to the modules. */
int cf_read_running_code(struct cf_capture *capture);
int cf_read_running_changes(struct cf_capture *capture);

/* find-code.c: gives a capture the code that it lacks */
int cf_find_code(struct cf_capture *capture, const char *path, const char *code_path);

/* The boots whose code is at that path */
struct cf_boot {
	u8 id[16];
};

struct cf_boots {
	struct cf_boot *data;
	size_t count, capacity;
};

int cf_list_boots(const char *code_path, struct cf_boots *boots);

/* merge-code.c: takes the code of another capture of the same boot */
int cf_merge_code(struct cf_capture *capture, struct cf_capture *code_source, bool is_later);

/* Leaves of a change only that nothing is known of its code, before it or after. */
void cf_change_invalidate(struct cpuflight_change *change);

#define swap(a, b) do { typeof(a) swapped = (a); (a) = (b); (b) = swapped; } while (0)

static inline u64 cf_changes_seen(const struct cf_changes *changes)
{
	return changes->lost + changes->list.count;
}

static inline bool cf_same_id(const u8 a[16], const u8 b[16])
{
	return !memcmp(a, b, 16);
}

#endif
