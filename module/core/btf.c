// SPDX-License-Identifier: GPL-2.0-only
/*
 * What a function returns, according to the kernel's BTF. Nothing that is exported leads to the
 * kernel's own copy of that, so it is read from sysfs.
 */
#include <linux/fs.h>
#include <linux/vmalloc.h>

#include <uapi/linux/btf.h>

#include "core/core.h"

#define BTF_DIRECTORY	"/sys/kernel/btf/"

/* A module's types and strings are numbered on from the kernel's. */
struct type_file {
	void *data;
	const void *types, *types_end;
	const char *strings;
	u32 strings_size;
};

enum { OF_KERNEL, OF_MODULE, NR_FILES };

static bool file_has_type(const struct type_file *file, const struct btf_type *type)
{
	return type && (const void *)(type + 1) <= file->types_end;
}

/* NULL after a kind that is newer than this code */
static const struct btf_type *type_after(const struct btf_type *type)
{
	static const struct {
		u8 once, each;
	} extras[] = {
		[BTF_KIND_INT]		= { .once = sizeof(u32) },
		[BTF_KIND_ARRAY]	= { .once = sizeof(struct btf_array) },
		[BTF_KIND_STRUCT]	= { .each = sizeof(struct btf_member) },
		[BTF_KIND_UNION]	= { .each = sizeof(struct btf_member) },
		[BTF_KIND_ENUM]		= { .each = sizeof(struct btf_enum) },
		[BTF_KIND_FUNC_PROTO]	= { .each = sizeof(struct btf_param) },
		[BTF_KIND_VAR]		= { .once = sizeof(struct btf_var) },
		[BTF_KIND_DATASEC]	= { .each = sizeof(struct btf_var_secinfo) },
		[BTF_KIND_DECL_TAG]	= { .once = sizeof(struct btf_decl_tag) },
		[BTF_KIND_ENUM64]	= { .each = sizeof(struct btf_enum64) },
	};
	unsigned int kind = BTF_INFO_KIND(type->info);

	if (kind >= ARRAY_SIZE(extras))
		return NULL;
	return (const void *)(type + 1) + extras[kind].once +
	       extras[kind].each * BTF_INFO_VLEN(type->info);
}

static const struct btf_type *type_by_id(const struct type_file *files, u32 id)
{
	const struct type_file *file;
	const struct btf_type *type;

	for (file = files; id && file < files + NR_FILES; file++) {
		for (type = file->types; file_has_type(file, type); type = type_after(type)) {
			if (!--id)
				return type;
		}
	}
	return NULL;
}

static const char *type_name(const struct type_file *files, const struct btf_type *type)
{
	const struct type_file *file;
	u32 offset = type->name_off;

	for (file = files; file < files + NR_FILES; file++) {
		if (offset < file->strings_size)
			return file->strings + offset;
		offset -= file->strings_size;
	}
	return "";
}

static enum cf_result type_result(const struct type_file *files, const struct btf_type *type)
{
	while ((type = type_by_id(files, type->type))) {
		switch (BTF_INFO_KIND(type->info)) {
		case BTF_KIND_FUNC_PROTO:
		case BTF_KIND_TYPEDEF:
		case BTF_KIND_CONST:
		case BTF_KIND_VOLATILE:
		case BTF_KIND_RESTRICT:
			continue;
		case BTF_KIND_PTR:
			return CF_RESULT_LONG;
		case BTF_KIND_INT:
			if (!(BTF_INT_ENCODING(*(const u32 *)(type + 1)) & BTF_INT_SIGNED))
				return CF_RESULT_OTHER;
			return type->size == sizeof(long) ? CF_RESULT_LONG :
			       type->size == sizeof(int) ? CF_RESULT_INT : CF_RESULT_OTHER;
		default:
			return CF_RESULT_OTHER;
		}
	}
	return CF_RESULT_OTHER;
}

/* Static functions may share a name, and then all must agree. */
static enum cf_result file_result(const struct type_file *files, const struct type_file *file,
				  const char *function)
{
	enum cf_result result = CF_RESULT_UNKNOWN, own;
	const struct btf_type *type;

	for (type = file->types; file_has_type(file, type); type = type_after(type)) {
		if (BTF_INFO_KIND(type->info) != BTF_KIND_FUNC ||
		    strcmp(type_name(files, type), function))
			continue;
		own = type_result(files, type);
		if (result && own != result)
			return CF_RESULT_UNKNOWN;
		result = own;
	}
	return result;
}

/* Returns the size. kernel_read_file() is for a few kinds of file, and IPE warns of any other. */
static size_t file_load(void **data, const char *name)
{
	char path[sizeof(BTF_DIRECTORY) + MODULE_NAME_LEN];
	loff_t size, done = 0;
	struct file *file;

	snprintf(path, sizeof(path), BTF_DIRECTORY "%s", name);
	file = filp_open(path, O_RDONLY, 0);
	if (IS_ERR(file))
		return 0;
	size = i_size_read(file_inode(file));
	*data = size ? __vmalloc(size, CF_GFP) : NULL;
	while (*data && done < size && kernel_read(file, *data + done, size - done, &done) > 0)
		cond_resched();
	filp_close(file, NULL);
	return done;
}

static bool file_read(struct type_file *file, const char *name)
{
	size_t size = file_load(&file->data, name);
	const struct btf_header *header = file->data;

	if (size < sizeof(*header) || header->magic != BTF_MAGIC ||
	    (u64)header->hdr_len + header->type_off + header->type_len > size ||
	    (u64)header->hdr_len + header->str_off + header->str_len > size)
		return false;

	file->types = file->data + header->hdr_len + header->type_off;
	file->types_end = file->types + header->type_len;
	file->strings = file->data + header->hdr_len + header->str_off;
	file->strings_size = header->str_len;
	return true;
}

/**
 * cf_function_result() - find out how a function would return an error
 * @module: that has the function, or "" for the kernel itself
 * @function: its name
 *
 * Context: Process context.
 * Return: The kind of its result. That is unknown if the function has no BTF.
 */
enum cf_result cf_function_result(const char *module, const char *function)
{
	enum cf_result result = CF_RESULT_UNKNOWN;
	struct type_file files[NR_FILES] = {};

	if ((!*module || file_read(&files[OF_MODULE], module)) &&
	    file_read(&files[OF_KERNEL], "vmlinux"))
		result = file_result(files, &files[*module ? OF_MODULE : OF_KERNEL], function);
	vfree(files[OF_KERNEL].data);
	vfree(files[OF_MODULE].data);
	return result;
}
