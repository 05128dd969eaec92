/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The memory of a kernel, dumped or running, and what we read out of it. */
#ifndef CF_SOURCE_DUMP_H
#define CF_SOURCE_DUMP_H

#include <libkdumpfile/kdumpfile.h>

#include "capture/capture.h"

/* The smallest that any machine has */
#define CF_PAGE_SIZE	4096ULL

/* From @start to before @end */
struct cf_area {
	u64 start, end;
};

struct cf_page {
	u64 address;
	u64 phys;
	unsigned int rights;
};

#define CF_WRITABLE	1
#define CF_EXECUTABLE	2

enum cf_entry_kind { CF_ENTRY_ABSENT, CF_ENTRY_TABLE, CF_ENTRY_MEMORY };

/* The kernel's page tables. Level 0 is the one that maps pages. */
struct cf_paging {
	u64 root_table;
	unsigned int page_shift;
	unsigned int address_bits;
	u64 phys_mask;
	/* Gives where the entry leads, and takes away the rights that it denies. */
	enum cf_entry_kind (*decode)(const struct cf_paging *paging, u64 entry, unsigned int level,
				     struct cf_page *page);
};

struct cf_dump {
	kdump_ctx_t *kdump;
	FILE *unflattened;

	struct cf_paging paging;
	struct cf_area image;		/* where the kernel itself can be, */
	struct cf_area modules;		/* where a module can, */
	struct cf_area other_code;	/* and where any code can that is made at run time */
};

/* dump.c: @start is the file's first CF_DUMP_MAGIC_SIZE bytes; the file stays the caller's */
#define CF_DUMP_MAGIC_SIZE	16

bool cf_is_dump(const void *start);
int cf_dump_open(struct cf_dump *dump, const void *start, int fd);
void cf_dump_close(struct cf_dump *dump);
int cf_dump_info(struct cf_dump *dump, const char *key, u64 *value);
int cf_dump_read_phys(struct cf_dump *dump, u64 phys, void *to, size_t size);
int cf_dump_read(struct cf_dump *dump, u64 address, void *to, size_t size);
int cf_dump_read_string(struct cf_dump *dump, u64 address, char *to, size_t size);

/* As the above, but a page that the dump leaves out reads as zeros. */
int cf_dump_read_sparse_phys(struct cf_dump *dump, u64 phys, void *to, size_t size);
int cf_dump_read_sparse(struct cf_dump *dump, u64 address, void *to, size_t size);

/* dump-length.c: libkdumpfile reads zeros past the end of a file, so we must look */
int cf_elf_check_length(int fd);
int cf_kdump_check_length(int fd);
int cf_read_at(int fd, void *to, size_t size, u64 offset);

/* flattened.c */
FILE *cf_unflatten(int fd);

/* paging-x86.c and paging-arm64.c */
int cf_paging_init_x86(struct cf_dump *dump);
int cf_paging_init_arm64(struct cf_dump *dump);

/*
 * paging.c: the walk visits each CF_PAGE_SIZE that has the @rights, in order. It
 * ends when @visit returns other than 0, and returns that.
 */
typedef int cf_page_visitor(struct cf_dump *dump, const struct cf_page *page, void *context);

int cf_paging_translate(struct cf_dump *dump, u64 address, u64 *phys);
int cf_paging_walk(struct cf_dump *dump, struct cf_area area, unsigned int rights,
		   cf_page_visitor *visit, void *context);

/* anchor.c */
struct cpuflight_anchor;

int cf_anchor_find(struct cf_dump *dump, struct cpuflight_anchor *anchor);
int cf_anchor_read_context(struct cf_dump *dump, const struct cpuflight_anchor *anchor,
			   struct cf_capture *capture);
int cf_anchor_read_recording(struct cf_dump *dump, const struct cpuflight_anchor *anchor,
			     struct cf_capture *capture);
int cf_anchor_read_incident(struct cf_dump *dump, const struct cpuflight_anchor *anchor,
			    struct cf_capture *capture);

/* text.c: code, symbols and the end of the log; capture->system leads to the modules */
int cf_dump_read_text(struct cf_dump *dump, struct cf_capture *capture);

/* kallsyms.c, modules.c and printk.c */
int cf_kallsyms_read(struct cf_dump *dump, struct cf_symbols *symbols, struct cf_area *text);
int cf_modules_read(struct cf_dump *dump, struct cf_capture *capture);
int cf_printk_read(struct cf_dump *dump, struct cf_bytes *log);

#endif
