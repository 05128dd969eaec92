// SPDX-License-Identifier: GPL-2.0-or-later
/* copy-vmcore FILE: as cp does with /proc/vmcore, but sooner, by mmap() and with holes. */
#include <err.h>
#include <fcntl.h>
#include <stdbool.h>
#include <stdint.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#define BLOCK	(256 * 1024L)

static bool is_zeros(const uint64_t *words, size_t size)
{
	for (size_t i = 0; i < size / sizeof(*words); i += 4) {
		if (words[i] | words[i + 1] | words[i + 2] | words[i + 3])
			return false;
	}
	return true;
}

int main(int argc, char **argv)
{
	int in = open("/proc/vmcore", O_RDONLY), out;
	struct stat status;
	const char *dump;

	if (argc != 2)
		errx(2, "usage: copy-vmcore FILE");
	if (in < 0 || fstat(in, &status))
		err(1, "/proc/vmcore");
	dump = mmap(NULL, status.st_size, PROT_READ, MAP_PRIVATE, in, 0);
	if (dump == MAP_FAILED)
		err(1, "/proc/vmcore");

	out = creat(argv[1], 0644);
	if (out < 0 || ftruncate(out, status.st_size))
		err(1, "%s", argv[1]);
	for (off_t at = 0; at < status.st_size; at += BLOCK) {
		ssize_t size = status.st_size - at < BLOCK ? status.st_size - at : BLOCK;
		static char copy[BLOCK];

		if (is_zeros((const uint64_t *)(dump + at), size))
			continue;
		/* 9p cannot pin the pages of this mapping. */
		memcpy(copy, dump + at, size);
		if (pwrite(out, copy, size, at) != size)
			err(1, "%s", argv[1]);
	}
	return close(out) ? 1 : 0;
}
