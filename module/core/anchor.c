// SPDX-License-Identifier: GPL-2.0-only
/* The anchor, by which the recording describes itself to a reader of memory. */
#include <linux/bpf.h>
#include <linux/fs.h>
#include <linux/module.h>
#include <linux/rculist.h>
#include <linux/utsname.h>
#include <linux/uuid.h>

#include "cpuflight.h"

struct cpuflight_anchor cf_anchor __aligned(PAGE_SIZE);
struct cpuflight_system cf_system;
struct cf_set cf_live, cf_taken;

void cf_table_publish(struct cpuflight_table *table, void *records, u32 count, u32 record_size)
{
	table->address = (unsigned long)records;
	table->record_size = record_size;
	/* A dump may be taken at any instant: an empty table, or a whole one. */
	smp_store_release(&table->count, count);
}

void cf_table_withdraw(struct cpuflight_table *table)
{
	/* Before the caller frees the records, for the same reason. */
	smp_store_mb(table->count, 0);
}

/* The kernel offers its boot ID only as a file. Without /proc, it stays unknown. */
static void read_boot_id(u8 *id)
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
static unsigned long module_list_head(void)
{
	struct list_head *node = &THIS_MODULE->list;

	rcu_read_lock();
	while (!cf_in_kernel_image(node))
		node = rcu_dereference(list_next_rcu(node));
	rcu_read_unlock();
	return (unsigned long)node;
}

static void describe_system(struct cpuflight_system *system)
{
	read_boot_id(system->boot_id);
	generate_random_uuid(system->load_id);
	strscpy(system->release, init_utsname()->release, sizeof(system->release));
	system->arch = CF_ARCH;
	system->clock_hz = cf_clock_hz();
	system->recorder_text = (unsigned long)cf_module_text(THIS_MODULE);
	system->recorder_text_size = cf_module_text_size(THIS_MODULE);
	system->modules = (struct cpuflight_modules) {
		.list_head	= module_list_head(),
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

/* One record for each CPU, all zeros */
static void *allocate_table(struct cpuflight_table *table, size_t record_size, bool in_region)
{
	void *records = cf_sideband_alloc(nr_cpu_ids * record_size, in_region);

	if (records)
		cf_table_publish(table, records, nr_cpu_ids, record_size);
	return records;
}

int cf_set_alloc(struct cf_set *set, struct cpuflight_set *tables, bool in_region)
{
	set->streams = allocate_table(&tables->streams, sizeof(*set->streams), in_region);
	set->rings = allocate_table(&tables->rings, sizeof(*set->rings), in_region);
	set->cpus = allocate_table(&tables->cpus, sizeof(*set->cpus), in_region);
	set->logs = allocate_table(&tables->switches, sizeof(*set->logs), in_region);
	if (!set->streams || !set->rings || !set->cpus || !set->logs) {
		cf_set_free(set, tables);
		return -ENOMEM;
	}

	cf_table_publish(&tables->trigger, &set->trigger, 1, sizeof(set->trigger));
	return 0;
}

void cf_set_free(struct cf_set *set, struct cpuflight_set *tables)
{
	*tables = (struct cpuflight_set) {};
	cf_sideband_free(set->streams);
	cf_sideband_free(set->rings);
	cf_sideband_free(set->cpus);
	cf_sideband_free(set->logs);
}

static void init_cpu_and_stream(unsigned int cpu)
{
	struct cf_stream *stream = cf_stream(cpu);

	cf_live.streams[cpu].id = cpu;
	cf_live.cpus[cpu].cpu = cpu;
	*stream = (struct cf_stream) {
		.live		= &stream->buffers[0],
		.spare		= &stream->buffers[1],
		.desc		= &cf_live.streams[cpu],
		.ring_desc	= &cf_live.rings[cpu],
	};
	*cf_cpu(cpu) = (struct cf_cpu) {
		.cpu		= cpu,
		.held		= CPUFLIGHT_CAUSE_DISABLED,
		.state		= &cf_cpu(cpu)->shared_state,
		.desc		= &cf_live.cpus[cpu],
		.switch_log	= &cf_live.logs[cpu].log,
	};
}

int cf_anchor_init(void)
{
	unsigned int cpu;

	if (cf_set_alloc(&cf_live, &cf_anchor.live, cf_has_region()))
		return cf_no_memory();
	for_each_possible_cpu(cpu)
		init_cpu_and_stream(cpu);

	describe_system(&cf_system);
	cf_table_publish(&cf_anchor.system, &cf_system, 1, sizeof(cf_system));
	memcpy(cf_anchor.magic, CPUFLIGHT_ANCHOR_MAGIC, sizeof(cf_anchor.magic));
	cf_anchor.version = CPUFLIGHT_ANCHOR_VERSION;
	/* This makes it an anchor, so it comes last. */
	smp_store_release(&cf_anchor.self, (unsigned long)&cf_anchor);
	return 0;
}

void cf_anchor_exit(void)
{
	/* It stops being an anchor before what it leads to goes. */
	smp_store_mb(cf_anchor.self, 0);
	cf_set_free(&cf_live, &cf_anchor.live);
}
