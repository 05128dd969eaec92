/* SPDX-License-Identifier: GPL-2.0-only */
/* The files in debugfs. With main.c, they stand on top of all layers. */
#ifndef CPUFLIGHT_DEBUGFS_H
#define CPUFLIGHT_DEBUGFS_H

#include "events/events.h"

/* status.c */
int cf_status_show(struct seq_file *m, void *unused);

/* debugfs.c */
void cf_debugfs_init(void);
void cf_debugfs_exit(void);

#endif
