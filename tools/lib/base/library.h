/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * A library that is loaded when it is first needed. Some are so large, with all that they
 * bring, that the kdump kernel's initramfs and memory must be spared them.
 */
#ifndef CF_BASE_LIBRARY_H
#define CF_BASE_LIBRARY_H

#include <dlfcn.h>

/**
 * cf_load_library() - load a shared library, unless that has been done
 * @file: its name
 * @library: its handle, or NULL at first
 *
 * Return: 0, or -1 if it cannot be loaded.
 */
int cf_load_library(const char *file, void **library);

/* A function that every version of it has */
#define cf_lookup(library, function)	((typeof(function) *)dlsym(library, #function))

#endif
