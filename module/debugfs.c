// SPDX-License-Identifier: GPL-2.0-only
/* The files in debugfs. All are read-only: under lockdown no other kind opens. */
#include <linux/debugfs.h>
#include <linux/security.h>

#include "debugfs.h"

static struct dentry *root;

DEFINE_SHOW_ATTRIBUTE(cf_status);

static struct cf_capbuf *snapshot_get(void *cpu)
{
	return cf_snapshot(cpu);
}

static struct cf_capbuf *trace_get(void *stream)
{
	return cf_snapshot_raw(stream);
}

static struct cf_capbuf *previous_get(void *unused)
{
	return cf_capbuf_get(cf_previous);
}

static struct cf_capbuf *list_get(void *unused)
{
	cf_incidents_settle();
	return cf_incidents_list();
}

static struct cf_capbuf *numbered_get(void *number)
{
	struct cf_capbuf *buf = NULL;

	cf_incident_get(&buf, (unsigned long)number);
	if (!buf) {
		cf_incidents_settle();
		cf_incident_get(&buf, (unsigned long)number);
	}
	return buf;
}

static struct cf_capbuf *oldest_get(void *unused)
{
	return numbered_get((void *)1);
}

static int capture_open(struct inode *inode, struct file *file, struct cf_capbuf *(*get)(void *))
{
	/* A trace reveals what lockdown's confidentiality mode hides. */
	int err = security_locked_down(LOCKDOWN_KCORE);

	if (err)
		return err;
	file->private_data = get(inode->i_private);
	return PTR_ERR_OR_ZERO(file->private_data);
}

static ssize_t capture_read(struct file *file, char __user *to, size_t count, loff_t *pos)
{
	const struct cf_capbuf *buf = file->private_data;

	return buf ? simple_read_from_buffer(to, count, pos, buf->data, buf->size) : 0;
}

static ssize_t incident_read(struct file *file, char __user *to, size_t count, loff_t *pos)
{
	return file->private_data ? cf_incident_read(file->private_data, to, count, pos) : 0;
}

/* The incident may come later, to a reader that polls. */
static ssize_t oldest_read(struct file *file, char __user *to, size_t count, loff_t *pos)
{
	cf_incident_get((struct cf_capbuf **)&file->private_data, 1);
	return incident_read(file, to, count, pos);
}

static loff_t capture_llseek(struct file *file, loff_t offset, int whence)
{
	const struct cf_capbuf *buf = file->private_data;

	return fixed_size_llseek(file, offset, whence, buf ? cf_capbuf_length(buf) : 0);
}

static int capture_release(struct inode *inode, struct file *file)
{
	cf_capbuf_put(file->private_data);
	return 0;
}

static int incident_release(struct inode *inode, struct file *file)
{
	cf_incident_put(file->private_data);
	return 0;
}

#define DEFINE_CAPTURE_FOPS(name, read_fn, release_fn, ...)			\
	static int name##_open(struct inode *inode, struct file *file)		\
	{									\
		return capture_open(inode, file, name##_get);			\
	}									\
										\
	static const struct file_operations name##_fops = {			\
		.owner		= THIS_MODULE,					\
		.open		= name##_open,					\
		.read		= read_fn,					\
		.llseek		= capture_llseek,				\
		.release	= release_fn,					\
		__VA_ARGS__							\
	}

DEFINE_CAPTURE_FOPS(snapshot, capture_read, capture_release);
DEFINE_CAPTURE_FOPS(trace, capture_read, capture_release);
DEFINE_CAPTURE_FOPS(previous, capture_read, capture_release);
DEFINE_CAPTURE_FOPS(list, capture_read, capture_release);
DEFINE_CAPTURE_FOPS(numbered, incident_read, incident_release);
DEFINE_CAPTURE_FOPS(oldest, oldest_read, incident_release, .poll = cf_incident_poll);

static void create_incident_files(void)
{
	struct dentry *dir = debugfs_create_dir("incidents", root);
	unsigned long number;
	char name[24];

	debugfs_create_file("incident", 0400, root, NULL, &oldest_fops);
	debugfs_create_file("list", 0400, dir, NULL, &list_fops);
	for (number = 1; number <= cf_params.incidents; number++) {
		snprintf(name, sizeof(name), "%lu", number);
		debugfs_create_file(name, 0400, dir, (void *)number, &numbered_fops);
	}
}

static struct dentry *create_numbered_dir(const char *prefix, unsigned int number)
{
	char name[16];

	snprintf(name, sizeof(name), "%s%u", prefix, number);
	return debugfs_create_dir(name, root);
}

/**
 * cf_debugfs_init() - create the files
 *
 * Context: Module loading.
 */
void cf_debugfs_init(void)
{
	unsigned int cpu, id;

	root = debugfs_create_dir(KBUILD_MODNAME, NULL);
	debugfs_create_file("status", 0400, root, NULL, &cf_status_fops);
	debugfs_create_file("snapshot", 0400, root, NULL, &snapshot_fops);
	debugfs_create_file("previous", 0400, root, NULL, &previous_fops);
	create_incident_files();

	for_each_cpu(cpu, &cf_params.cpus) {
		struct dentry *dir = create_numbered_dir("cpu", cpu);

		debugfs_create_file("snapshot", 0400, dir, cf_cpu(cpu), &snapshot_fops);
		if (!cf_backend->sinks)
			debugfs_create_file("trace", 0400, dir, cf_stream(cpu), &trace_fops);
	}
	for_each_stream_id(id) {
		if (cf_stream(id)->sink_name)
			debugfs_create_file("trace", 0400, create_numbered_dir("sink", id),
					    cf_stream(id), &trace_fops);
	}
}

/**
 * cf_debugfs_exit() - undo cf_debugfs_init()
 *
 * Context: Unloading, or a load that fails.
 */
void cf_debugfs_exit(void)
{
	debugfs_remove(root);
}
