// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * A function is found in a file by its name, so we need not know where the kernel was
 * relocated to, nor where each section of a module went.
 */
#include <dwarf.h>
#include <libgen.h>
#include <limits.h>
#include <pthread.h>
#include <search.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "debuginfo/files.h"
#include "debuginfo/subprogram.h"

#define INSTALLED	"/usr/lib/debug"

/* How many neighbours we ask which of several functions of one name this is */
#define MAX_NEIGHBOURS	16

/* On arm64, GCC's DWARF has a function begin after its BTI and the two NOPs for ftrace. */
#define MAX_PATCHABLE_ENTRY	12

#define RECENT_BITS	16

struct file_symbol {
	const char *name;
	u64 address;
};

struct image {
	struct cpuflight_build build;
	struct cf_debugfile file;		/* its module is NULL if none was found */
	DECLARE_VEC(symbols, struct file_symbol);	/* by name */
};

struct answer {
	const struct cf_function *function;
	u64 address;
	struct cf_origin source;
	struct cf_source_line lines[];
};

struct cf_debuginfo {
	const struct cf_functions *functions;
	struct cf_debugfiles files;
	char *tree;
	void *images, *answers;			/* for tsearch() */
	pthread_mutex_t lock;			/* for those and for libdw, in cf_origin_of() */
	atomic_bool *has_none;			/* for each function, once that is known */
	const struct answer *recent[BIT(RECENT_BITS)];	/* by address, and with no lock */
};

static int compare_images(const void *a, const void *b)
{
	return memcmp(a, b, sizeof(struct cpuflight_build));
}

static int compare_symbols(const void *a, const void *b)
{
	const struct file_symbol *first = a, *second = b;

	return strcmp(first->name, second->name);
}

static int compare_answers(const void *a, const void *b)
{
	const struct answer *first = a, *second = b;

	return compare_u64(first->address, second->address) ?:
	       compare_u64((uintptr_t)first->function, (uintptr_t)second->function);
}

static void free_image(void *node)
{
	struct image *image = node;

	cf_debugfile_close(&image->file);
	free(image->symbols.data);
	free(image);
}

static int read_symbols(struct image *image)
{
	int count = image->file.module ? dwfl_module_getsymtab(image->file.module) : 0;

	for (int i = 1; i < count; i++) {
		GElf_Addr address;
		GElf_Sym entry;
		const char *name = dwfl_module_getsym_info(image->file.module, i, &entry, &address,
							   NULL, NULL, NULL);

		if (name && entry.st_shndx != SHN_UNDEF &&
		    (GELF_ST_TYPE(entry.st_info) == STT_FUNC ||
		     GELF_ST_TYPE(entry.st_info) == STT_NOTYPE) &&
		    vec_append(&image->symbols, (&(struct file_symbol) { name, address }), 1))
			return -1;
	}
	vec_sort(&image->symbols, compare_symbols);
	return 0;
}

/* With a @path, that file must be the right one. */
static struct image *add_image(struct cf_debuginfo *debuginfo, const struct cpuflight_build *build,
			       const char *path)
{
	struct image *image = cf_alloc(1, sizeof(*image));
	int err = 0;

	if (!image)
		return NULL;
	image->build = *build;
	if (path)
		err = cf_debugfile_open(&image->file, path, build);
	else if (!cf_is_zeros(build->id, sizeof(build->id)))
		cf_debugfiles_find(&debuginfo->files, build, &image->file);

	err = err ?: read_symbols(image);
	if (!err && !tsearch(image, &debuginfo->images, compare_images))
		err = cf_no_memory();
	if (!err)
		return image;
	free_image(image);
	return NULL;
}

static struct cpuflight_build build_of(const struct cf_debuginfo *debuginfo, const char *module,
				       const u8 *id)
{
	struct cpuflight_build build = {};

	snprintf(build.module, sizeof(build.module), "%s", module);
	vec_for_each(loaded, &debuginfo->functions->versions->capture->builds) {
		if (!id && !strncmp(loaded->module, module, sizeof(loaded->module)))
			id = loaded->id;
	}
	if (id)
		memcpy(build.id, id, sizeof(build.id));
	return build;
}

/* Looks for its file the first time. */
static struct image *image_of(struct cf_debuginfo *debuginfo, const char *module, const u8 *id)
{
	struct cpuflight_build build = build_of(debuginfo, module, id);
	struct image **known = tfind(&build, &debuginfo->images, compare_images);

	return known ? *known : add_image(debuginfo, &build, NULL);
}

const struct cf_debugfile *cf_debugfile_of(struct cf_debuginfo *debuginfo, const char *module)
{
	struct image *image = debuginfo ? image_of(debuginfo, module, NULL) : NULL;

	return image && image->file.module ? &image->file : NULL;
}

/* A tree in which the kernel was built has its modules too. */
static int add_vmlinux(struct cf_debuginfo *debuginfo, const char *path)
{
	struct cpuflight_build build = build_of(debuginfo, "", NULL);
	char *copy = strdupa(path), list[PATH_MAX];
	struct stat status;

	if (!stat(path, &status) && S_ISDIR(status.st_mode))
		return cf_fail("--vmlinux %s: it is a directory: give the kernel's file, or give this as --debuginfo",
			       path);
	if (!add_image(debuginfo, &build, path))
		return -1;

	debuginfo->tree = strdup(dirname(copy));
	if (!debuginfo->tree)
		return cf_no_memory();
	snprintf(list, sizeof(list), "%s/modules.order", debuginfo->tree);
	if (!access(list, F_OK))
		debuginfo->files.roots[debuginfo->files.nr_roots++] = debuginfo->tree;
	return 0;
}

struct cf_debuginfo *cf_debuginfo_open(const struct cf_functions *functions, const char *vmlinux,
				       const char *directory)
{
	struct cf_debuginfo *debuginfo;
	struct cf_debugfiles *files;
	struct stat status;

	if (directory && stat(directory, &status)) {
		cf_error_set("%s: %m", directory);
		return NULL;
	}
	debuginfo = cf_alloc(1, sizeof(*debuginfo));
	if (!debuginfo)
		return NULL;
	debuginfo->functions = functions;
	pthread_mutex_init(&debuginfo->lock, NULL);
	debuginfo->has_none = cf_alloc(functions->list.count, sizeof(*debuginfo->has_none));
	files = &debuginfo->files;

	if (directory)
		files->roots[files->nr_roots++] = directory;
	if (!debuginfo->has_none || (vmlinux && add_vmlinux(debuginfo, vmlinux))) {
		cf_debuginfo_close(debuginfo);
		return NULL;
	}
	files->nr_given = files->nr_roots;
	files->roots[files->nr_roots++] = INSTALLED;
	return debuginfo;
}

void cf_debuginfo_close(struct cf_debuginfo *debuginfo)
{
	if (!debuginfo)
		return;
	tdestroy(debuginfo->answers, free);
	tdestroy(debuginfo->images, free_image);
	cf_debugfiles_free(&debuginfo->files);
	free(debuginfo->has_none);
	free(debuginfo->tree);
	free(debuginfo);
}

/* The image's symbols of that name start at *@first. */
static size_t find_symbols(const struct image *image, const char *name,
			   const struct file_symbol **first)
{
	const struct file_symbol key = { name }, *end;

	*first = bsearch(&key, image->symbols.data, image->symbols.count, sizeof(key),
			 compare_symbols);
	if (!*first)
		return 0;
	while (*first > image->symbols.data && !compare_symbols(*first - 1, &key))
		--*first;
	for (end = *first; end < vec_end(&image->symbols) && !compare_symbols(end, &key);)
		end++;
	return end - *first;
}

/* Static functions may share a name. One is as far from its neighbours as it is in memory. */
static const struct file_symbol *find_function(const struct cf_functions *functions,
					       const struct image *image,
					       const struct cf_function *function)
{
	const struct file_symbol *namesakes, *landmark;
	size_t count = find_symbols(image, function->name, &namesakes);
	size_t index = function - functions->list.data;

	if (count <= 1)
		return namesakes;

	for (size_t step = 2; step < 2 + MAX_NEIGHBOURS; step++) {
		size_t at = step % 2 ? index + step / 2 : index - step / 2;
		const struct cf_function *neighbour;

		if (at >= functions->list.count)
			continue;
		neighbour = &functions->list.data[at];
		if (strcmp(neighbour->module, function->module) != 0 ||
		    find_symbols(image, neighbour->name, &landmark) != 1)
			continue;
		for (size_t i = 0; i < count; i++) {
			if (namesakes[i].address - landmark->address ==
			    function->address - neighbour->address)
				return &namesakes[i];
		}
	}
	return NULL;
}

static struct cf_source_line call_of(Dwarf_Die *inlined, Dwarf_Die *unit)
{
	struct cf_source_line call = {};
	Dwarf_Attribute attribute;
	Dwarf_Files *files;
	Dwarf_Word number;

	if (!dwarf_formudata(dwarf_attr(inlined, DW_AT_call_line, &attribute), &number))
		call.line = (int)number;
	if (!dwarf_formudata(dwarf_attr(inlined, DW_AT_call_file, &attribute), &number) &&
	    !dwarf_getsrcfiles(unit, &files, NULL))
		call.file = dwarf_filesrc(files, number, NULL, NULL);
	return call;
}

/* Down from the unit, through each function, block and inlined call that holds the address */
static size_t find_inlined(Dwarf_Die *unit, Dwarf_Addr address, Dwarf_Die *calls)
{
	size_t count = 0;
	Dwarf_Die die;

	for (int end = dwarf_child(unit, &die); !end && count < CF_MAX_INLINED - 1;) {
		if (dwarf_haspc(&die, address) <= 0) {
			end = dwarf_siblingof(&die, &die);
			continue;
		}
		if (dwarf_tag(&die) == DW_TAG_inlined_subroutine)
			calls[count++] = die;
		end = dwarf_child(&die, &die);
	}
	return count;
}

static size_t read_source(Dwfl_Module *module, const struct cf_function *function, u64 address,
			  struct cf_source_line *lines)
{
	Dwfl_Line *row = dwfl_module_getsrc(module, address);
	Dwarf_Die calls[CF_MAX_INLINED], *unit;
	size_t count = 0, depth;
	Dwarf_Addr bias;

	lines->file = row ? dwfl_lineinfo(row, NULL, &lines->line, NULL, NULL, NULL) : NULL;
	unit = dwfl_module_addrdie(module, address, &bias);
	if (!lines->file || !unit)
		return 0;

	for (depth = find_inlined(unit, address - bias, calls); depth--;) {
		lines[count].function = dwarf_diename(&calls[depth]) ?: "?";
		lines[++count] = call_of(&calls[depth], unit);
		lines[count].file = lines[count].file ?: "?";
	}
	lines[count].function = function->name;
	return count + 1;
}

/* The file that has the function, and its address there; or NULL */
static Dwfl_Module *locate(struct cf_debuginfo *debuginfo, const struct cf_function *function,
			   u64 *address)
{
	struct image *image = image_of(debuginfo, function->module, function->build_id);
	const struct file_symbol *symbol;

	symbol = image && image->symbols.count ?
		 find_function(debuginfo->functions, image, function) : NULL;
	debuginfo->has_none[function - debuginfo->functions->list.data] = !symbol;
	if (!symbol)
		return NULL;
	*address = symbol->address;
	return image->file.module;
}

static size_t look_up(struct cf_debuginfo *debuginfo, const struct cf_function *function,
		      u64 address, struct cf_source_line *lines)
{
	u64 start;
	Dwfl_Module *module = locate(debuginfo, function, &start);

	if (!module)
		return 0;
	return read_source(module, function, start + (address - function->address), lines);
}

/* A function with a cold part has several ranges, and begins with the first. */
static bool begins_within(Dwarf_Die *die, Dwarf_Addr first, Dwarf_Addr last)
{
	Dwarf_Addr base, start, end;

	return dwarf_ranges(die, 0, &base, &start, &end) > 0 && start >= first && start <= last;
}

Dwarf_Die cf_subprogram_of(struct cf_debuginfo *debuginfo, const struct cf_function *function)
{
	u64 start, reach = min_u64(MAX_PATCHABLE_ENTRY, function->size - 1);
	Dwfl_Module *module = debuginfo ? locate(debuginfo, function, &start) : NULL;
	Dwarf_Addr bias;
	Dwarf_Die *unit = module ? dwfl_module_addrdie(module, start + reach, &bias) : NULL;
	Dwarf_Die die;

	for (int end = !unit || dwarf_child(unit, &die); !end; end = dwarf_siblingof(&die, &die)) {
		if (dwarf_tag(&die) == DW_TAG_subprogram &&
		    begins_within(&die, start - bias, start - bias + reach))
			return die;
	}
	return (Dwarf_Die) {};
}

static const struct answer *find_answer(struct cf_debuginfo *debuginfo,
					const struct cf_function *function, u64 address)
{
	struct cf_source_line lines[CF_MAX_INLINED];
	struct answer *answer, **known;
	size_t count;

	known = tfind(&(struct answer) { function, address }, &debuginfo->answers, compare_answers);
	if (known)
		return *known;

	count = look_up(debuginfo, function, address, lines);
	answer = cf_alloc(1, sizeof(*answer) + count * sizeof(*lines));
	if (!answer)
		return NULL;
	answer->function = function;
	answer->address = address;
	answer->source.count = count;
	answer->source.data = answer->lines;
	memcpy(answer->lines, lines, count * sizeof(*lines));
	if (tsearch(answer, &debuginfo->answers, compare_answers))
		return answer;
	free(answer);
	return NULL;
}

const struct cf_origin *cf_origin_of(struct cf_debuginfo *debuginfo,
				     const struct cf_function *function, u64 address)
{
	size_t slot = cf_hash(address, RECENT_BITS);
	const struct answer *answer;

	if (!debuginfo || !cf_function_contains(function, address) ||
	    debuginfo->has_none[function - debuginfo->functions->list.data])
		return NULL;

	answer = __atomic_load_n(&debuginfo->recent[slot], __ATOMIC_ACQUIRE);
	if (!answer || answer->address != address || answer->function != function) {
		pthread_mutex_lock(&debuginfo->lock);
		answer = find_answer(debuginfo, function, address);
		pthread_mutex_unlock(&debuginfo->lock);
		__atomic_store_n(&debuginfo->recent[slot], answer, __ATOMIC_RELEASE);
	}
	return answer && answer->source.count ? &answer->source : NULL;
}
