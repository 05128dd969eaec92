/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * BTF, as the kernel's Documentation/bpf/btf.rst has it. Debian 12's libbpf cannot take a module's
 * from memory, and does not check the references between types.
 */
#ifndef CF_TYPES_BTF_H
#define CF_TYPES_BTF_H

#include "types/graph.h"

#define CF_BTF_MAGIC	0xeb9f
#define CF_BTF_VERSION	1

/* Its offsets count from its end. */
struct cf_btf_header {
	u16 magic;
	u8 version, flags;
	u32 size;
	u32 types, types_size;
	u32 strings, strings_size;
};

struct cf_btf_name {
	const char *name;
	u32 node;		/* of a struct, or of a function's prototype */
	bool is_function;
};

struct cf_btf {
	struct cf_graph graph;
	const struct cf_btf *base;	/* the kernel's, which a module's continues */
	bool is_by_clang;
	u8 *bytes;
	struct cf_span strings;
	DECLARE_VEC(records, const u32 *);	/* by number, after those of the base */
	DECLARE_VEC(names, struct cf_btf_name);	/* sorted */
};

/**
 * cf_btf_parse() - check and index BTF
 * @btf: all zeros but for its base and its bytes, which are on the heap. The caller frees it after
 *	a failure too.
 * @size: of those bytes
 *
 * Return: 0, or -1 if it is damaged or memory is lacking.
 */
int cf_btf_parse(struct cf_btf *btf, size_t size);

/* Leaves it all zeros, and so with no names. */
void cf_btf_free(struct cf_btf *btf);

/* How many structs or functions of its own have the name. They begin at *@first. */
size_t cf_btf_find(const struct cf_btf *btf, const char *name, bool is_function,
		   const struct cf_btf_name **first);

/* As cf_member_offset() */
bool cf_btf_member_offset(const struct cf_btf *btf, const char *tag, const char *member,
			  u64 *offset);

/* dumped-btf.c. These leave @btf all zeros if the dump has none, and warn if it is damaged. */
void cf_read_kernel_btf(const struct cf_capture *capture, struct cf_btf *btf);
void cf_read_module_btf(const struct cf_capture *capture, const struct cf_btf *kernel,
			const char *module, struct cf_btf *btf);

#endif
