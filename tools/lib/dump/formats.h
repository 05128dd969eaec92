/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What dump.c and the readers of each file format share. */
#ifndef CF_DUMP_FORMATS_H
#define CF_DUMP_FORMATS_H

#include <stdio.h>

#include "dump/dump.h"

/* dump.c */
int cf_read_at(int fd, void *to, size_t size, u64 offset);
bool cf_dump_holds(const struct cf_dump *dump, u64 offset, u64 size);
int cf_dump_load_vmcoreinfo(struct cf_dump *dump, u64 offset, u64 size);

/* elf.c and kdump.c */
int cf_elf_open(struct cf_dump *dump);
int cf_kdump_open(struct cf_dump *dump);
void cf_kdump_close(struct cf_kdump *kdump);

/* flattened.c */
FILE *cf_unflatten(int fd, bool *truncated);

#endif
