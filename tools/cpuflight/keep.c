// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * collect --keep: saves each incident, and leaves it in the kernel for whoever else wants it.
 * Between incidents it holds no file that would keep the module from being unloaded.
 */
#include <fcntl.h>
#include <glob.h>
#include <poll.h>
#include <unistd.h>

#include "collect.h"
#include "view/strings.h"

#define LAST_INCIDENT	PARAMETERS "last_incident"

/* In seconds: while the module is away, and at most between failures */
#define ABSENT_PAUSE	2
#define MAX_PAUSE	3600

static bool is_saved_already(const char *tag)
{
	char pattern[128];
	glob_t found;
	int result;

	snprintf(pattern, sizeof(pattern), INCIDENT_PREFIX "*%s" NAME_SUFFIX, tag);
	result = glob(pattern, GLOB_NOSORT, NULL, &found);
	globfree(&found);
	return !result;
}

/* Its name tells the boot, the cause and the place, so that a reloaded module repeats nothing. */
static int keep_one(struct arguments arguments, const struct destination *to,
		    const struct cpuflight_trigger *trigger)
{
	struct saved_capture saved = {};
	char tag[48], serial[24];
	int err = 0;

	snprintf(tag, sizeof(tag), "-%s-%s-%08zx", to->boot, cf_cause_name(trigger->cause),
		 cf_hash(trigger->place ?: trigger->time, 32));
	if (!is_saved_already(tag)) {
		err = make_capture(&saved, arguments, to, tag, trigger->serial) ?:
		      store_capture(&saved, to);
		if (saved.file)
			fclose(saved.file);
		if (!err && puts(saved.name) >= 0)
			fflush(stdout);
	}
	snprintf(serial, sizeof(serial), "%llu", trigger->serial);
	return err ?: write_parameter("saved", serial);
}

/* One that fails does not hold up the others. */
static int keep_all(struct arguments arguments, struct destination *to)
{
	struct cf_capture list = {};
	const u8 *boot = list.system.boot_id;
	int err = cf_source_list_incidents(&list, NULL, NULL);

	if (err)
		cf_warn("%s", cf_error());
	snprintf(to->boot, sizeof(to->boot), "%02x%02x%02x%02x", boot[0], boot[1], boot[2],
		 boot[3]);
	vec_for_each(trigger, &list.incidents) {
		arguments.incident++;
		if ((trigger->flags & CPUFLIGHT_TRIGGER_SAVED) ||
		    !cf_end_job(keep_one(arguments, to, trigger)))
			continue;
		cf_warn("incident %u is not saved yet: %s", arguments.incident, cf_error());
		err = -1;
	}
	cf_capture_free(&list);
	return cf_end_job(err);
}

/* A file in sysfs must be read before it is polled. Returns -1 if the module is away. */
static int open_last_incident(bool *has_any)
{
	int fd = open(LAST_INCIDENT, O_RDONLY | O_CLOEXEC);
	char digit = '0';

	if (fd >= 0 && read(fd, &digit, 1) != 1) {
		close(fd);
		fd = -1;
	}
	*has_any = digit != '0';
	return fd;
}

static void keep_for_ever(const struct arguments *arguments, struct destination *to)
{
	for (unsigned int pause = 0;;) {
		bool has_any;
		struct pollfd file = { open_last_incident(&has_any), POLLPRI };

		pause = has_any && keep_all(*arguments, to) ? min_u64(2 * pause + 1, MAX_PAUSE) : 0;
		poll(&file, 1, file.fd < 0 ? ABSENT_PAUSE * 1000 : pause ? (int)pause * 1000 : -1);
		if (file.fd >= 0)
			close(file.fd);
	}
}

int keep_incidents(const struct arguments *arguments, struct destination *to, bool once)
{
	if (access(LAST_INCIDENT, R_OK))
		return cf_fail(LAST_INCIDENT ": %m (reload the module)");
	if (chdir(to->directory))
		return cf_fail("%s: %m", to->directory);
	to->directory = ".";
	if (!once)
		keep_for_ever(arguments, to);
	return keep_all(*arguments, to) ? cf_fail("some incidents are not saved") : 0;
}
