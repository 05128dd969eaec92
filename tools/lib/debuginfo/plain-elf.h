/* SPDX-License-Identifier: GPL-2.0-or-later */
/* An ELF file in a form that libdw reads: Debian 12's knows no zstd, round a file or inside it. */
#ifndef CF_DEBUGINFO_PLAIN_ELF_H
#define CF_DEBUGINFO_PLAIN_ELF_H

/* Returns a descriptor of the file itself, or of an unpacked copy. */
int cf_open_plain_elf(const char *path);

#endif
