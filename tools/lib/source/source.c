// SPDX-License-Identifier: GPL-2.0-or-later
/* Opens any source, and finds the code for a snapshot, which has none. */
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include <cpuflight/anchor.h>

#include "source/dump.h"
#include "source/source.h"

#define MODULE_DIR	"/sys/module/cpuflight"
#define SNAPSHOT	"/sys/kernel/debug/cpuflight/snapshot"
#define INCIDENT	"/sys/kernel/debug/cpuflight/incident"
#define KCORE		"/proc/kcore"
#define BOOT_ID		"/proc/sys/kernel/random/boot_id"

union file_start {
	struct cpuflight_capture_header header;
	u8 bytes[CF_DUMP_MAGIC_SIZE];
};

typedef int dump_reader(struct cf_dump *dump, struct cf_capture *capture);

static int find_anchor(struct cf_dump *dump, struct cpuflight_anchor *anchor)
{
	int found = cf_anchor_find(dump, anchor);

	if (!found)
		return cf_fail("no recording found: cpuflight.ko was not loaded when this kernel crashed");
	return found < 0 ? -1 : 0;
}

static int read_crashed_kernel(struct cf_dump *dump, struct cf_capture *capture)
{
	struct cpuflight_anchor anchor;

	if (find_anchor(dump, &anchor) || cf_anchor_read_context(dump, &anchor, capture) ||
	    cf_anchor_read_recording(dump, &anchor, capture) || cf_dump_read_text(dump, capture))
		return -1;
	if (anchor.incident.count)
		cf_warn("this dump also holds an earlier incident, which --incident reads");
	return cf_capture_finish(capture);
}

/* The changes come after the code, and so include any made while we were reading it. */
static int read_running_kernel(struct cf_dump *dump, struct cf_capture *capture)
{
	struct cpuflight_anchor anchor;
	int found;

	if (cf_dump_read_text(dump, capture))
		return -1;

	memset(capture->system.load_id, 0, sizeof(capture->system.load_id));
	found = cf_anchor_find(dump, &anchor);
	return found <= 0 ? found : cf_anchor_read_context(dump, &anchor, capture);
}

static int read_stream(struct cf_capture *capture, FILE *file, dump_reader *read_dump)
{
	union file_start start;
	size_t size = fread(&start, 1, sizeof(start), file);
	struct cf_dump dump;
	int err;

	if (ferror(file))
		return cf_fail("%m");
	if (!size)
		return cf_fail("the file is empty");
	if (size < sizeof(start))
		return cf_fail("too short to be a vmcore or a cpuflight capture");

	if (!memcmp(start.header.magic, CPUFLIGHT_CAPTURE_MAGIC, sizeof(start.header.magic)))
		return cf_capture_read(capture, &start.header, file);
	if (!memcmp(start.bytes, "cpuflight\n\x1a", 11) ||
	    !memcmp(start.bytes, "cpuflight\r\r", 11))
		return cf_fail("damaged: a capture whose line ends were converted; copy it as binary");
	if (!cf_is_dump(start.bytes))
		return cf_fail("neither a vmcore nor a cpuflight capture (if it is compressed as a whole, unpack it)");

	err = cf_dump_open(&dump, start.bytes, fileno(file)) ?: read_dump(&dump, capture);
	cf_dump_close(&dump);
	return err;
}

static int read_file(struct cf_capture *capture, const char *path, dump_reader *read_dump)
{
	FILE *file = fopen(path, "re");
	int err;

	if (!file)
		return cf_fail("%s: %m", path);
	err = read_stream(capture, file, read_dump);
	fclose(file);
	return err ? cf_fail_in("%s", path) : 0;
}

static int read_debugfs(struct cf_capture *capture, const char *path)
{
	FILE *file;
	int err, first;

	if (access(MODULE_DIR, F_OK))
		return cf_fail("not recording: cpuflight.ko is not loaded");
	if (access(path, R_OK))
		return cf_fail("%s: %m (%s)", path,
			       errno == ENOENT ? "is debugfs mounted?" : "this needs root");

	file = fopen(path, "re");
	if (!file)
		return cf_fail("%s: %m", path);
	first = getc(file);
	ungetc(first, file);
	err = feof(file) ? cf_fail("no incident has been kept") :
	      read_stream(capture, file, read_crashed_kernel);
	fclose(file);
	return err ? cf_fail_in("%s", path) : 0;
}

static bool is_running_boot(const u8 *id)
{
	char text[64] = "", wanted[64], *end = wanted;
	FILE *file = fopen(BOOT_ID, "re");

	if (!file)
		return false;
	if (!fgets(text, sizeof(text), file))
		text[0] = '\0';
	fclose(file);

	for (int i = 0; i < 16; i++)
		end += sprintf(end, i >= 4 && i <= 10 && i % 2 == 0 ? "-%02x" : "%02x", id[i]);
	return cf_starts_with(text, wanted);
}

static bool same_id(const u8 a[16], const u8 b[16])
{
	return !memcmp(a, b, 16);
}

static u64 changes_seen(const struct cf_changes *changes)
{
	return changes->lost + changes->list.count;
}

/*
 * Both logs come from one load of the module, so the longer continues the other.
 * Returns whether it accounts for every difference between the code and the trace.
 */
static bool merge_changes(struct cf_changes *of_trace, struct cf_changes *of_code)
{
	u64 before_code = changes_seen(of_code);
	struct cf_changes earlier = *of_trace;

	if (before_code >= changes_seen(of_trace)) {
		*of_trace = *of_code;
		*of_code = earlier;
		return true;
	}

	/* The code is the older: what changed after it was copied is never right. */
	for (u64 n = max_u64(before_code, of_trace->lost); n < changes_seen(of_trace); n++)
		of_trace->list.at[n - of_trace->lost].time = UINT64_MAX;
	return before_code >= of_trace->lost;
}

#define swap(a, b) do { typeof(a) swapped = (a); (a) = (b); (b) = swapped; } while (0)

static void adopt_code(struct cf_capture *capture, struct cf_capture *donor)
{
	swap(capture->code, donor->code);
	swap(capture->symbols, donor->symbols);
	if (!capture->log.count)
		swap(capture->log, donor->log);

	capture->notes = donor->notes;
	if (!same_id(capture->system.load_id, donor->system.load_id) ||
	    !merge_changes(&capture->changes, &donor->changes))
		capture->notes |= CPUFLIGHT_NOTE_UNTRACKED_CODE;
}

static int read_dumped_incident(struct cf_dump *dump, struct cf_capture *capture)
{
	struct cpuflight_anchor anchor;
	struct cf_capture donor = {};
	int err = find_anchor(dump, &anchor) ?: cf_anchor_read_incident(dump, &anchor, capture) ?:
		  cf_anchor_read_context(dump, &anchor, &donor) ?: cf_dump_read_text(dump, &donor);

	if (!err)
		adopt_code(capture, &donor);
	cf_capture_free(&donor);
	return err;
}

static int read_code_file(const struct cf_capture *capture, const char *path,
			  struct cf_capture *donor)
{
	if (read_file(donor, path, read_crashed_kernel))
		return -1;
	if (!donor->code.ranges.count)
		return cf_fail("%s: it holds no code (cpuflight save adds that)", path);
	if (!same_id(donor->system.boot_id, capture->system.boot_id))
		return cf_fail("%s: its code is from another boot than the trace", path);
	return 0;
}

static int read_running_code(const struct cf_capture *capture, const char *path,
			     struct cf_capture *donor)
{
	if (path && !is_running_boot(capture->system.boot_id))
		return cf_fail("%s: a snapshot holds no code, and this one is from another boot: give --code with a capture or vmcore of that boot",
			       path);

	donor->system = capture->system;
	if (read_file(donor, KCORE, read_running_kernel))
		return cf_fail_in("cannot read the running kernel's code");
	return 0;
}

int cf_source_open(struct cf_capture *capture, const char *path, const char *code_path,
		   bool incident)
{
	struct cf_capture donor = {};
	int err;

	if (path ? read_file(capture, path, incident ? read_dumped_incident : read_crashed_kernel) :
		   read_debugfs(capture, incident ? INCIDENT : SNAPSHOT))
		return -1;

	if (incident && !cf_is_crash(capture->trigger.cause))
		return cf_fail("%s: a capture holds one recording, and this is no incident", path);

	/* An imported trace names no kernel, and may well have no code. */
	if (capture->code.ranges.count && code_path)
		return cf_fail("%s: it has its own code, so leave out --code", path);
	if (capture->code.ranges.count || (!capture->system.release[0] && !code_path))
		return 0;

	err = code_path ? read_code_file(capture, code_path, &donor) :
			  read_running_code(capture, path, &donor);
	if (!err)
		adopt_code(capture, &donor);
	cf_capture_free(&donor);
	return err;
}
