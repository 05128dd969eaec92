// SPDX-License-Identifier: GPL-2.0-or-later
#include <errno.h>
#include <poll.h>
#include <stdarg.h>
#include <stdio.h>
#include <unistd.h>

#include "gdb/fields.h"
#include "gdb/link.h"

#define CTRL_C		3
#define ESCAPE		'}'
#define ESCAPED_BIT	0x20

/* gdb gives up after two seconds. Any notification, known to it or not, restarts that time. */
#define PATIENCE_NS	(NS_PER_SECOND / 2)
#define STILL_BUSY	"%cpuflight:busy#c3"

/* Besides -1 for a failure: the end of the input, and a dollar sign in the middle of a packet */
enum { NO_MORE = -2, BEGINS_AGAIN = -3 };

static int write_locked(struct cf_link *link, const void *bytes, size_t size)
{
	for (size_t done = 0; done < size;) {
		ssize_t part = write(link->out, (const u8 *)bytes + done, size - done);

		if (part < 0 && errno != EINTR)
			return cf_fail("cannot write to gdb: %m");
		done += part > 0 ? part : 0;
	}
	return 0;
}

static int write_all(struct cf_link *link, const void *bytes, size_t size)
{
	int err;

	pthread_mutex_lock(&link->lock);
	err = write_locked(link, bytes, size);
	pthread_mutex_unlock(&link->lock);
	return err;
}

static void *keep_gdb_waiting(void *context)
{
	struct cf_link *link = context;

	pthread_mutex_lock(&link->lock);
	while (!link->is_closing) {
		u64 ns = cf_now_ns() + PATIENCE_NS;
		struct timespec deadline = {
			(long)(ns / NS_PER_SECOND), (long)(ns % NS_PER_SECOND),
		};

		if (!link->is_busy)
			pthread_cond_wait(&link->changed, &link->lock);
		else if (pthread_cond_clockwait(&link->changed, &link->lock, CLOCK_MONOTONIC,
						&deadline) == ETIMEDOUT && link->is_busy)
			write_locked(link, STILL_BUSY, strlen(STILL_BUSY));
	}
	pthread_mutex_unlock(&link->lock);
	return NULL;
}

static void set_flag(struct cf_link *link, bool *flag, bool value)
{
	pthread_mutex_lock(&link->lock);
	*flag = value;
	pthread_cond_signal(&link->changed);
	pthread_mutex_unlock(&link->lock);
}

int cf_link_open(struct cf_link *link, int in, int out)
{
	*link = (struct cf_link) {
		in, out, .has_acks = true, .is_busy = true,
		.lock = PTHREAD_MUTEX_INITIALIZER, .changed = PTHREAD_COND_INITIALIZER,
	};
	errno = pthread_create(&link->thread, NULL, keep_gdb_waiting, link);
	return errno ? cf_fail("cannot make a thread: %m") : 0;
}

void cf_link_close(struct cf_link *link)
{
	set_flag(link, &link->is_closing, true);
	pthread_join(link->thread, NULL);
	free(link->sent.data);
}

static int peek(struct cf_link *link)
{
	while (link->taken == link->filled) {
		ssize_t size = read(link->in, link->input, sizeof(link->input));

		if (!size || (size < 0 && errno == ECONNRESET))
			return NO_MORE;
		if (size < 0 && errno != EINTR)
			return cf_fail("cannot read from gdb: %m");
		link->taken = 0;
		link->filled = size > 0 ? size : 0;
	}
	return link->input[link->taken];
}

static int take(struct cf_link *link)
{
	int byte = peek(link);

	link->taken += byte >= 0;
	return byte;
}

/* After the dollar sign. Returns whether the checksum is right, or else a negative number. */
static int read_frame(struct cf_link *link)
{
	char digits[3] = "";
	u8 sum = 0, stated;
	size_t size = 0;
	int byte;

	link->is_malformed = false;
	while ((byte = take(link)) != '#') {
		if (byte < 0)
			return byte;
		if (byte == '$')
			return BEGINS_AGAIN;
		if (!byte || size == CF_PACKET_SIZE)
			link->is_malformed = true;
		else
			link->packet[size++] = (char)byte;
		sum += byte;
	}
	link->packet[size] = '\0';

	for (int i = 0; i < 2; i++) {
		byte = take(link);
		if (byte < 0)
			return byte;
		digits[i] = (char)byte;
	}
	return cf_take_bytes(digits, &stated, 1) == 1 && stated == sum;
}

int cf_link_receive(struct cf_link *link)
{
	int result;

	set_flag(link, &link->is_busy, false);
	while ((result = take(link)) >= 0) {
		if (result == '-' && link->has_acks &&
		    write_all(link, link->sent.data, link->sent.count))
			return -1;
		if (result != '$')
			continue;

		do
			result = read_frame(link);
		while (result == BEGINS_AGAIN);
		if (result < 0)
			break;
		if (link->has_acks && write_all(link, result ? "+" : "-", 1))
			return -1;
		if (result || !link->has_acks) {
			link->is_malformed |= !result;
			set_flag(link, &link->is_busy, true);
			return 0;
		}
	}
	return result == NO_MORE ? CF_LINK_CLOSED : -1;
}

int cf_link_send(struct cf_link *link, const struct cf_bytes *payload)
{
	struct cf_bytes *frame = &link->sent;
	u8 sum = 0;

	frame->count = 0;
	if (vec_reserve(frame, 2 * payload->count + sizeof("$#00")))
		return -1;
	frame->data[frame->count++] = '$';
	vec_for_each(byte, payload) {
		bool is_special = *byte && strchr("$#}*", *byte);

		if (is_special)
			frame->data[frame->count++] = ESCAPE;
		frame->data[frame->count++] = is_special ? *byte ^ ESCAPED_BIT : *byte;
	}
	for (size_t i = 1; i < frame->count; i++)
		sum += frame->data[i];
	cf_put(frame, "#%02x", sum);
	return write_all(link, frame->data, frame->count);
}

int cf_link_print(struct cf_link *link, const char *format, ...)
{
	struct cf_bytes payload = {};
	va_list args;
	char *text;
	int size;

	va_start(args, format);
	size = vasprintf(&text, format, args);
	va_end(args);
	if (size < 0)
		return cf_no_memory();

	cf_put(&payload, "O");
	cf_put_bytes(&payload, text, size);
	size = cf_check_memory() ?: cf_link_send(link, &payload);
	free(payload.data);
	free(text);
	return size;
}

bool cf_link_is_interrupted(struct cf_link *link)
{
	struct pollfd input = { link->in, POLLIN };

	while (link->taken < link->filled || poll(&input, 1, 0) > 0) {
		int byte = peek(link);

		if (byte != '+' && byte != CTRL_C)
			break;
		if (take(link) == CTRL_C)
			return true;
	}
	return false;
}
