/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Finds and opens the files that hold a kernel's or a module's DWARF. Only local ones. */
#ifndef CF_DEBUGINFO_FILES_H
#define CF_DEBUGINFO_FILES_H

#include <elfutils/libdwfl.h>

#include "capture/capture.h"

struct cf_debugfile {
	Dwfl *session;
	Dwfl_Module *module;
};

struct cf_debugfiles {
	const char *roots[3];		/* directories; those that the user gave come first */
	size_t nr_roots, nr_given;
	bool is_listed;
	DECLARE_VEC(paths, char *);	/* of their kernels and modules, */
	size_t nr_given_paths;		/* likewise */
};

/* Fails unless the file is of that build, and has DWARF. */
int cf_debugfile_open(struct cf_debugfile *file, const char *path,
		      const struct cpuflight_build *build);
void cf_debugfile_close(struct cf_debugfile *file);

/* Returns whether it has opened one. It warns if the user seems to have meant one that is wrong. */
bool cf_debugfiles_find(struct cf_debugfiles *files, const struct cpuflight_build *build,
			struct cf_debugfile *file);
void cf_debugfiles_free(struct cf_debugfiles *files);

struct cf_debuginfo;

/* debuginfo.c: the file of a module that is loaded, or with "" of the kernel; or NULL */
const struct cf_debugfile *cf_debugfile_of(struct cf_debuginfo *debuginfo, const char *module);

#endif
