// SPDX-License-Identifier: GPL-2.0-or-later
/* The server for gdb. The first piece has a packet on each line, and the rest is a capture. */
#include <dirent.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "fuzz.h"
#include "gdb/fields.h"
#include "gdb/server.h"

/* Each may take the server through all of the history. */
#define MAX_PACKETS	32

/* A line that begins with a blank is sent as it is. */
static int open_input(struct piece lines)
{
	struct cf_bytes input = {};
	int fd;

	cf_put(&input, "+");
	for (int i = 0; lines.size && i < MAX_PACKETS; i++) {
		const u8 *end = memchr(lines.data, '\n', lines.size);
		size_t size = end ? (size_t)(end - lines.data) : lines.size;
		bool is_framed = *lines.data != ' ';
		u8 sum = 0;

		for (size_t at = 0; at < size; at++)
			sum += lines.data[at];
		cf_put(&input, "%s", is_framed ? "$" : "");
		require(!vec_append(&input, lines.data, size));
		if (is_framed)
			cf_put(&input, "#%02x", sum);
		lines = (struct piece) { lines.data + size + !!end, lines.size - size - !!end };
	}
	fd = open(scratch_file("packets", input.data, input.count), O_RDONLY | O_CLOEXEC);
	free(input.data);
	return fd;
}

static void remove_directory(const char *path)
{
	DIR *directory = opendir(path);
	const struct dirent *entry;

	require(directory);
	while ((entry = readdir(directory)))
		unlinkat(dirfd(directory), entry->d_name, 0);
	closedir(directory);
	require(!rmdir(path));
}

static void serve(const struct cf_recording *recording, struct piece lines)
{
	int in = open_input(lines), out = open("/dev/null", O_WRONLY | O_CLOEXEC);
	static struct cf_link link;
	char path[PATH_MAX];

	snprintf(path, sizeof(path), "%s/symbols", scratch_directory());
	require(in >= 0 && out >= 0 && !mkdir(path, 0700) && !cf_link_open(&link, in, out));
	successes += !cf_gdb_serve(&link, recording, &(struct cf_gdb_options) { NULL, path });
	cf_link_close(&link);
	remove_directory(path);
	close(in);
	close(out);
}

int LLVMFuzzerTestOneInput(const u8 *data, size_t size)
{
	struct piece rest = { data, size }, lines;
	struct cf_recording recording = {};
	struct cf_capture capture = {};
	static struct cf_cpu_set cpus;
	struct cf_bytes file = {};

	if (!next_piece(&rest, &lines) || !rest.data)
		return 0;
	choose_all(&cpus);
	pack_capture(rest, false, &file);
	if (!read_capture(&capture, &file) &&
	    !cf_recording_open(&recording, &capture, &cpus, CF_DECODER_FAST))
		serve(&recording, lines);
	cf_recording_close(&recording);
	cf_capture_free(&capture);
	free(file.data);
	return 0;
}
