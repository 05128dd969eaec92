// SPDX-License-Identifier: GPL-2.0-or-later
/* Makes a capture of the running kernel in memory, and names it. */
#include <sys/mman.h>
#include <time.h>

#include "collect.h"
#include "export/save.h"

/* A clock that is behind, or repeats, must not have one capture replace another. */
static void name_capture(struct saved_capture *saved, const char *prefix, const char *tag,
			 const char *directory)
{
	struct timespec now;
	char date[32];
	struct tm utc;

	clock_gettime(CLOCK_REALTIME, &now);
	do {
		strftime(date, sizeof(date), "%Y%m%dT%H%M%S", gmtime_r(&now.tv_sec, &utc));
		snprintf(saved->name, sizeof(saved->name), "%s%s.%03dZ%s" NAME_SUFFIX, prefix, date,
			 (int)(now.tv_nsec / 1000000), tag);
		now.tv_sec++;
	} while (directory && is_stored(saved, directory));
}

int make_capture(struct saved_capture *saved, struct arguments arguments,
		 const struct destination *to, const char *tag, u64 serial)
{
	struct cf_capture capture = {};
	struct cf_bulk bulk = {};
	const struct cf_saving saving = { &capture, &bulk, &arguments.cpus, to->without_log };
	FILE *file = fdopen(memfd_create("cpuflight", MFD_CLOEXEC), "w+");
	int err;

	if (!file)
		return cf_fail("no room for a capture: %m");
	name_capture(saved, arguments.incident ? INCIDENT_PREFIX : SNAPSHOT_PREFIX, tag,
		     to->directory);
	/* An incident is of all CPUs, and what is left out of it would be lost. */
	if (arguments.incident) {
		arguments.cpu_list = NULL;
		memset(&arguments.cpus, true, sizeof(arguments.cpus));
	}
	err = read_source(&arguments, &capture, NULL);
	if (!err && serial && capture.trigger.serial != serial)
		err = cf_fail("an incident was dropped meanwhile");
	err = cf_end_job(err ?: cf_save(&saving, file));
	cf_capture_free(&capture);

	saved->size = ftello(file);
	if (err)
		fclose(file);
	else
		saved->file = file;
	return err;
}
