// SPDX-License-Identifier: GPL-2.0-or-later
/* Reads what the kernel logs during a test, and leaves the log as it is for others. */
#include <fcntl.h>

#include "lib.h"

#define OURS	"cpuflight: "

/* Returns a descriptor for the messages from now on. */
int klog_open(void)
{
	int klog = open("/dev/kmsg", O_RDONLY | O_NONBLOCK | O_CLOEXEC);

	if (klog < 0 || lseek(klog, 0, SEEK_END) < 0)
		return -errno;
	return klog;
}

/* The next message, valid until the next call, or NULL if there is none yet */
char *klog_next(int klog)
{
	static char record[8192];
	ssize_t size;

	/* EPIPE reports that messages were overwritten before we came to them. */
	do {
		size = read(klog, record, sizeof(record) - 1);
	} while (size < 0 && errno == EPIPE);
	if (size <= 0)
		return NULL;

	record[size] = '\0';
	record[strcspn(record, "\n")] = '\0';
	return strchr(record, ';') + 1;
}

/* The module's new messages, without its name, parted by newlines */
const char *klog_ours(int klog)
{
	const char *all = "", *message;

	while ((message = klog_next(klog))) {
		/* The kernel speaks of taint under the module's name. */
		if (!strncmp(message, OURS, strlen(OURS)) && !strstr(message, "taint"))
			all = format("%s%s%s", all, *all ? "\n" : "", message + strlen(OURS));
	}
	return all;
}
