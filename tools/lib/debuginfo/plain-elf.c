// SPDX-License-Identifier: GPL-2.0-or-later
#include <elf.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zstd.h>

#include "base/scratch.h"
#include "base/unpack.h"
#include "capture/capture.h"
#include "debuginfo/plain-elf.h"

#define COMPRESS_ZSTD	2	/* ELFCOMPRESS_ZSTD */

/* It is written only once it is a scratch copy. */
struct image {
	FILE *file;
	bool is_copy;
	u64 size;
	Elf64_Ehdr header;
};

static bool read_at(const struct image *image, void *to, size_t size, u64 offset)
{
	return offset <= INT64_MAX &&
	       pread(fileno(image->file), to, size, (off_t)offset) == (ssize_t)size;
}

static int replace_with_copy(struct image *image, FILE *copy)
{
	if (!copy)
		return -1;
	fclose(image->file);
	image->file = copy;
	image->is_copy = true;
	return 0;
}

static int unpack_file(struct image *image)
{
	char damage[CF_ERROR_SIZE];
	FILE *content = cf_unpack("", 0, image->file, damage), *copy = NULL;
	char magic[SELFMAG];

	if (!content)
		return -1;
	if (fread(magic, SELFMAG, 1, content) && !memcmp(magic, ELFMAG, SELFMAG))
		copy = cf_copy_to_scratch(magic, SELFMAG, content);
	else
		cf_error_set("not an ELF file");
	fclose(content);
	return replace_with_copy(image, copy) ?: *damage ? cf_fail("damaged: %s", damage) : 0;
}

/* Its content goes to the end of the file. */
static int unpack_section(struct image *image, Elf64_Shdr *section, const Elf64_Chdr *packing)
{
	u64 start = image->size + -image->size % 64, end = start + packing->ch_size;
	int fd = fileno(image->file), err;
	size_t size;
	u8 *map;

	if (section->sh_size < sizeof(*packing) || section->sh_size > image->size ||
	    section->sh_offset > image->size - section->sh_size ||
	    packing->ch_size > cf_allowance(section->sh_size))
		return cf_fail("damaged: a compressed section's size makes no sense");
	err = posix_fallocate(fd, 0, (off_t)end);
	if (err)
		return cf_fail("cannot unpack it in %s: %s (set TMPDIR)", cf_scratch_directory(),
			       strerror(err));
	map = mmap(NULL, end, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
	if (map == MAP_FAILED)
		return cf_fail("%m");
	size = ZSTD_decompress(map + start, packing->ch_size,
			       map + section->sh_offset + sizeof(*packing),
			       section->sh_size - sizeof(*packing));
	munmap(map, end);
	if (size != packing->ch_size)
		return cf_fail("a section cannot be unpacked: %s", ZSTD_getErrorName(size));

	section->sh_flags &= ~SHF_COMPRESSED;
	section->sh_offset = start;
	section->sh_size = size;
	section->sh_addralign = packing->ch_addralign;
	image->size = end;
	return 0;
}

static int unpack_sections(struct image *image)
{
	struct stat status;
	Elf64_Shdr section;
	Elf64_Chdr packing;

	if (fstat(fileno(image->file), &status))
		return cf_fail("%m");
	image->size = status.st_size;

	for (u64 i = 0; i < image->header.e_shnum; i++) {
		u64 offset = image->header.e_shoff + i * sizeof(section);

		if (!read_at(image, &section, sizeof(section), offset) ||
		    !(section.sh_flags & SHF_COMPRESSED) ||
		    !read_at(image, &packing, sizeof(packing), section.sh_offset) ||
		    packing.ch_type != COMPRESS_ZSTD)
			continue;
		if ((!image->is_copy &&
		     replace_with_copy(image, cf_copy_to_scratch("", 0, image->file))) ||
		    unpack_section(image, &section, &packing))
			return -1;
		if (pwrite(fileno(image->file), &section, sizeof(section), (off_t)offset) < 0)
			return cf_fail("%m");
	}
	return 0;
}

static bool read_header(struct image *image)
{
	return read_at(image, &image->header, sizeof(image->header), 0) &&
	       !memcmp(image->header.e_ident, ELFMAG, SELFMAG);
}

int cf_open_plain_elf(const char *path)
{
	struct image image = { fopen(path, "re") };
	int fd = -1;

	if (!image.file)
		return cf_fail("%m");
	if ((read_header(&image) || !unpack_file(&image)) &&
	    (!read_header(&image) || !unpack_sections(&image))) {
		fd = fcntl(fileno(image.file), F_DUPFD_CLOEXEC, 0);
		if (fd < 0)
			cf_error_set("%m");
	}
	fclose(image.file);
	return fd;
}
