// SPDX-License-Identifier: GPL-2.0-or-later
#include <errno.h>
#include <string.h>

#include "base/base.h"
#include "base/errnos.h"

/* What the C library does not name: second names, and numbers that are meant for the kernel only */
static const struct {
	int number;
	const char *name;
} others[] = {
	{ EWOULDBLOCK, "EWOULDBLOCK" }, { EDEADLOCK, "EDEADLOCK" }, { ENOTSUP, "ENOTSUP" },
	{ 512, "ERESTARTSYS" }, { 513, "ERESTARTNOINTR" }, { 514, "ERESTARTNOHAND" },
	{ 515, "ENOIOCTLCMD" }, { 516, "ERESTART_RESTARTBLOCK" }, { 517, "EPROBE_DEFER" },
	{ 518, "EOPENSTALE" }, { 519, "ENOPARAM" }, { 524, "ENOTSUPP" }, { 529, "EIOCBQUEUED" },
};

const char *cf_errno_name(int number)
{
	const char *name = number ? strerrorname_np(number) : NULL;

	for (size_t i = 0; !name && i < ARRAY_SIZE(others); i++) {
		if (others[i].number == number)
			name = others[i].name;
	}
	return name;
}

int cf_errno_named(const char *name)
{
	for (size_t i = 0; i < ARRAY_SIZE(others); i++) {
		if (!strcasecmp(name, others[i].name))
			return others[i].number;
	}
	for (int number = 1; number <= CF_MAX_ERRNO; number++) {
		const char *known = strerrorname_np(number);

		if (known && !strcasecmp(name, known))
			return number;
	}
	return 0;
}
