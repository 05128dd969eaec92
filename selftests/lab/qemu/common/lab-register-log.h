/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The register log. The instruction log drives it, and only if it is wanted. */
#ifndef LAB_REGISTER_LOG_H
#define LAB_REGISTER_LOG_H

struct register_log;

/* The log is written to @file when QEMU exits. */
struct register_log *register_log_new(FILE *file);
void register_log_start_period(struct register_log *log);

/* An instruction begins. It replaces one that has not completed. */
void register_log_begin(struct register_log *log, uint64_t ip, const uint64_t *registers,
			size_t count);
void register_log_complete(struct register_log *log);

#endif
