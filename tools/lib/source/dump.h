/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The memory of a kernel, dumped or running, and what we read out of it. */
#ifndef CF_SOURCE_DUMP_H
#define CF_SOURCE_DUMP_H

#include <cpuflight/anchor.h>

#include "capture/ends.h"
#include "source/memory.h"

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

	/*
	 * For where the dump lacks a table. The kernel's image is in one piece, which lies
	 * @image_offset below its addresses. These two are the parts of it that we are sure of.
	 */
	u64 image_offset;
	struct cf_area image, text;

	/* A table that has been found without the one above it, if its @phys is not 0 */
	struct cf_page orphan;
	unsigned int orphan_level;
};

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

/* Takes trace and code off our hands, a chunk's worth at a time. */
struct cf_drain {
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
	struct cf_kdump *kdump;
	const struct cf_memory *memory;
	const struct cf_drain *drain;	/* or NULL */
	struct cf_spill *spill;		/* for whole rings; NULL if there is a drain */
	struct cf_ends ends;		/* zeros if rings are read whole */

	struct cf_paging paging;
	struct cf_area image;		/* where the kernel itself can be, */
	struct cf_area modules;		/* where a module can, */
	struct cf_area other_code;	/* and where any code can that is made at run time */
};

/* dump.c: @start is the file's first CF_DUMP_MAGIC_SIZE bytes; the file stays the caller's */
#define CF_DUMP_MAGIC_SIZE	16

bool cf_is_dump(const void *start);
int cf_dump_open(struct cf_dump *dump, const void *start, int fd);
int cf_dump_open_memory(struct cf_dump *dump, const struct cf_memory *memory);
void cf_dump_close(struct cf_dump *dump);
const char *cf_dump_info_text(struct cf_dump *dump, const char *key);
int cf_dump_info(struct cf_dump *dump, const char *key, u64 *value);
int cf_dump_read_phys(struct cf_dump *dump, u64 phys, void *to, size_t size);
int cf_dump_read(struct cf_dump *dump, u64 address, void *to, size_t size);
int cf_dump_read_string(struct cf_dump *dump, u64 address, char *to, size_t size);

/* As the above, but a page that a filter has left out reads as zeros. */
int cf_dump_read_sparse_phys(struct cf_dump *dump, u64 phys, void *to, size_t size);
int cf_dump_read_sparse(struct cf_dump *dump, u64 address, void *to, size_t size);

/*
 * Pointers can lead to the same memory without end, so every read, and every byte
 * that is kept, comes out of an allowance. Each part of the job begins with a new one.
 */
#define CF_READ_COST	256

void cf_dump_begin_part(struct cf_dump *dump);
int cf_dump_spend(struct cf_dump *dump, u64 bytes);

/* For the formats */
int cf_read_at(int fd, void *to, size_t size, u64 offset);
bool cf_dump_holds(const struct cf_dump *dump, u64 offset, u64 size);
int cf_dump_load_vmcoreinfo(struct cf_dump *dump, u64 offset, u64 size);

/* dump-elf.c and dump-kdump.c */
int cf_elf_open(struct cf_dump *dump);
int cf_kdump_open(struct cf_dump *dump);
void cf_kdump_close(struct cf_kdump *kdump);

/* flattened.c */
FILE *cf_unflatten(int fd, bool *truncated);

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

/* An entry of this level maps 1 << this many bytes. */
static inline unsigned int cf_level_shift(const struct cf_paging *paging, unsigned int level)
{
	return paging->page_shift + level * (paging->page_shift - 3);
}

static inline unsigned int cf_top_level(const struct cf_paging *paging)
{
	return (paging->address_bits - paging->page_shift - 1) / (paging->page_shift - 3);
}

/* orphans.c: returns whether it has found the anchor's table, and made that paging's orphan */
int cf_find_orphan(struct cf_dump *dump);

/* table.c: @least is the record's size in the first version of the format */
int cf_table_read(struct cf_dump *dump, const struct cpuflight_table *table, u64 index,
		  void *record, size_t size, size_t least);
#define cf_table_read_one(dump, table, index, record) \
	cf_table_read(dump, table, index, record, sizeof(*(record)), sizeof(*(record)))

/* Keeps the @newest records, or those after the last bad one, and fails if there was one. */
int cf_table_read_log(struct cf_dump *dump, const struct cpuflight_log *log, u64 limit, u64 newest,
		      struct cf_vec *vec, size_t size, size_t least, u64 *lost);
#define cf_table_read_vec(dump, log, limit, newest, vec, least, lost) \
	cf_table_read_log(dump, log, limit, newest, (struct cf_vec *)(vec), sizeof(*(vec)->at), \
			  least, lost)
int cf_table_read_bytes(struct cf_dump *dump, const struct cpuflight_log *log, u64 limit,
			struct cf_code *bytes);

/* The set of a recording, and the one that stands in for any of its records that is blank */
struct cf_sets {
	struct cpuflight_set first, second;
	u32 state;			/* of the anchor, or FROZEN if @first is the taken set */
};

/* ring.c: keeps what it can, and fails if that is not everything */
int cf_ring_read(struct cf_dump *dump, const struct cpuflight_table *rings,
		 struct cf_stream *stream);

/* history.c: the log of changes, and the attic */
int cf_history_read(struct cf_dump *dump, const struct cpuflight_anchor *anchor,
		    struct cf_capture *capture);

/* anchor.c */
int cf_anchor_find(struct cf_dump *dump, struct cpuflight_anchor *anchor);
struct cf_sets cf_anchor_sets(const struct cpuflight_anchor *anchor, bool taken);
const struct cpuflight_table *cf_anchor_rings(struct cf_dump *dump, const struct cf_sets *sets,
					      u32 stream);
int cf_anchor_read_context(struct cf_dump *dump, const struct cpuflight_anchor *anchor,
			   struct cf_capture *capture);
void cf_anchor_read_outline(struct cf_dump *dump, const struct cf_sets *sets,
			    struct cf_capture *capture);
int cf_anchor_read_trace(struct cf_dump *dump, const struct cf_sets *sets,
			 struct cf_stream *stream);
void cf_anchor_read_switches(struct cf_dump *dump, const struct cf_sets *sets, struct cf_cpu *cpu,
			     u64 newest);
int cf_anchor_read_capture(struct cf_dump *dump, const struct cpuflight_table *table,
			   struct cf_capture *capture);

#define CF_NO_CODE_WARNING \
	"going on without any code: --code can give it, from a capture or vmcore of the same boot"

/* text.c: code, symbols and the end of the log; capture->system leads to the modules */
int cf_dump_read_text(struct cf_dump *dump, struct cf_capture *capture);

/* kallsyms.c, modules.c, bpf.c and printk.c */
int cf_kallsyms_read(struct cf_dump *dump, struct cf_symbols *symbols, struct cf_area *text,
		     u64 *bpf_list);
int cf_modules_read(struct cf_dump *dump, struct cf_capture *capture);
int cf_bpf_read(struct cf_dump *dump, struct cf_capture *capture, u64 head);
int cf_printk_read(struct cf_dump *dump, struct cf_bytes *log);

#endif
