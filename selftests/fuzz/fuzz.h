/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What the fuzz targets share. seeds.py writes their forms of input. */
#ifndef CF_FUZZ_H
#define CF_FUZZ_H

#include <stdlib.h>

#include "capture/capture.h"

int LLVMFuzzerTestOneInput(const u8 *data, size_t size);

/* For what must hold whatever the input is */
#define require(condition) \
	((condition) ? (void)0 : \
	 (cf_warn("%s:%d: not so: %s (%s)", __FILE__, __LINE__, #condition, cf_error()), abort()))

/* An input is pieces with a mark between them, so that a mutation may change their lengths. */
struct piece {
	const u8 *data;
	size_t size;
};

/* input.c */
bool next_piece(struct piece *rest, struct piece *piece);
void pack_capture(struct piece input, bool may_compress, struct cf_bytes *file);
int read_capture(struct cf_capture *capture, const struct cf_bytes *file);
const char *scratch_file(const char *name, const void *bytes, size_t size);
const char *scratch_directory(void);
void choose_all(struct cf_cpu_set *cpus);

/* Says that the input got all the way through. A replay counts these. */
extern unsigned int successes;

/* tail-only.c */
void check_tail_only(const char *path, u64 budget);

/* views.c */
void view_capture(struct piece input, bool is_intel_pt);

#endif
