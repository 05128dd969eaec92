/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Where a recording's threads are in its dump. It takes BTF, and the names of variables. */
#ifndef CF_RECORDING_TASKS_H
#define CF_RECORDING_TASKS_H

#include "recording/recording.h"

/* Addresses, and offsets in structs. Each is 0 if it is not known. */
struct cf_task_finder {
	struct cf_ram *ram;
	u64 per_cpu_offsets;
	u64 current;		/* on x86, the per-CPU variable that has the running task */
	u64 idle_threads;	/* per-CPU */
	u64 pid_tree;		/* the head of the first namespace's XArray */
	u64 node_shift, node_slots, pid_tasks, task_links, task_pid;
};

void cf_task_finder_init(struct cf_task_finder *finder, const struct cf_recording *recording);

/* Returns whether the offset of the CPU's variables is known. */
bool cf_find_per_cpu_offset(const struct cf_task_finder *finder, u32 cpu, u64 *offset);

/* The address of a thread's struct task_struct, or 0. With a PID of 0 it is @cpu's idle thread. */
u64 cf_find_task(const struct cf_task_finder *finder, u32 cpu, u32 pid);

#endif
