// SPDX-License-Identifier: GPL-2.0-or-later
/* Reads a kernel's memory, in whichever form it was dumped. */
#include <elf.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/progress.h"
#include "dump/formats.h"

/* The kernel gives it one page. */
#define MAX_VMCOREINFO		(64 * KIB)

#define KDUMP_MAGIC		"KDUMP   "
#define FLATTENED_MAGIC		"makedumpfile"

static bool has_magic(const void *start, const char *magic)
{
	return !memcmp(start, magic, strlen(magic));
}

bool cf_is_dump(const void *start)
{
	return has_magic(start, ELFMAG) || has_magic(start, KDUMP_MAGIC) ||
	       has_magic(start, FLATTENED_MAGIC);
}

int cf_read_at(int fd, void *to, size_t size, u64 offset)
{
	ssize_t got = offset > INT64_MAX - size ? 0 : pread(fd, to, size, (off_t)offset);

	if (got < 0)
		return cf_fail("%m");
	if ((size_t)got < size)
		return cf_fail("truncated: the dump ends before offset %llu", offset + size);
	return 0;
}

bool cf_dump_holds(const struct cf_dump *dump, u64 offset, u64 size)
{
	return !size || (offset <= dump->size && size <= dump->size - offset);
}

/* A block device has no size to go by. */
static int use_file(struct cf_dump *dump, int fd)
{
	struct stat status;

	if (fstat(fd, &status))
		return cf_fail("%m");
	dump->fd = fd;
	dump->size = S_ISREG(status.st_mode) ? status.st_size : INT64_MAX;
	return 0;
}

static int open_format(struct cf_dump *dump, const void *start)
{
	char inner_start[CF_DUMP_MAGIC_SIZE];

	if (has_magic(start, FLATTENED_MAGIC)) {
		cf_progress_begin("Rearranging", dump->size);
		dump->unflattened = cf_unflatten(dump->fd, &dump->truncated);
		cf_progress_end();
		if (!dump->unflattened || use_file(dump, fileno(dump->unflattened)) ||
		    cf_read_at(dump->fd, inner_start, sizeof(inner_start), 0))
			return -1;
		start = inner_start;
	}

	if (has_magic(start, ELFMAG))
		return cf_elf_open(dump);
	if (has_magic(start, KDUMP_MAGIC))
		return cf_kdump_open(dump);
	return cf_fail("%s: the flattened file holds no dump",
		       dump->truncated ? "truncated" : "damaged");
}

static int find_paging(struct cf_dump *dump)
{
	u64 value;

	if (!cf_dump_info(dump, "SYMBOL(init_top_pgt)", &value))
		return cf_paging_init_x86(dump);
	if (!cf_dump_info(dump, "NUMBER(kimage_voffset)", &value))
		return cf_paging_init_arm64(dump);
	return cf_fail("its VMCOREINFO is not that of an x86-64 or arm64 kernel");
}

int cf_dump_open(struct cf_dump *dump, const void *start, int fd)
{
	*dump = (struct cf_dump) {};
	if (use_file(dump, fd))
		return -1;
	dump->input_size = dump->size;
	cf_dump_begin_part(dump);
	if (open_format(dump, start))
		return -1;

	if (!dump->vmcoreinfo && dump->truncated)
		return cf_fail("truncated: the dump ends before its VMCOREINFO");
	if (!dump->vmcoreinfo)
		return cf_fail("not a Linux kernel's dump, or one without VMCOREINFO (for QEMU to include that, start it with -device vmcoreinfo, and load qemu_fw_cfg in the guest)");
	if (dump->truncated)
		cf_warn("truncated: the dump lacks its end; going on with what it has");
	return find_paging(dump);
}

static int read_foreign(struct cf_dump *dump, u64 phys, void *to, size_t size)
{
	return dump->memory->read(phys, to, size) ? 0 : CF_LEFT_OUT;
}

int cf_dump_open_memory(struct cf_dump *dump, const struct cf_memory *memory)
{
	*dump = (struct cf_dump) {
		.input_size = memory->size, .memory = memory, .read = read_foreign,
	};
	if (!memory->vmcoreinfo)
		return cf_fail("the kernel's VMCOREINFO cannot be read from this dump");
	if (asprintf(&dump->vmcoreinfo, "\n%s", memory->vmcoreinfo) < 0)
		return cf_no_memory();
	cf_dump_begin_part(dump);
	return find_paging(dump);
}

void cf_dump_close(struct cf_dump *dump)
{
	cf_kdump_close(dump->kdump);
	if (dump->unflattened)
		fclose(dump->unflattened);
	free(dump->extents.data);
	free(dump->vmcoreinfo);
}

/* It gets a line end in front, so that every key has one. */
int cf_dump_load_vmcoreinfo(struct cf_dump *dump, u64 offset, u64 size)
{
	if (size > MAX_VMCOREINFO)
		return cf_fail("damaged: VMCOREINFO is past the limit of %llu KiB",
			       MAX_VMCOREINFO / KIB);
	dump->vmcoreinfo = cf_alloc(1, size + 2);
	if (!dump->vmcoreinfo)
		return -1;
	dump->vmcoreinfo[0] = '\n';
	return cf_read_at(dump->fd, dump->vmcoreinfo + 1, size, offset);
}

const char *cf_dump_info_text(struct cf_dump *dump, const char *key)
{
	char start[128];
	int length = snprintf(start, sizeof(start), "\n%s=", key);
	const char *line = strstr(dump->vmcoreinfo, start);

	return line ? line + length : NULL;
}

/* Only symbols are in hex without saying so. */
int cf_dump_info(struct cf_dump *dump, const char *key, u64 *value)
{
	const char *text = cf_dump_info_text(dump, key);

	if (!text)
		return cf_fail("VMCOREINFO has no %s", key);
	*value = strtoull(text, NULL, cf_starts_with(key, "SYMBOL(") ? 16 : 0);
	return 0;
}

/* The running kernel's memory changes, so the cache lasts no longer than a part. */
void cf_dump_begin_part(struct cf_dump *dump)
{
	dump->allowance = cf_allowance(dump->input_size);
	for (size_t i = 0; i < ARRAY_SIZE(dump->cache); i++)
		dump->cache[i].valid = false;
}

int cf_dump_spend(struct cf_dump *dump, u64 bytes)
{
	bool affordable = bytes <= dump->allowance;

	dump->allowance -= min_u64(bytes, dump->allowance);
	if (!affordable)
		return cf_fail("damaged: it is past the limit of %llu MiB for a dump of this size",
			       cf_allowance(dump->input_size) / MIB);
	return 0;
}

/* In a truncated dump, the very list of the pages that were written may be cut short. */
static int read_in_page(struct cf_dump *dump, u64 phys, void *to, size_t size)
{
	int result;

	if (cf_dump_spend(dump, CF_READ_COST))
		return -1;
	result = dump->read(dump, phys, to, size);
	if (result == CF_LEFT_OUT)
		cf_error_set("the dump lacks physical address 0x%llx", phys);
	else if (result)
		cf_error_prefix("cannot read physical address 0x%llx", phys);
	return result && dump->truncated ? -1 : result;
}

static int read_in_virtual_page(struct cf_dump *dump, u64 address, void *to, size_t size)
{
	size_t slot = address / CF_PAGE_SIZE % ARRAY_SIZE(dump->cache);
	struct cf_cached_page *page = &dump->cache[slot];
	u64 start = address & -CF_PAGE_SIZE, phys;

	if (!page->valid || page->address != start) {
		int result = cf_paging_translate(dump, start, &phys) ?:
			     read_in_page(dump, phys, page->bytes, CF_PAGE_SIZE);

		page->address = start;
		page->valid = !result;
		if (result)
			return result;
	}
	memcpy(to, page->bytes + (address - start), size);
	return cf_dump_spend(dump, size);
}

static int read_pages(struct cf_dump *dump, u64 address, bool is_virtual, bool sparse, u8 *to,
		      size_t size)
{
	while (size) {
		size_t part = min_u64(size, CF_PAGE_SIZE - address % CF_PAGE_SIZE);
		int result = is_virtual ? read_in_virtual_page(dump, address, to, part) :
					  read_in_page(dump, address, to, part);

		if (result == CF_LEFT_OUT && sparse)
			memset(to, 0, part);
		else if (result)
			return -1;
		address += part;
		to += part;
		size -= part;
	}
	return 0;
}

int cf_dump_read_phys(struct cf_dump *dump, u64 phys, void *to, size_t size)
{
	return read_pages(dump, phys, false, false, to, size);
}

int cf_dump_read(struct cf_dump *dump, u64 address, void *to, size_t size)
{
	return read_pages(dump, address, true, false, to, size);
}

int cf_dump_read_sparse_phys(struct cf_dump *dump, u64 phys, void *to, size_t size)
{
	return read_pages(dump, phys, false, true, to, size);
}

int cf_dump_read_sparse(struct cf_dump *dump, u64 address, void *to, size_t size)
{
	return read_pages(dump, address, true, true, to, size);
}

/* A longer string is cut to fit. The page after a string's end need not exist. */
int cf_dump_read_string(struct cf_dump *dump, u64 address, char *to, size_t size)
{
	size_t first = min_u64(size - 1, CF_PAGE_SIZE - address % CF_PAGE_SIZE);

	to[size - 1] = '\0';
	if (cf_dump_read(dump, address, to, first))
		return -1;
	if (memchr(to, '\0', first))
		return 0;
	return cf_dump_read(dump, address + first, to + first, size - 1 - first);
}
