// SPDX-License-Identifier: GPL-2.0-or-later
#include <ctype.h>
#include <fcntl.h>
#include <limits.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <unistd.h>

#include "debuginfo/files.h"
#include "debuginfo/plain-elf.h"
#include "gdb/fields.h"
#include "gdb/images.h"
#include "gdb/symbol-file.h"

/* From _text to _stext, for a vmlinux that gdb has been given and we have not */
#define ARM64_HEAD_SIZE	(64 * KIB)

/* Sections that are gone or cannot be found go here, where nothing can be read. */
#define NOWHERE		BIT(32)

struct named {
	const char *name;
	u64 address;
};

/* The symbols of the kernel or of one module, by name */
struct names {
	DECLARE_VEC(list, struct named);
};

static int compare_names(const void *a, const void *b)
{
	return strcmp(((const struct named *)a)->name, ((const struct named *)b)->name);
}

static int add_names(struct names *names, const struct cf_symbols *symbols, const char *module)
{
	vec_for_each(symbol, &symbols->list) {
		struct named named = { cf_symbols_text(symbols, symbol->name), symbol->address };

		if (!strcmp(cf_symbols_text(symbols, symbol->module), module) &&
		    vec_append(&names->list, &named, 1))
			return -1;
	}
	return 0;
}

/* Or 0 unless exactly one has the name */
static u64 address_of(const struct names *names, const char *name)
{
	const struct named key = { name }, *found = NULL;

	if (names->list.count)
		found = bsearch(&key, names->list.data, names->list.count, sizeof(key),
				compare_names);
	if (!found || (found != names->list.data && !compare_names(found - 1, &key)) ||
	    (found != vec_last(&names->list) && !compare_names(found + 1, &key)))
		return 0;
	return found->address;
}

static u64 find_stext(const struct cf_capture *capture)
{
	vec_for_each(symbol, &capture->symbols.list) {
		if (!strcmp(cf_symbols_text(&capture->symbols, symbol->name), "_stext"))
			return symbol->address;
	}
	return 0;
}

/* From the first segment of a vmlinux to its _stext */
static u64 find_head_size(Dwfl_Module *module)
{
	int count = dwfl_module_getsymtab(module);
	GElf_Addr bias, address;
	Elf *elf = dwfl_module_getelf(module, &bias);
	GElf_Phdr segment;
	GElf_Sym symbol;

	for (int i = 0; gelf_getphdr(elf, i, &segment); i++) {
		for (int j = 1; segment.p_type == PT_LOAD && j < count; j++) {
			const char *name = dwfl_module_getsym_info(module, j, &symbol, &address,
								   NULL, NULL, NULL);

			if (name && !strcmp(name, "_stext"))
				return symbol.st_value - segment.p_vaddr;
		}
	}
	return 0;
}

u64 cf_kernel_start(struct cf_images *images)
{
	const struct cf_capture *capture = images->functions->versions->capture;
	const struct cf_debugfile *file = cf_debugfile_of(images->debuginfo, "");
	u64 stext = find_stext(capture);

	if (!stext)
		return 0;
	if (file)
		return stext - find_head_size(file->module);
	return stext - (capture->system.arch == CPUFLIGHT_ARCH_ARM64 ? ARM64_HEAD_SIZE : 0);
}

/* A name from a dump must not lead out of the directory, nor be the same as another. */
static void name_file(char path[PATH_MAX], const struct cf_images *images, const char *module)
{
	size_t size = min_u64(snprintf(path, PATH_MAX, "%s/%s", images->directory,
				       *module ? "" : "vmlinux.symbols"), PATH_MAX - NAME_MAX - 2);

	for (size_t i = 0; module[i] && i < NAME_MAX / 3; i++)
		size += sprintf(path + size, isalnum((u8)module[i]) || module[i] == '_' ?
				"%c" : "%%%02x", (u8)module[i]);
}

static int make_file(char path[PATH_MAX], struct cf_images *images, const char *module, u64 *start)
{
	name_file(path, images, module);
	return cf_write_symbol_file(path, images->functions, module, start);
}

/*
 * If any section of a module has an address, as one does on arm64, gdb takes all of its variables
 * to be in its code. Returns how many have one, and clears those in any @copy.
 */
static int clear_addresses(int fd, int copy)
{
	Elf64_Ehdr header;
	Elf64_Shdr section;
	int count = 0;

	if (pread(fd, &header, sizeof(header), 0) != sizeof(header) || header.e_type != ET_REL)
		return 0;
	for (size_t i = 0; i < header.e_shnum; i++) {
		off_t offset = (off_t)(header.e_shoff + i * sizeof(section));

		if (pread(fd, &section, sizeof(section), offset) != sizeof(section) ||
		    !section.sh_addr)
			continue;
		section.sh_addr = 0;
		if (copy >= 0 && pwrite(copy, &section, sizeof(section), offset) != sizeof(section))
			return -1;
		count++;
	}
	return count;
}

static int copy_file(const char *path, int fd)
{
	int copy = open(path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600), err;
	ssize_t size = copy < 0 ? -1 : 1;
	off_t offset = 0;

	while (size > 0)
		size = sendfile(copy, fd, &offset, GIB);
	err = size < 0 || clear_addresses(fd, copy) < 0 ? cf_fail("%s: %m", path) : 0;
	if (copy >= 0)
		close(copy);
	return err;
}

/* gdb gets a copy of a file that it would misread, or that we had to unpack. */
static int find_file(char path[PATH_MAX], struct cf_images *images, const char *module,
		     const struct cf_debugfile *file)
{
	const char *name = dwfl_module_info(file->module, NULL, NULL, NULL, NULL, NULL, NULL, NULL);
	int err, fd = cf_open_plain_elf(name);
	struct stat status;

	if (fd < 0)
		return cf_fail_in("%s", name);
	if (!fstat(fd, &status) && status.st_nlink && !clear_addresses(fd, -1)) {
		err = realpath(name, path) ? 0 : cf_fail("%s: %m", name);
	} else {
		name_file(path, images, module);
		err = copy_file(path, fd);
	}
	close(fd);
	return err;
}

int cf_put_kernel_path(struct cf_bytes *to, struct cf_images *images)
{
	if (!images->kernel_path.count) {
		const struct cf_debugfile *file = cf_debugfile_of(images->debuginfo, "");
		u64 start = cf_kernel_start(images);
		char path[PATH_MAX];

		if (file && start ? find_file(path, images, "", file) :
				    make_file(path, images, "", &start))
			return -1;
		cf_put(&images->kernel_path, "%s", path);
	}
	return vec_append(to, images->kernel_path.data, images->kernel_path.count);
}

/*
 * The recording does not say where a module's sections are, but any symbol of one does. libdw has
 * given them addresses of its own.
 */
static u64 place_section(Dwfl_Module *module, const struct names *names, size_t index, u64 start)
{
	int count = dwfl_module_getsymtab(module);
	GElf_Addr address;
	GElf_Word section;
	GElf_Sym symbol;

	for (int i = 1; i < count; i++) {
		const char *name = dwfl_module_getsym_info(module, i, &symbol, &address, &section,
							   NULL, NULL);
		u64 loaded = name && section == index ? address_of(names, name) : 0;

		if (loaded)
			return loaded - (address - start);
	}
	return 0;
}

static void put_sections(struct cf_bytes *to, Dwfl_Module *module, const struct names *names,
			 u64 *nowhere)
{
	GElf_Addr bias;
	Elf *elf = dwfl_module_getelf(module, &bias);
	Elf_Scn *section = NULL;
	GElf_Shdr header;

	while ((section = elf_nextscn(elf, section)) && gelf_getshdr(section, &header)) {
		u64 address;

		if (!(header.sh_flags & SHF_ALLOC))
			continue;
		address = place_section(module, names, elf_ndxscn(section), header.sh_addr + bias);
		if (!address) {
			address = *nowhere;
			*nowhere += (u32)header.sh_size + 1;
		}
		cf_put(to, "<section address=\"%#llx\"/>", address);
	}
}

static int put_module(struct cf_images *images, const char *module, u64 *nowhere)
{
	const struct cf_capture *capture = images->functions->versions->capture;
	const struct cf_debugfile *file = cf_debugfile_of(images->debuginfo, module);
	struct cf_bytes *to = &images->modules;
	struct names names = {};
	char path[PATH_MAX];
	u64 start = 0;
	int err;

	if (file ? find_file(path, images, module, file) : make_file(path, images, module, &start))
		return -1;
	cf_put(to, "<library name=\"");
	cf_put_xml(to, path);
	cf_put(to, "\">");

	err = !file ? 0 : add_names(&names, &capture->symbols, module) ?:
			  add_names(&names, &capture->variables, module);
	vec_sort(&names.list, compare_names);
	if (file)
		put_sections(to, file->module, &names, nowhere);
	else
		cf_put(to, "<segment address=\"%#llx\"/>", start);
	cf_put(to, "</library>\n");
	free(names.list.data);
	return err;
}

static int list_modules(const struct cf_functions *functions, struct names *modules)
{
	for (size_t i = 0; i < functions->present; i++) {
		struct named module = { functions->list.data[i].module };

		if (*module.name &&
		    (!modules->list.count || compare_names(vec_last(&modules->list), &module)) &&
		    vec_append(&modules->list, &module, 1))
			return -1;
	}
	vec_sort(&modules->list, compare_names);
	return 0;
}

int cf_put_modules(struct cf_bytes *to, struct cf_images *images)
{
	struct names modules = {};
	u64 nowhere = NOWHERE;
	int err = 0;

	if (!images->modules.count) {
		err = list_modules(images->functions, &modules);
		cf_put(&images->modules, "<?xml version=\"1.0\"?>\n<library-list>\n");
		for (size_t i = 0; !err && i < min_u64(modules.list.count, CF_MAX_MODULES); i++) {
			if (!i || compare_names(&modules.list.data[i - 1], &modules.list.data[i]))
				err = put_module(images, modules.list.data[i].name, &nowhere);
		}
		cf_put(&images->modules, "</library-list>\n");
		free(modules.list.data);
	}
	return err ?: vec_append(to, images->modules.data, images->modules.count);
}

void cf_images_free(struct cf_images *images)
{
	free(images->kernel_path.data);
	free(images->modules.data);
}
