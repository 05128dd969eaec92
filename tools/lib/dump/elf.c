// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * An ELF dump. libkdumpfile 0.5.1 believes every header, and makes up zeros for
 * what lies past the end of the file. To know what is there is to know where it is.
 */
#include <elf.h>
#include <stdlib.h>
#include <string.h>

#include "dump/formats.h"

#define MAX_SEGMENTS	(4 * MIB)

/* makedumpfile sets this in e_flags if it runs out of space. */
#define INCOMPLETE	0x1

static int read_elf(struct cf_dump *dump, u64 phys, void *to, size_t size)
{
	size_t rank = vec_rank(&dump->extents, start, phys);
	const struct cf_extent *extent = rank ? &dump->extents.data[rank - 1] : NULL;
	const struct cf_extent *image = &dump->image_extent;

	if (!extent || phys >= extent->end)
		return CF_LEFT_OUT;
	if (cf_read_at(dump->fd, to, size, extent->offset + (phys - extent->start)))
		return -1;

	/*
	 * /proc/kcore gives zeros for what is not mapped. Recent arm64 kernels map their data only
	 * in the image, and the pages that they free after boot only in the linear map.
	 */
	if (phys - image->start >= image->end - image->start || !cf_is_zeros(to, size))
		return 0;
	return cf_read_at(dump->fd, to, size, image->offset + (phys - image->start));
}

static u64 next_in_elf(const struct cf_dump *dump, u64 phys)
{
	size_t rank = vec_rank(&dump->extents, start, phys);

	if (rank && phys < dump->extents.data[rank - 1].end)
		return phys;
	return rank < dump->extents.count ? dump->extents.data[rank].start : CF_NO_PAGE;
}

/* Takes the whole pages that the file holds. /proc/kcore also has segments that are not RAM. */
static int add_extent(struct cf_dump *dump, const Elf64_Phdr *segment)
{
	u64 skip = -segment->p_paddr % CF_PAGE_SIZE;
	const struct cf_extent extent = {
		.start = segment->p_paddr + skip,
		.end = (segment->p_paddr + segment->p_filesz) & -CF_PAGE_SIZE,
		.offset = segment->p_offset + skip,
	};

	if (extent.start < segment->p_paddr || extent.start >= extent.end)
		return 0;
	return vec_append(&dump->extents, &extent, 1);
}

static int compare_extents(const void *a, const void *b)
{
	const struct cf_extent *first = a, *second = b;

	return compare_u64(first->start, second->start) ?: compare_u64(second->end, first->end);
}

/* The kernel's image is there twice. */
static void sort_extents(struct cf_dump *dump)
{
	size_t count = 0;
	u64 end = 0;

	vec_sort(&dump->extents, compare_extents);
	vec_for_each(extent, &dump->extents) {
		if (extent->end <= end) {
			dump->image_extent = *extent;
			continue;
		}
		end = extent->end;
		dump->extents.data[count++] = *extent;
	}
	dump->extents.count = count;
}

static u64 note_padded_size(u32 size)
{
	return (size + 3ULL) & -4ULL;
}

static int find_vmcoreinfo(struct cf_dump *dump, const Elf64_Phdr *segment)
{
	struct {
		Elf64_Nhdr header;
		char name[sizeof("VMCOREINFO")];
	} note;
	u64 at = segment->p_offset, end = at + segment->p_filesz;

	for (; !dump->vmcoreinfo && at + sizeof(note) <= end;
	     at += note_padded_size(note.header.n_descsz)) {
		if (cf_dump_spend(dump, CF_READ_COST) ||
		    cf_read_at(dump->fd, &note, sizeof(note), at))
			return -1;
		at += sizeof(note.header) + note_padded_size(note.header.n_namesz);
		if (!memcmp(note.name, "VMCOREINFO", sizeof(note.name)) &&
		    cf_dump_load_vmcoreinfo(dump, at, note.header.n_descsz))
			return -1;
	}
	return 0;
}

static int count_segments(struct cf_dump *dump, const Elf64_Ehdr *header, u64 *count)
{
	Elf64_Shdr section = { .sh_info = header->e_phnum };

	if (header->e_phnum == PN_XNUM &&
	    cf_read_at(dump->fd, &section, sizeof(section), header->e_shoff))
		return -1;
	*count = section.sh_info;
	if (*count > MAX_SEGMENTS)
		return cf_fail("the dump is past the limit of %llu segments", MAX_SEGMENTS);
	return 0;
}

int cf_elf_open(struct cf_dump *dump)
{
	Elf64_Phdr segment;
	Elf64_Ehdr header;
	u64 count;

	if (cf_read_at(dump->fd, &header, sizeof(header), 0))
		return -1;
	if (header.e_type != ET_CORE || header.e_ident[EI_CLASS] != ELFCLASS64)
		return cf_fail("an ELF file, but not the dump of a 64-bit kernel");
	if (count_segments(dump, &header, &count))
		return -1;

	dump->read = read_elf;
	dump->next = next_in_elf;
	dump->truncated |= (header.e_flags & INCOMPLETE) || header.e_shoff >= dump->size;
	for (u64 at = header.e_phoff; count--; at += sizeof(segment)) {
		if (cf_dump_spend(dump, CF_READ_COST) ||
		    cf_read_at(dump->fd, &segment, sizeof(segment), at))
			return -1;
		if (!cf_dump_holds(dump, segment.p_offset, segment.p_filesz)) {
			dump->truncated = true;
			segment.p_filesz = dump->size - min_u64(segment.p_offset, dump->size);
		}
		if ((segment.p_type == PT_LOAD && add_extent(dump, &segment)) ||
		    (segment.p_type == PT_NOTE && segment.p_filesz &&
		     find_vmcoreinfo(dump, &segment)))
			return -1;
	}
	sort_extents(dump);
	return 0;
}
