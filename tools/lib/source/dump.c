// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Reads a kernel's memory. libkdumpfile gives us physical pages and VMCOREINFO;
 * addresses we translate ourselves, which works on every kind of dump.
 */
#include <elf.h>
#include <stdlib.h>
#include <string.h>

#include "source/dump.h"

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

static int check_length(const void *start, int fd)
{
	if (has_magic(start, ELFMAG))
		return cf_elf_check_length(fd);
	if (has_magic(start, KDUMP_MAGIC))
		return cf_kdump_check_length(fd);
	return cf_fail("damaged: the flattened file holds no dump");
}

/* The caller calls cf_dump_close() after a failure too. */
int cf_dump_open(struct cf_dump *dump, const void *start, int fd)
{
	char inner_start[CF_DUMP_MAGIC_SIZE];
	const char *arch;

	*dump = (struct cf_dump) {};
	if (has_magic(start, FLATTENED_MAGIC)) {
		dump->unflattened = cf_unflatten(fd);
		if (!dump->unflattened)
			return -1;
		fd = fileno(dump->unflattened);
		start = inner_start;
		if (cf_read_at(fd, inner_start, sizeof(inner_start), 0))
			return -1;
	}
	if (check_length(start, fd))
		return -1;

	dump->kdump = kdump_new();
	if (!dump->kdump)
		return cf_fail("out of memory");
	if (kdump_open_fd(dump->kdump, fd) != KDUMP_OK ||
	    kdump_get_string_attr(dump->kdump, KDUMP_ATTR_ARCH_NAME, &arch) != KDUMP_OK)
		return cf_fail("cannot read the dump: %s", kdump_get_err(dump->kdump));
	if (!strcmp(arch, KDUMP_ARCH_X86_64))
		return cf_paging_init_x86(dump);
	if (!strcmp(arch, KDUMP_ARCH_AARCH64))
		return cf_paging_init_arm64(dump);
	return cf_fail("not the dump of an x86-64 or arm64 machine");
}

void cf_dump_close(struct cf_dump *dump)
{
	if (dump->kdump)
		kdump_free(dump->kdump);
	if (dump->unflattened)
		fclose(dump->unflattened);
}

/* A value from VMCOREINFO, where only symbols are in hex without saying so. */
int cf_dump_info(struct cf_dump *dump, const char *key, u64 *value)
{
	const char *text;
	char path[128];

	snprintf(path, sizeof(path), "linux.vmcoreinfo.lines.%s", key);
	if (kdump_get_string_attr(dump->kdump, path, &text) != KDUMP_OK)
		return cf_fail("VMCOREINFO has no %s", key);
	*value = strtoull(text, NULL, cf_starts_with(key, "SYMBOL(") ? 16 : 0);
	return 0;
}

static int read_pages(struct cf_dump *dump, u64 address, bool is_virtual, bool sparse, u8 *to,
		      size_t size)
{
	while (size) {
		size_t part = min_u64(size, CF_PAGE_SIZE - address % CF_PAGE_SIZE), got = part;
		kdump_status status;
		u64 phys = address;

		if (is_virtual && cf_paging_translate(dump, address, &phys))
			return -1;
		status = kdump_read(dump->kdump, KDUMP_MACHPHYSADDR, phys, to, &got);
		if (status == KDUMP_ERR_NODATA && sparse)
			memset(to, 0, part);
		else if (status != KDUMP_OK)
			return cf_fail("cannot read physical address 0x%llx: %s", phys,
				       kdump_get_err(dump->kdump));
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
