// SPDX-License-Identifier: GPL-2.0-or-later
#include <errno.h>
#include <fnmatch.h>
#include <ftw.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "debuginfo/files.h"
#include "debuginfo/plain-elf.h"

#define ID_SIZE		sizeof(((struct cpuflight_build *)NULL)->id)
#define OPEN_DIRECTORIES	16

static const char *id_text(char text[2 * ID_SIZE + 1], const u8 *id, size_t size)
{
	*text = '\0';
	for (size_t i = 0; i < min_u64(size, ID_SIZE); i++)
		sprintf(text + 2 * i, "%02x", id[i]);
	return size ? text : "missing";
}

/* libdw's own search would ask debuginfod's servers. */
static int look_no_further(Dwfl_Module *module, void **data, const char *name, Dwarf_Addr base,
			   const char *file, const char *link, GElf_Word crc, char **found)
{
	return -1;
}

static int check_build(struct cf_debugfile *file, const struct cpuflight_build *build)
{
	char ours[2 * ID_SIZE + 1], theirs[2 * ID_SIZE + 1];
	const unsigned char *id;
	Dwarf_Addr address;
	int size = dwfl_module_build_id(file->module, &id, &address);

	if (cf_is_zeros(build->id, ID_SIZE))
		return cf_fail("the recording has no build ID to check it against");
	if (size != ID_SIZE || memcmp(id, build->id, ID_SIZE) != 0)
		return cf_fail("it is of another build: its build ID is %s, and the recording's %s",
			       id_text(theirs, id, size > 0 ? size : 0),
			       id_text(ours, build->id, ID_SIZE));
	if (!dwfl_module_getdwarf(file->module, &address))
		return cf_fail("it has no debuginfo");
	return 0;
}

int cf_debugfile_open(struct cf_debugfile *file, const char *path,
		      const struct cpuflight_build *build)
{
	static const Dwfl_Callbacks callbacks = {
		.find_debuginfo = look_no_further,
		.section_address = dwfl_offline_section_address,
	};
	int err, fd = cf_open_plain_elf(path);

	*file = (struct cf_debugfile) {};
	if (fd < 0)
		return cf_fail_in("%s", path);

	errno = 0;
	file->session = dwfl_begin(&callbacks);
	if (file->session)
		file->module = dwfl_report_offline(file->session, path, path, fd);
	if (!file->module)
		close(fd);
	if (!file->module || dwfl_report_end(file->session, NULL, NULL))
		err = cf_fail("%s", dwfl_errmsg(-1));
	else
		err = check_build(file, build);
	if (!err)
		return 0;
	if (errno == ENOMEM)
		cf_note_no_memory();
	cf_debugfile_close(file);
	return cf_fail_in("%s", path);
}

void cf_debugfile_close(struct cf_debugfile *file)
{
	dwfl_end(file->session);
	*file = (struct cf_debugfile) {};
}

/* nftw() passes no context. glibc's fts_open() would, but crashes after a failed allocation. */
static __thread struct cf_debugfiles *being_listed;

static int list_file(const char *path, const struct stat *status, int type, struct FTW *place)
{
	const char *name = path + place->base;
	char *copy;

	if (type == FTW_D)
		return place->level && name[0] == '.' ? FTW_SKIP_SUBTREE : FTW_CONTINUE;
	if (!strstr(name, ".ko") && !cf_starts_with(name, "vmlinux"))
		return FTW_CONTINUE;

	copy = strdup(path);
	if (!copy || vec_append(&being_listed->paths, &copy, 1)) {
		cf_note_no_memory();
		free(copy);
	}
	return FTW_CONTINUE;
}

/* The @root may be a symbolic link. No link below it is followed. */
static void list_root(struct cf_debugfiles *files, const char *root)
{
	char target[PATH_MAX];
	struct stat status;

	if (!lstat(root, &status) && S_ISLNK(status.st_mode) && realpath(root, target))
		root = target;
	being_listed = files;
	if (nftw(root, list_file, OPEN_DIRECTORIES, FTW_PHYS | FTW_ACTIONRETVAL) && errno == ENOMEM)
		cf_note_no_memory();
}

/* A module's name has underscores where its file's may have hyphens. */
static bool is_named_for(const char *path, const char *module)
{
	const char *name = basename(path);

	if (!*module)
		return !fnmatch("vmlinux?(-*|.debug|.gz|.xz|.zst)", name, FNM_EXTMATCH);
	for (; *module; module++, name++) {
		if (*module != (*name == '-' ? '_' : *name))
			return false;
	}
	return !fnmatch(".ko?(.debug)?(.gz|.xz|.zst)", name, FNM_EXTMATCH);
}

static bool find_by_id(const char *root, const struct cpuflight_build *build,
		       struct cf_debugfile *file)
{
	char id[2 * ID_SIZE + 1], path[PATH_MAX];

	id_text(id, build->id, ID_SIZE);
	snprintf(path, sizeof(path), "%s/.build-id/%.2s/%s.debug", root, id, id + 2);
	return !cf_debugfile_open(file, path, build);
}

bool cf_debugfiles_find(struct cf_debugfiles *files, const struct cpuflight_build *build,
			struct cf_debugfile *file)
{
	char refusal[CF_ERROR_SIZE] = "";

	for (size_t i = 0; i < files->nr_roots; i++) {
		if (find_by_id(files->roots[i], build, file))
			return true;
	}

	for (size_t i = 0; !files->is_listed && i < files->nr_roots; i++) {
		list_root(files, files->roots[i]);
		if (i < files->nr_given)
			files->nr_given_paths = files->paths.count;
	}
	files->is_listed = true;

	for (size_t i = 0; i < files->paths.count; i++) {
		if (!is_named_for(files->paths.data[i], build->module))
			continue;
		if (!cf_debugfile_open(file, files->paths.data[i], build))
			return true;
		if (i < files->nr_given_paths)
			snprintf(refusal, sizeof(refusal), "%s", cf_error());
	}
	if (*refusal)
		cf_warn("going on without %s", refusal);
	return false;
}

void cf_debugfiles_free(struct cf_debugfiles *files)
{
	vec_for_each(path, &files->paths)
		free(*path);
	free(files->paths.data);
}
