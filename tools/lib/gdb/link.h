/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The framing of gdb's remote protocol: packets, their checksums and their acknowledgements. */
#ifndef CF_GDB_LINK_H
#define CF_GDB_LINK_H

#include <pthread.h>

#include "base/base.h"

/* The most that a packet from gdb may hold */
#define CF_PACKET_SIZE	16384

struct cf_link {
	int in, out;
	bool has_acks;
	char packet[CF_PACKET_SIZE + 1];	/* the last one, with a NUL after it */
	bool is_malformed;			/* it was too long, or spoilt, or has a NUL */

	u8 input[4096];
	size_t taken, filled;
	struct cf_bytes sent;			/* the last frame, which gdb may ask for again */

	/* For the thread that tells gdb to go on waiting. The lock also covers each write. */
	pthread_t thread;
	pthread_mutex_t lock;
	pthread_cond_t changed;
	bool is_busy, is_closing;
};

/**
 * cf_link_open() - begin to talk to gdb, which from now on waits for as long as any answer takes
 * @link: the link
 * @in: a descriptor to read from
 * @out: one to write to
 *
 * Return: 0, or -1 if no thread can be made.
 */
int cf_link_open(struct cf_link *link, int in, int out);

void cf_link_close(struct cf_link *link);

/* Waits for link->packet. Returns 0, CF_LINK_CLOSED once gdb has gone, or -1. */
int cf_link_receive(struct cf_link *link);

#define CF_LINK_CLOSED	1

/* It escapes the bytes that need that. Returns 0 or -1. */
int cf_link_send(struct cf_link *link, const struct cf_bytes *payload);

/* Has gdb print some text. It listens while the target runs, and during a monitor command. */
__printf(2, 3) int cf_link_print(struct cf_link *link, const char *format, ...);

/* Whether the user has pressed Ctrl-C since the last packet. It does not wait. */
bool cf_link_is_interrupted(struct cf_link *link);

#endif
