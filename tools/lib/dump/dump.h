/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The memory of a kernel, dumped or running, and what we read out of it. */
#ifndef CF_DUMP_DUMP_H
#define CF_DUMP_DUMP_H

#include "capture/tail-only.h"
#include "dump/memory.h"
#include "dump/paging.h"

/* Whole pages of RAM that lie together in an ELF file */
struct cf_extent {
	u64 start, end;
	u64 offset;
};

struct cf_cached_page {
	u64 address;
	bool valid;
	u8 bytes[CF_PAGE_SIZE];
};

/* Besides 0 and -1: the dump's maker chose not to write the page. */
#define CF_LEFT_OUT	1
#define CF_NO_PAGE	UINT64_MAX

/* They are given trace and code as it is read, a chunk's worth at a time, so that none is kept. */
struct cf_stream_callbacks {
	void *context;
	void (*trace)(void *context, const struct cf_stream *piece);
	void (*code)(void *context, const struct cf_code *piece);
};

struct cf_dump {
	int fd;
	u64 size;			/* of that file, */
	u64 input_size;			/* and of the one that we were given */
	FILE *unflattened;
	bool truncated;
	char *vmcoreinfo;
	u64 allowance;			/* what is left of it */
	struct cf_cached_page cache[8];

	/* Reads from one page of RAM. */
	int (*read)(struct cf_dump *dump, u64 phys, void *to, size_t size);
	/* The first page from @phys on that the file lists, or CF_NO_PAGE */
	u64 (*next)(const struct cf_dump *dump, u64 phys);
	DECLARE_VEC(extents, struct cf_extent);
	struct cf_extent image_extent;	/* of an ELF dump, which has the kernel's image twice */
	struct cf_kdump *kdump;
	const struct cf_memory *memory;
	const struct cf_stream_callbacks *callbacks;	/* or NULL */
	struct cf_spill *spill;		/* for whole rings; NULL if there are callbacks */
	struct cf_tail_limits tail_limits;	/* zeros if rings are read whole */

	struct cf_paging paging;
	struct cf_area image;		/* where the kernel itself can be, */
	struct cf_area modules;		/* where a module can, */
	struct cf_area other_code;	/* and where any code can that is made at run time */
};

#define CF_DUMP_MAGIC_SIZE	16

/**
 * cf_is_dump() - recognise a dump
 * @start: the file's first CF_DUMP_MAGIC_SIZE bytes
 *
 * Return: whether it is ELF, kdump-compressed or flattened.
 */
bool cf_is_dump(const void *start);

/**
 * cf_dump_open() - open a dump's file
 * @dump: the caller closes it after a failure too
 * @start: as for cf_is_dump()
 * @fd: which stays the caller's
 *
 * Return: 0, or -1 if it is too damaged, or is no dump of an x86-64 or arm64 kernel.
 */
int cf_dump_open(struct cf_dump *dump, const void *start, int fd);

/**
 * cf_dump_open_memory() - open a dump that another program reads for us
 * @dump: the caller closes it after a failure too
 * @memory: that program's reader
 *
 * Return: 0, or -1 if its VMCOREINFO is missing or makes no sense.
 */
int cf_dump_open_memory(struct cf_dump *dump, const struct cf_memory *memory);

/**
 * cf_dump_close() - free what opening has allocated
 * @dump: the dump
 */
void cf_dump_close(struct cf_dump *dump);

/**
 * cf_dump_info_text() - look a key up in VMCOREINFO
 * @dump: the dump
 * @key: such as "BUILD-ID"
 *
 * Return: its value and all that follows, or NULL.
 */
const char *cf_dump_info_text(struct cf_dump *dump, const char *key);

/**
 * cf_dump_info() - read a number from VMCOREINFO
 * @dump: the dump
 * @key: such as "SYMBOL(_stext)"
 * @value: gets it
 *
 * Return: 0, or -1 if the key is not there.
 */
int cf_dump_info(struct cf_dump *dump, const char *key, u64 *value);

/**
 * cf_dump_read_phys() - read physical memory
 * @dump: the dump
 * @phys: a physical address
 * @to: the buffer
 * @size: in bytes
 *
 * Return: 0, or -1 if the dump lacks any of it or the allowance is spent.
 */
int cf_dump_read_phys(struct cf_dump *dump, u64 phys, void *to, size_t size);

/**
 * cf_dump_read() - read the kernel's virtual memory
 * @dump: the dump
 * @address: a virtual address
 * @to: the buffer
 * @size: in bytes
 *
 * Return: as cf_dump_read_phys(). It also fails where nothing is mapped.
 */
int cf_dump_read(struct cf_dump *dump, u64 address, void *to, size_t size);

/**
 * cf_dump_read_string() - read a string, cut to fit
 * @dump: the dump
 * @address: a virtual address
 * @to: the buffer
 * @size: of the buffer
 *
 * Return: as cf_dump_read().
 */
int cf_dump_read_string(struct cf_dump *dump, u64 address, char *to, size_t size);

/**
 * cf_dump_read_sparse_phys() - read physical memory, with zeros for pages that a filter left out
 * @dump: the dump
 * @phys: a physical address
 * @to: the buffer
 * @size: in bytes
 *
 * Return: 0, or -1 if the dump is damaged there or the allowance is spent.
 */
int cf_dump_read_sparse_phys(struct cf_dump *dump, u64 phys, void *to, size_t size);

/**
 * cf_dump_read_sparse() - read virtual memory, with zeros for pages that a filter left out
 * @dump: the dump
 * @address: a virtual address
 * @to: the buffer
 * @size: in bytes
 *
 * Return: as cf_dump_read_sparse_phys(). It also fails where nothing is mapped.
 */
int cf_dump_read_sparse(struct cf_dump *dump, u64 address, void *to, size_t size);

/*
 * Pointers can lead to the same memory without end, so every read, and every byte
 * that is kept, comes out of an allowance. Each part of the job begins with a new one.
 */
#define CF_READ_COST	256

/**
 * cf_dump_begin_part() - renew the allowance, and empty the cache of pages
 * @dump: the dump
 */
void cf_dump_begin_part(struct cf_dump *dump);

/**
 * cf_dump_spend() - take work or memory out of the allowance
 * @dump: the dump
 * @bytes: how much
 *
 * Return: 0, or -1 if that much was not left.
 */
int cf_dump_spend(struct cf_dump *dump, u64 bytes);

#endif
