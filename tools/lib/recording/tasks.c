// SPDX-License-Identifier: GPL-2.0-or-later
#include "recording/tasks.h"
#include "types/types.h"

/* An XArray's node has so many slots, and a pointer to a node has this in its low bits. */
#define XA_SLOTS	64
#define XA_NODE_TAG	2
#define XA_MAX_HEIGHT	6

static u64 find_pid_tree(struct cf_task_finder *finder, const struct cf_recording *recording)
{
	u64 namespace = cf_symbols_lookup(&recording->capture->variables, "init_pid_ns");
	struct cf_types *types = recording->types;
	u64 idr, root, head;

	if (namespace && cf_member_offset(types, "pid_namespace", "idr", &idr) &&
	    cf_member_offset(types, "idr", "idr_rt", &root) &&
	    cf_member_offset(types, "xarray", "xa_head", &head) &&
	    cf_member_offset(types, "xa_node", "shift", &finder->node_shift) &&
	    cf_member_offset(types, "xa_node", "slots", &finder->node_slots) &&
	    cf_member_offset(types, "pid", "tasks", &finder->pid_tasks) &&
	    cf_member_offset(types, "task_struct", "pid_links", &finder->task_links) &&
	    cf_member_offset(types, "task_struct", "pid", &finder->task_pid))
		return namespace + idr + root + head;
	return 0;
}

/* Long after an incident, a PID may be another thread's. */
void cf_task_finder_init(struct cf_task_finder *finder, const struct cf_recording *recording)
{
	const struct cf_capture *capture = recording->capture;
	const struct cf_symbols *variables = &capture->variables;

	*finder = (struct cf_task_finder) { capture->ram };
	if (capture->system.arch == CPUFLIGHT_ARCH_X86_64)
		finder->current = cf_symbols_lookup(variables, "current_task") ?:
				  cf_symbols_lookup(variables, "pcpu_hot");
	if (!capture->ram)
		return;
	finder->per_cpu_offsets = cf_symbols_lookup(variables, "__per_cpu_offset");
	finder->idle_threads = cf_symbols_lookup(variables, "idle_threads");
	if (capture->ram->is_recent)
		finder->pid_tree = find_pid_tree(finder, recording);
}

static u64 read_number(const struct cf_task_finder *finder, u64 address, size_t size)
{
	u64 number = 0;

	return finder->ram->read(finder->ram, address, &number, size) ? number : 0;
}

bool cf_find_per_cpu_offset(const struct cf_task_finder *finder, u32 cpu, u64 *offset)
{
	return finder->per_cpu_offsets &&
	       finder->ram->read(finder->ram, finder->per_cpu_offsets + cpu * sizeof(*offset),
				 offset, sizeof(*offset));
}

u64 cf_find_task(const struct cf_task_finder *finder, u32 cpu, u32 pid)
{
	u64 entry, task;

	if (!pid)
		return finder->idle_threads && cf_find_per_cpu_offset(finder, cpu, &entry) ?
		       read_number(finder, finder->idle_threads + entry, sizeof(task)) : 0;
	if (!finder->pid_tree)
		return 0;

	entry = read_number(finder, finder->pid_tree, sizeof(entry));
	for (int i = 0; i < XA_MAX_HEIGHT && entry % 4 == XA_NODE_TAG; i++) {
		u64 node = entry - XA_NODE_TAG;
		u64 shift = read_number(finder, node + finder->node_shift, 1) % 64;
		u64 slot = ((u64)pid >> shift) % XA_SLOTS;

		entry = read_number(finder, node + finder->node_slots + slot * sizeof(entry),
				    sizeof(entry));
	}
	task = read_number(finder, entry + finder->pid_tasks, sizeof(task)) - finder->task_links;
	return read_number(finder, task + finder->task_pid, sizeof(pid)) == pid ? task : 0;
}
