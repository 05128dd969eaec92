// SPDX-License-Identifier: GPL-2.0-only
/* The anchor, by which the recording describes itself to a reader of memory. */
#include <linux/bpf.h>
#include <linux/fs.h>
#include <linux/module.h>
#include <linux/rculist.h>
#include <linux/utsname.h>
#include <linux/uuid.h>

#include "core/core.h"

struct cpuflight_anchor cf_anchor __aligned(PAGE_SIZE);
struct cpuflight_system cf_system;
bool cf_is_shut_down;
u64 cf_epoch;

/*
 * The kernel offers its boot ID only as a file, which we look up as the loader would. Without
 * /proc the ID stays unknown, and code that was saved earlier cannot be matched to this boot.
 */
static void anchor_read_boot_id(u8 *id)
{
	struct file *file = filp_open("/proc/sys/kernel/random/boot_id", O_RDONLY, 0);
	char text[UUID_STRING_LEN + 1] = "";
	loff_t pos = 0;
	uuid_t uuid;

	if (IS_ERR(file))
		return;
	if (kernel_read(file, text, UUID_STRING_LEN, &pos) == UUID_STRING_LEN &&
	    !uuid_parse(text, &uuid))
		export_uuid(id, &uuid);
	filp_close(file, NULL);
}

/* The one node of the list that is not inside a module. */
static unsigned long anchor_module_list_head(void)
{
	struct list_head *node = &THIS_MODULE->list;

	rcu_read_lock();
	while (!cf_in_kernel_image(node))
		node = rcu_dereference(list_next_rcu(node));
	rcu_read_unlock();
	return (unsigned long)node;
}

static void anchor_describe_filter(struct cpuflight_system *system)
{
	unsigned int i;

	for (i = 0; i < cf_params.nr_only; i++) {
		system->flags |= CPUFLIGHT_SYSTEM_FILTERED;
		strlcat(system->only, i ? "," : "", sizeof(system->only));
		strlcat(system->only, cf_params.only[i], sizeof(system->only));
	}
}

static void anchor_describe_counters(struct cpuflight_system *system)
{
	unsigned int i;

	for (i = 0; i < cf_params.nr_counters; i++)
		memcpy(system->counters[i], cf_params.counters[i].name, sizeof(*system->counters));
}

static void anchor_describe_system(struct cpuflight_system *system)
{
	anchor_read_boot_id(system->boot_id);
	generate_random_uuid(system->load_id);
	strscpy(system->release, init_utsname()->release, sizeof(system->release));
	system->arch = CF_ARCH;
	system->clock_hz = cf_clock_hz();
	system->recorder_text = (unsigned long)cf_module_text(THIS_MODULE);
	system->recorder_text_size = cf_module_text_size(THIS_MODULE);
	system->modules = (struct cpuflight_modules) {
		.list_head	= anchor_module_list_head(),
		.list		= offsetof(struct module, list),
		.name		= offsetof(struct module, name),
		.kallsyms	= offsetof(struct module, kallsyms),
		.symtab		= offsetof(struct mod_kallsyms, symtab),
		.num_symtab	= offsetof(struct mod_kallsyms, num_symtab),
		.strtab		= offsetof(struct mod_kallsyms, strtab),
	};
	system->module_rodata = offsetof(struct module, CF_MODULE_RODATA);
	system->module_rodata_size = offsetof(struct module, CF_MODULE_RODATA_SIZE);
	system->bpf = (struct cpuflight_bpf) {
		.list	= offsetof(struct bpf_ksym, lnode),
		.start	= offsetof(struct bpf_ksym, start),
		.end	= offsetof(struct bpf_ksym, end),
		.name	= offsetof(struct bpf_ksym, name),
	};
}

/**
 * cf_anchor_init() - describe the system, and make the anchor valid for readers of memory
 *
 * Context: Module loading.
 * Return: 0.
 */
int cf_anchor_init(void)
{
	anchor_describe_system(&cf_system);
	anchor_describe_filter(&cf_system);
	anchor_describe_counters(&cf_system);
	cf_table_publish(&cf_anchor.system, &cf_system, 1, sizeof(cf_system));
	memcpy(cf_anchor.magic, CPUFLIGHT_ANCHOR_MAGIC, sizeof(cf_anchor.magic));
	cf_anchor.version = CPUFLIGHT_ANCHOR_VERSION;
	/* This makes it an anchor, so it comes last. */
	smp_store_release(&cf_anchor.self, (unsigned long)&cf_anchor);
	return 0;
}

/**
 * cf_anchor_exit() - undo cf_anchor_init()
 *
 * Context: Unloading, or a load that fails.
 */
void cf_anchor_exit(void)
{
	/* It stops being an anchor before what it leads to goes. */
	smp_store_mb(cf_anchor.self, 0);
}
