// SPDX-License-Identifier: GPL-2.0-only
/* A live patch of /proc/cmdline. */
#include <linux/livepatch.h>
#include <linux/module.h>
#include <linux/seq_file.h>

static int mended_cmdline(struct seq_file *file, void *unused)
{
	seq_printf(file, "%s\n", KBUILD_MODNAME);
	return 0;
}

static struct klp_func functions[] = {
	{ .old_name = "cmdline_proc_show", .new_func = mended_cmdline },
	{}
};

static struct klp_object objects[] = { { .funcs = functions }, {} };
static struct klp_patch patch = { .mod = THIS_MODULE, .objs = objects };

static int __init cmdline_patch_init(void)
{
	return klp_enable_patch(&patch);
}
module_init(cmdline_patch_init);

MODULE_DESCRIPTION("A live patch for cpuflight's tests");
MODULE_LICENSE("GPL");
MODULE_INFO(livepatch, "Y");
