/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Reads the lab's register log, whose format is in lab/qemu/common/lab-register-log.c. */
#ifndef REGISTER_LOG_H
#define REGISTER_LOG_H

#include <cpuflight/records.h>

#include "base/base.h"

/* As in struct cpuflight_registers. The log has no flags. */
struct logged {
	u64 values[CPUFLIGHT_NR_REGISTERS];
};

struct register_log {
	DECLARE_VEC(records, struct logged);	/* of all periods, the oldest first */
	DECLARE_VEC(ends, size_t);		/* for each period, the record after its last */
};

/* The caller frees the log after a failure too. */
int register_log_read(struct register_log *log, const char *directory, unsigned int cpu);
void register_log_free(struct register_log *log);

#endif
