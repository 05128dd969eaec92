// SPDX-License-Identifier: GPL-2.0-or-later
/* Turns a fuzzer's input into files. */
#include <fcntl.h>
#include <ftw.h>
#include <limits.h>
#include <string.h>
#include <unistd.h>
#include <zstd.h>

#include "capture/chunk.h"
#include "fuzz.h"

#define MARK		"\xfc<->"

/* What a piece's crc field asks for */
#define KEEP_COUNT	BIT(0)
#define COMPRESS	BIT(1)
#define BAD_CRC		BIT(2)
#define BAD_SIZE	BIT(3)
#define AS_IT_IS	BIT(4)

unsigned int successes;

static void __attribute__((constructor)) allow_for_noise(void)
{
	setenv("DIFFERENTIAL_NOISE", "1", true);
}

bool next_piece(struct piece *rest, struct piece *piece)
{
	const u8 *mark;

	if (!rest->data)
		return false;
	mark = memmem(rest->data, rest->size, MARK, strlen(MARK));
	*piece = (struct piece) { rest->data, mark ? (size_t)(mark - rest->data) : rest->size };
	rest->data = mark ? mark + strlen(MARK) : NULL;
	rest->size -= mark ? piece->size + strlen(MARK) : piece->size;
	return true;
}

static void append(struct cf_bytes *file, const void *bytes, size_t size)
{
	require(!vec_append(file, (const u8 *)bytes, size));
}

static void pack_chunk(struct piece piece, bool may_compress, struct cf_bytes *file)
{
	static u8 packed[CPUFLIGHT_CHUNK_MAX];
	struct cpuflight_chunk chunk = { .crc = AS_IT_IS };
	u64 length, padding = 0;
	u32 wishes;

	if (piece.size >= sizeof(chunk))
		memcpy(&chunk, piece.data, sizeof(chunk));
	wishes = chunk.crc;
	if (wishes & AS_IT_IS) {
		append(file, piece.data, piece.size);
		return;
	}

	piece = (struct piece) { piece.data + sizeof(chunk), piece.size - sizeof(chunk) };
	if (!(wishes & KEEP_COUNT) && chunk.record_size) {
		chunk.count = piece.size / chunk.record_size;
		piece.size -= piece.size % chunk.record_size;
	}
	if (!may_compress) {
		chunk.flags = 0;
	} else if (wishes & COMPRESS) {
		chunk.flags = CPUFLIGHT_CHUNK_ZSTD;
		piece.size = ZSTD_compress(packed, sizeof(packed), piece.data, piece.size, 1);
		piece.data = packed;
		require(!ZSTD_isError(piece.size));
	}

	chunk.stored_size = piece.size;
	chunk.crc = cf_chunk_crc(&chunk, piece.data) ^ (wishes & BAD_CRC);
	chunk.stored_size ^= wishes & BAD_SIZE;
	length = CPUFLIGHT_CHUNK_LENGTH(piece.size);
	append(file, &chunk, sizeof(chunk));
	append(file, piece.data, piece.size);
	append(file, &padding, -piece.size % 8);
	append(file, &length, sizeof(length));
}

/* Each piece is a chunk's header and payload. Sizes and checksums are put right, unless not. */
void pack_capture(struct piece input, bool may_compress, struct cf_bytes *file)
{
	const struct cpuflight_capture_header header = {
		CPUFLIGHT_CAPTURE_MAGIC, CPUFLIGHT_CAPTURE_VERSION,
	};
	struct piece piece;

	append(file, &header, sizeof(header));
	while (next_piece(&input, &piece))
		pack_chunk(piece, may_compress, file);
}

int read_capture(struct cf_capture *capture, const struct cf_bytes *file)
{
	FILE *stream = fmemopen(file->data, file->count, "r");
	struct cpuflight_capture_header header;
	int err;

	require(stream && fread(&header, sizeof(header), 1, stream));
	err = cf_capture_read(capture, &header, stream, UINT64_MAX);
	fclose(stream);
	return err;
}

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *place)
{
	return remove(path);
}

static void remove_scratch(void)
{
	nftw(scratch_directory(), remove_entry, 4, FTW_DEPTH | FTW_PHYS);
}

const char *scratch_directory(void)
{
	static char *path;

	if (!path) {
		require(asprintf(&path, "%s/fuzz-XXXXXX", getenv("TMPDIR") ?: "/tmp") > 0);
		require(mkdtemp(path) && !atexit(remove_scratch));
	}
	return path;
}

/* The path lasts until the next call. */
const char *scratch_file(const char *name, const void *bytes, size_t size)
{
	static char path[PATH_MAX];
	int fd;

	snprintf(path, sizeof(path), "%s/%s", scratch_directory(), name);
	fd = open(path, O_WRONLY | O_CREAT | O_CLOEXEC, 0600);
	require(fd >= 0 && write(fd, bytes, size) == (ssize_t)size && !ftruncate(fd, (off_t)size));
	close(fd);
	return path;
}

void choose_all(struct cf_cpu_set *cpus)
{
	memset(cpus, true, sizeof(*cpus));
}
