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

/* The incident may come later, to a reader that polls. */
static struct cf_capbuf *incident_get(void *unused)
{
	struct cf_capbuf *buf = NULL;

	cf_incident_get(&buf);
	return buf;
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
	cf_incident_get((struct cf_capbuf **)&file->private_data);
	return file->private_data ? cf_incident_read(file->private_data, to, count, pos) : 0;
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

#define DEFINE_CAPTURE_FOPS(name, kind, ...)					\
	static int name##_open(struct inode *inode, struct file *file)		\
	{									\
		return capture_open(inode, file, name##_get);			\
	}									\
										\
	static const struct file_operations name##_fops = {			\
		.owner		= THIS_MODULE,					\
		.open		= name##_open,					\
		.read		= kind##_read,					\
		.llseek		= capture_llseek,				\
		.release	= kind##_release,				\
		__VA_ARGS__							\
	}

DEFINE_CAPTURE_FOPS(snapshot, capture);
DEFINE_CAPTURE_FOPS(trace, capture);
DEFINE_CAPTURE_FOPS(previous, capture);
DEFINE_CAPTURE_FOPS(incident, incident, .poll = cf_incident_poll);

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
	debugfs_create_file("incident", 0400, root, NULL, &incident_fops);
	debugfs_create_file("previous", 0400, root, NULL, &previous_fops);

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
